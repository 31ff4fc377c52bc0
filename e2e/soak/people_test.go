//go:build linux

package soak

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/crewgate/crewgate/agents"
	"github.com/crewgate/crewgate/internal/protocol"
	"github.com/crewgate/crewgate/internal/testkit/fakechat"
	"github.com/crewgate/crewgate/security/approvals"
)

// roundsInAPlace keeps sessions short of compaction, so that the model is shown all of each.
const roundsInAPlace = 8

// employ starts one person for each kind, who has one errand done after another until the world closes.
func (w *world) employ(kinds ...kind) {
	for _, k := range kinds {
		w.people.Go(func() {
			var place string
			for round := 0; !w.closing.Load() && w.t.Context().Err() == nil; round++ {
				if round%roundsInAPlace == 0 || w.mayFail && k.posted() {
					place = w.newPlace(k)
				}
				w.haveDone(w.add(k, place))
			}
		})
	}
	if slices.ContainsFunc(kinds, kind.needsApproval) {
		w.people.Go(func() { w.until(w.answerApprovals) })
	}
}

func (w *world) newPlace(k kind) string {
	n := int(w.turn.Add(1))
	if k.posted() {
		return w.feishu.Person(n)
	}
	return fmt.Sprint(k, n)
}

func (w *world) haveDone(e *errand) {
	k, place := e.kind, e.place
	switch k {
	case tools:
		// The second waits in the session's queue.
		w.insist(e)
		next := w.add(k, place)
		w.insist(next)
		w.awaitOutcome(e, e.name)
		w.close(e)
		e = next
		w.awaitOutcome(e, e.name)
	case spawn:
		w.delegate(e)
	case job:
		if w.schedule(e) {
			w.awaitPost(e)
		} else {
			time.Sleep(20 * thinking)
		}
	case chat:
		// The service sends it again until it is acknowledged.
		w.feishu.Deliver(fakechat.Incoming{N: int(w.turn.Add(1)), Sender: place, Text: e.message()})
		w.with(func() { e.acknowledged = true })
		w.awaitPost(e)
	default:
		w.insist(e)
		w.awaitOutcome(e, e.name)
	}
	w.close(e)
}

func (w *world) send(e *errand) error {
	err := w.try("chat.send", e.request(), nil)
	w.with(func() { e.acknowledged = err == nil })
	return err
}

// insist sends a message until it is acknowledged, and never after that.
func (w *world) insist(e *errand) { w.until(func() bool { return w.send(e) == nil }) }

func (w *world) awaitOutcome(e *errand, runID string) (state protocol.RunState) {
	w.until(func() bool {
		return w.try("agent.wait", protocol.AgentWait{RunID: runID, TimeoutMs: new(int64(2000))}, &state) == nil && state.EndedAt != 0
	})
	w.with(func() { e.outcome = state })
	return state
}

func (w *world) delegate(parent *errand) {
	var e *errand
	w.with(func() { e = w.addNamed(childOf(parent.name), child, parent.place) })
	w.insist(parent)
	state := w.awaitOutcome(parent, parent.name)
	w.close(parent)
	// A run that ended after its sub-agent may await nothing. The review of its session finds the result.
	for _, result := range state.Awaits {
		w.awaitOutcome(e, result)
	}
	w.with(func() { e.acknowledged = state.Status == "ok" })
	w.close(e)
}

// schedule asks only once, as a job has no idempotency key. One that is not acknowledged may run or not.
func (w *world) schedule(e *errand) bool {
	w.until(func() bool { return w.try("health", struct{}{}, nil) == nil })
	err := w.try("cron.add", agents.JobSpec{
		Schedule: &agents.Schedule{Kind: "at", At: time.Now().Add(200 * time.Millisecond).Format(time.RFC3339Nano)},
		Payload:  &agents.JobPayload{Message: e.message()},
		Delivery: &agents.JobDelivery{Mode: "announce", Channel: "feishu", To: "user:" + e.place},
	}, nil)
	w.with(func() { e.acknowledged = err == nil })
	return err == nil
}

func (w *world) awaitPost(e *errand) {
	w.until(func() bool {
		// Where runs may fail, each errand has a chat of its own.
		if shown := strings.Join(w.feishu.Texts(e.place), "\n"); e.kind != review && w.excuses(shown) {
			w.with(func() { e.outcome.Error = shown })
			return true
		}
		return w.timesPosted(e) > 0
	})
}

func (w *world) timesPosted(e *errand) (n int) {
	for _, post := range w.feishu.History(e.place) {
		if find(answering, post.Text) == e.name {
			n++
		}
	}
	return n
}

// excuses reports whether a run may have ended with an error.
func (w *world) excuses(text string) bool {
	return w.mayFail && strings.Contains(text, "The run failed")
}

// answerApprovals answers those that have waited a little, and reports whether no more can come.
func (w *world) answerApprovals() bool {
	var pending protocol.Approvals[approvals.Request]
	_ = w.try("approvals.list", struct{}{}, &pending) // It is asked again.
	for _, request := range pending.Approvals {
		var e *errand
		w.with(func() { e = w.byName[request.RunID] })
		if e == nil || !e.kind.needsApproval() {
			w.t.Errorf("an approval is asked for %s, of run %s", request.Args, request.RunID)
			return true
		}
		if e.kind == left || time.Since(request.CreatedAt) < 50*time.Millisecond {
			continue
		}
		w.with(func() { e.approved = e.kind == allowed })
		err := w.try("exec.approval.resolve", struct {
			ID       string `json:"id"`
			Decision string `json:"decision"`
		}{request.ID, map[kind]string{allowed: "allow-once", denied: "deny"}[e.kind]}, nil)
		w.with(func() { e.approvalTaken = e.approvalTaken || e.approved && err == nil })
	}
	time.Sleep(30 * time.Millisecond)
	return w.closing.Load() && len(w.openOnes(func(e *errand) bool { return e.kind.needsApproval() })) == 0
}

// finish lets the people's last errands end.
func (w *world) finish() {
	w.t.Helper()
	w.closing.Store(true)
	w.awaitNone("is lost", func(*errand) bool { return true })
	w.people.Wait()
	w.closing.Store(false)
}
