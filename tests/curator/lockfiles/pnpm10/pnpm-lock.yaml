lockfileVersion: '9.0'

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
        version: git+https://git.test/acme/gear.git#beeeebf99a34ff63213875cfc404196d11e447fb
      water-pump:
        specifier: npm:pump@^1
        version: pump@1.0.0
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

  '@acme/vault@7.0.0':
    resolution: {integrity: sha512-+mR/11xAJtIaBRXXYDNDD+w/MDwRY+xuf0vmg5V36lUzdfzkIrx4Hi/vQ7TV2yunfcnZcTA7b23ekGHg4d9qxw==}

  bolt@file:../bolt:
    resolution: {directory: ../bolt, type: directory}

  gauge@4.1.0:
    resolution: {integrity: sha512-ZMxvrxCcvN6UAmzyJtDekHpfw244fvI6I3J8Tns9kg6BjbRObmNlyXpUjxi0X71f3AlDRuc/gjst+6/CzwC7vA==}

  gear@git+https://git.test/acme/gear.git#beeeebf99a34ff63213875cfc404196d11e447fb:
    resolution: {commit: beeeebf99a34ff63213875cfc404196d11e447fb, repo: https://git.test/acme/gear.git, type: git}
    version: 5.0.0

  pump@1.0.0:
    resolution: {integrity: sha512-4YYW+hJKq1CLtwmPMmqdkpBh3xtEYR0WzBTaPCgwobtG7wcG/tzf2ZQhB66nHPpbh/iqiCVMrPxhkqo4YQsSsQ==}

  seal@0.3.0:
    resolution: {integrity: sha512-QRmqIUXi7KcZKimcfJcz+p8QHqhWSPQH8dS/nR+QoYPZJ2+pa0kwMmbNH+9BhA7/I6xFTGfc5GuAY6/DQa3kUQ==}

snapshots:

  '@acme/vault@7.0.0': {}

  bolt@file:../bolt: {}

  gauge@4.1.0: {}

  gear@git+https://git.test/acme/gear.git#beeeebf99a34ff63213875cfc404196d11e447fb: {}

  pump@1.0.0:
    dependencies:
      seal: 0.3.0

  seal@0.3.0: {}
