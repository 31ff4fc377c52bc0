package agents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"

	"github.com/crewgate/crewgate/agents/internal/fair"
	"github.com/crewgate/crewgate/agents/internal/journal"
	"github.com/crewgate/crewgate/agents/internal/loops"
	"github.com/crewgate/crewgate/agents/internal/model"
	"github.com/crewgate/crewgate/agents/internal/visible"
	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/internal/telemetry"
)

// commitRetry is the pause between attempts to record a run's end on a failing database.
const commitRetry = time.Second

// turn is the work on one run. What it does next follows from the journal, so a
// run that a crash interrupted takes the same path as a new one.
type turn struct {
	*Service
	lane    *lane
	run     *run
	session store.Session
	journal *journal.Log
	speech  *speech
	loops   *loops.Detector

	// placed says that the run's message is in the journal.
	placed bool
	steps  int
	// owed are the writes that go with the next commit.
	owed    []store.Write
	outcome Outcome
	// calling guards the journal and owed while calls run side by side.
	calling sync.Mutex
}

// takeTurn carries the lane's active run to its end, unless the gateway shuts down first.
func (s *Service) takeTurn(ctx context.Context, l *lane, r *run) {
	t := &turn{
		Service: s, lane: l, run: r, loops: loops.New(),
		speech:  &speech{emit: func(e Event) { s.emit(r, e) }},
		outcome: Outcome{Status: StatusOK, Reason: "stop", SessionID: r.sessionID, StartedAt: time.Now(), Command: r.Compact},
	}
	defer t.speech.flush()
	ctx, work := s.meter.Begin(ctx, telemetry.Turn(), r.address.agent)
	work.SetAttributes(attribute.String("gen_ai.conversation.id", r.sessionID), attribute.String("crewgate.run.id", r.key.Key))
	err := t.attempt(ctx)
	if errors.Is(err, errShutdown) {
		work.Finish("interrupted", false)
		return
	}
	if err != nil {
		t.fail(endingOf(err))
	}
	t.finish(ctx)
	work.Finish(string(t.outcome.Status), t.outcome.Status == StatusError || t.outcome.Status == StatusTimeout)
}

func (t *turn) attempt(ctx context.Context) (err error) {
	defer func() {
		if fault := recover(); fault != nil {
			t.log.Error("a run panicked", "run", t.run.key.Key, "panic", fault, "stack", string(debug.Stack()))
			err = fmt.Errorf("a fault in Crewgate, which is in its log: %v", fault)
		}
	}()
	cfg := t.settings()
	ctx, cancel := t.withDeadline(ctx, cfg)
	defer cancel()
	release, slotErr := t.takeSlots(ctx, cfg)
	defer release()
	// Even a run that was stopped while it waited may have calls to close.
	if err := t.load(ctx); err != nil || slotErr != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if err := t.checkTask(ctx); err != nil {
		return err
	}
	t.emit(t.run, Event{Kind: RunStarted})
	switch {
	case t.run.Echo != nil:
		for _, message := range t.run.Echo {
			t.add(journal.Entry{Imported: &message})
		}
		t.placed = true
	case t.run.Compact:
		err = t.compactOnRequest(ctx)
	default:
		err = t.loop(ctx)
	}
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// takeSlots waits until the run may work. A task takes a slot of each kind.
func (t *turn) takeSlots(ctx context.Context, cfg *settings) (release func(), err error) {
	var held []func()
	take := func(slots *fair.Slots, key string) {
		t.run.waitOn("a free slot (agents.defaults." + key + ")")
		release, err = slots.Take(ctx, t.run.key.Space)
		held = append(held, release)
	}
	if t.run.Task != "" {
		take(cfg.taskSlots, "subagents.maxConcurrent")
	}
	if err == nil {
		take(cfg.slots, "maxConcurrent")
	}
	return func() {
		for _, release := range held {
			release()
		}
	}, err
}

// withDeadline lets only an owner ask for more time than the config gives.
func (t *turn) withDeadline(ctx context.Context, cfg *settings) (context.Context, context.CancelFunc) {
	limit, setBy := time.Duration(cfg.Agents.Defaults.TimeoutSeconds)*time.Second, "agents.defaults.timeoutSeconds"
	if asked := t.run.Timeout; asked > 0 && (asked < limit || t.run.Sender.Owner) {
		limit, setBy = asked, "set by the client"
	}
	if left := time.Until(t.run.Deadline); !t.run.Deadline.IsZero() && left < limit {
		return context.WithTimeoutCause(ctx, left, &ending{StatusTimeout, "timeout", "The task ran out of time (runTimeoutSeconds)."})
	}
	return context.WithTimeoutCause(ctx, limit, &ending{StatusTimeout, "timeout",
		fmt.Sprintf("The run reached its deadline of %s (%s). Send a message to go on from here.", limit, setBy)})
}

func (t *turn) load(ctx context.Context) (err error) {
	if t.run.Fresh {
		if err := t.startFresh(ctx); err != nil {
			return err
		}
	}
	if t.session, err = t.db.SessionByID(ctx, t.run.sessionID); err != nil {
		return err
	}
	cached, ok := t.logs.Get(t.session.ID)
	t.logs.Remove(t.session.ID)
	if ok && cached.Current(t.session) {
		t.journal = cached
	} else if t.journal, err = journal.Open(context.WithoutCancel(ctx), t.db, t.session); err != nil {
		return err
	}
	if t.run.inherited != nil {
		return t.recall(ctx)
	}
	return nil
}

// loop is the turn loop: answer the open calls, tell the model what is new, ask it again.
func (t *turn) loop(ctx context.Context) error {
	if t.run.Skill.dispatches() {
		return t.dispatch(ctx)
	}
	for {
		if t.placed {
			if err := t.answerCalls(ctx); err != nil {
				return err
			}
		}
		cfg := t.settings()
		if limit := cfg.Agents.Defaults.MaxSteps; t.steps >= limit {
			return failure("loop", "The run was stopped after %d model calls (agents.defaults.maxSteps). Send a message to go on from here.", limit)
		}
		if err := t.brief(ctx, cfg); err != nil {
			return err
		}
		reply, err := t.ask(ctx, cfg)
		if err != nil {
			return err
		}
		if last, ref := t.journal.LastModel(), reply.Message.Origin.Ref(); last != "" && last != ref {
			t.add(journal.Entry{Switch: &journal.Switch{Model: ref}})
		}
		t.add(journal.Entry{Reply: &reply})
		t.count(reply)
		if len(t.journal.OpenCalls()) == 0 && reply.Stop != model.StopPause {
			// The last reply commits with the run's end.
			if t.conclude(reply.Stop); reply.Stop != model.StopLength {
				t.outcome.lastWords = visible.Text(journal.Text(reply.Message))
			}
			return nil
		}
		// A reply with calls commits with the first of them: before it, unless it only reads.
		if reply.Stop == model.StopPause || ctx.Err() != nil {
			if err := t.commit(ctx); err != nil {
				return err
			}
		}
	}
}

func (t *turn) add(e journal.Entry) { t.journal.Add(t.run.id, e) }

func (t *turn) commit(ctx context.Context, also ...store.Write) error {
	writes := slices.Concat(t.owed, also)
	var err error
	if t.journal == nil {
		err = t.db.Commit(context.WithoutCancel(ctx), writes...)
	} else {
		err = t.journal.Commit(ctx, writes...)
	}
	if err == nil {
		t.owed = nil
	}
	return err
}

func (t *turn) count(reply journal.Reply) {
	t.steps++
	t.outcome.Model = reply.Message.Origin.Ref()
	t.outcome.Usage.add(usageOfCall(reply.Usage, reply.Cost))
}

// say adds the gateway's own words to the run's answer.
func (t *turn) say(text string) {
	t.add(journal.Entry{Note: &journal.Note{Text: text, InReply: true}})
	t.speech.paragraph(text)
}
