package rig

import (
	"bufio"
	"bytes"
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/crewgate/crewgate/internal/testkit/fakemodel"
	"github.com/crewgate/crewgate/internal/testkit/postgres"
)

// OwnerKey is the owner's key in every rig.
const OwnerKey = "owner-key-0123456789abcdef0123456789abcdef"

// Patience is how long a rig waits for something that ought to happen.
const Patience = 60 * time.Second

// shownLog is how much of the end of a log a failed test prints.
const shownLog = 256 << 10

// Options set up a gateway. The zero value has a model that answers "ok".
type Options struct {
	fakemodel.Options
	// Wire is the dialect of the agents' model, WIRE/test. The default is Chat.
	// Every wire is configured, with the priced models test and spare.
	Wire fakemodel.Wire
	// Config is the YAML of crewgate.yaml, which is laid over the rig's own settings.
	Config string
	// Env holds further NAME=value pairs for the gateway and its command line.
	Env []string
	// Binary replaces the program that all rigs share.
	Binary string
	// Postgres gives the gateway a server of its own. CREWGATE_TEST_STORAGE=postgres gives every gateway one.
	Postgres bool
	// SQLite overrules that variable, for a test of the file itself or of what only a single gateway does.
	SQLite bool
	// Home is an empty folder to use as the state folder.
	Home string
	// AllowRefusals lets the fake refuse requests without failing the test.
	AllowRefusals bool
}

// Gateway is a state folder, with the gateway process that serves it.
type Gateway struct {
	Model     *fakemodel.Server
	Home      string
	Workspace string
	// URL is ws://127.0.0.1:PORT. The port changes with each start.
	URL string
	// Postgres is nil on SQLite.
	Postgres *postgres.Server

	tb      testing.TB
	binary  string
	logName string
	env     []string
	process *exec.Cmd
}

// New returns a gateway that is set up and not started.
func New(tb testing.TB, opts Options) *Gateway {
	tb.Helper()
	g := &Gateway{tb: tb, binary: cmp.Or(opts.Binary, Binary(tb)), Home: cmp.Or(opts.Home, tb.TempDir()), Model: fakemodel.New(tb, opts.Options)}
	g.Workspace = filepath.Join(g.Home, "workspace")
	g.env = append([]string{
		"CREWGATE_HOME=" + g.Home, "HOME=" + tb.TempDir(), "PATH=" + os.Getenv("PATH"), "GORACE=atexit_sleep_ms=0",
		// No test is to find the machine's own engine.
		"DOCKER_HOST=unix://" + g.Home + "/none",
	}, opts.Env...)
	if opts.Postgres || os.Getenv("CREWGATE_TEST_STORAGE") == "postgres" && !opts.SQLite {
		g.Postgres = postgres.Start(tb)
	}
	g.Write("rig.yaml", g.settings(opts))
	g.Write("crewgate.yaml", "$include: rig.yaml\n"+opts.Config)
	tb.Cleanup(func() {
		if refusals := g.Model.Refusals(); len(refusals) > 0 && !opts.AllowRefusals {
			tb.Errorf("the model service refused requests:\n%s", strings.Join(refusals, "\n"))
		}
	})
	g.watch("rig.log")
	return g
}

// watch stops the gateway with its test, and reads its log.
func (g *Gateway) watch(logName string) {
	g.logName = logName
	g.tb.Cleanup(func() {
		g.Stop()
		log := g.Log()
		if strings.Contains(log, "DATA RACE") || strings.Contains(log, "panic") {
			g.tb.Error("the gateway raced or panicked")
		}
		if g.tb.Failed() {
			g.tb.Logf("the gateway's %s:\n%s", logName, log[max(0, len(log)-shownLog):])
		}
	})
}

// Replica starts another gateway on the same state folder, database and model, with further NAME=value pairs.
func (g *Gateway) Replica(name string, env ...string) *Gateway {
	g.tb.Helper()
	other := *g
	other.process, other.env = nil, slices.Concat(g.env, env)
	other.watch("rig-" + name + ".log")
	other.Start()
	return &other
}

// Freeze suspends the gateway, as a paused virtual machine is, until Thaw.
func (g *Gateway) Freeze() { g.check(g.process.Process.Signal(syscall.SIGSTOP)) }

// Thaw ends a Freeze.
func (g *Gateway) Thaw() { g.check(g.process.Process.Signal(syscall.SIGCONT)) }

// Start returns a gateway that is ready for clients.
func Start(tb testing.TB, opts Options) *Gateway {
	tb.Helper()
	g := New(tb, opts)
	g.Start()
	return g
}

func (g *Gateway) settings(opts Options) string {
	var text strings.Builder
	fmt.Fprintf(&text, "gateway: {port: 0, auth: {token: %s}}\n", OwnerKey)
	fmt.Fprintf(&text, "agents: {defaults: {model: {primary: %s/test}, sandbox: {mode: 'off'}}}\n", cmp.Or(opts.Wire, fakemodel.Chat))
	if g.Postgres != nil {
		fmt.Fprintf(&text, "storage: {url: %q}\n", g.Postgres.URL)
	}
	text.WriteString("tools: {exec: {security: full}}\nmodels:\n  mode: replace\n  providers:\n")
	traits := fmt.Sprintf("reasoning: true, input: [text, image], contextWindow: %d, maxTokens: 8000, cost: {input: 1, output: 5, cacheRead: 0.1, cacheWrite: 1.25}",
		cmp.Or(opts.Window, 200_000))
	for _, wire := range fakemodel.Wires() {
		fmt.Fprintf(&text, "    %s: {baseUrl: %q, api: %s, apiKey: %s, models: [{id: test, %s}, {id: spare, %[5]s}]}\n",
			wire, g.Model.URL(wire), wire.API(), fakemodel.Key, traits)
	}
	return text.String()
}

// Start runs the gateway, again after Kill or Stop, and waits until it is ready.
func (g *Gateway) Start() {
	g.tb.Helper()
	log, err := os.OpenFile(filepath.Join(g.Home, g.logName), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	g.check(err)
	defer log.Close()
	cmd := g.Command("gateway")
	cmd.Stderr = log
	stdout, err := cmd.StdoutPipe()
	g.check(err)
	g.check(cmd.Start())
	g.process = cmd
	defer time.AfterFunc(Patience, func() { _ = cmd.Process.Kill() }).Stop()
	greeting, _ := bufio.NewReader(stdout).ReadString('\n')
	_, url, ready := strings.Cut(greeting, " is ready at ")
	if !ready {
		g.tb.Fatalf("the gateway did not start: %s", greeting)
	}
	g.URL = strings.TrimSpace(url)
}

// HTTP returns the gateway's http:// URL of a path.
func (g *Gateway) HTTP(path string) string { return "http" + strings.TrimPrefix(g.URL, "ws") + path }

// PID is the running gateway's process id.
func (g *Gateway) PID() int { return g.process.Process.Pid }

// Kill ends the gateway as a crash would.
func (g *Gateway) Kill() { _ = g.end(syscall.SIGKILL) }

// Stop ends the gateway in good order, if it is running.
func (g *Gateway) Stop() {
	g.tb.Helper()
	if err := g.end(syscall.SIGTERM); err != nil {
		g.tb.Errorf("the gateway did not stop cleanly: %v", err)
	}
}

func (g *Gateway) end(signal syscall.Signal) error {
	cmd := g.process
	if cmd == nil {
		return nil
	}
	g.process = nil
	_ = cmd.Process.Signal(signal)
	_ = cmd.Process.Signal(syscall.SIGCONT)
	defer time.AfterFunc(Patience, func() { _ = cmd.Process.Kill() }).Stop()
	return cmd.Wait()
}

// Log returns what the gateway has logged, over all its starts.
func (g *Gateway) Log() string { return g.Read(g.logName) }

// Command returns a crewgate command for this state folder.
func (g *Gateway) Command(args ...string) *exec.Cmd {
	cmd := exec.Command(g.binary, args...)
	cmd.Env, cmd.Dir = g.env, g.Home
	return cmd
}

// Try runs a crewgate command, and returns all that it printed.
func (g *Gateway) Try(args ...string) (string, error) {
	output, err := g.Command(args...).CombinedOutput()
	return string(output), err
}

// Run runs a crewgate command that must succeed, and returns its standard output.
func (g *Gateway) Run(args ...string) string {
	g.tb.Helper()
	var stderr bytes.Buffer
	cmd := g.Command(args...)
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		g.tb.Fatalf("crewgate %s: %v\n%s%s", strings.Join(args, " "), err, stdout, &stderr)
	}
	return string(stdout)
}

// Write saves a file in the state folder, such as workspace/notes.txt.
func (g *Gateway) Write(name, text string) {
	g.tb.Helper()
	path := filepath.Join(g.Home, name)
	g.check(os.MkdirAll(filepath.Dir(path), 0o700))
	g.check(os.WriteFile(path, []byte(text), 0o600))
}

// Read returns a file of the state folder, or "" if there is none.
func (g *Gateway) Read(name string) string {
	text, _ := os.ReadFile(filepath.Join(g.Home, name))
	return string(text)
}

func (g *Gateway) check(err error) {
	g.tb.Helper()
	if err != nil {
		g.tb.Fatal(err)
	}
}

// Eventually waits for a state of another process, which offers no event for it.
func Eventually(tb testing.TB, what string, holds func() bool) {
	tb.Helper()
	ticker, deadline := time.NewTicker(5*time.Millisecond), time.Now().Add(Patience)
	defer ticker.Stop()
	for !holds() {
		if now := <-ticker.C; now.After(deadline) {
			tb.Fatalf("gave up waiting until %s", what)
		}
	}
}
