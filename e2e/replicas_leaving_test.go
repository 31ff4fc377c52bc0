package e2e

import (
	"fmt"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"github.com/crewgate/crewgate/internal/protocol"
	"github.com/crewgate/crewgate/internal/testkit/fakemodel"
	"github.com/crewgate/crewgate/internal/testkit/postgres"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

func TestAReplicaLeaves(t *testing.T) {
	t.Parallel()
	together(t, map[string]func(*testing.T){
		"unready": aReplicaThatIsStoppingIsNotReady, "stop": aStopReachesAReplicaThatIsStopping,
		"node": aCallWaitsForItsNodeToDialAnotherReplica, "rejoin": aReplicaRejoinsTheDatabaseThatItLeft, "damaged": aDamagedRunHoldsUpNoOther,
	})
}

// stopping returns two replicas, the first of which is letting a run go on that will not end.
func stopping(t *testing.T) (a, b *rig.Gateway) {
	a, b = twoReplicas(t, "", rig.Steps(fakemodel.Reply{Hang: true}))
	a.Owner().Send("main", "go")
	awaitRequests(t, a, 1)
	noError(t, syscall.Kill(a.PID(), syscall.SIGTERM))
	rig.Eventually(t, "it refuses messages", func() bool {
		return strings.Contains(invokeTool(t, a, `{"tool":"ls"}`).body, "shutting down")
	})
	return a, b
}

func aReplicaThatIsStoppingIsNotReady(t *testing.T) {
	a, _ := stopping(t)
	httpCall(t, a.HTTP("/readyz"), "").is(http.StatusServiceUnavailable, `"failing":["stopping"]`)
	httpCall(t, a.HTTP("/healthz"), "").is(http.StatusOK)
}

func aStopReachesAReplicaThatIsStopping(t *testing.T) {
	_, b := stopping(t)
	wantIn(t, b.Owner().Ask("main", "/stop"), "Stopped.")
	// Otherwise the run had its full time to go on.
	wantNotIn(t, b.Log(), `"resuming"`)
}

func aCallWaitsForItsNodeToDialAnotherReplica(t *testing.T) {
	a, b := twoReplicas(t, "", obeys)
	n, c := startNode(t, a, anything, false), b.Owner()
	awaitNode(t, c, "pending")
	rig.Call[protocol.Node](c, "nodes.approve", protocol.NodeApprove{ID: n.id})
	awaitNode(t, c, "connected")
	// A replica that has just started waits for its nodes anyway.
	rig.Eventually(t, "the start is long past", func() bool { return statusOf(c).UptimeMs > 8000 })
	a.Kill()
	awaitNode(t, c, "offline")
	run := c.Send("main", `exec {"command": "echo $NODE_ONLY", "host": "node"}`)
	awaitRequests(t, b, 1)
	n.follow(b)
	wantIn(t, rig.Answer(c.Wait(run)), "yes")
}

func aReplicaRejoinsTheDatabaseThatItLeft(t *testing.T) {
	opts := scripted(obeys)
	opts.Postgres = true
	g := rig.Start(t, opts)
	g.Owner().Ask("main", "echo before")
	g.Run("config", "set", "storage.url", postgres.Start(t).URL)
	g.Postgres.Crash()
	g.Postgres.Resume()
	rig.Eventually(t, "it has joined again", func() bool { return strings.Contains(g.Log(), `"the database is back"`) })
	if len(g.Owner().History("main")) == 0 {
		t.Error("it went to the database that storage.url names for its next start")
	}
}

func aDamagedRunHoldsUpNoOther(t *testing.T) {
	a, b := twoReplicas(t, "", func(r fakemodel.Request) fakemodel.Reply {
		return fakemodel.Reply{Text: "fine", Hang: heard(r) == "hang"}
	})
	a.Owner().Send("damaged", "hang")
	awaitRequests(t, a, 1)
	tamper(t, a, `UPDATE runs SET request = '{'`)
	a.Kill()
	rig.Eventually(t, "it is reported", func() bool { return strings.Contains(b.Log(), "its stored request is damaged") })
	wantIn(t, b.Owner().Ask("main", "hello"), "fine")
}

func aWorkersRequestEndsWithItsReplica(t *testing.T) {
	a, b := twoReplicas(t, puppets(t, "", "puppet"), delegates)
	asker, c := a.Owner(), b.Owner()
	asker.Send("main", wants("other", "{}"))
	resolveAs(asker, resolution{ID: nextApproval(t, asker).ID, Decision: "allow-once"})
	nextApproval(t, asker)
	a.Kill()
	rig.Eventually(t, "the turn is taken over", func() bool { return strings.Contains(fmt.Sprint(c.History("main")), "Outcome unknown") })
	if left := pendingApprovals(c); len(left) > 0 {
		t.Errorf("a request outlived its worker: %+v", left)
	}
}
