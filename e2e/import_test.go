package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/crewgate/crewgate/internal/testkit/fakemodel"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

func TestImportJudgesEachKeyInOldAndNewSpellings(t *testing.T) {
	t.Parallel()
	for name, spelling := range map[string]struct{ members, agent, exec, direct string }{
		"old": {`agents: {list: [{id: "main"}, {id: "Ops", name: "Ops"}]}, tools: {exec: {security: "allowlist", ask: "on-miss", timeoutSec: 9}},
			channels: {discord: {dm: {enabled: true, policy: "allowlist", allowFrom: [123456789012345678]}}}`, "agents.list[1].name", "tools.exec.timeoutSec", "channels.discord.dm.policy"},
		"new": {`agents: {entries: {main: {}, ops: {name: "Ops"}}}, tools: {exec: {mode: "ask", timeoutSeconds: 9}},
			channels: {discord: {dmPolicy: "allowlist", allowFrom: ["123456789012345678"]}}`, "agents.entries.ops.name", "tools.exec.mode", "channels.discord.dmPolicy"},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOldHome(t)
			o.configure(fakemodel.Chat, spelling.members+`, meta: {lastTouchedVersion: "1"}, talk: {apiKey: "voice-secret-123"}, // a comment
				gateway: {bind: "lan", tls: {enabled: true}}, messages: {queue: {cap: "many"}},`)
			r := o.run()
			r.want(t, spelling.agent, "mapped", spelling.exec, "mapped", spelling.direct, "mapped", "agents.defaults.model", "mapped agents.defaults.model.primary",
				"meta.lastTouchedVersion", "ignored", "talk.apiKey", "unsupported", "gateway.tls.enabled", "unsupported", "messages.queue.cap", "unsupported left out")
			wantOnly(t, r.text+o.g.Run("import", "openclaw"), "!voice-secret-123", "!"+fakemodel.Key, "!"+rig.OwnerKey)
			wantOnly(t, o.g.Read("crewgate.yaml"), "!talk", "!meta")
			for key, want := range map[string]string{
				"agents.entries.ops.name": "Ops", "tools.exec.ask": "on-miss", "tools.exec.timeoutSeconds": "9", "gateway.bind": "loopback",
				"channels.discord.dmPolicy": "allowlist", "channels.discord.allowFrom": "123456789012345678",
			} {
				wantOnly(t, o.g.Run("config", "get", key), want)
			}
		})
	}
}

func TestEachReportedDifferenceHasAKeyThatEndsIt(t *testing.T) {
	t.Parallel()
	o := newOldHome(t)
	o.write("openclaw.json", `{channels: {telegram: {botToken: "1:a"}}}`)
	r := o.run()
	var keys []string
	for _, d := range slices.Concat(r.Stricter, r.Looser) {
		if keys = append(keys, d.Key); d.Key != "" {
			wantOnly(t, o.g.Run("config", "set", d.Key, strings.Replace(d.Value, "CHANNEL", "telegram", 1)), "!warning")
		}
	}
	wantOnly(t, fmt.Sprint(keys), "sandbox.mode", "exec.security", "allowChains", "dmScope", "heartbeat", "ownerAllowFrom", "chatCompletions")
	r = o.run()
	for _, d := range slices.Concat(r.Stricter, r.Looser) {
		if d.Key != "" {
			t.Errorf("%s is reported although it is set", d.Key)
		}
	}
}

func TestImportRefusesWhatWouldOpenADoorOrTouchTheSource(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		config, want string
		args         []string
	}{
		"a misspelt restriction": {"{\n tools: {denny: ['exec']}}", "openclaw.json:2: tools.denny", nil},
		"a cut-off file":         {"{\n\n gateway: {", "openclaw.json:3", nil},
		"an emptied file":        {"\n", "the file is empty", nil},
		"an agent with a bad id": {"{agents: {list: [{id: 'a b', tools: {deny: ['exec']}}]}}", "openclaw.json:1: agents.list[0]", nil},
		"a missing folder":       {"{}", "no such file", []string{"/nonexistent"}},
		"its own config":         {"{}", "would write to", []string{"--config", "~/.openclaw/openclaw.json"}},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOldHome(t)
			o.write("openclaw.json", c.config)
			o.write(".env", "A=b")
			text, err := o.g.Try(append([]string{"import", "openclaw"}, c.args...)...)
			if wantOnly(t, text, c.want); err == nil || o.g.Read("crewgate.yaml")+o.g.Read(".env") != "" {
				t.Errorf("something was imported: %v", err)
			}
		})
	}
}

func TestImportFindsTheSourceAsOpenClawDoes(t *testing.T) {
	t.Parallel()
	elsewhere := t.TempDir()
	for name, cap := range map[string]int{"openclaw.json": 3, "other.json5": 4} {
		if err := os.WriteFile(filepath.Join(elsewhere, name), fmt.Appendf(nil, "{messages: {queue: {cap: %d}}}", cap), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	for _, c := range []struct{ variable, arg, want string }{
		{"A=b", "", "2"},
		{"OPENCLAW_STATE_DIR=" + elsewhere, "", "3"},
		{"OPENCLAW_CONFIG_PATH=" + elsewhere + "/other.json5", "", "4"},
		{"OPENCLAW_STATE_DIR=" + elsewhere, "~/.openclaw", "2"},
		{"A=b", elsewhere + "/other.json5", "4"},
	} {
		o := newOldHome(t, c.variable)
		o.write("openclaw.json", "{messages: {queue: {cap: 2}}}")
		o.run(c.arg)
		if got := strings.TrimSpace(o.g.Run("config", "get", "messages.queue.cap")); got != c.want {
			t.Errorf("with %s and %q the cap is %s, want %s", c.variable, c.arg, got, c.want)
		}
	}
}

func TestImportBringsKeysAlong(t *testing.T) {
	t.Parallel()
	o := newOldHome(t)
	o.configure(fakemodel.Chat, `models: {providers: {chat: {apiKey: "chat:manual"}}}, channels: {telegram: {enabled: false, botToken: "${BOT}"}}`)
	o.write(".env", "\ufeffexport BOT='12:bot-secret-value'\r\n")
	o.sharedDatabase()(`INSERT INTO config_machine_state VALUES ('authProfiles.store', ?)`,
		`{"profiles":{"chat:aaa":{"type":"api_key","provider":"chat","key":"another-secret"},"chat:manual":{"type":"api_key","provider":"chat","key":"`+fakemodel.Key+`"}}}`)
	o.write("agents/main/agent/auth-profiles.json", `{"version":1,"profiles":{
		"anthropic:default":{"type":"api_key","provider":"anthropic","key":"anthropic-secret"}, "groq:bad": 7,
		"openai:me@example.com":{"type":"oauth","provider":"openai","access":"login-secret"}}}`)
	r := o.run()
	r.want(t, "anthropic:default", "imported ANTHROPIC_API_KEY", "chat:aaa", "ignored", "groq:bad", "failed", "openai:me@example.com", "unsupported OPENAI_API_KEY")
	wantOnly(t, r.text+o.g.Read("crewgate.yaml"), "!-secret", "!"+fakemodel.Key)
	wantOnly(t, o.g.Read(".env"), "ANTHROPIC_API_KEY=anthropic-secret", "BOT=12:bot-secret-value", "!login-secret")
	o.g.Start()
	wantOnly(t, o.g.Owner().Ask("main", "hello"), "re hello")
}

func TestNothingLeadsIntoTheSourceAfterAnImport(t *testing.T) {
	t.Parallel()
	o := newOldHome(t)
	o.configure(fakemodel.Chat, `tools: {exec: {security: "full"}}, skills: {load: {extraDirs: ["more skills"]}},
		mcp: {servers: {notes: {enabled: false, command: "node", args: ["--dir=/home/node/.openclaw/notes"]}}},
		agents: {defaults: {workspace: "~/.openclaw/workspace", sandbox: {docker: {binds: ["~/.openclaw/notes:/notes:ro"]}}},
			list: [{id: "main"}, {id: "ops"}, {id: "odd", workspace: "${ODD}"}, {id: "out", workspace: "~/project"}]}`)
	o.write(".env", "ODD=~/.openclaw/plugins")
	for _, name := range []string{"workspace/SOUL.md", "workspace-ops/AGENTS.md", "plugins/AGENTS.md", "notes/a.txt", "data/log.txt"} {
		o.write(name, "text of "+name)
	}
	for _, name := range []string{"skills/tide", "more skills/moon"} {
		o.write(name+"/SKILL.md", "---\ndescription: d\n---\nbody")
	}
	o.check(os.Symlink(filepath.Join(o.state, "data"), filepath.Join(o.state, "workspace/absolute")))
	o.check(os.Symlink("../data/log.txt", filepath.Join(o.state, "workspace/relative")))

	home := treeOf(t, o.g.Home)
	o.run("--dry-run").want(t, filepath.Join(o.state, "workspace"), "imported 3 files", "out", "imported used where it is")
	if treeOf(t, o.g.Home) != home {
		t.Error("a dry run changed the state folder")
	}
	o.run()
	wantOnly(t, o.g.Read("crewgate.yaml")+o.g.Read(".env"), "!.openclaw", "--dir="+o.g.Home+"/openclaw/notes")
	wantOnly(t, o.g.Read("workspace-ops/AGENTS.md")+o.g.Read("openclaw/plugins/AGENTS.md")+o.g.Read("openclaw/notes/a.txt"), "workspace-ops", "plugins", "notes")
	wantOnly(t, o.g.Run("skills", "list"), "tide", "moon")

	source := treeOf(t, o.state)
	o.g.Start()
	o.g.Owner().Ask("main", `write {"path": "new", "content": "made here"}`)
	wantOnly(t, lastRequest(o.g).System, "text of workspace/SOUL.md")
	o.g.Write("workspace/relative", "through a link")
	wantOnly(t, o.g.Read("workspace/absolute/log.txt")+o.g.Read("workspace/new"), "through a link", "made here")
	if treeOf(t, o.state) != source {
		t.Error("the gateway changed the source")
	}
}

func TestSecondImportKeepsWhatWasChangedHere(t *testing.T) {
	t.Parallel()
	o := newOldHome(t)
	o.g.Write("crewgate.yaml", "$include: rig.yaml\n# mine\n")
	o.g.Start()
	o.g.Owner().Ask("first", "this seeds the workspace")
	o.g.Stop()
	fill := func(version, more string) {
		o.write("openclaw.json", `{gateway: {port: 1}, logging: {level: "warn"}, messages: {queue: {cap: 5}}, `+more+`}`)
		for _, name := range []string{"SOUL.md", "edited", "removed", "untouched"} {
			o.write("workspace/"+name, version)
		}
	}
	fill("one", "")
	o.write("cron/jobs.json", `{"jobs": [{"id": "j", "name": "tick", "schedule": {"everyMs": 3600000}, "payload": {"message": "m"}}]}`)
	o.write("credentials/telegram-work-allowFrom.json", `{"allowFrom": [42]}`)
	o.write("exec-approvals.json", `{"version": 1, "defaults": {"security": "full"}}`)
	o.run().want(t, "gateway.port", "ignored another value", "tick", "imported", "telegram:work:42", "imported")
	wantOnly(t, o.g.Read("workspace/SOUL.md"), "one")

	o.g.Write("workspace/edited", "mine")
	o.g.Write("exec-approvals.json", `{"defaults": {"security": "deny"}}`)
	o.check(os.Remove(filepath.Join(o.g.Workspace, "removed")))
	o.g.Run("config", "set", "logging.level", "debug")
	o.g.Run("config", "unset", "messages.queue.cap")
	o.g.Run("cron", "remove", "j")
	fill("two!", "browser: {headless: false}")
	o.run().want(t, "logging.level", "ignored", "messages.queue.cap", "ignored removed", "browser.headless", "mapped", "exec-approvals.json", "kept", "telegram:work:42", "unchanged")
	wantOnly(t, o.g.Read("crewgate.yaml")+o.g.Read("rig.yaml"), "# mine", "debug", "headless", "!cap")
	wantOnly(t, o.g.Run("cron", "list"), "!tick")
	if got := o.g.Read("workspace/edited") + o.g.Read("workspace/removed") + o.g.Read("workspace/untouched"); got != "minetwo!" {
		t.Errorf("the files hold %q", got)
	}
}

func TestImportedApprovalsDecide(t *testing.T) {
	t.Parallel()
	const approvals = `{"version":1,"socket":{"token":"socket-secret"},"defaults":{"security":"allowlist","ask":"off"},"agents":{"default":{"allowlist":[{"id":"x","pattern":"uname"}]}}}`
	for name, c := range map[string]struct {
		save          func(oldHome)
		listed, other string
	}{
		"file": {func(o oldHome) { o.write("exec-approvals.json", approvals) }, "allow", "deny"},
		"database": {func(o oldHome) {
			o.sharedDatabase()(`INSERT INTO exec_approvals_config VALUES ('current', ?)`, approvals)
		}, "allow", "deny"},
		"damaged file":     {func(o oldHome) { o.write("exec-approvals.json", approvals[:60]) }, "ask", "ask"},
		"damaged database": {func(o oldHome) { o.write("state/openclaw.sqlite", approvals) }, "ask", "ask"},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOldHome(t)
			o.configure(fakemodel.Chat, `tools: {exec: {security: "full", ask: "off"}}`)
			c.save(o)
			if r := o.run(); r.OK == strings.HasPrefix(name, "damaged") {
				t.Errorf("the report is %s", r.text)
			}
			wantOnly(t, o.g.Read("exec-approvals.json"), "!socket-secret")
			for command, want := range map[string]string{"uname": c.listed, "id": c.other} {
				wantOnly(t, o.g.Run("policy", "explain", "exec", "--json", "--args", `{"command":"`+command+`"}`), `"decision": "`+want)
			}
		})
	}
}

func TestImportedSchedulesRunOrSayWhyNot(t *testing.T) {
	t.Parallel()
	const hourly = `"schedule":{"kind":"every","everyMs":3600000},"payload":{"kind":"agentTurn","message":"m"}`
	jobs := []string{
		`{"id":"a","name":"brief","schedule":{"kind":"cron","expr":"0 7 * * *","tz":"Asia/Tokyo"},"payload":{"kind":"agentTurn","message":"read ~/.openclaw/workspace/todo.md","toolsAllow":["*"]},"delivery":{"mode":"none"}}`,
		`{"jobId":"b","name":"old","schedule":{"atMs":2000000000000},"payload":{"message":"m","deliver":true,"channel":"telegram","to":-1001}}`,
		`{"id":"c","name":"last","schedule":{"kind":" Every","everyMs":"3600000"},"payload":{"message":"m","timeoutSeconds":60.0},"delivery":{"mode":"announce","channel":"last"}}`,
		`{"id":"d","name":"elsewhere",` + hourly + `,"delivery":{"mode":"announce","channel":"whatsapp","to":"+15550100"}}`,
		`{"id":"e","name":"guest's",` + hourly + `,"sessionKey":"agent:main:telegram:direct:7"}`,
		`{"id":"f","name":"past","schedule":{"kind":"at","at":"2020-01-01T00:00:00Z"},"payload":{"message":"m"}}`,
		`{"id":"g","name":"upkeep","declarationKey":"memory-core:x",` + hourly + `}`,
		`{"id":"h","name":"command","schedule":{"kind":"every","everyMs":60000},"payload":{"kind":"command"}}`,
		`{"id":"i","name":"bad","schedule":{"kind":"cron","expr":"often"},"payload":{"message":"m"}}`,
	}
	for name, save := range map[string]func(oldHome){
		"file": func(o oldHome) { o.write("cron/jobs.json", `{version: 1, jobs: [`+strings.Join(jobs, ",\r\n")+`,]}`) },
		"database": func(o oldHome) {
			exec := o.sharedDatabase()
			for i, job := range jobs {
				exec(`INSERT INTO cron_jobs VALUES (?, ?)`, i, job)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := newOldHome(t)
			o.configure(fakemodel.Chat, `commands: {ownerAllowFrom: ["telegram:5"]}, channels: {telegram: {botToken: "${UNSET}"}}`)
			o.fileSessions(oldSession{key: "agent:main:main", more: `"lastChannel":"telegram","lastTo":5,`, events: oldExchange("hi")})
			save(o)
			o.run().want(t, "brief", "imported", "old", "imported", "elsewhere", "imported switched off", "guest's", "imported switched off",
				"past", "ignored", "upkeep", "ignored", "command", "unsupported", "bad", "failed")
			o.run().want(t, "brief", "unchanged")
			o.g.Start()
			list := o.g.Run("cron", "list", "--json")
			wantOnly(t, list, "07:00:00 +09:00", "2033-05-18", `"group:-1001"`, `"user:5"`)
			if off, all := strings.Count(list, `"enabled": false`), strings.Count(list, `"enabled"`); off != 2 || all != 5 {
				t.Errorf("%d of %d jobs are off", off, all)
			}
			o.g.Run("cron", "run", "a")
			awaitRequests(t, o.g, 1)
			wantOnly(t, contextOf(o.g), "read "+o.g.Workspace+"/todo.md")
		})
	}
}
