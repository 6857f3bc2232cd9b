# One process:   docker compose up -d
# Two replicas:  docker compose --profile replicas up -d proxy

x-environment: &environment
  SEMPKG_AGENT_AUTH_TOKEN: ${SEMPKG_AGENT_AUTH_TOKEN:?put a long random token in .env}
  SEMPKG_AGENT_ALLOWED_HOSTS: agent,proxy,${SEMPKG_AGENT_ALLOWED_HOSTS:-}
  SEMPKG_SYNC_ON_START: ${SEMPKG_SYNC_ON_START:-1}

x-agent: &agent
  build: .
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  env_file:
    - path: .env
      required: false
  volumes:
    - data:/data
    - ssh:/home/agent/.ssh
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

x-replica: &replica
  <<: *agent
  profiles: [replicas]
  depends_on:
    postgres: { condition: service_healthy }
  environment:
    <<: *environment
    SEMPKG_AGENT_STATE_DB: postgresql://sempkg@postgres/sempkg
    SEMPKG_AGENT_LOCKED: "true" # it stays locked if you give up AUTH_TOKEN for named tokens
    PGPASSWORD: ${POSTGRES_PASSWORD:-}
    FORWARDED_ALLOW_IPS: ${REPLICAS_NETWORK:-10.89.0}.10

services:
  agent:
    <<: *agent
    environment: *environment
    ports:
      - 127.0.0.1:8900:8900

  # The addresses are fixed because nginx looks a name up only once, and a restarted container may get another.
  replica-1:
    <<: *replica
    networks:
      replicas: { ipv4_address: "${REPLICAS_NETWORK:-10.89.0}.11" }

  replica-2:
    <<: *replica
    networks:
      replicas: { ipv4_address: "${REPLICAS_NETWORK:-10.89.0}.12" }

  proxy:
    image: nginx:stable
    profiles: [replicas]
    restart: unless-stopped
    depends_on: [replica-1, replica-2]
    environment:
      PROXY_LISTEN: 8080
      REPLICA_1: ${REPLICAS_NETWORK:-10.89.0}.11:8900
      REPLICA_2: ${REPLICAS_NETWORK:-10.89.0}.12:8900
    volumes:
      - ./deploy/nginx.conf.template:/etc/nginx/templates/default.conf.template:ro
    ports:
      - 127.0.0.1:8080:8080
    networks:
      replicas: { ipv4_address: "${REPLICAS_NETWORK:-10.89.0}.10" }

  postgres:
    image: postgres:15
    profiles: [replicas]
    restart: unless-stopped
    environment:
      POSTGRES_USER: sempkg
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:-} # it refuses to start without one
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=sempkg]
      interval: 2s
      retries: 30
    volumes:
      - postgres:/var/lib/postgresql/data
    networks:
      replicas: { ipv4_address: "${REPLICAS_NETWORK:-10.89.0}.13" }

networks:
  replicas:
    ipam:
      config:
        - subnet: ${REPLICAS_NETWORK:-10.89.0}.0/24

volumes:
  data:
  ssh:
  postgres:
