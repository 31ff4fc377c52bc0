package e2e

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/crewgate/crewgate/internal/testkit"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

// eachOpenClawConfig runs a test on our own configs, and on other people's if they are there.
func eachOpenClawConfig(t *testing.T, test func(t *testing.T, name, text string), after func(t *testing.T, files int)) {
	for name, folder := range map[string]func(*testing.T) string{
		"ours":   func(*testing.T) string { return "testdata/openclaw" },
		"corpus": func(t *testing.T) string { return testkit.Corpus(t, "configs") },
	} {
		t.Run(name, func(t *testing.T) {
			files, _ := filepath.Glob(filepath.Join(folder(t), "*.json*"))
			if len(files) == 0 {
				t.Fatal("there are no configs")
			}
			for _, file := range files {
				text, err := os.ReadFile(file)
				if err != nil {
					t.Fatal(err)
				}
				t.Run(filepath.Base(file), func(t *testing.T) { test(t, filepath.Base(file), string(text)) })
			}
			after(t, len(files))
		})
	}
}

func variablesOf(config string) (env []string) {
	for _, match := range regexp.MustCompile(`\$\{([A-Z_][A-Z0-9_]*)\}`).FindAllStringSubmatch(config, -1) {
		if !slices.Contains([]string{"HOME", "OPENCLAW_HOME", "OPENCLAW_STATE_DIR"}, match[1]) {
			env = append(env, match[1]+"=made-up-value-0123456789")
		}
	}
	return env
}

// leavesOf lists the keys of a JSON document that hold a value or a list of plain values.
func leavesOf(value any, path string) (keys []string) {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			step := "." + key
			if strings.ContainsAny(key, `.[]" `) {
				step = fmt.Sprintf("[%q]", key)
			}
			if !strings.HasPrefix(key, "_") && key != "$schema" {
				keys = append(keys, leavesOf(member, strings.TrimPrefix(path+step, "."))...)
			}
		}
		return keys
	case []any:
		for i, item := range value {
			if _, ok := item.(map[string]any); ok {
				keys = append(keys, leavesOf(item, fmt.Sprintf("%s[%d]", path, i))...)
			}
		}
		if keys != nil {
			return keys
		}
	}
	return []string{path}
}

func TestEveryOpenClawConfigImportsWithAVerdictForEachKey(t *testing.T) {
	t.Parallel()
	valid := 0
	eachOpenClawConfig(t, func(t *testing.T, _, text string) {
		o := newOldHome(t, variablesOf(text)...)
		o.write("openclaw.json", text)
		if _, err := o.g.Try("config", "check", "--config", filepath.Join(o.state, "openclaw.json")); err == nil {
			valid++
		}
		r, verdicts := o.run(), map[string]string{}
		for _, key := range r.Keys {
			if verdicts[key.Key] = key.Verdict; !slices.Contains([]string{"mapped", "ignored", "unsupported"}, key.Verdict) {
				t.Errorf("%s has the verdict %q", key.Key, key.Verdict)
			}
		}
		// A file that is plain JSON is read a second way, to find any key that was passed over.
		var document any
		if json.Unmarshal([]byte(text), &document) == nil {
			for _, key := range leavesOf(document, "") {
				if verdicts[key] == "" {
					t.Errorf("%s has no verdict", key)
				}
			}
		}
		if len(verdicts) == 0 || !r.OK {
			t.Errorf("the report is %s", r.text)
		}
		o.g.Run("config", "check")
	}, func(t *testing.T, files int) {
		if t.Logf("%d of %d pass config check as they are", valid, files); valid*4 < files*3 {
			t.Error("want three quarters")
		}
		valid = 0
	})
}

// sealed returns a command that has no network but a loopback of its own, and can write only in one folder.
func sealed(dir string, args ...string) *exec.Cmd {
	const script = `ip link set lo up && mount --bind "$0" "$0" && mount -o remount,bind,ro / && cd "$0" && PATH=/nonexistent exec "$@"`
	return exec.Command("unshare", append([]string{"-rnm", "sh", "-c", script, dir}, args...)...)
}

func TestGatewayRunsEveryOpenClawConfigAsItIs(t *testing.T) {
	t.Parallel()
	if output, err := sealed(t.TempDir(), "/bin/true").CombinedOutput(); err != nil {
		testkit.Missing(t, fmt.Sprintf("this test needs Linux with user namespaces, unshare and ip: %v: %s", err, output))
	}
	binary, nsenter := rig.Binary(t), testkit.Program(t, "nsenter")
	eachOpenClawConfig(t, func(t *testing.T, name, text string) {
		home := t.TempDir()
		config := filepath.Join(home, name)
		if err := os.WriteFile(config, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		var log strings.Builder
		gateway := sealed(home, binary, "gateway", "--config", config)
		gateway.Env, gateway.Stderr = append(variablesOf(text), "HOME="+home, "PATH="+os.Getenv("PATH"), "DOCKER_HOST=unix://"+home+"/none", "GORACE=atexit_sleep_ms=0"), &log
		stdout, _ := gateway.StdoutPipe()
		if err := gateway.Start(); err != nil {
			t.Fatal(err)
		}
		defer time.AfterFunc(rig.Patience, func() { _ = gateway.Process.Kill() }).Stop()
		greeting, _ := bufio.NewReader(stdout).ReadString('\n')
		wantOnly(t, greeting, "is ready at")

		status := exec.Command(nsenter, "--target", fmt.Sprint(gateway.Process.Pid), "--user", "--net", "--mount", "--preserve-credentials", binary, "status", "--config", config)
		status.Env = gateway.Env
		if output, err := status.CombinedOutput(); err != nil {
			t.Errorf("the gateway does not answer: %v\n%s", err, output)
		}
		_ = gateway.Process.Signal(syscall.SIGTERM)
		if err := gateway.Wait(); err != nil || t.Failed() {
			t.Errorf("the gateway ended with %v:\n%s", err, &log)
		}
		if after, _ := os.ReadFile(config); string(after) != text {
			t.Error("the gateway changed the file")
		}
	}, func(*testing.T, int) {})
}

func TestFeaturesThatWeLackDisableOnlyThemselves(t *testing.T) {
	t.Parallel()
	o := newOldHome(t)
	o.configure("chat", `channels: {whatsapp: {allowFrom: ["+15550100"]}}, plugins: {entries: {voice: {enabled: true}}},
		tools: {web: {search: {provider: "perplexity"}}}, models: {providers: {aws: {api: "bedrock-converse-stream", baseUrl: "https://example.com"}}}`)
	o.check(os.Rename(filepath.Join(o.state, "base.json5"), filepath.Join(o.g.Home, "base.json5")))
	o.check(os.Rename(filepath.Join(o.state, "openclaw.json"), filepath.Join(o.g.Home, "crewgate.yaml")))
	o.g.Start()
	wantOnly(t, o.g.Owner().Ask("main", "hello"), "re hello")
	wantOnly(t, strings.Join(lastRequest(o.g).Tools, " "), "web_fetch", "!web_search")
	wantOnly(t, o.g.Log(), "channels.whatsapp", "plugins.entries", "models.providers.aws.api")
}
