package agents

import (
	"context"
	"errors"

	"github.com/crewgate/crewgate/internal/store"
)

// Reconfigured ends the runs, tasks and commands of the agents that have left
// the config, as nobody could reach their sessions to stop them. It also
// brings the heartbeats up to date.
func (s *Service) Reconfigured(ctx context.Context) {
	if err := untilUndisturbed(func() error { return s.syncHeartbeats(ctx) }); err != nil && ctx.Err() == nil {
		s.log.Error("the heartbeats are not as the config has them", "error", err)
	}
	s.mu.Lock()
	before, now := s.team, s.config().Agents.Entries
	s.team = now
	s.mu.Unlock()
	for id := range before {
		if _, stays := now[id]; stays {
			continue
		}
		if err := s.dismiss(ctx, id); err != nil && ctx.Err() == nil {
			s.log.Error("a removed agent's work may still be running", "agent", id, "error", err)
		}
	}
}

func (s *Service) dismiss(ctx context.Context, agentID string) error {
	var sessions []store.Session
	err := s.db.EachSession(ctx, store.SessionFilter{AgentID: agentID}, func(session store.Session) bool {
		sessions = append(sessions, session)
		return true
	})
	for _, session := range sessions {
		l, leave := s.enter(session.Key)
		_, _, stopErr := s.stopEverything(ctx, l, session.ID)
		leave()
		err = errors.Join(err, stopErr)
	}
	return err
}
