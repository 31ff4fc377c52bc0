package e2e

import (
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/crewgate/crewgate/internal/testkit"
	"github.com/crewgate/crewgate/internal/testkit/engine"
	"github.com/crewgate/crewgate/internal/testkit/fakechat/faketelegram"
	"github.com/crewgate/crewgate/internal/testkit/fakemodel"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

// clinic is a state folder in which the doctor finds nothing, and that a test then spoils.
type clinic struct {
	*rig.Gateway
	t *testing.T
}

type finding struct{ Name, Status, Finding, Fix string }

func newClinic(t *testing.T, opts rig.Options) clinic {
	t.Parallel()
	c := clinic{rig.New(t, opts), t}
	c.chmod(".", 0o700)
	c.Write("rig.yaml", strings.Replace(c.Read("rig.yaml"), "tools: {exec: {security: full}}", "browser: {enabled: false}", 1))
	return c
}

func (c clinic) configure(text string) { c.Write("crewgate.yaml", "$include: rig.yaml\n"+text) }

func (c clinic) chmod(name string, mode os.FileMode) {
	if err := os.Chmod(filepath.Join(c.Home, name), mode); err != nil {
		c.t.Fatal(err)
	}
}

// examine returns the report as text, and the checks that are not ok. It holds every report to the rules.
func (c clinic) examine(flags ...string) (report string, found []finding) {
	c.t.Helper()
	report, exit := c.Try(append([]string{"doctor", "--json"}, flags...)...)
	var result struct {
		OK     bool
		Checks []finding
	}
	if err := json.Unmarshal([]byte(report), &result); err != nil {
		c.t.Fatal(err, report)
	}
	found = slices.DeleteFunc(result.Checks, func(f finding) bool { return f.Status == "ok" })
	failed := slices.ContainsFunc(found, func(f finding) bool { return f.Status == "error" })
	if failed == result.OK || failed != (exit != nil) || slices.ContainsFunc(found, func(f finding) bool { return f.Fix == "" }) {
		c.t.Errorf("the verdict, the exit status (%v) or a fix is wrong:\n%s", exit, report)
	}
	wantNotIn(c.t, report, rig.OwnerKey, fakemodel.Key, faketelegram.Token)
	return report, found
}

// finds returns the finding whose "status name: finding" has every part.
func (c clinic) finds(parts ...string) finding {
	c.t.Helper()
	report, found := c.examine()
	for _, f := range found {
		if !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(f.Status+" "+f.Name+": "+f.Finding, part) }) {
			return f
		}
	}
	c.t.Fatalf("want a finding with %q in:\n%s", parts, report)
	return finding{}
}

func (c clinic) findsNothing(inReport ...string) {
	c.t.Helper()
	report, found := c.examine()
	if wantIn(c.t, report, inReport...); len(found) > 0 {
		c.t.Errorf("want no finding, got %+v", found)
	}
}

// follow pastes the command of a fix into a shell.
func (c clinic) follow(f finding) {
	c.t.Helper()
	cmd := exec.Command("bash", "-c", `crewgate() { "$0" "$@"; }; `+strings.Split(f.Fix, "`")[1], rig.Binary(c.t))
	cmd.Env = c.Command().Env
	if output, err := cmd.CombinedOutput(); err != nil {
		c.t.Fatalf("%s: %v\n%s", f.Fix, err, output)
	}
}

func TestDoctorFindsNothingInANewSetUpAndWritesNothing(t *testing.T) {
	c := newClinic(t, rig.Options{SQLite: true})
	c.findsNothing("there is none yet", "it is not running", "does not refuse the key")
	if files, _ := filepath.Glob(filepath.Join(c.Home, "*")); len(files) != 2 || len(c.Model.Requests()) != 0 {
		t.Errorf("the doctor left %q, and made %d model calls", files, len(c.Model.Requests()))
	}
	c.Start()
	c.findsNothing("is running", "sound")
}

func TestDoctorFindsNoRiskInWhatInitWrites(t *testing.T) {
	c := newClinic(t, rig.Options{Env: []string{"CREWGATE_GATEWAY_PORT=0", "CREWGATE_BROWSER_ENABLED=false"}})
	if err := os.RemoveAll(c.Home); err != nil {
		t.Fatal(err)
	}
	cmd := c.Command("init")
	cmd.Dir = ""
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Fatal(err, string(output))
	}
	if _, found := c.examine(); len(found) != 1 || found[0].Finding != "no model is set up" {
		t.Errorf("got %+v", found)
	}
}

func TestDoctorGivesAFixForEachIssueOfTheConfig(t *testing.T) {
	c := newClinic(t, rig.Options{})
	c.configure("loging: {}\ntalk: {}\nlogging: {level: '${LEVEL}'}\ntools: {deny: 1}\n")
	wantIn(t, c.finds("warning config", "loging").Fix, "correct or remove the key on line 2")
	wantIn(t, c.finds("warning config", "talk").Fix, "remove the key on line 3")
	wantIn(t, c.finds("warning config", "LEVEL").Fix, "LEVEL=VALUE", ".env")
	wantIn(t, c.finds("error config", "expected a list").Fix, "line 5")
	c.configure("logging: {level: '${LEVEL}'}\n")
	c.Write(".env", "LEVEL=warn\n")
	c.findsNothing()
}

func TestDoctorFindsAPortInUse(t *testing.T) {
	c := newClinic(t, rig.Options{})
	other, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer other.Close()
	c.configure(fmt.Sprintf("gateway: {port: %d}", other.Addr().(*net.TCPAddr).Port))
	c.finds("error gateway", "address already in use")
	c.configure("")
	c.findsNothing()
}

func TestDoctorChecksAKeyForFree(t *testing.T) {
	for _, wire := range []fakemodel.Wire{fakemodel.Anthropic, fakemodel.Chat, fakemodel.Responses, fakemodel.Gemini} {
		t.Run(string(wire), func(t *testing.T) {
			c := newClinic(t, rig.Options{Wire: wire})
			c.configure(fmt.Sprintf("models: {providers: {%s: {apiKey: a-revoked-key-123}}}", wire))
			wantNotIn(t, c.finds("error model", "apiKey").Finding, "a-revoked-key-123")
			c.configure("")
			c.findsNothing()
		})
	}
}

func TestDoctorFindsModelsThatCannotAnswer(t *testing.T) {
	c := newClinic(t, rig.Options{})
	gone := webServer(t, http.NotFound)
	gone.Close()
	provider := func(id, url, rest string) string {
		return fmt.Sprintf("models: {providers: {%s: {baseUrl: %q, apiKey: %s}}}\n%s", id, url, fakemodel.Key, rest)
	}
	c.configure(provider("chat", gone.URL, ""))
	c.finds("error model", "cannot reach")
	c.configure(provider("other", gone.URL, "agents: {defaults: {model: {fallbacks: [other/m]}}}"))
	c.finds("warning model", "the fallback other/m")
	c.configure(provider("chat", webServer(t, http.NotFound).URL, ""))
	c.findsNothing("gives no list of models")

	c.configure(provider("ollama", c.Model.URL(fakemodel.Chat), "agents: {defaults: {model: {primary: ollama/absent}}}"))
	wantIn(t, c.finds("error model", "not among").Fix, "ollama pull absent")
	c.Run("config", "set", "agents.defaults.model.primary", "ollama/test")
	c.findsNothing()

	c.configure("agents: {defaults: {model: {primary: chat/unpriced}}}\nsecurity: {budgets: {daily: {usd: 1}}}")
	c.finds("warning model", "no known price")
	c.Run("config", "set", "security.budgets.daily", `{"tokens": 1000}`)
	c.findsNothing()
}

func TestDoctorCallsModelsOnlyWhenAsked(t *testing.T) {
	c := newClinic(t, scripted(func(r fakemodel.Request) fakemodel.Reply {
		if r.Model == "spare" {
			return fakemodel.Reply{Status: http.StatusPaymentRequired}
		}
		return says("OK")
	}))
	c.configure("agents: {defaults: {compaction: {model: chat/spare}}}")
	c.findsNothing()
	report, found := c.examine("--try-models")
	if wantIn(t, report, "chat/test answered a call", "add credit"); len(found) != 1 || len(c.Model.Requests()) != 2 {
		t.Errorf("got %+v after %d calls", found, len(c.Model.Requests()))
	}
}

func TestDoctorBelievesAGatewayThatHasAKeyOfItsOwn(t *testing.T) {
	c := newClinic(t, rig.Options{Config: "models: {providers: {chat: {apiKey: '${ITS_KEY}'}}}", Env: []string{"ITS_KEY=" + fakemodel.Key}})
	withoutKey := func() string {
		cmd := c.Command("doctor")
		cmd.Env = append(slices.Clone(cmd.Env), "ITS_KEY=")
		output, _ := cmd.Output()
		return string(output)
	}
	wantIn(t, withoutKey(), "error", "cannot use chat/test")
	c.Start()
	report := withoutKey()
	wantIn(t, report, "lacks a variable that the running gateway has")
	wantNotIn(t, report, "error")
}

func TestDoctorFindsADamagedOrNewerDatabaseAndLeavesIt(t *testing.T) {
	c := newClinic(t, rig.Options{SQLite: true})
	c.Start()
	c.Stop()
	sound := c.Read("crewgate.db")
	tamper(t, c.Gateway, `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)`)
	const page = 4096
	for text, want := range map[string]string{
		c.Read("crewgate.db"):                               "from a newer release",
		sound[:len(sound)-page] + strings.Repeat("x", page): "crewgate.db",
		strings.Repeat("no database ", page):                "cannot be read",
	} {
		c.Write("crewgate.db", text)
		if wantIn(t, c.finds("error database", want).Fix, "crewgate restore"); c.Read("crewgate.db") != text {
			t.Errorf("%s: the doctor changed the file", want)
		}
	}
	c.Write("crewgate.db", sound)
	c.findsNothing("sound")
	c.Write("restoring", "")
	c.finds("error database", "was cut off")
}

func TestDoctorTriesAWrongKeyOnce(t *testing.T) {
	c := newClinic(t, rig.Options{Config: "gateway: {auth: {rateLimit: {maxAttempts: 2}}}\n" + peerConfig("command: 'true'")})
	c.Start()
	cmd := c.Command("doctor")
	cmd.Env = append(slices.Clone(cmd.Env), "CREWGATE_KEY=not-the-owners-key")
	output, _ := cmd.Output()
	wantIn(t, string(output), "does not tell its status", "CREWGATE_KEY", "could not be asked")
	wantNotIn(t, c.Log(), "locked")
	c.findsNothing()
}

func TestDoctorPassesOnWhatTheGatewayReports(t *testing.T) {
	c := newClinic(t, scripted(func(fakemodel.Request) fakemodel.Reply { return fakemodel.Reply{Status: http.StatusPaymentRequired} }))
	c.Start()
	owner := c.Owner()
	owner.Wait(owner.Send("main", "hello"))
	c.finds("warning gateway", "add credit")
}

func TestConfigSchemaNeedsNoValidConfig(t *testing.T) {
	t.Parallel()
	schema := rig.New(t, rig.Options{Config: "tools: 5"}).Run("config", "schema")
	if wantIn(t, schema, "draft-07", `"dmPolicy"`); !json.Valid([]byte(schema)) {
		t.Error("it is not JSON")
	}
}

func TestDoctorFindsLooseFileModes(t *testing.T) {
	const odd = "秘密 $(touch x) it's.yaml"
	c := newClinic(t, rig.Options{})
	c.Write(odd, "cron: {webhookToken: a-secret-of-some-length}")
	c.Write("crewgate.yaml", fmt.Sprintf("$include: [rig.yaml, %q]", odd))
	c.chmod("crewgate.yaml", 0o644)
	c.findsNothing()
	for _, loose := range []struct {
		name string
		mode os.FileMode
		want string
	}{{".", 0o755, "open to other users"}, {odd, 0o644, "holds a secret"}, {"crewgate.yaml", 0o666, "error files"}} {
		c.chmod(loose.name, loose.mode)
		c.follow(c.finds(loose.want))
		c.findsNothing()
	}
}

func TestDoctorFindsAFileThatSudoLeft(t *testing.T) {
	if os.Geteuid() != 0 {
		testkit.Missing(t, "root, who alone can give files away")
	}
	c := newClinic(t, rig.Options{})
	for _, name := range []string{".", "rig.yaml"} {
		if err := os.Chown(filepath.Join(c.Home, name), 4242, 4242); err != nil {
			t.Fatal(err)
		}
	}
	c.follow(c.finds("error files", "crewgate.yaml is private to another user"))
	c.findsNothing()
}

func TestDoctorFindsNoEngine(t *testing.T) {
	c := newClinic(t, rig.Options{Config: "agents: {defaults: {sandbox: {mode: all}}}"})
	c.follow(c.finds("error sandbox", "Docker"))
	c.findsNothing()
}

func TestDoctorChecksTheSandboxOnARealEngine(t *testing.T) {
	e := engine.Use(t)
	c := newClinic(t, rig.Options{Env: []string{"DOCKER_HOST=" + e.Host}})
	docker := func(keys string) { c.configure("agents: {defaults: {sandbox: {mode: all, docker: {" + keys + "}}}}") }
	docker(fmt.Sprintf("image: absent, network: bridge, binds: ['%s:/engine.sock']", strings.TrimPrefix(e.Host, "unix://")))
	c.finds("error sandbox", "lacks the image absent")
	c.finds("error sandbox", "crewgate-runner")
	c.finds("error sandbox", "the Docker engine's socket")
	c.finds("warning risk", "a network of its own")
	docker(fmt.Sprintf("image: %q, binds: ['%s:/data']", e.Image, t.TempDir()))
	c.Write(".env", "CREWGATE_RUNNER="+e.Runner)
	c.findsNothing("has the images")
}

func TestDoctorChecksAChannelWithoutTakingItsMessages(t *testing.T) {
	telegram := faketelegram.New(t)
	c := newClinic(t, rig.Options{})
	const owner = "commands: {ownerAllowFrom: ['telegram:1']}\n"
	wrong := fmt.Sprintf("%schannels: {telegram: {botToken: '1:wrong', apiRoot: %q}}", owner, telegram.URL)
	c.configure(wrong)
	wantIn(t, c.finds("error channel", "telegram:default").Fix, "crewgate channels add telegram")
	c.configure("channels: {telegram: {" + telegram.Settings() + "}}\n")
	c.finds("warning channel", "nobody is an owner")
	c.Run("config", "set", "commands.ownerAllowFrom", `["telegram:1"]`)
	c.findsNothing("the credentials are")

	c.Start()
	rig.Eventually(t, "the bot is connected", func() bool { return strings.Contains(c.Run("channels", "status"), "connected") })
	c.findsNothing("telegram:default is connected")
	wantNotIn(t, c.Log(), "terminated by other")
	c.configure(wrong)
	rig.Eventually(t, "the bot is refused", func() bool { return strings.Contains(c.Run("channels", "status"), "disabled") })
	c.finds("error channel", "telegram:default is disabled")
}

func TestDoctorStartsMCPServersOnlyWithoutAGateway(t *testing.T) {
	c := newClinic(t, rig.Options{})
	settings, log := peer(t, "plain")
	c.configure(peerConfig(`command: sh, args: [-c, "echo no such module >&2; exit 3"]`))
	wantIn(t, c.finds("error mcp", "peer is down", "no such module").Fix, "mcp.servers.peer")
	c.configure(peerConfig(settings + ", env: {TOKEN: '${UNSET}'}"))
	c.finds("warning mcp", "peer is not started", "UNSET")
	c.configure(peerConfig(settings))
	c.findsNothing("peer answers, with")
	awaitGone(t, log.Of("start")...)
	wantEvents(t, log, "start", 1)

	c.Start()
	c.findsNothing("peer is idle")
	c.Run("mcp", "tools")
	c.findsNothing("peer answers, with")
	wantEvents(t, log, "start", 2)
}

func TestDoctorFindsRiskySettingsAndNotTheirFixes(t *testing.T) {
	const (
		capped   = "security: {budgets: {daily: {usd: 5}}}\n"
		bot      = "commands: {ownerAllowFrom: ['telegram:1']}\nchannels: {telegram: {BOT, "
		open     = bot + "dmPolicy: open, allowFrom: ['*']}}\n"
		external = "agents: {entries: {main: {}, shop: {external: true}}}\nbindings: [{agentId: shop, match: {channel: telegram}}]\n"
	)
	// Where there is no fixed config, the fix's own command is run.
	for name, tc := range map[string]struct{ risky, want, fixed string }{
		"keyless":        {"gateway: {auth: {mode: none}}", "is an owner", ""},
		"short password": {"gateway: {auth: {mode: password, password: hunter2}}", "can be guessed", "gateway: {auth: {mode: password, password: long-enough-to-be-safe}}"},
		"no TLS":         {"gateway: {bind: lan}", "without TLS", "gateway: {bind: lan, trustedProxies: [192.0.2.1]}"},
		"any proxy":      {"gateway: {trustedProxies: [0.0.0.0/0]}", "any address", "gateway: {trustedProxies: [192.0.2.0/24]}"},
		"any origin":     {"gateway: {controlUi: {allowedOrigins: ['*']}}", "any web page", "gateway: {controlUi: {allowedOrigins: ['https://example.com']}}"},
		"full on host":   {"tools: {exec: {security: full}}", "exec.security is full", "tools: {exec: {security: full, ask: always}}"},
		"silence":        {"tools: {exec: {askFallback: full}}", "silence is consent", "tools: {exec: {askFallback: full}, deny: [exec]}"},
		"auto-edit":      {"security: {permissionMode: auto-edit}", "auto-edit answers", "security: {permissionMode: workspace}"},
		"interpreter":    {"tools: {exec: {allowlist: [python3]}}", "an interpreter", "tools: {exec: {allowlist: [git, '~/bin/*', {pattern: python3, argPattern: '^-V$'}]}}"},
		"every program":  {"tools: {exec: {allowlist: ['/usr/bin/*']}}", "every program", "tools: {exec: {allowlist: [/usr/bin/ls]}}"},
		"bypass":         {"security: {permissionMode: bypass}", "nothing is asked", ""},
		"open DMs":       {capped + open, "can write to it, and have main use exec", capped + open + "tools: {toolsBySender: {'*': {profile: minimal}}}"},
		"customers":      {capped + open, "can write to it", capped + open + external},
		"open groups":    {capped + bot + "groupPolicy: open}}", "add it to a group", bot + "groups: {'*': {}, '-100': {}}}}"},
		"no budget":      {open + external, "nothing caps", ""},
		"uncapped user": {
			"security: {apiKeys: [{key: a-key-for-alice-1234, user: alice}]}", "nothing caps",
			"security: {apiKeys: [{key: a-key-for-alice-1234, user: alice}], budgets: {users: {alice: {tokens: 0}}}}",
		},
		"key in clear": {
			"models: {providers: {far: {baseUrl: 'http://example.com', apiKey: a-real-key-123}}}", "without TLS",
			"models: {providers: {far: {baseUrl: 'https://example.com', apiKey: a-real-key-123}}}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			c := newClinic(t, rig.Options{})
			withBot := strings.NewReplacer("BOT", faketelegram.New(t).Settings())
			c.configure(withBot.Replace(tc.risky))
			if found := c.finds("warning risk", tc.want); tc.fixed == "" {
				c.follow(found)
			} else {
				c.configure(withBot.Replace(tc.fixed))
			}
			c.findsNothing()
		})
	}
}
