package agents

import (
	"context"
	"errors"
	"time"

	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/security"
)

// Notice is something that the owner was to be told.
type Notice struct {
	At   time.Time
	Text string
}

// Notify tells the owner something, once for each key, across restarts too.
func (s *Service) Notify(ctx context.Context, key, text string) {
	text = security.Mask(text, s.config().Secrets())
	err := s.db.Commit(context.WithoutCancel(ctx), store.AddNotice(store.Notice{Key: key, At: time.Now().UnixMilli(), Text: text}))
	if errors.Is(err, store.ErrExists) {
		return
	}
	if err != nil {
		s.log.Error("a notice could not be stored", "error", err)
	}
	s.log.Warn("notice for the owner", "text", text)
	shown := false
	s.publish(address{}, store.RunKey{}, Event{Kind: NoticeRaised, Text: text, Shown: func() { shown = true }})
	if shown {
		// If this fails, the owner is told once more.
		_ = s.db.Commit(context.WithoutCancel(ctx), store.MarkTold(key, time.Now().UnixMilli()))
	}
}

// UntoldNotices returns the notices that no owner has been shown, and counts them as shown.
func (s *Service) UntoldNotices(ctx context.Context, who security.Principal) ([]Notice, error) {
	if who.Space() != "" {
		return nil, nil
	}
	rows, err := s.db.UntoldNotices(ctx)
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	var writes []store.Write
	for _, row := range rows {
		writes = append(writes, store.MarkTold(row.Key, time.Now().UnixMilli()))
	}
	return noticesOf(rows), s.db.Commit(ctx, writes...)
}

// RecentNotices returns the notices of the last day to an owner, oldest first.
func (s *Service) RecentNotices(ctx context.Context, who security.Principal) ([]Notice, error) {
	if who.Space() != "" {
		return nil, nil
	}
	rows, err := s.db.NoticesSince(ctx, time.Now().Add(-24*time.Hour).UnixMilli())
	return noticesOf(rows), err
}

func noticesOf(rows []store.Notice) []Notice {
	var notices []Notice
	for _, row := range rows {
		notices = append(notices, Notice{At: time.UnixMilli(row.At), Text: row.Text})
	}
	return notices
}
