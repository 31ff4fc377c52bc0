package e2e

import (
	"crypto/rand"
	"fmt"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/crewgate/crewgate/internal/testkit"
	"github.com/crewgate/crewgate/internal/testkit/engine"
	"github.com/crewgate/crewgate/internal/testkit/fakemodel"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

// deployment is a folder with the repository's compose file, on the tests' engine.
type deployment struct {
	t   *testing.T
	dir string
	env []string
}

func (d deployment) command(script string) *exec.Cmd {
	cmd := exec.Command("bash", "-o", "pipefail", "-ec", script)
	cmd.Dir, cmd.Env = d.dir, d.env
	return cmd
}

func (d deployment) run(script string) string {
	d.t.Helper()
	output, err := d.command(script).CombinedOutput()
	if err != nil {
		d.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return strings.TrimSpace(string(output))
}

func (d deployment) awaitHealth() {
	d.t.Helper()
	rig.Eventually(d.t, "the container is healthy", func() bool {
		return d.run(`sleep 0.5; docker inspect -f '{{.State.Health.Status}}' "$GATEWAY"`) == "healthy"
	})
}

// deploy builds the Dockerfile on stand-ins for its base images, and starts the compose file.
func deploy(t *testing.T, model *fakemodel.Server) deployment {
	e := engine.Use(t)
	testkit.Program(t, "docker-compose")
	testkit.Program(t, "dpkg-query")
	rig.Binary(t) // It ties the test's cached result to the sources.
	service, _ := url.Parse(strings.TrimSuffix(model.URL(fakemodel.Anthropic), "/v1"))
	port := e.Serve(t, httputil.NewSingleHostReverseProxy(service))
	socket := strings.TrimPrefix(e.Host, "unix://")
	info, err := os.Stat(socket)
	if err != nil {
		t.Fatal(err)
	}
	project := "crewgate" + strings.ToLower(rand.Text()[:8])
	d := deployment{t, t.TempDir(), append(os.Environ(), "DOCKER_HOST="+e.Host, "DOCKER_CONFIG="+t.TempDir(), "DOCKER_BUILDKIT=0",
		"COMPOSE_PROJECT_NAME="+project, "GATEWAY="+project, "ROOT="+rig.Root())}
	for name, text := range map[string]string{
		".env": fmt.Sprintf("DOCKER_GID=%d\nDOCKER_SOCKET=%s\nANTHROPIC_API_KEY=%s\nANTHROPIC_BASE_URL=http://host.docker.internal:%d/v1\nCREWGATE_AGENTS_DEFAULTS_SANDBOX_DOCKER_IMAGE=%s\n",
			info.Sys().(*syscall.Stat_t).Gid, socket, fakemodel.Key, port, e.Image),
		"compose.override.yaml": "services: {gateway: {container_name: " + project + "}}",
	} {
		if err := os.WriteFile(filepath.Join(d.dir, name), []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	t.Cleanup(func() {
		const remove = `docker logs "$GATEWAY" || true; docker-compose down --volumes; docker image prune -af --filter label=stand-in`
		if output, _ := d.command(remove).CombinedOutput(); t.Failed() {
			t.Logf("%s", output)
		}
	})
	d.run(`for base in golang debian; do "$ROOT/internal/testkit/engine/standins" $base | docker import -c 'LABEL stand-in=yes' - crewgate-test:$base; done
		docker build --force-rm --target gateway -t crewgate:latest --build-arg VERSION=v1.2.0 --build-arg GO_BASE=crewgate-test:golang \
			--build-arg={GATEWAY,NODE,SANDBOX}_BASE=crewgate-test:debian "$ROOT"
		cp "$ROOT/compose.yaml" .
		docker-compose up -d --no-build`)
	d.awaitHealth()
	return d
}

func TestTheImageWorksWithSiblingSandboxesAndResumesAfterAStop(t *testing.T) {
	t.Parallel()
	var stopped atomic.Bool
	model := fakemodel.New(t, fakemodel.Options{Script: func(r fakemodel.Request) fakemodel.Reply {
		if rig.Step(r) == 0 {
			return rig.Calls(shell(lastSaid(r)))
		}
		return fakemodel.Reply{Text: "It said " + r.Last().Text, Hang: strings.Contains(r.Last().Text, "stall") && !stopped.Load()}
	}})
	d := deploy(t, model)
	const inside, workspace = `docker exec "$GATEWAY" `, "/var/lib/crewgate/workspace/"
	wantIn(t, d.run(inside+"crewgate --version; "+inside+"id"), "v1.2.0", "uid=10001(crewgate)")

	// Only the sandbox's image has this variable.
	wantIn(t, d.run(inside+`crewgate chat -m 'echo "sibling=$FROM_IMAGE" | tee made'`), "It said", "sibling=yes")
	wantIn(t, d.run(inside+"cat "+workspace+"made"), "sibling=yes")

	for session, command := range map[string]string{"short": "echo >>short; sleep 2; echo drained", "long": "echo once >>long; echo stall"} {
		chat := d.command(inside + "crewgate chat --session " + session + " -m '" + command + "'")
		if err := chat.Start(); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _, _ = chat.Process.Kill(), chat.Wait() })
	}
	rig.Eventually(t, "both commands have started", func() bool { return d.command(inside+"cat "+workspace+"{short,long}").Run() == nil })
	if end := d.run(`docker stop -t 30 "$GATEWAY" >/dev/null; docker inspect -f '{{.State.ExitCode}}' "$GATEWAY"`); end != "0" {
		t.Errorf("the gateway's exit code is %s", end)
	}
	const sandboxes = `docker ps -aq --filter "label=crewgate.home=$(docker volume inspect -f '{{.Mountpoint}}' "${GATEWAY}_state")"`
	if left := d.run(sandboxes); left != "" {
		t.Errorf("sandboxes are left: %s", left)
	}

	stopped.Store(true)
	d.run("docker-compose up -d --no-build --force-recreate")
	d.awaitHealth()
	rig.Eventually(t, "the unfinished turn is answered", func() bool {
		return strings.Contains(d.run(inside+"crewgate sessions show agent:main:long"), "It said")
	})
	wantIn(t, d.run(inside+"crewgate sessions show agent:main:short"), "It said drained")
	if ran := d.run(inside + "cat " + workspace + "long"); ran != "once" {
		t.Errorf("the command left %q", ran)
	}
	if refusals := model.Refusals(); len(refusals) > 0 {
		t.Errorf("refused: %q", refusals)
	}
}
