package agents

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/crewgate/crewgate/agents/internal/budget"
	"github.com/crewgate/crewgate/agents/internal/journal"
	"github.com/crewgate/crewgate/agents/internal/model"
	"github.com/crewgate/crewgate/agents/internal/provider"
	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/internal/telemetry"
)

const (
	// maxRepairs is how often one request is reworked after a provider refuses it.
	maxRepairs = 3
	// heldOutput is the reply that a budget allows for while a call is under way.
	// A model's own limit is worth dollars, and would make all calls take turns.
	heldOutput = 8192
)

// ask gets the next reply from the first of the run's models that can give one.
func (t *turn) ask(ctx context.Context, cfg *settings) (reply journal.Reply, err error) {
	err = t.tryModels(ctx, cfg, t.modelRefs(cfg), func(m provider.Model) (err error) {
		reply, err = t.askModel(ctx, cfg, m)
		return err
	})
	return reply, err
}

func (t *turn) tryModels(ctx context.Context, cfg *settings, refs []string, try func(provider.Model) error) error {
	if len(refs) == 0 {
		return failure("no_model", "%s", noModel(cfg.Config))
	}
	waiting := func(ref string) { t.run.waitOn("a retry of " + ref) }
	return cfg.cooldowns.Try(ctx, refs, waiting, func(ref string) error {
		m, err := provider.Resolve(cfg.Config, ref)
		if err != nil {
			return &model.Error{Kind: model.Rejected, Message: ref + ": " + err.Error()}
		}
		return try(m)
	})
}

// askModel fits the context to one model and calls it. What the provider
// refuses of the history is taken out, as it would fail every later turn too.
func (t *turn) askModel(ctx context.Context, cfg *settings, m provider.Model) (journal.Reply, error) {
	if err := t.showTools(ctx, cfg, m.Ref); err != nil {
		return journal.Reply{}, err
	}
	window := m.Window
	var overflow error
	for repairs := 0; ; repairs++ {
		t.speech.withdraw()
		if err := t.fit(ctx, cfg, m, window); err != nil {
			if _, unfit := errors.AsType[*model.Error](err); unfit && overflow != nil {
				// The window was only a guess, so the provider's words are the true cause.
				err = overflow
			}
			return journal.Reply{}, err
		}
		req, tokens := t.journal.Request(), t.journal.Tokens()
		req.CacheKey = t.session.ID
		req.Thinking = cmp.Or(t.run.Thinking, t.session.Thinking, cfg.Agents.Entries[t.session.AgentID].ThinkingDefault)
		reply, err := t.send(ctx, cfg, m, req, tokens, t.speech.write)
		if err == nil {
			t.speech.settle()
			return reply, nil
		}
		refused, ok := errors.AsType[*model.Error](err)
		switch {
		case !ok || repairs == maxRepairs:
			return reply, err
		case refused.Kind == model.Overflow:
			// Images may be too many bytes, or the window smaller than we were told.
			if dropped, err := t.dropRefused(cfg, req, tokens < window/2, false); err != nil {
				return reply, err
			} else if !dropped {
				window, overflow = tokens*3/4, refused
			}
		case refused.Kind == model.Rejected && repairs == 0:
			complaint := strings.ToLower(refused.Message)
			if repaired, repairErr := t.dropRefused(cfg, req, strings.Contains(complaint, "image"), strings.Contains(complaint, "thinking")); !repaired {
				return reply, cmp.Or(repairErr, err)
			}
		default:
			return reply, err
		}
	}
}

// dropRefused starts a snapshot without the images or the signed thinking that
// a provider may have refused, and reports whether there were any.
func (t *turn) dropRefused(cfg *settings, req model.Request, suspectImages, suspectThinking bool) (bool, error) {
	var images, thinking bool
	for _, message := range req.Messages {
		for _, block := range message.Blocks {
			images = images || block.Kind == model.Image && suspectImages
			thinking = thinking || block.Kind == model.Thinking && !message.Rebased && suspectThinking
		}
	}
	if !images && !thinking {
		return false, nil
	}
	snapshot, err := t.freshSnapshot(cfg, "the provider refused part of the history")
	if err != nil {
		return false, err
	}
	snapshot.DropImages = images
	t.add(journal.Entry{Snapshot: snapshot})
	if images {
		t.say("(The provider refused an image, so the model no longer sees the images so far.)")
	}
	return true, nil
}

// send is the one way to a model: every call is admitted by the budgets, and
// billed even if it fails or is stopped. tokens estimates the request.
func (t *turn) send(ctx context.Context, cfg *settings, m provider.Model, req model.Request, tokens int, onText func(string)) (journal.Reply, error) {
	// Several providers count the reply's limit against the window.
	req.MaxTokens = min(cmp.Or(req.MaxTokens, m.MaxOutput), m.MaxOutput, max(m.Window-tokens-m.Window/32, 1))
	most := model.Usage{Input: int64(tokens), Output: int64(min(req.MaxTokens, heldOutput))}
	if req.MaxTokens == m.MaxOutput {
		req.MaxTokens = 0
	}
	call := budget.Call{
		Day: cfg.today(), Agent: t.session.AgentID, User: t.run.Sender.User, Model: m.Ref, Priced: m.Priced,
		Most: budget.Amount{USD: m.Cost(most), Tokens: most.Total()},
	}
	t.run.waitOn("other calls that may use up the budget")
	hold, err := t.ledger.Reserve(ctx, cfg.Security.Budgets, call)
	if refused, ok := errors.AsType[*budget.Refusal](err); ok {
		t.Notify(ctx, refused.Key, refused.Message)
		return journal.Reply{}, failure("budget", "%s", refused.Message)
	}
	if err != nil {
		return journal.Reply{}, err
	}
	t.run.waitOn("model " + m.Ref)
	answer, usage, owed, err := t.stream(ctx, hold, t.run.Sender.Bot, m, req, tokens, onText)
	t.owed = append(t.owed, owed...)
	reply := journal.Reply{Message: answer.Message, Usage: usage, Cost: m.Cost(usage), Stop: answer.Stop}
	if err != nil {
		return reply, t.callFailed(ctx, call, reply, err)
	}
	return reply, nil
}

// stream makes the call of a hold, and settles that. Even if it fails it returns what is billed, and the writes that record it.
func (s *Service) stream(ctx context.Context, hold *budget.Hold, bot string, m provider.Model, req model.Request, tokens int, onText func(string),
) (answer model.Reply, usage model.Usage, owed []store.Write, err error) {
	defer func() {
		owed = hold.Settle(ctx, store.Usage{BotID: bot, Cost: m.Cost(usage), Input: usage.Input, Output: usage.Output, CacheRead: usage.CacheRead, CacheWrite: usage.CacheWrite})
	}()
	if err := s.db.Confirm(ctx); err != nil {
		return answer, usage, nil, err
	}
	ctx, work := s.meter.Begin(ctx, telemetry.ModelCall(), m.Ref)
	answer, err = s.models.Stream(ctx, m, req, onText)
	usage = billable(answer, tokens, err)
	work.Charge(telemetry.Bill{Input: usage.Input, Output: usage.Output, CacheRead: usage.CacheRead, CacheWrite: usage.CacheWrite, USD: m.Cost(usage)})
	if refused, ok := errors.AsType[*model.Error](err); ok {
		work.Finish(string(refused.Kind), true)
	} else if err != nil {
		work.Finish("interrupted", false)
	} else {
		work.Finish("ok", false)
	}
	return answer, usage, nil, err
}

// billable returns a call's usage, estimating what the provider charges for but did not report.
func billable(answer model.Reply, requestTokens int, err error) model.Usage {
	usage := answer.Usage
	refused, ok := errors.AsType[*model.Error](err)
	if ok && refused.Kind != model.Silent && !answer.Began {
		return usage
	}
	if usage.Total() == usage.Output {
		usage.Input = int64(requestTokens)
	}
	if usage.Output == 0 || err != nil {
		usage.Output = max(usage.Output, int64(journal.Estimate(answer.Message)), int64(answer.Streamed/journal.BytesPerToken))
	}
	return usage
}

func (t *turn) callFailed(ctx context.Context, call budget.Call, reply journal.Reply, err error) error {
	if refused, ok := errors.AsType[*model.Error](err); ok {
		t.log.Warn("model call failed", "run", t.run.key.Key, "model", call.Model, "kind", refused.Kind, "error", refused.Message)
		if refused.Kind == model.Unauthorized || refused.Kind == model.OutOfCredit {
			t.Notify(ctx, fmt.Sprintf("model %s %s %s", call.Day, call.Model, refused.Kind), "A model refuses our calls. "+refused.Message)
		}
	}
	if reply.Usage.Total() == 0 {
		return err
	}
	t.outcome.Usage.add(usageOfCall(reply.Usage, reply.Cost))
	// The bill goes with the journal only when there is a reply to go with it.
	if commitErr := t.db.Commit(context.WithoutCancel(ctx), t.owed...); commitErr == nil {
		t.owed = nil
	}
	return err
}
