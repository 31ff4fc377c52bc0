package e2e

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/crewgate/crewgate/internal/protocol"
	"github.com/crewgate/crewgate/internal/testkit"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

// updatable is a gateway with a program of its own to replace.
type updatable struct {
	*rig.Gateway
	*testkit.Publisher
	t       *testing.T
	program string
	old     []byte
}

func startUpdatable(t *testing.T) updatable {
	u := updatable{Publisher: testkit.NewPublisher(t), t: t, program: filepath.Join(t.TempDir(), "crewgate")}
	if err := os.Link(rig.Binary(t), u.program); err != nil {
		t.Fatal(err)
	}
	opts := scripted(delegates)
	opts.SQLite = true
	opts.Binary, opts.Config = u.program, fmt.Sprintf("update: {source: %q, publicKey: %s}\n", u.Folder, u.PublicKey)
	u.Gateway, u.old = rig.Start(t, opts), u.installed("crewgate")
	return u
}

func (u updatable) installed(name string) []byte {
	data, _ := os.ReadFile(filepath.Join(filepath.Dir(u.program), name))
	return data
}

// awaitNotice follows the gateway to its next port, and returns its status there.
func (u updatable) awaitNotice(notice string) string {
	u.t.Helper()
	rig.Eventually(u.t, "the gateway is back", func() bool {
		told := strings.Contains(u.Log(), notice)
		u.URL = strings.TrimSpace(u.Read("gateway.url"))
		return told && u.URL != ""
	})
	return u.Run("status")
}

func TestAnUpdateFromAFolderIsInstalled(t *testing.T) {
	t.Parallel()
	u := startUpdatable(t)
	c := u.Owner()
	release := append(bytes.Clone(u.old), "newer"...)
	u.Publish("crewgate v1.0.0", release)
	run := c.Send("main", order("gateway", "action", "update.run"))
	asked := nextApproval(t, c)
	wantIn(t, asked.Preview, u.Folder, u.PublicKey)
	resolveAs(c, resolution{ID: asked.ID, Decision: "allow-once"})

	wantIn(t, u.awaitNotice("was updated"), "updated from dev to v1.0.0")
	if !bytes.Equal(u.installed("crewgate"), release) || string(u.installed("crewgate-runner")) != "crewgate v1.0.0" || u.Read("update/previous/crewgate") != string(u.old) {
		t.Error("the programs are not the release's, or the old one was not kept")
	}
	if running, err := os.ReadFile(fmt.Sprintf("/proc/%d/exe", u.PID())); err == nil && !bytes.Equal(running, release) {
		t.Error("the process does not run the release")
	}
	wantIn(t, rig.Answer(u.Owner().Wait(run)), "v1.0.0")
	wantIn(t, u.Run("audit", "export", "--kind", "update"), `"outcome":"requested"`, `"outcome":"applied"`)

	// This is what a release leaves behind if it crashes in its first start.
	u.Stop()
	u.Gateway.Write("update/state.json", strings.NewReplacer(`"told"`, `"starting"`, `"id":"`, `"id":"2`).Replace(u.Read("update/state.json")))
	u.Start()
	if wantIn(t, u.Run("status"), "crashed before it was ready"); !bytes.Equal(u.installed("crewgate"), u.old) {
		t.Error("the program is not the old one")
	}
}

func TestABrokenUpdateIsUndone(t *testing.T) {
	t.Parallel()
	u := startUpdatable(t)
	u.Owner().Ask("main", "remember this")
	u.Publish("crewgate v1.0.0", []byte("signed"))
	u.Publisher.Write(testkit.GatewayFile, []byte("swapped"))
	wantIn(t, refusalOf(t, u.Owner(), "update.run", struct{}{}), "nothing was installed", "not the file that was signed for")

	for i, c := range []struct{ program, cause string }{
		{"no program", "exec format error"},
		{"#!/bin/sh\necho ruined > \"$3\"; echo out of order >&2; exit 3", "out of order"},
		// A trial has an address of its own, so this one fails only once it is installed.
		{fmt.Sprintf("#!/bin/sh\nexec %q \"$@\" --port %d", rig.Binary(t), takenPort(t)), "address already in use"},
	} {
		version := fmt.Sprintf("v1.0.%d", i)
		u.Publish("crewgate "+version, []byte(c.program))
		if !rig.Call[protocol.Updated](u.Owner(), "update.run", struct{}{}).Restarting {
			t.Fatal("the gateway does not restart")
		}
		wantIn(t, u.awaitNotice(version+" was undone"), c.cause)
		if !bytes.Equal(u.installed("crewgate"), u.old) {
			t.Fatalf("after %q the program is not the old one", c.program)
		}
	}
	wantIn(t, fmt.Sprint(u.Owner().History("main")), "re remember this")
}

func TestACommandDuringAnUpdateDoesNotKeepTheGatewayDown(t *testing.T) {
	t.Parallel()
	u := startUpdatable(t)
	dir := t.TempDir()
	onTrial, held := filepath.Join(dir, "on-trial"), filepath.Join(dir, "held")
	// The trial fails once the command holds the state, which it then does for three seconds.
	u.Run("config", "set", "mcp.servers.slow", fmt.Sprintf(`{"command": "sh", "args": ["-c", "test -e %s && touch %s && sleep 3"]}`, onTrial, held))
	u.Publish("crewgate v1.0.0", fmt.Appendf(nil, "#!/bin/sh\ntouch %s; until test -e %s; do sleep 0.05; done; exit 1", onTrial, held))
	rig.Call[protocol.Updated](u.Owner(), "update.run", struct{}{})
	rig.Eventually(t, "the trial", func() bool {
		_, err := os.Stat(onTrial)
		return err == nil
	})
	_, _ = u.Try("mcp", "tools", "slow") // It is no MCP server.
	wantIn(t, u.awaitNotice("v1.0.0 was undone"), "exit status 1")
}
