package agents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/crewgate/crewgate/agents/internal/journal"
	"github.com/crewgate/crewgate/agents/internal/model"
	"github.com/crewgate/crewgate/security"
	"github.com/crewgate/crewgate/tools"
)

const (
	parallelCalls = 8
	// A reply's results together may fill a quarter of the window, within these bounds for each.
	leastOutput = 1 << 10
	mostOutput  = 50 << 10
	// A model that waits this long on a background process is patient, not looping.
	patientWait = 5 * time.Second

	outcomeUnknown = "Outcome unknown: the gateway went down while this call was running, and it was not run again. Check whether it took effect before you repeat it."
	cutShort       = "\n\n[Your reply reached the output limit inside this call. Do the work in smaller calls.]"
	notRun         = "Not run: the turn ended first."
)

// answerCalls gives every open call a result, in order. Neighbouring calls that
// change nothing run side by side.
func (t *turn) answerCalls(ctx context.Context) error {
	open := t.journal.OpenCalls()
	if len(open) == 0 {
		return nil
	}
	room := t.outputRoom(t.settings(), len(open))
	for len(open) > 0 {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		n := 1
		for n < min(len(open), parallelCalls) && t.door.Repeatable(open[0].Name) && t.door.Repeatable(open[n].Name) {
			n++
		}
		if err := t.answer(ctx, open[:n], room); err != nil {
			return err
		}
		open = open[n:]
	}
	return context.Cause(ctx)
}

func (t *turn) outputRoom(cfg *settings, calls int) int {
	room := mostOutput
	for _, m := range t.usableModels(cfg) {
		room = min(room, m.Window/4*journal.BytesPerToken/calls)
	}
	return max(room, leastOutput)
}

// answer runs one call that can change something, or several that cannot.
func (t *turn) answer(ctx context.Context, calls []journal.OpenCall, room int) error {
	if calls[0].Started {
		if err := t.desk.CancelCutOff(ctx, t.session.ID, calls[0].CallID); err != nil {
			t.log.Error("a cut-off call's approval stays listed until it expires", "run", t.run.key.Key, "error", err)
		}
		t.record(calls[0], tools.Result{Text: outcomeUnknown, IsError: true})
		return t.commit(ctx)
	}
	cfg := t.settings()
	_, err := cfg.agent(t.session.AgentID)
	if err != nil {
		return err
	}
	warnings := make([]string, len(calls))
	for i, call := range calls {
		if warnings[i], err = t.watchForLoop(cfg, call); err != nil {
			return err
		}
	}

	t.run.waitOn("tool " + calls[0].Name)
	began := time.Now()
	results := make([]tools.Result, len(calls))
	caller := t.caller(cfg, t.journal.LastModel())
	var running sync.WaitGroup
	for i, call := range calls {
		running.Go(func() { results[i] = t.call(ctx, caller, call, room) })
	}
	running.Wait()
	if errors.Is(context.Cause(ctx), errShutdown) && (results[0].Refusal == tools.Interrupted || t.door.Repeatable(calls[0].Name)) {
		// The next start takes the calls up again, with any approval that they wait for.
		return cmp.Or(t.commit(ctx), errShutdown)
	}
	if security.ToolName(calls[0].Name) == "process" && time.Since(began) >= patientWait {
		t.loops.Forgive()
	}

	for i, call := range calls {
		if call.Cut && results[i].IsError {
			results[i].Text += cutShort
		}
		results[i].Text += warnings[i]
		t.record(call, results[i])
		if results[i].Refusal == tools.NotApproved {
			t.owed = append(t.owed, t.run.blocked(results[i].Text))
		}
		if notice := results[i].Notice; notice != "" {
			t.say("(" + notice + ")")
		}
	}
	return t.commit(ctx)
}

func (t *turn) call(ctx context.Context, caller tools.Caller, call journal.OpenCall, room int) tools.Result {
	event := ToolEvent{CallID: call.CallID, Name: call.Name, Args: call.Args}
	t.emit(t.run, Event{Kind: ToolStarted, Tool: event})
	return t.door.Call(invoker{t.Service, t.session, t.run}.into(ctx), tools.Call{
		Caller: caller, RunID: t.run.key.Key, ID: call.CallID, Name: call.Name, Args: call.Args, MaxOutput: room,
		Journal: callJournal{t, call}, Run: t.run.id, Key: fmt.Sprintf("%d.%d", call.Seq, call.Index), Resumed: t.run.inherited != nil,
		Prompt: t.run.Text, Consult: t.Consult,
		Progress: func(tail string) {
			t.emit(t.run, Event{Kind: ToolProgress, Tool: ToolEvent{CallID: call.CallID, Name: call.Name, Output: tail}})
		},
	})
}

func (t *turn) record(call journal.OpenCall, result tools.Result) {
	message := journal.Say(model.Tool, result.Text)
	message.CallID, message.Name, message.IsError = call.CallID, call.Name, result.IsError
	for _, image := range result.Images {
		message.Blocks = append(message.Blocks, model.Block{Kind: model.Image, MediaType: image.MediaType, Data: image.Data})
	}
	t.add(journal.Entry{Result: &journal.Result{Call: call.Index, Message: message}})
	t.emit(t.run, Event{Kind: ToolEnded, Tool: ToolEvent{CallID: call.CallID, Name: call.Name, Output: result.Text, IsError: result.IsError}})
}

// abandonCalls answers the calls that an ending run will not make.
func (t *turn) abandonCalls() {
	for _, call := range t.journal.OpenCalls() {
		text := notRun
		if call.Started {
			text = outcomeUnknown
		}
		t.record(call, tools.Result{Text: text, IsError: true})
	}
}

// watchForLoop returns a warning to add to the call's result, or ends the run.
func (t *turn) watchForLoop(cfg *settings, call journal.OpenCall) (string, error) {
	limits := cfg.Tools.LoopDetection
	switch repeats := t.loops.Observe(security.ToolName(call.Name), call.Args); {
	case !limits.Enabled:
	case repeats > limits.CriticalThreshold:
		return "", failure("loop", "The run was stopped because the model repeated the same %.64s call %d times (tools.loopDetection.criticalThreshold). Send a message to go on from here.",
			call.Name, limits.CriticalThreshold)
	case repeats >= max(limits.WarningThreshold, 2):
		return fmt.Sprintf("\n\n[You have repeated this %d times. Try something else, or tell the person what blocks you: the run is stopped after %d.]",
			repeats, limits.CriticalThreshold), nil
	}
	return "", nil
}
