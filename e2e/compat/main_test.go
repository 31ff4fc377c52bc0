//go:build compat

// Package compat runs OpenClaw's own clients, and its protocol's schema, against
// the gateway, and imports a state folder that OpenClaw made. `make compat` installs them and runs it.
package compat

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crewgate/crewgate/internal/testkit"
	"github.com/crewgate/crewgate/internal/testkit/fakemodel"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

func TestMain(m *testing.M) { rig.Main(m) }

// installed returns the path of a file in the npm packages.
func installed(t testing.TB, name string) string {
	t.Helper()
	cache := os.Getenv("CREWGATE_COMPAT_CACHE")
	if cache == "" {
		testkit.Missing(t, "run this test with `make compat`")
	}
	return filepath.Join(cache, "node_modules", name)
}

// script answers by a word in the latest user message. No answer repeats a word
// of its question, so an echo on the screen cannot pass for one.
func script(r fakemodel.Request) fakemodel.Reply {
	var asked string
	for _, m := range r.Messages {
		if m.Role == "user" {
			asked = m.Text
		}
	}
	switch {
	case strings.Contains(asked, "calculate") && rig.Step(r) == 0:
		return fakemodel.Reply{Text: "Reckoning.", Calls: []fakemodel.Call{rig.Tool("exec", "command", "echo sum=$((6*7))")}}
	case strings.Contains(asked, "calculate"):
		return fakemodel.Reply{Text: "Forty-two."}
	case strings.Contains(asked, "petition") && rig.Step(r) == 0:
		return rig.Calls(rig.Tool("exec", "command", "true", "ask", "always"), rig.Tool("write", "path", "a.txt", "content", "text"))
	case strings.Contains(asked, "ramble"):
		return fakemodel.Reply{Text: "Unending tale ", Hang: true}
	case strings.Contains(asked, "explode"):
		return fakemodel.Reply{Status: 400}
	}
	return fakemodel.Reply{Text: "Salutations."}
}

func start(t *testing.T) *rig.Gateway {
	t.Helper()
	return rig.Start(t, rig.Options{Config: "logging: {level: debug}\ntools: {ask: [write]}", Options: fakemodel.Options{Script: script}})
}

// openclaw is OpenClaw's command line, with a scratch home and one gateway to talk to.
type openclaw struct {
	t       *testing.T
	gateway *rig.Gateway
	home    string
}

func newOpenClaw(t *testing.T) *openclaw {
	t.Helper()
	return &openclaw{t: t, gateway: start(t), home: t.TempDir()}
}

func (o *openclaw) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(o.t.Context(), 4*rig.Patience)
	o.t.Cleanup(cancel)
	cmd := exec.CommandContext(ctx, testkit.Program(o.t, "node"), append([]string{installed(o.t, "openclaw/openclaw.mjs")}, args...)...)
	cmd.Dir = o.home
	cmd.Env = []string{
		"HOME=" + o.home, "TMPDIR=" + o.home, "PATH=" + os.Getenv("PATH"), "TERM=xterm-256color",
		"OPENCLAW_DISABLE_BONJOUR=1", "OPENCLAW_NO_AUTO_UPDATE=1", "DO_NOT_TRACK=1",
		"OPENCLAW_GATEWAY_URL=" + o.gateway.URL, "OPENCLAW_GATEWAY_TOKEN=" + rig.OwnerKey,
	}
	return cmd
}

// run returns the standard output of a command that must succeed.
func (o *openclaw) run(args ...string) string {
	o.t.Helper()
	var stderr strings.Builder
	cmd := o.command(args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		o.t.Fatalf("openclaw %s: %v\n%s%s", strings.Join(args, " "), err, stdout, &stderr)
	}
	return string(stdout)
}

// wantNoRefusals fails the test if the gateway refused a request. The clients
// pass over many refusals in silence.
func (o *openclaw) wantNoRefusals() {
	o.t.Helper()
	for line := range strings.Lines(o.gateway.Log()) {
		if strings.Contains(line, `"msg":"request refused"`) {
			o.t.Errorf("the gateway refused a request: %s", line)
		}
	}
}

func wantIn(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("want %q in:\n%.4000s", part, text)
		}
	}
}
