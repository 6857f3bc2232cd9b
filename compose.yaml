services:
  agent:
    build: .
    init: true
    restart: unless-stopped
    stop_grace_period: 30s
    ports:
      - 127.0.0.1:8900:8900
    env_file:
      - path: .env
        required: false
    environment:
      SEMPKG_AGENT_AUTH_TOKEN: ${SEMPKG_AGENT_AUTH_TOKEN:?put a long random token in .env}
      SEMPKG_AGENT_ALLOWED_HOSTS: agent,${SEMPKG_AGENT_ALLOWED_HOSTS:-}
      SEMPKG_SYNC_ON_START: ${SEMPKG_SYNC_ON_START:-1}
    volumes:
      - data:/data
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]

volumes:
  data:
