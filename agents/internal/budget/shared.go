package budget

import (
	"context"
	"crypto/rand"
	"errors"

	"github.com/crewgate/crewgate/internal/store"
)

var errHeld = errors.New("calls under way may use up the budget")

// reserveShared is Reserve for a replica, which keeps no totals of its own.
func (l *Ledger) reserveShared(ctx context.Context, limits []limit, call Call) (*Hold, error) {
	hold := &Hold{ledger: l, call: call}
	if len(limits) == 0 {
		return hold, nil
	}
	hold.stored = rand.Text()
	add := store.AddHold(store.Hold{ID: hold.stored, Day: call.Day, AgentID: call.Agent, UserID: call.User, USD: call.Most.USD, Tokens: call.Most.Tokens}, func(tallies [3]store.Tally) error {
		spent, held := map[account]Amount{}, map[account]Amount{}
		for i, a := range accountsOf(call.Agent, call.User) {
			spent[a], held[a] = Amount{tallies[i].USD, tallies[i].Tokens}, Amount{tallies[i].HeldUSD, tallies[i].HeldTokens}
		}
		return admit(limits, call, spent, func(a account) Amount { return held[a] })
	})
	// A replica that is lost ends its holds without a word.
	ended, stop := l.db.Await(store.HoldsTopic, store.PulseTopic)
	defer stop()
	for {
		if err := l.db.Commit(ctx, add); err == nil {
			return hold, nil
		} else if !errors.Is(err, errHeld) {
			return nil, err
		}
		select {
		case <-ended:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

// settleShared commits the bill at once if others may be waiting for it.
func (h *Hold) settleShared(ctx context.Context, bill []store.Write) []store.Write {
	if h.stored == "" {
		return bill
	}
	if bill = append(bill, store.EndHold(h.stored)); h.ledger.db.Commit(context.WithoutCancel(ctx), bill...) != nil {
		return bill
	}
	return nil
}
