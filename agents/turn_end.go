package agents

import (
	"context"
	"time"

	"github.com/crewgate/crewgate/agents/internal/journal"
	"github.com/crewgate/crewgate/agents/internal/model"
	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/security"
)

// conclude explains an answer that is not whole.
func (t *turn) conclude(stop model.Stop) {
	switch {
	case stop == model.StopLength:
		t.outcome.Reason = "length"
		t.say("(The reply was cut at the model's output limit.)")
	case stop == model.StopRefusal:
		t.outcome.Reason = "refusal"
		t.say("(The model declined to go on.)")
	case t.speech.text() == "":
		t.say("(The model ended its turn without a reply.)")
	}
}

// fail leaves the journal ready for the next message: every call has a result,
// and what the user saw of an unfinished reply is kept.
func (t *turn) fail(end *ending) {
	t.outcome.Status, t.outcome.Reason = end.status, end.reason
	t.outcome.Error = security.Mask(end.message, t.config().Secrets())
	refused := t.placed && (end.reason == string(model.Rejected) || end.reason == string(model.Overflow))
	if refused {
		t.outcome.Error += "\nWhat the model had not yet answered is now left out of its context. If the next message fails too, send /new."
	}
	if end.status != StatusAborted {
		t.log.Warn("run failed", "run", t.run.key.Key, "session", t.run.address.key, "reason", end.reason, "error", t.outcome.Error)
	}
	if t.run.Result && end.status != StatusAborted {
		// The person gets the result even if no model can pass it on.
		defer t.speech.paragraph(t.run.Text)
	}
	if !t.placed {
		return
	}
	t.abandonCalls()
	if partial := t.speech.unfinished(); partial != "" {
		t.add(journal.Entry{Reply: &journal.Reply{Message: journal.Say(model.Assistant, partial), Stop: journal.StopAborted}})
	}
	t.add(journal.Entry{End: &journal.End{Text: t.outcome.Error, Withdraw: refused}})
}

// finish commits the run's end, and only then announces it.
func (t *turn) finish(ctx context.Context) {
	t.speech.flush()
	t.outcome.Text, t.outcome.EndedAt = t.speech.text(), time.Now()
	for err := t.commitEnd(ctx); err != nil; err = t.commitEnd(ctx) {
		t.log.Error("a run's end cannot be recorded; retrying", "run", t.run.key.Key, "error", err)
		t.run.waitOn("the database: " + err.Error())
		select {
		case <-time.After(commitRetry):
		case <-t.life.Done():
			return
		}
	}
	if t.journal != nil && t.journal.Bytes() <= cachedLogBytes {
		t.logs.Add(t.session.ID, t.journal)
	}
	t.settle(t.lane, t.run, t.outcome)
	for _, r := range t.run.joined {
		t.settle(t.lane, r, t.sharedOutcome())
	}
}

func (t *turn) sharedOutcome() Outcome {
	shared := t.outcome
	shared.Joined = t.run.key.Key
	return shared
}

// commitEnd records the outcome, in one transaction with the runs that it leads to.
func (t *turn) commitEnd(ctx context.Context) (err error) {
	if t.outcome.Awaits, err = t.awaited(ctx); err != nil {
		return err
	}
	writes := []store.Write{t.endRun(t.run, t.outcome, t.placed), store.SetLastStatus(t.run.sessionID, string(t.outcome.Status))}
	for _, r := range t.run.joined {
		writes = append(writes, t.endRun(r, t.sharedOutcome(), true))
	}
	return t.commit(ctx, append(writes, t.endTask(ctx, t.run.Task, t.outcome), t.echo())...)
}
