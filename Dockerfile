# Targets: gateway (the default), browser and sandbox. See docs/deployment.md.
ARG GO_BASE=golang:1.26-bookworm
ARG GATEWAY_BASE=debian:bookworm-slim
ARG NODE_BASE=node:22-bookworm-slim
ARG SANDBOX_BASE=debian:bookworm-slim

# The default sandbox image. The gateway copies crewgate-runner in, and picks the user.
FROM ${SANDBOX_BASE} AS sandbox
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends \
      bash ca-certificates curl git jq python3 python3-venv ripgrep \
 && rm -rf /var/lib/apt/lists/*
ENV LANG=C.UTF-8

FROM ${GO_BASE} AS build
ARG GOPROXY
ARG VERSION=dev
WORKDIR /src
COPY . .
RUN make build VERSION="${VERSION}" && install -m 755 packaging/entrypoint bin/crewgate-entrypoint

FROM ${GATEWAY_BASE} AS gateway
# git installs skills, tzdata serves schedules, and tini reaps what commands leave behind.
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends ca-certificates git tini tzdata \
 && rm -rf /var/lib/apt/lists/* \
 && useradd --uid 10001 --user-group --create-home crewgate \
 && install -d -o crewgate -g crewgate -m 700 /var/lib/crewgate
COPY --from=build /src/bin/ /usr/local/bin/
ENV LANG=C.UTF-8 CREWGATE_HOME=/var/lib/crewgate CREWGATE_GATEWAY_BIND=lan
USER 10001:10001
WORKDIR /home/crewgate
VOLUME /var/lib/crewgate
EXPOSE 18789
# The first start builds the sandbox's image, which takes minutes.
HEALTHCHECK --interval=10s --timeout=10s --start-period=10m CMD ["crewgate", "service", "health"]
ENTRYPOINT ["tini", "--", "crewgate-entrypoint"]
CMD ["gateway"]

FROM ${NODE_BASE} AS driver
RUN npm install --prefix /opt/playwright --ignore-scripts --no-audit --no-fund playwright-core@1.64.1

# The gateway with Chromium, and the driver that `crewgate browser install` would fetch.
FROM gateway AS browser
USER root
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends chromium fonts-liberation fonts-noto-cjk \
 && rm -rf /var/lib/apt/lists/*
COPY --from=driver /usr/local/bin/node /usr/local/bin/
COPY --from=driver /opt/playwright/node_modules/playwright-core /opt/playwright-core
ENV PLAYWRIGHT_NODEJS_PATH=/usr/local/bin/node PLAYWRIGHT_CLI_PATH=/opt/playwright-core/cli.js
USER 10001:10001

FROM gateway
