//go:build linux

package soak

import (
	"crypto/rand"
	"database/sql"
	"fmt"
	"path/filepath"
	"testing"
	"time"

	_ "modernc.org/sqlite"

	"github.com/crewgate/crewgate/internal/testkit/postgres"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

// probeWord is in each message that is sent only once during a fault.
const probeWord = "probing"

// fault is something that goes wrong with the storage.
type fault struct {
	name  string
	begin func() (end func())
	// gradual says that some writes may still fit, and hidden that a write which seems to fail has worked.
	gradual, hidden bool
}

func TestAFailingSQLiteGivesRefusalsAndNoFalseAcknowledgement(t *testing.T) {
	t.Parallel()
	disk := newDisk(t)
	w := newWorld(t, 1, rig.Options{Home: disk.folder})
	change := func(statement string) {
		execute(t, "sqlite", filepath.Join(disk.folder, "crewgate.db")+"?_pragma=busy_timeout(60000)", statement)
	}
	w.suffer(
		fault{name: "a full disk", gradual: true, begin: func() func() { return disk.fill(w.replicas[0].PID()) }},
		fault{name: "failing statements", begin: func() func() {
			change(`CREATE TRIGGER no_runs BEFORE INSERT ON runs BEGIN SELECT RAISE(ABORT, 'broken'); END;
				CREATE TRIGGER no_entries BEFORE INSERT ON journal BEGIN SELECT RAISE(ROLLBACK, 'broken'); END`)
			return func() { change(`DROP TRIGGER no_runs; DROP TRIGGER no_entries`) }
		}},
	)
}

func TestAFailingPostgreSQLGivesRefusalsAndNoFalseAcknowledgement(t *testing.T) {
	t.Parallel()
	disk := newDisk(t)
	server := postgres.StartIn(t, disk.folder)
	between := startProxy(server)
	w := newWorld(t, 1, rig.Options{Config: between.settings})
	change := func(statement string) { execute(t, "pgx", server.URL, statement) }
	change(`CREATE FUNCTION broken() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN RAISE EXCEPTION ''broken''; END'`)
	// The writers' own lock keeps this from a deadlock with one of them.
	failing := func(trigger string) func() func() {
		const alone = `SELECT pg_advisory_xact_lock(1668441441, 0);`
		return func() func() {
			change(alone + fmt.Sprintf(trigger, "runs") + ";" + fmt.Sprintf(trigger, "journal"))
			return func() { change(alone + `DROP TRIGGER broken ON runs; DROP TRIGGER broken ON journal`) }
		}
	}
	readOnly := func(setting string) {
		server.Admin("ALTER SYSTEM SET default_transaction_read_only = " + setting)
		server.Admin("SELECT pg_reload_conf()")
	}
	w.suffer(
		fault{name: "failing statements", begin: failing(`CREATE TRIGGER broken BEFORE INSERT ON %s FOR EACH ROW EXECUTE FUNCTION broken()`)},
		fault{name: "failing commits", begin: failing(`CREATE CONSTRAINT TRIGGER broken AFTER INSERT ON %s INITIALLY DEFERRED FOR EACH ROW EXECUTE FUNCTION broken()`)},
		// Each connection hears of it in its own time.
		fault{name: "a read-only database", gradual: true, begin: func() func() {
			readOnly("on")
			return func() { readOnly("off") }
		}},
		fault{name: "lost answers to commits", hidden: true, begin: func() func() {
			between.cutting.Store(true)
			return func() {
				if between.cutting.Store(false); between.cuts.Swap(0) == 0 {
					t.Error("no commit was cut")
				}
			}
		}},
		fault{name: "a full disk", gradual: true, hidden: true, begin: func() func() {
			free := disk.fill(server.PID())
			return func() {
				// A server that cannot write its log goes down, and an operator starts it again.
				// What it says of that may not fit on the disk either.
				if free(); !server.Answers() {
					server.Crash()
					server.Resume()
				}
			}
		}},
	)
}

func execute(t *testing.T, driver, source, statement string) {
	t.Helper()
	db, err := sql.Open(driver, source)
	must(t, err)
	defer db.Close()
	_, err = db.Exec(statement)
	must(t, err)
}

// suffer has each fault come and go while people work. Service must resume with no restart.
// Every other time the gateway is killed during the fault, which loses whatever it held only in memory.
func (w *world) suffer(faults ...fault) {
	w.mayFail = true
	for round := range sized(1, 6) {
		for i, f := range faults {
			w.employ(tools, allowed, spawn, job, chat)
			began := w.count(func(e *errand) bool { return len(e.calls) > 0 })
			rig.Eventually(w.t, "work is under way", func() bool { return w.count(func(e *errand) bool { return len(e.calls) > 0 }) > began+2+round })
			end := f.begin()
			taken, refused := w.probe(f)
			if killed := (round+i)%2 == 1; killed {
				w.replicas[0].Kill()
				end()
				w.replicas[0].restart()
			} else {
				end()
			}
			w.finish()
			w.followUp(f, taken, refused)
		}
	}
	w.check()
}

// probe sends large messages, each once, until several have been refused.
func (w *world) probe(f fault) (taken, refused []*errand) {
	var why error
	for len(refused) < sized(3, 10) {
		if len(taken) > 500 || len(taken) > 0 && !f.gradual {
			w.t.Fatalf("%d messages were acknowledged with %s", len(taken), f.name)
		}
		if f.hidden && !f.gradual {
			w.until(func() bool { return w.try("health", struct{}{}, nil) == nil })
		}
		e := w.add(tools, w.newPlace(tools))
		padding := probeWord
		for range 1000 {
			padding += " " + rand.Text()
		}
		w.with(func() { e.padding = padding })
		if err := w.send(e); err == nil {
			taken = append(taken, e)
		} else if refused = append(refused, e); why == nil {
			why = err
		}
		w.close(e)
		time.Sleep(5 * thinking)
	}
	w.t.Logf("%s: %d taken, %d refused: %.200v", f.name, len(taken), len(refused), why)
	return taken, refused
}

// followUp wants an outcome of each probe that was taken, and an answer to each that was refused and is now sent again.
func (w *world) followUp(f fault, taken, refused []*errand) {
	for _, e := range refused {
		if w.count(func(other *errand) bool { return other == e && len(e.calls) > 0 }) > 0 && !f.hidden {
			w.t.Errorf("%s was refused with %s, and ran", e.name, f.name)
		}
	}
	fresh := w.add(tools, w.newPlace(tools))
	w.close(fresh)
	for _, e := range append(append(taken, refused...), fresh) {
		w.with(func() { w.open = append(w.open, e) })
		w.people.Go(func() {
			if !e.acknowledged {
				w.insist(e)
			}
			w.awaitOutcome(e, e.name)
			w.close(e)
		})
	}
	if w.finish(); fresh.outcome.Status != "ok" {
		w.t.Errorf("after %s a new message ended as %s: %s", f.name, fresh.outcome.Status, fresh.outcome.Error)
	}
}
