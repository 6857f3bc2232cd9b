npmRegistryServer: "http://public.test:80"
unsafeHttpWhitelist: ["127.0.0.1"]
approvedGitRepositories: ["**"]
npmScopes:
  acme:
    npmRegistryServer: "http://private.test:80"
    npmAuthToken: "${ACME_TOKEN}"
    npmAlwaysAuth: true
