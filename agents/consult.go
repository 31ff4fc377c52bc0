package agents

import (
	"cmp"
	"context"
	"errors"

	"github.com/crewgate/crewgate/agents/internal/budget"
	"github.com/crewgate/crewgate/agents/internal/journal"
	"github.com/crewgate/crewgate/agents/internal/model"
	"github.com/crewgate/crewgate/agents/internal/provider"
	"github.com/crewgate/crewgate/agents/internal/visible"
	"github.com/crewgate/crewgate/security"
)

// verdictTokens leaves room for a model that cannot be kept from thinking.
const verdictTokens = 2048

// Consult is a tools.Consult. It makes one attempt, which counts against the budgets like a turn's.
func (s *Service) Consult(ctx context.Context, payer security.Context, ref, system, question string) (string, error) {
	cfg := s.settings()
	m, err := provider.Resolve(cfg.Config, ref)
	if err != nil {
		return "", err
	}
	req := model.Request{System: system, Messages: []model.Message{journal.Say(model.User, question)}, Thinking: "off", MaxTokens: verdictTokens, JSON: true}
	tokens := journal.EstimateText(system) + journal.EstimateText(question)
	most := model.Usage{Input: int64(tokens), Output: verdictTokens}
	call := budget.Call{
		Day: cfg.today(), Agent: payer.Agent, User: payer.Sender.User, Model: m.Ref, Priced: m.Priced,
		Most: budget.Amount{USD: m.Cost(most), Tokens: most.Total()},
	}
	hold, err := s.ledger.Reserve(ctx, cfg.Security.Budgets, call)
	if refused, ok := errors.AsType[*budget.Refusal](err); ok {
		s.Notify(ctx, refused.Key, refused.Message)
	}
	if err != nil {
		return "", err
	}
	answer, _, owed, err := s.stream(ctx, hold, payer.Sender.Bot, m, req, tokens, nil)
	if len(owed) > 0 {
		err = cmp.Or(err, s.db.Commit(context.WithoutCancel(ctx), owed...))
	}
	return visible.Text(journal.Text(answer.Message)), err
}
