//go:build compat

package compat

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/crewgate/crewgate/internal/testkit"
	"github.com/crewgate/crewgate/internal/testkit/fakemodel"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

// realOpenClaw is OpenClaw with a gateway of its own, in a scratch home.
type realOpenClaw struct {
	t    testing.TB
	home string
}

func newRealOpenClaw(tb testing.TB) realOpenClaw {
	if interfaces, _ := net.Interfaces(); slices.ContainsFunc(interfaces, func(i net.Interface) bool { return i.Flags&(net.FlagUp|net.FlagLoopback) == net.FlagUp }) {
		testkit.Missing(tb, "OpenClaw's gateway is only run with no network but loopback, which takes Linux with user namespaces")
	}
	return realOpenClaw{tb, tb.TempDir()}
}

func (o realOpenClaw) command(args ...string) *exec.Cmd {
	cmd := exec.CommandContext(o.t.Context(), testkit.Program(o.t, "node"), append([]string{installed(o.t, "openclaw/openclaw.mjs")}, args...)...)
	cmd.Dir, cmd.WaitDelay = o.home, rig.Patience
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	cmd.Env = []string{"HOME=" + o.home, "TMPDIR=" + o.home, "PATH=" + os.Getenv("PATH"), "OPENCLAW_DISABLE_BONJOUR=1", "OPENCLAW_NO_AUTO_UPDATE=1", "DO_NOT_TRACK=1"}
	return cmd
}

func (o realOpenClaw) run(input string, args ...string) string {
	o.t.Helper()
	cmd := o.command(args...)
	cmd.Stdin = strings.NewReader(input)
	output, err := cmd.CombinedOutput()
	if err != nil {
		o.t.Fatalf("openclaw %s: %v\n%s", strings.Join(args, " "), err, output)
	}
	return string(output)
}

func (o realOpenClaw) serve(port int) (pid int, stop func()) {
	gateway := o.command("gateway", "run")
	if err := gateway.Start(); err != nil {
		o.t.Fatal(err)
	}
	stop = func() {
		_ = gateway.Cancel()
		_ = gateway.Wait()
	}
	o.t.Cleanup(stop)
	// Its first start can take minutes.
	deadline := time.Now().Add(5 * rig.Patience)
	for now := range time.Tick(100 * time.Millisecond) {
		if response, err := http.Get(fmt.Sprintf("http://127.0.0.1:%d/readyz", port)); err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK {
			break
		} else if now.After(deadline) {
			o.t.Fatalf("OpenClaw's gateway did not start: %v", err)
		}
	}
	return gateway.Process.Pid, stop
}

func freePort(t testing.TB) int {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	return listener.Addr().(*net.TCPAddr).Port
}

// pastScript has a command print enough for OpenClaw to store it compressed.
func pastScript(r fakemodel.Request) fakemodel.Reply {
	said := func(part string) bool {
		return slices.ContainsFunc(r.Messages, func(m fakemodel.Message) bool { return strings.Contains(m.Text, part) })
	}
	if said("count up") && !said("2999") {
		return rig.Calls(rig.Tool("exec", "command", "seq 1 3000"))
	}
	return fakemodel.Reply{Text: "Duly noted."}
}

func TestRealStateFolderImportsAndItsConversationGoesOn(t *testing.T) {
	o, port := newRealOpenClaw(t), freePort(t)
	g := rig.New(t, rig.Options{Env: []string{"HOME=" + o.home}, Options: fakemodel.Options{Script: pastScript}})
	config := fmt.Sprintf(`{gateway: {mode: "local", port: %d, auth: {mode: "token", token: %q}}, agents: {defaults: {model: "fake/test"}},
		models: {providers: {fake: {baseUrl: %q, api: "openai-completions", models: [{id: "test", name: "test", contextWindow: 200000, maxTokens: 4000}]}}}}`,
		port, rig.OwnerKey, g.Model.URL(fakemodel.Chat))
	for _, err := range []error{
		os.Remove(filepath.Join(g.Home, "crewgate.yaml")),
		os.Mkdir(filepath.Join(o.home, ".openclaw"), 0o700),
		os.WriteFile(filepath.Join(o.home, ".openclaw", "openclaw.json"), []byte(config), 0o600),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	o.run(fakemodel.Key+"\n", "models", "auth", "paste-api-key", "--provider", "fake")
	o.run("", "approvals", "allowlist", "add", "--agent", "main", "/usr/bin/uptime")
	_, stop := o.serve(port)
	wantIn(t, o.run("", "agent", "--agent", "main", "-m", "My cat is called Turnip. Now count up."), "Duly noted.")
	o.run("", "cron", "add", "--name", "morning", "--cron", "0 7 * * *", "--session", "isolated", "--message", "Good morning", "--no-deliver")
	o.run("", "agent", "--session-key", "agent:main:long", "-m", "An early remark.")
	o.run("", "agent", "--session-key", "agent:main:long", "-m", "A late remark.")
	wantIn(t, o.run("", "gateway", "call", "sessions.compact", "--json", "--timeout", "120000", "--params", `{"key":"agent:main:long"}`), `"compacted": true`)

	// OpenClaw still runs, so its latest writes are only in the databases' logs.
	wantIn(t, g.Run("import", "openclaw"), "FAKE_API_KEY", "agent:main:main", "morning")
	stop()
	wantIn(t, g.Run("import", "openclaw"), "unchanged  session")
	g.Run("config", "set", "agents.defaults.sandbox.mode", "off")
	g.Start()
	ask := func(session string) string {
		g.Owner().Ask(session, "Where were we?")
		requests := g.Model.Requests()
		return string(requests[len(requests)-1].Body)
	}
	wantIn(t, ask("main"), "Turnip", "seq 1 3000", `2999\n3000`, "Duly noted.", "IDENTITY.md")
	wantIn(t, ask("long"), "no longer fits your memory")
	wantIn(t, g.Run("sessions", "show", "long"), "An early remark.")
	wantIn(t, g.Run("policy", "explain", "exec", "--args", `{"command":"/usr/bin/uptime"}`), "exec-approvals.json")
	if jobs := g.Run("cron", "list", "--json"); strings.Count(jobs, `"schedule"`) != 1 {
		t.Errorf("want only the user's own job in %s", jobs)
	}
}
