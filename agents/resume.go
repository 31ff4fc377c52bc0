package agents

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/crewgate/crewgate/agents/internal/journal"
	"github.com/crewgate/crewgate/agents/internal/visible"
	"github.com/crewgate/crewgate/internal/store"
)

// maxRestarts ends a run that keeps taking the gateway down at the same point,
// and with it the model calls that each attempt pays for.
const maxRestarts = 10

// resume queues the runs that were open when the last process ended.
func (s *Service) resume(ctx context.Context) error {
	if err := s.desk.CancelOrphans(ctx); err != nil {
		return err
	}
	rows, err := s.db.OpenRuns(ctx)
	if err != nil {
		return err
	}
	bySession := map[string][]*run{}
	for _, row := range rows {
		session, err := s.db.SessionByID(ctx, row.SessionID)
		if errors.Is(err, store.ErrNotFound) {
			// It was deleted just as another session sent it work. The run ends when it finds so.
			session, err = store.Session{ID: row.SessionID}, nil
		}
		if err != nil {
			return fmt.Errorf("the session of run %q: %w", row.Key, err)
		}
		r := &run{
			key: row.RunKey, id: row.ID, address: addressOf(session), sessionID: session.ID, position: row.Position,
			acceptedAt: time.UnixMilli(row.AcceptedAt), inherited: &row, done: make(chan struct{}),
		}
		if err := json.Unmarshal(row.Request, &r.request); err != nil {
			return fmt.Errorf("run %q: %w", row.Key, err)
		}
		bySession[session.Key] = append(bySession[session.Key], r)
	}
	for key, runs := range bySession {
		s.log.Info("resuming", "session", key, "runs", len(runs))
		l, leave := s.enter(key)
		s.enqueue(l, runs...)
		leave()
	}
	return nil
}

func addressOf(session store.Session) address {
	return address{key: session.Key, agent: session.AgentID, space: session.Space}
}

// recall brings a turn to where its run stood in the last process.
func (t *turn) recall(ctx context.Context) error {
	rows, err := t.db.EntriesSinceRun(context.WithoutCancel(ctx), t.session.ID, t.run.id)
	if err != nil {
		return err
	}
	var steering []string
	for _, row := range rows {
		switch e, err := journal.Decode(row); {
		case err != nil:
			return err
		case e.Input != nil:
			t.placed, steering = true, append(steering, e.Run)
		case e.Note != nil && e.Note.InReply:
			t.speech.paragraph(e.Note.Text)
		case e.Reply != nil:
			t.count(*e.Reply)
			t.speech.paragraph(visible.Text(journal.Text(e.Reply.Message)))
		}
	}
	t.join(t.lane, func(r *run) bool { return slices.Contains(steering, r.id) })

	if t.run.inherited.Restarts == store.Abandoned {
		return failure("error", "The gateway was restored from a backup made during this run. The run may have gone further at the time, so it was not taken up again.")
	}
	restarts := 1
	if t.run.inherited.RestartSeq == t.session.LastSeq {
		restarts += t.run.inherited.Restarts
	}
	if restarts > maxRestarts {
		return failure("error", "The gateway went down %d times at the same point of this run, so the run was ended. Send the message again to retry.", maxRestarts)
	}
	return t.db.Commit(ctx, store.SetRestarts(t.run.key, restarts, t.session.LastSeq))
}
