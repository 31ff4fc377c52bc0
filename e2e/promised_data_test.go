package e2e

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/crewgate/crewgate/internal/testkit/rig"
)

// Each file is a backup by the release that first had its format, and is never made again. In
// it the owner has granted touch, written a note, and set a job; a guest has read the note; and a command waits for approval.
func TestWhatEarlierReleasesSavedStillWorks(t *testing.T) {
	t.Parallel()
	files, _ := filepath.Glob("testdata/saved/*.zip")
	if len(files) == 0 {
		t.Fatal("there are no saved backups")
	}
	trials := map[string]func(*testing.T){}
	for _, file := range files {
		for database, postgres := range map[string]bool{"SQLite": false, "PostgreSQL": true} {
			trials[filepath.Base(file)+" on "+database] = func(t *testing.T) { goOnFromSaved(t, restoreSaved(t, file, postgres)) }
		}
	}
	together(t, trials)
}

func restoreSaved(t *testing.T, file string, postgres bool) *rig.Gateway {
	opts := scripted(obeys)
	opts.Postgres, opts.Env = postgres, []string{"CREWGATE_STORAGE_RETENTION_DAYS=0", "CREWGATE_SECURITY_AUDIT_RETENTION_DAYS=0"}
	g := rig.New(t, opts)
	storage, own := "sqlite", g.Read("rig.yaml")
	if g.Postgres != nil {
		storage = g.Postgres.URL
	}
	file, err := filepath.Abs(file)
	noError(t, err)
	g.Run("restore", "--replace", "--storage", storage, file)
	// The saved one names a model service that is long gone.
	g.Write("rig.yaml", own)
	// Their time would run out as the file ages.
	tamper(t, g, `UPDATE grants SET expires_at = 9000000000000; UPDATE approvals SET expires_at = 9000000000000`)
	return g
}

func goOnFromSaved(t *testing.T, g *rig.Gateway) {
	g.Run("audit", "verify")
	wantIn(t, g.Run("audit", "list", "--limit", "100"), "touch granted", "echo once")
	if pending := countRows(t, g, "approvals WHERE status = 'pending'"); pending != 1 {
		t.Errorf("%d approvals are pending", pending)
	}
	g.Start()
	c := g.Owner()
	wantIn(t, g.Run("cron", "list"), "far off")
	wantIn(t, g.Run("grants"), "touch")
	wantIn(t, fmt.Sprint(g.Connect(guestKey).History("main")), "笔记 from before")

	// The command would now run in another folder, so it is asked about anew.
	rig.Eventually(t, "the saved question is withdrawn", func() bool {
		return countRows(t, g, "approvals WHERE status = 'pending' AND expires_at = 9000000000000") == 0
	})
	resolveAs(c, resolution{ID: nextApproval(t, c).ID, Decision: "allow-once"})
	if wantEnd(t, c.Wait("waits"), "ok"); g.Read("workspace/marks") != "once\n" {
		t.Errorf("the command left %q", g.Read("workspace/marks"))
	}

	wantIn(t, c.Ask("main", `read {"path": "notes.txt"}`), "笔记 from before")
	wantIn(t, fmt.Sprint(lastRequest(g).Messages), "touch granted", "Wrote 18 bytes")
	g.Run("audit", "verify")
}
