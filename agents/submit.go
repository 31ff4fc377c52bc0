package agents

import (
	"cmp"
	"context"
	"errors"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/tools"
)

// Receipt says that a message is on disk, and will get one outcome.
type Receipt struct {
	SessionKey string
	AgentID    string
	AcceptedAt time.Time
	// Repeat says that the message had been accepted before.
	Repeat bool
	// Outcome is set for a repeat of a message that has been answered.
	Outcome *Outcome
}

// Submit accepts a message. It calls accepted once the message is on disk and
// before any event of its run, or else returns an error.
func (s *Service) Submit(ctx context.Context, m Message, accepted func(Receipt)) error {
	cfg := s.settings()
	from, err := cfg.destination(m)
	if err = cmp.Or(err, checkRunID(m.RunID)); err != nil {
		return err
	}
	key, digest := store.RunKey{Space: m.Sender.Space(), Key: m.RunID}, m.digest(from)
	receipt := Receipt{AgentID: from.agent, AcceptedAt: time.Now()}
	receipt.SessionKey, _ = from.keyFor(m.Sender)
	routed, err := s.route(ctx, cfg, m, from)
	if err != nil {
		return err
	}
	m.Text = routed.text
	saved, err := s.saveFiles(ctx, cfg, m, key, routed.to)
	if err != nil {
		return err
	}
	l, leave := s.enter(routed.to.key)
	defer leave()
	return untilUndisturbed(func() error {
		if earlier, err := s.db.Run(ctx, key); err == nil {
			return repeat(earlier, digest, receipt, accepted)
		} else if !errors.Is(err, store.ErrNotFound) {
			return err
		}
		a := admission{
			service: s, settings: cfg, lane: l, digest: digest, accepted: func() { accepted(receipt) },
			run: &run{key: key, id: uuid.NewString(), address: routed.to, acceptedAt: receipt.AcceptedAt, done: make(chan struct{})},
		}
		if err := a.prepare(ctx, m, saved); err != nil {
			return err
		}
		if a.run.ShownIn = routed.shownIn; routed.shownIn != nil {
			a.run.Lineage = []tools.Ancestor{{SessionID: routed.shownIn.SessionID, Agent: from.agent}}
		}
		if routed.refusal != "" {
			return a.answer(ctx, "%s", routed.refusal)
		}
		if command, argument, ok := parseCommand(m); ok {
			return command.admit(&a, ctx, argument)
		}
		return a.queueOrInvoke(ctx, m.Literal)
	})
}

// untilUndisturbed repeats a change to a session while others get in first: another
// replica, which the gate does not shut out, or the same key behind another session's gate.
func untilUndisturbed(change func() error) error {
	for range 3 {
		if err := change(); errors.Is(err, store.ErrLongKey) {
			return refuse(ErrInvalid, "%v", err)
		} else if !errors.Is(err, store.ErrStale) && !errors.Is(err, store.ErrExists) {
			return err
		}
	}
	return refuse(ErrBusy, "others keep changing this session; try again shortly")
}

func checkRunID(id string) error {
	if id == "" || strings.HasSuffix(id, resultMark) {
		return refuse(ErrInvalid, "the idempotency key is empty, or ends in %s as only the gateway's own do", resultMark)
	}
	return checkKey("the idempotency key", id)
}

var errKeyReused = refuse(ErrConflict, "this idempotency key was used for another message; send the new one with a new key")

func repeat(earlier store.Run, digest string, receipt Receipt, accepted func(Receipt)) error {
	if earlier.Digest != digest {
		return errKeyReused
	}
	receipt.Repeat, receipt.AcceptedAt = true, time.UnixMilli(earlier.AcceptedAt)
	if earlier.EndedAt != 0 {
		outcome, err := storedOutcome(earlier)
		if err != nil {
			return err
		}
		receipt.Outcome = &outcome
	}
	accepted(receipt)
	return nil
}

// sessionAt returns the session at an address, and the write that creates it if it is new.
func (s *Service) sessionAt(ctx context.Context, at address) (store.Session, []store.Write, error) {
	session, err := s.db.SessionByKey(ctx, at.key)
	if !errors.Is(err, store.ErrNotFound) {
		return session, nil, err
	}
	session = at.newSession()
	return session, []store.Write{store.CreateSession(session)}, nil
}
