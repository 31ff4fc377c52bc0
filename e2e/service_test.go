package e2e

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/crewgate/crewgate/internal/testkit"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

// fakeManager is systemctl and launchctl. It runs a real gateway, and like launchd
// it refuses a bootstrap for a while after a bootout.
const fakeManager = `#!/bin/sh
cd "$HOME"
echo "$*" >>calls
start() { "$PROGRAM" gateway >>log 2>&1 & echo $! >pid; }
stop() {
  [ ! -e pid ] || kill "$(cat pid)"
  while [ -e pid ] && flock -n -E 9 "$CREWGATE_HOME/gateway.lock" true; [ $? = 9 ]; do sleep 0.05; done
  rm -f pid
}
case "$*" in
"--user show "*) if [ -e pid ]; then echo SubState=running; elif [ -e broken ]; then echo SubState=auto-restart; else echo SubState=dead; fi ;;
"--user restart crewgate.service") stop; [ -e broken ] || start ;;
"--user disable --now crewgate.service") stop ;;
"--user daemon-reload" | "--user enable crewgate.service" | "enable gui/"*) ;;
"print gui/"*)
  if [ -e pid ]; then printf 'job = {\n\tstate = running\n\tcoalition = {\n\t\tstate = active\n\t}\n}\n'
  elif rm leaving 2>/dev/null; then printf '\tstate = SIGTERMed\n'
  else exit 113; fi ;;
"bootout gui/"*) stop; touch leaving ;;
"bootstrap gui/"*) [ ! -e pid ] && [ ! -e leaving ] && [ -f "$3" ] || exit 5; start ;;
*) echo "unknown: $*" >&2; exit 1 ;;
esac
`

// managed returns a gateway whose commands find only the fake managers, and its user's home.
func managed(t *testing.T, env ...string) (*rig.Gateway, string) {
	testkit.Program(t, "flock")
	home := t.TempDir()
	for _, name := range []string{"systemctl", "launchctl"} {
		// A shell writes it, as a file that this process holds open may not be run.
		if output, err := exec.Command("sh", "-c", `printf %s "$1" >"$0" && chmod +x "$0"`, filepath.Join(home, name), fakeManager).CombinedOutput(); err != nil {
			t.Fatal(err, string(output))
		}
	}
	g := rig.New(t, rig.Options{Env: append(env, "HOME="+home, "PATH="+home+":"+os.Getenv("PATH"), "PROGRAM="+rig.Binary(t))})
	t.Cleanup(func() {
		stop := exec.Command(filepath.Join(home, "systemctl"), "--user", "disable", "--now", "crewgate.service")
		stop.Env = g.Command().Env
		_ = stop.Run()
	})
	return g, home
}

func wantFailure(t *testing.T, g *rig.Gateway, part string, args ...string) {
	t.Helper()
	said, err := g.Try(args...)
	if wantIn(t, said, part); err == nil {
		t.Errorf("%q succeeded", args)
	}
}

func TestAServiceIsInstalledReplacedAndRemoved(t *testing.T) {
	t.Parallel()
	for manager, file := range map[string]string{"systemd": ".config/systemd/user/crewgate.service", "launchd": "Library/LaunchAgents/io.github.crewgate.plist"} {
		t.Run(manager, func(t *testing.T) {
			g, home := managed(t, "OPENAI_API_KEY=only-in-this-shell")
			wantFailure(t, g, "There is no service", "service", "status", "--manager", manager)
			for range 2 {
				said, _ := g.Try("service", "install", "--manager", manager)
				wantIn(t, said, "is ready at ws://", file, "does not get this shell's OPENAI_API_KEY")
			}
			written, _ := os.ReadFile(filepath.Join(home, file))
			if printed := g.Run("service", "install", "--print", "--manager", manager); printed != string(written) {
				t.Errorf("printed:\n%s\nwrote:\n%s", printed, written)
			}
			wantNotIn(t, string(written), "only-in-this-shell")
			wantIn(t, g.Run("service", "status", "--json", "--manager", manager), `"running": true`)
			wantIn(t, g.Run("chat", "-m", "hi"), "ok")

			wantIn(t, g.Run("service", "uninstall", "--manager", manager), "removed")
			wantIn(t, g.Run("service", "uninstall", "--manager", manager), "There is no service")
			wantFailure(t, g, "no gateway is serving", "service", "health")
		})
	}
}

func TestAServiceThatCannotWorkSaysWhy(t *testing.T) {
	t.Parallel()
	g, home := managed(t, "ONLY_HERE=0123456789abcdef0123")
	install := []string{"service", "install", "--manager", "systemd"}
	wantFailure(t, g, "--user needs --system", append(install, "--user", "nobody")...)
	wantFailure(t, g, "should not run as root", append(install, "--print", "--system", "--user", "root")...)
	wantFailure(t, g, "create the account", append(install, "--print", "--system", "--user", "no-such-account")...)
	wantFailure(t, g, "control character", append(install, "--config", "a\nExecStartPre=b")...)
	g.Write("other.yaml", "gateway: {auth: {token: '${ONLY_HERE}'}}")
	wantFailure(t, g, "ONLY_HERE", append(install, "--config", "other.yaml")...)

	g.Start()
	wantFailure(t, g, "stop it first", install...)
	g.Stop()

	if err := os.WriteFile(home+"/broken", nil, 0o600); err != nil {
		t.Fatal(err)
	}
	wantFailure(t, g, "journalctl --user -u crewgate", install...)
	wantFailure(t, g, "auto-restart", "service", "status", "--manager", "systemd")

	if err := os.WriteFile(home+"/.config/systemd/user/crewgate.service", []byte("[Service]\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	wantFailure(t, g, "was not written by crewgate", install...)
	wantFailure(t, g, "was not written by crewgate", "service", "uninstall", "--manager", "systemd")
}

func TestOddPathsStayTextInAServicesFile(t *testing.T) {
	t.Parallel()
	const odd = `my %h $HOME ${X} 团队 & <a> ;`
	dir := t.TempDir()
	program, state := filepath.Join(dir, odd, "crewgate"), filepath.Join(dir, odd+` "q" \n 's'`)
	if output, err := exec.Command("install", "-D", rig.Binary(t), program).CombinedOutput(); err != nil {
		t.Fatal(err, string(output))
	}
	g := rig.New(t, rig.Options{Binary: program})
	define := func(t *testing.T, args ...string) string {
		cmd := g.Command(append([]string{"service", "install", "--print", "--config", state + "/c.yaml"}, args...)...)
		cmd.Env = append(slices.Clip(cmd.Env), "CREWGATE_HOME="+state)
		text, err := cmd.CombinedOutput()
		file := filepath.Join(t.TempDir(), "crewgate.service")
		if err != nil || os.WriteFile(file, text, 0o644) != nil {
			t.Fatal(err, string(text))
		}
		return file
	}

	for name, args := range map[string][]string{"user": {"--manager=systemd"}, "system": {"--manager=systemd", "--system", "--user=daemon"}} {
		t.Run("systemd "+name, func(t *testing.T) {
			file := define(t, args...)
			verify := exec.Command(testkit.Program(t, "systemd-analyze"), "verify", "--man=no", file)
			// At this level it prints the unit as it understood it.
			verify.Env = []string{"SYSTEMD_LOG_LEVEL=debug", "LANG=C.UTF-8"}
			understood, err := verify.CombinedOutput()
			if err != nil {
				t.Errorf("%v\n%s", err, understood)
			}
			wantNotIn(t, string(understood), file+":")
			quoted := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "$", `\$`).Replace
			wantIn(t, string(understood), "Environment: CREWGATE_HOME="+state+"\n", `"`+quoted(program)+`" gateway --config "`+quoted(state)+`/c.yaml"`)
		})
	}
	t.Run("launchd", func(t *testing.T) {
		const read = `import json, plistlib, sys; print(json.dumps(plistlib.load(open(sys.argv[1], "rb"))))`
		output, err := exec.Command(testkit.Program(t, "python3"), "-c", read, define(t, "--manager=launchd", "--system", "--user=daemon")).CombinedOutput()
		var job struct {
			UserName             string
			ProgramArguments     []string
			EnvironmentVariables map[string]string
		}
		if err != nil || json.Unmarshal(output, &job) != nil || job.UserName != "daemon" || job.EnvironmentVariables["CREWGATE_HOME"] != state ||
			!slices.Equal(job.ProgramArguments, []string{program, "gateway", "--config", state + "/c.yaml"}) {
			t.Errorf("%v\n%s", err, output)
		}
	})
}
