lockfileVersion: '6.0'

settings:
  autoInstallPeers: true
  excludeLinksFromLockfile: false

importers:

  .:
    dependencies:
      bolt:
        specifier: file:../bolt
        version: file:../bolt
      gear:
        specifier: git+https://git.test/acme/gear.git#v5.0.0
        version: git.test/acme/gear/beeeebf99a34ff63213875cfc404196d11e447fb
      water-pump:
        specifier: npm:pump@^1
        version: /pump@1.0.0
    devDependencies:
      gauge:
        specifier: '*'
        version: 4.1.0

  services/api:
    dependencies:
      '@acme/vault':
        specifier: ^7
        version: 7.0.0

packages:

  /@acme/vault@7.0.0:
    resolution: {integrity: sha512-+mR/11xAJtIaBRXXYDNDD+w/MDwRY+xuf0vmg5V36lUzdfzkIrx4Hi/vQ7TV2yunfcnZcTA7b23ekGHg4d9qxw==}
    dev: false

  /gauge@4.1.0:
    resolution: {integrity: sha512-ZMxvrxCcvN6UAmzyJtDekHpfw244fvI6I3J8Tns9kg6BjbRObmNlyXpUjxi0X71f3AlDRuc/gjst+6/CzwC7vA==}
    dev: true

  /pump@1.0.0:
    resolution: {integrity: sha512-4YYW+hJKq1CLtwmPMmqdkpBh3xtEYR0WzBTaPCgwobtG7wcG/tzf2ZQhB66nHPpbh/iqiCVMrPxhkqo4YQsSsQ==}
    dependencies:
      seal: 0.3.0
    dev: false

  /seal@0.3.0:
    resolution: {integrity: sha512-QRmqIUXi7KcZKimcfJcz+p8QHqhWSPQH8dS/nR+QoYPZJ2+pa0kwMmbNH+9BhA7/I6xFTGfc5GuAY6/DQa3kUQ==}
    dev: false

  file:../bolt:
    resolution: {directory: ../bolt, type: directory}
    name: bolt
    dev: false

  git.test/acme/gear/beeeebf99a34ff63213875cfc404196d11e447fb:
    resolution: {commit: beeeebf99a34ff63213875cfc404196d11e447fb, repo: https://git.test/acme/gear.git, type: git}
    name: gear
    version: 5.0.0
    dev: false
