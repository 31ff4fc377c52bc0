package agents

import (
	"context"
	"errors"
	"time"

	"github.com/crewgate/crewgate/internal/store"
)

// keep applies storage.retentionDays at once and then daily, until ctx ends.
func (s *Service) keep(ctx context.Context) {
	for {
		if days := s.config().Storage.RetentionDays; days > 0 {
			if err := s.expire(ctx, time.Now().AddDate(0, 0, -days).UnixMilli()); err != nil && ctx.Err() == nil {
				s.log.Error("old sessions could not be removed; the next try is in a day", "error", err)
			}
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(24 * time.Hour):
		}
	}
}

func (s *Service) expire(ctx context.Context, before int64) error {
	each := func(page func(context.Context, int64, string) ([]store.Session, error), do func(store.Session) error) error {
		for after := ""; ; {
			sessions, err := page(ctx, before, after)
			if err != nil || len(sessions) == 0 {
				return err
			}
			for _, session := range sessions {
				if err := do(session); err != nil {
					return err
				}
				after = session.ID
			}
		}
	}
	return errors.Join(
		each(s.db.IdleSessions, func(session store.Session) error { return s.expireSession(ctx, session, before) }),
		each(s.db.SessionsWithOldEntries, func(session store.Session) error {
			defer s.db.Spread(unindexTopic, session.ID)
			return errors.Join(s.db.ExpireEntries(ctx, session.ID, before), s.memory.Forget(ctx, session.ID))
		}),
		s.db.ExpireRecords(ctx, before),
	)
}

func (s *Service) expireSession(ctx context.Context, session store.Session, before int64) error {
	_, leave := s.enter(session.Key)
	defer leave()
	if err := s.db.Commit(ctx, store.ExpireSession(session.ID, before)); errors.Is(err, store.ErrStale) {
		return nil
	} else if err != nil {
		return err
	}
	s.log.Info("removed a session that was unused for storage.retentionDays", "session", session.Key)
	return s.forget(ctx, session)
}
