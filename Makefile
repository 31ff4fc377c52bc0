# Updates compare versions, so a commit after a tag is v1.2.0+3.gabc1234, and one with no tag is older than any release.
VERSION ?= $(or $(shell git describe --tags --match 'v[0-9]*' --always --dirty 2>/dev/null \
	| sed -E 's/-([0-9]+)-g([0-9a-f]+)/+\1.g\2/; s/^[0-9a-f]/v0.0.0-g&/'),dev)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64
GOLANGCI_LINT ?= golangci-lint
TSC ?= tsc

AS_ROOT := $(filter 0,$(shell id -u))
PREFIX ?= $(if $(AS_ROOT),/usr/local,$(HOME)/.local)
# Recipes read these from the environment, where a space or a quote stays text.
export PREFIX DESTDIR

.PHONY: build install uninstall dist release run test test-postgres soak fuzz test-live compat worker-compat mcp-conformance bench bench-compare lint lint-web clean

build:
	go build -trimpath -ldflags '-s -w -X main.version=$(VERSION)' -o bin/ ./cmd/crewgate
	CGO_ENABLED=0 GOOS=linux go build -trimpath -ldflags '-s -w' -o bin/ ./cmd/crewgate-runner

# Under sudo it installs what is built already, as root may have no Go.
install: $(if $(and $(AS_ROOT),$(SUDO_USER),$(wildcard bin/crewgate)),,build)
	@packaging/files install "$$DESTDIR" "$$PREFIX"

uninstall:
	@packaging/files uninstall "$$DESTDIR" "$$PREFIX"

# Archives, Debian packages and the bare programs that an update fetches, in dist/.
dist: build
	packaging/dist '$(VERSION)' $(PLATFORMS)

# dist/, signed as a source of updates. VERSION must be like v1.2.0.
release: dist
	minisign -Sm dist/SHA256SUMS -t 'crewgate $(VERSION)' $(if $(SECRET_KEY),-s '$(SECRET_KEY)')

run: build
	@bin/crewgate init --no-prompt
	@exec bin/crewgate gateway --link

# Many tests wait on other processes, so more run at once than a small machine has cores.
test:
	go test -race -parallel 4 -timeout 30m ./...
	CGO_ENABLED=0 go test ./security/scan

# The end-to-end tests, with each gateway on a PostgreSQL server of its own.
test-postgres:
	CREWGATE_TEST_STORAGE=postgres go test -count=1 -timeout 40m ./e2e

# The full form of e2e/soak, whose short form is part of make test. See docs/faults.md.
soak:
	go test -count=1 -timeout 60m -parallel 4 -v ./e2e/soak -full -seed $(or $(SEED),1)

# Each parser in turn, for TIME.
fuzz:
	e2e/fuzz $(TIME)

# Spends real money: the end-to-end task, against the provider whose key or URL is in the environment.
test-live:
	go test -tags live -count=1 -timeout 15m -run '^TestLive' -v ./e2e

# OpenClaw's own clients against the gateway. Needs Node 24 and 650 MB in .cache/.
compat:
	e2e/compat/run

# Claude Code from npm as a coding worker, against the fake model, with no network but loopback. Needs Linux.
worker-compat:
	npm install --prefix .cache/worker --ignore-scripts --no-audit --no-fund @zed-industries/claude-agent-acp@0.23.1
	PATH="$(CURDIR)/.cache/worker/node_modules/.bin:$$PATH" go test -tags compat -count=1 -run '^TestClaudeCode' -v \
		-exec "unshare -rn sh -c 'ip link set lo up && exec \"\$$@\"' sh" ./e2e

# The official MCP client conformance suite against the built binary. Needs Node 22, or micromamba to get it.
mcp-conformance: build
	e2e/conformance/run

bench:
	go test -run '^$$' -bench . -benchtime 1x -timeout 30m ./e2e
	go test -run '^$$' -bench . -benchtime 1x ./browser/internal/profile
	go test -run '^$$' -bench 'Decide|PlanAndJudge' ./security ./internal/runner
	go test -run '^$$' -bench Scan ./security/scan
	go test -run '^$$' -bench SandboxCommand -benchtime 1x ./sandbox

# The same turns against OpenClaw and against us. Needs what make compat needs.
bench-compare:
	e2e/compat/run -run '^$$' -bench BothGateways -benchtime 1x

lint:
	$(GOLANGCI_LINT) run --build-tags live,compat ./...
	go vet -tags live,compat ./...
	go test ./internal/layers

# Checks the types of the console's scripts. Needs TypeScript.
lint-web:
	$(TSC) -p gateway/internal/console/web

clean:
	rm -rf bin dist .cache
