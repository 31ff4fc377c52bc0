//go:build linux

package soak

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/crewgate/crewgate/internal/testkit/fakemodel"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

func onBothDatabases(t *testing.T, test func(t *testing.T, onPostgres bool)) {
	t.Parallel()
	for name, onPostgres := range map[string]bool{"SQLite": false, "PostgreSQL": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, onPostgres)
		})
	}
}

// holdings are what an idle gateway has.
type holdings struct{ Processes, Descriptors, Goroutines, ResidentKiB int }

func holdingsOf(t *testing.T, r *replica) holdings {
	descriptors, err := os.ReadDir(fmt.Sprintf("/proc/%d/fd", r.PID()))
	must(t, err)
	processes := slices.Concat(processesIn(r.Home), childrenOf(r.PID()))
	slices.Sort(processes)
	return holdings{len(slices.Compact(processes)), len(descriptors), numberAfter(fetch(r, "/metrics"), "go_goroutines"), statusOf(r.PID(), "VmRSS")}
}

// pooled is how far the pools of connections, to the model, the chat service and the database, may grow after the warm-up.
const pooled = 12

func (h holdings) backAt(baseline holdings) bool {
	return h.Processes == 1 && h.Descriptors <= baseline.Descriptors+pooled && h.Goroutines > 0 && h.Goroutines <= baseline.Goroutines+pooled
}

func TestJobsAndSubAgentsLeaveNothingBehind(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, onPostgres bool) {
		w := newWorld(t, 1, rig.Options{Postgres: onPostgres})
		gateway := w.replicas[0]
		// Each stage ends when there have been so many runs of each kind.
		work := func(runs int) {
			for _, k := range []kind{job, spawn} {
				had := w.count(func(e *errand) bool { return e.kind == k })
				for n := had; n < runs; n++ {
					w.awaitNone("is lost", func(*errand) bool { return len(w.open) > 4 })
					e := w.add(k, w.newPlace(k))
					w.people.Go(func() { w.haveDone(e) })
				}
			}
			w.finish()
		}
		work(sized(4, 50))
		rig.Eventually(t, "the commands have ended", func() bool { return holdingsOf(t, gateway).Processes == 1 })
		stages := []holdings{holdingsOf(t, gateway)}
		for _, runs := range []int{sized(8, 300), sized(16, 550)} {
			work(runs)
			now := holdingsOf(t, gateway)
			for deadline := time.Now().Add(rig.Patience); !now.backAt(stages[0]); now = holdingsOf(t, gateway) {
				if time.Sleep(100 * time.Millisecond); time.Now().After(deadline) {
					t.Fatalf("after %d runs of each kind the gateway holds %+v, and at first %+v", runs, now, stages[0])
				}
			}
			stages = append(stages, now)
		}
		t.Logf("warm, halfway and at the end: %+v", stages)
		if *full && stages[2].ResidentKiB > stages[1].ResidentKiB*115/100 {
			t.Error("memory does not level off")
		}
		if *full {
			w.check()
		}
	})
}

func TestNoChildOrGrandchildOutlastsAKill(t *testing.T) {
	onBothDatabases(t, func(t *testing.T, onPostgres bool) {
		const family = `sh -c 'sleep 600 & (sleep 600 &); echo born >> born; wait'`
		g := rig.Start(t, rig.Options{Postgres: onPostgres, Options: fakemodel.Options{Script: rig.Steps(
			rig.Calls(rig.Tool("exec", "command", family, "background", true), rig.Tool("exec", "command", family, "yieldMs", 120_000)), fakemodel.Reply{Text: "done"},
		)}})
		run := g.Owner().Send("main", "go")
		rig.Eventually(t, "both commands have children", func() bool { return strings.Count(g.Read("workspace/born"), "\n") == 2 })
		if old := processesIn(g.Workspace); len(old) < 6 {
			t.Fatalf("the commands have only the processes %v", old)
		}
		g.Kill()
		g.Start()
		g.Owner().Wait(run)
		rig.Eventually(t, "only the new gateway is left", func() bool { return slices.Equal(processesIn(g.Home), []int{g.PID()}) })
	})
}
