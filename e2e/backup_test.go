package e2e

import (
	"archive/zip"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/crewgate/crewgate/internal/testkit/fakemodel"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

func backUp(t *testing.T, g *rig.Gateway, to ...string) string {
	t.Helper()
	var saved struct{ File string }
	noError(t, json.Unmarshal([]byte(g.Run(append([]string{"backup", "--json"}, to...)...)), &saved))
	return saved.File
}

func noError(tb testing.TB, errs ...error) {
	tb.Helper()
	for _, err := range errs {
		if err != nil {
			tb.Fatal(err)
		}
	}
}

func wantRefusal(t *testing.T, g *rig.Gateway, cause string, args ...string) {
	t.Helper()
	if said, err := g.Try(args...); err == nil || !strings.Contains(said, cause) {
		t.Errorf("crewgate %s: %v, want a refusal with %q:\n%s", args, err, cause, said)
	}
}

func TestABackupMadeWhileServingComesBackWhole(t *testing.T) {
	t.Parallel()
	g := rig.Start(t, scripted(rig.Steps(rig.Calls(shell("echo x >> marks")), says("done"))))
	c := g.Owner()
	c.Ask("main", "before")
	g.Write("workspace/笔记/caf\xe9.txt", "kept")
	noError(t, os.Symlink("/etc/hostname", g.Workspace+"/link"), syscall.Mkfifo(g.Workspace+"/pipe", 0o600), os.WriteFile(g.Workspace+"/run.sh", nil, 0o755))
	var busy sync.WaitGroup
	var done atomic.Bool
	busy.Go(func() {
		for !done.Load() {
			c.Ask("busy", "more")
		}
	})
	file := backUp(t, g)
	done.Store(true)
	busy.Wait()
	c.Ask("main", "after")
	wantRefusal(t, g, "another gateway is using", "restore", "--replace", file)
	g.Stop()
	wantRefusal(t, g, "--replace", "restore", file)

	g.Write("workspace/later.txt", "newer work")
	wantIn(t, g.Run("restore", "--replace", file), "What it held is in")
	g.Start()
	c = g.Owner()
	if history := c.History("main"); history[0] != "user: before" || slices.Contains(history, "user: after") {
		t.Errorf("history = %q", history)
	}
	c.Ask("busy", "does this still work?")
	g.Run("audit", "verify")
	link, _ := os.Readlink(g.Workspace + "/link")
	script, _ := os.Stat(g.Workspace + "/run.sh")
	saved, _ := os.Stat(file)
	if g.Read("workspace/笔记/caf\xe9.txt") != "kept" || link != "/etc/hostname" || script.Mode() != 0o755 || saved.Mode() != 0o600 || g.Read("workspace/later.txt") != "" {
		t.Errorf("the link leads to %q, the script has mode %v and the backup %v, or a file is wrong", link, script.Mode(), saved.Mode())
	}
	if kept, _ := filepath.Glob(g.Home + "/backups/replaced-*/workspace/later.txt"); len(kept) != 1 {
		t.Error("the replaced state was not kept")
	}
}

func TestARestoreResumesARunOnlyIfItsGatewayDidNotGoOn(t *testing.T) {
	t.Parallel()
	var released atomic.Bool
	steps := rig.Steps(rig.Calls(shell("echo ran >> marks")), says("done"))
	g := rig.Start(t, scripted(func(r fakemodel.Request) fakemodel.Reply {
		if !released.Load() {
			return fakemodel.Reply{Hang: true}
		}
		return steps(r)
	}))
	run := g.Owner().Send("main", "pay the bill")
	awaitRequests(t, g, 1)
	serving := backUp(t, g, t.TempDir())
	g.Kill()
	stopped := backUp(t, g, t.TempDir())
	released.Store(true)

	g.Run("restore", "--replace", serving)
	g.Start()
	wantEnd(t, g.Owner().Wait(run), "error", "restored from a backup")
	wantIn(t, fmt.Sprint(g.Owner().History("main")), "pay the bill", "restored from a backup")
	if g.Stop(); g.Read("workspace/marks") != "" {
		t.Error("the command ran")
	}
	g.Run("restore", "--replace", stopped)
	g.Start()
	if wantEnd(t, g.Owner().Wait(run), "ok"); g.Read("workspace/marks") != "ran\n" {
		t.Error("the command did not run once")
	}
}

func TestABadBackupChangesNothing(t *testing.T) {
	t.Parallel()
	g := rig.Start(t, rig.Options{})
	g.Owner().Ask("main", "hi")
	g.Stop()
	folder := t.TempDir()
	whole, err := os.ReadFile(backUp(t, g, folder+"/whole.zip"))
	noError(t, err)
	wantRefusal(t, g, "is taken", "backup", folder+"/whole.zip")
	flipped := slices.Clone(whole)
	flipped[200] ^= 0xff
	crafted := func(manifest string, names ...string) []byte {
		var body strings.Builder
		archive := zip.NewWriter(&body)
		for _, name := range append([]string{"backup.json"}, names...) {
			header, text := &zip.FileHeader{Name: name}, manifest
			if name == "state/out" {
				header.SetMode(os.ModeSymlink)
				text = folder
			}
			file, err := archive.CreateHeader(header)
			noError(t, err)
			fmt.Fprint(file, text)
		}
		noError(t, archive.Close())
		return []byte(body.String())
	}
	for cause, content := range map[string][]byte{
		"cut short":            whole[:len(whole)/2],
		"nothing has changed":  flipped,
		"newer Crewgate":       crafted(`{"layout": 2}`),
		"no backup holds this": crafted("{}", "state/../../../escaped"),
		"escapes":              crafted("{}", "state/out", "state/out/escaped"),
		"not a database":       crafted("{}"+strings.Repeat(" ", 999), "crewgate.db"),
	} {
		noError(t, os.WriteFile(folder+"/bad.zip", content, 0o600))
		wantRefusal(t, g, cause, "restore", "--replace", folder+"/bad.zip")
	}
	if _, err := os.Stat(folder + "/escaped"); err == nil {
		t.Error("a file was written outside")
	}
	g.Write("restoring", "")
	wantRefusal(t, g, "was cut off", "gateway")
	noError(t, os.Remove(g.Home+"/restoring"))
	g.Start()
	if history := g.Owner().History("main"); len(history) != 2 {
		t.Errorf("history = %q", history)
	}
}

func TestADatabaseOfANewerReleaseIsRefusedByTheGatewayAndByRestore(t *testing.T) {
	t.Parallel()
	g := rig.Start(t, rig.Options{SQLite: true})
	g.Stop()
	tamper(t, g, `INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)`)
	before := g.Read("crewgate.db")
	wantRefusal(t, g, "newer Crewgate", "gateway")
	wantRefusal(t, g, "newer Crewgate", "restore", "--replace", backUp(t, g))
	if g.Read("crewgate.db") != before {
		t.Error("the database has changed")
	}
}

func TestRetentionRemovesWhatIsOldAndNeitherPinnedNorInContext(t *testing.T) {
	t.Parallel()
	g := rig.Start(t, rig.Options{Config: "storage: {retentionDays: 0}"})
	c := g.Owner()
	for _, session := range []string{"idle", "pinned", "used"} {
		c.Ask(session, "long ago")
	}
	rig.Call[struct{}](c, "sessions.patch", json.RawMessage(`{"key": "pinned", "pinned": true}`))
	c.Ask("used", "/new")
	c.Ask("used", "still in context")
	g.Stop()
	tamper(t, g, `UPDATE journal SET at = 1000`)
	tamper(t, g, `UPDATE runs SET ended_at = 1000`)
	tamper(t, g, `UPDATE sessions SET updated_at = 1000 WHERE key NOT LIKE '%used'`)
	g.Start()
	g.Owner().Ask("new", "today")
	if g.Stop(); countRows(t, g, "sessions") != 4 {
		t.Fatal("a session was removed although retention is off")
	}

	g.Write("crewgate.yaml", "$include: rig.yaml\n")
	g.Start()
	rig.Eventually(t, "the old runs are gone", func() bool { return countRows(t, g, "runs") == 1 })
	if sessions, old := countRows(t, g, "sessions"), countRows(t, g, "journal WHERE body LIKE '%long ago%'"); sessions != 3 || old != 1 {
		t.Errorf("%d sessions and %d old messages are left, want 3 and the pinned one", sessions, old)
	}
	g.Owner().Ask("used", "and now?")
	wantIn(t, lastRequest(g).Messages[0].Text, "still in context")
}
