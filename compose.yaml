# Crewgate, with its sandboxes as sibling containers. See docs/deployment.md.
services:
  gateway:
    image: crewgate:latest
    build:
      context: .
      target: gateway
    restart: unless-stopped
    # Providers' keys and other variables.
    env_file: .env
    ports:
      - "127.0.0.1:${GATEWAY_PORT:-18789}:18789"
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

volumes:
  state:
