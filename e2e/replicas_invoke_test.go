package e2e

import (
	"context"
	"net/http"
	"testing"

	"github.com/crewgate/crewgate/internal/protocol"
	"github.com/crewgate/crewgate/internal/testkit/rig"
)

const directCommands = "gateway: {tools: {allow: [exec, process]}}"

func TestInvokeRunsAtTheSessionsReplica(t *testing.T) {
	t.Parallel()
	a, b := twoReplicas(t, directCommands, obeys)
	invokeTool(t, a, `{"tool":"exec","args":{"command":"sleep 600","background":true}}`).is(200)
	invokeTool(t, b, `{"tool":"process","action":"list"}`).is(200, "sleep 600")
	wantIn(t, b.Owner().Ask("main", `process {"action": "list"}`), "sleep 600")
	invokeTool(t, b, `{"tool":"nonesuch"}`).is(404)
	invokeTool(t, b, `{"tool":"read","args":{"path":"none.txt"}}`).is(422)

	// The loss of that replica is no 5xx, which a client would repeat.
	answers := make(chan httpAnswer)
	go func() { answers <- invokeTool(t, b, `{"tool":"exec","args":{"command":"echo $$ > pid; sleep 2"}}`) }()
	awaitLine(t, a, "pid")
	a.Kill()
	(<-answers).is(422, "may have run or not")
	invokeTool(t, b, `{"tool":"ls"}`).is(200, "pid")
	// This ends the commands that it left.
	a.Start()
}

func TestAnInvokeAtAnotherReplicaEndsWithItsSender(t *testing.T) {
	t.Parallel()
	a, b := twoReplicas(t, directCommands, obeys)
	owner := a.Owner()
	invokeTool(t, a, `{"tool":"ls"}`).is(200)
	for _, end := range []func(leave context.CancelFunc){func(leave context.CancelFunc) { leave() }, func(context.CancelFunc) { b.Kill() }} {
		ctx, leave := context.WithCancel(t.Context())
		answers := make(chan httpAnswer)
		go func() {
			answers <- httpAs(ctx, t, rig.OwnerKey, http.MethodPost, b.HTTP("/tools/invoke"), `{"tool":"exec","args":{"command":"true","ask":"always"}}`)
		}()
		id := waitingCalls(t, owner, 1)[0].ID
		end(leave)
		<-answers
		rig.Await(owner, protocol.EventPermissionResolved, func(e protocol.PermissionResolved) bool { return e.ID == id && e.Status == "cancelled" })
		leave()
	}
}
