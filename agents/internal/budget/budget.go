// Package budget enforces the daily spending caps.
package budget

import (
	"context"
	"errors"
	"fmt"
	"sync"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/internal/store"
)

// Amount is money and tokens.
type Amount struct {
	USD    float64
	Tokens int64
}

func (a Amount) plus(b Amount) Amount { return Amount{a.USD + b.USD, a.Tokens + b.Tokens} }

// Call is a model call that is about to be sent.
type Call struct {
	Day   string
	Agent string
	User  string
	Model string
	// Priced says that the model's price is known.
	Priced bool
	// Most is what the call is taken to cost until it is settled.
	Most Amount
}

// Refusal is a call that a cap forbids.
type Refusal struct {
	// Key is the same for every refusal by one cap on one day.
	Key     string
	Message string
}

func (r *Refusal) Error() string { return r.Message }

// account is what one cap counts: everything, one agent or one user.
type account struct{ agent, user string }

func accountsOf(agent, user string) [3]account { return [3]account{{}, {agent: agent}, {user: user}} }

// Ledger keeps the day's totals, and what the calls under way may add to them.
type Ledger struct {
	db *store.DB

	mu      sync.Mutex
	day     string
	spent   map[account]Amount
	holds   map[*Hold]struct{}
	settled chan struct{}
}

// NewLedger returns a ledger that reads each day's totals from db on first use.
func NewLedger(db *store.DB) *Ledger {
	return &Ledger{db: db, holds: map[*Hold]struct{}{}, settled: make(chan struct{})}
}

// Hold is the permission for one call. It must be settled.
type Hold struct {
	ledger *Ledger
	call   Call
	// stored is its id in a shared database, if it is there.
	stored string
}

// Reserve admits a call, or fails with a *Refusal. It waits while the calls
// under way could reach a cap, so that many sessions overshoot it no more than one.
func (l *Ledger) Reserve(ctx context.Context, budgets configs.Budgets, call Call) (*Hold, error) {
	limits := limitsFor(budgets, call)
	if l.db.Shared() {
		return l.reserveShared(ctx, limits, call)
	}
	for {
		hold, settled, err := l.tryReserve(ctx, limits, call)
		if hold != nil || err != nil {
			return hold, err
		}
		select {
		case <-settled:
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		}
	}
}

func (l *Ledger) tryReserve(ctx context.Context, limits []limit, call Call) (*Hold, <-chan struct{}, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.turnTo(ctx, call.Day); err != nil {
		return nil, nil, err
	}
	if err := admit(limits, call, l.spent, l.held); errors.Is(err, errHeld) {
		return nil, l.settled, nil
	} else if err != nil {
		return nil, nil, err
	}
	hold := &Hold{ledger: l, call: call}
	l.holds[hold] = struct{}{}
	return hold, nil, nil
}

func admit(limits []limit, call Call, spent map[account]Amount, held func(account) Amount) error {
	for _, limit := range limits {
		if err := limit.check(call, spent[limit.account]); err != nil {
			return err
		}
	}
	for _, limit := range limits {
		if limit.reached(spent[limit.account].plus(held(limit.account))) {
			return errHeld
		}
	}
	return nil
}

func (l *Ledger) held(of account) Amount {
	var sum Amount
	for hold := range l.holds {
		for _, a := range accountsOf(hold.call.Agent, hold.call.User) {
			if a == of {
				sum = sum.plus(hold.call.Most)
			}
		}
	}
	return sum
}

func (l *Ledger) turnTo(ctx context.Context, day string) error {
	if day == l.day && !l.db.Shared() {
		return nil
	}
	rows, err := l.db.UsageBetween(ctx, day, day)
	if err != nil {
		return fmt.Errorf("read today's spending: %w", err)
	}
	l.day, l.spent = day, map[account]Amount{}
	for _, row := range rows {
		l.add(row.AgentID, row.UserID, amountOf(row))
	}
	return nil
}

func (l *Ledger) add(agent, user string, amount Amount) {
	for _, a := range accountsOf(agent, user) {
		l.spent[a] = l.spent[a].plus(amount)
	}
}

// Settle replaces the hold with what the call really cost. It returns the writes that the caller is to commit.
func (h *Hold) Settle(ctx context.Context, used store.Usage) (owed []store.Write) {
	used.Day, used.AgentID, used.UserID, used.Model, used.Calls = h.call.Day, h.call.Agent, h.call.User, h.call.Model, 1
	if amountOf(used).Tokens > 0 {
		owed = []store.Write{store.AddUsage(used)}
	}
	l := h.ledger
	if l.db.Shared() {
		return h.settleShared(ctx, owed)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.holds, h)
	if h.call.Day == l.day {
		l.add(h.call.Agent, h.call.User, amountOf(used))
	}
	close(l.settled)
	l.settled = make(chan struct{})
	return owed
}

func amountOf(u store.Usage) Amount {
	return Amount{u.Cost, u.Input + u.Output + u.CacheRead + u.CacheWrite}
}
