# Two replicas on PostgreSQL, behind a proxy that routes by readiness. See docs/deployment.md.
x-replica: &replica
  image: crewgate:latest
  restart: unless-stopped
  # Providers' keys and other variables.
  env_file: .env
  environment:
    CREWGATE_STORAGE_URL: "postgres://crewgate@database/crewgate"
    # Apart from the URL, a password needs no escaping.
    PGPASSWORD: "${DATABASE_PASSWORD:?put it in .env, as what openssl rand -hex 24 prints}"
  depends_on:
    database:
      condition: service_healthy
  volumes:
    - state:/var/lib/crewgate
    # Whoever holds this socket is root on the host. No sandbox is given it.
    - "${DOCKER_SOCKET:-/var/run/docker.sock}:/var/run/docker.sock"
  group_add:
    - "${DOCKER_GID:?put it in .env, as the group that stat -c %g /var/run/docker.sock prints}"
  # For a model that the host serves.
  extra_hosts:
    - host.docker.internal:host-gateway
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  # Turns get 5 seconds, and then the sandboxes are removed.
  stop_grace_period: 30s
  logging:
    driver: local

services:
  gateway-1:
    <<: *replica
    build:
      context: .
      target: gateway

  gateway-2: *replica

  database:
    image: "${POSTGRES_IMAGE:-postgres:17-bookworm}"
    restart: unless-stopped
    environment:
      POSTGRES_USER: crewgate
      POSTGRES_PASSWORD: "${DATABASE_PASSWORD}"
      PGDATA: /var/lib/postgresql/data
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # By TCP, as the server that first sets the folder up listens only on its socket.
      test: [CMD, pg_isready, --host=127.0.0.1, --username=crewgate]
      interval: 2s
      start_period: 1m
    logging:
      driver: local

  proxy:
    image: "${HAPROXY_IMAGE:-haproxy:lts}"
    restart: unless-stopped
    ports:
      - "127.0.0.1:${GATEWAY_PORT:-18789}:18789"
    volumes:
      - ./packaging/haproxy.cfg:/usr/local/etc/haproxy/haproxy.cfg:ro
    cap_drop: [ALL]
    security_opt: ["no-new-privileges:true"]
    logging:
      driver: local

# Its addresses are fixed, so that gateway.trustedProxies can name them.
networks:
  default:
    ipam:
      config:
        - subnet: "${SUBNET:-172.30.189.0/24}"

volumes:
  state:
  database:
