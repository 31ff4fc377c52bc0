package agents

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/crewgate/crewgate/internal/store"
	"github.com/crewgate/crewgate/security"
)

// Page sizes, when the caller names none and at most.
const (
	defaultPage = 200
	largestPage = 1000
)

// Session describes a conversation.
type Session struct {
	Key      string
	ID       string
	AgentID  string
	Label    string
	Model    string
	Thinking string
	// Verbosity is off, on or full: how much of the tool calls a client is to show.
	Verbosity string
	Pinned    bool
	Archived  bool
	// ContextTokens is about how much of the model's Window is in use.
	ContextTokens int
	Window        int
	UpdatedAt     time.Time
	// LastStatus is how the latest run ended, if one has.
	LastStatus Status
	// Waiting is set while a run is active, and Queued counts the messages behind it.
	Waiting *Waiting
	Queued  int
}

// Waiting says what a run is waiting on.
type Waiting struct {
	RunID string
	On    string
	Since time.Time
}

func (s *settings) describe(who security.Principal, row store.Session, busy map[string]busySession) Session {
	agent := s.Agents.Entries[row.AgentID]
	session := Session{
		ID: row.ID, AgentID: row.AgentID, Label: row.Label, Verbosity: row.Verbosity, Pinned: row.Pinned, Archived: row.Archived,
		Model: cmp.Or(row.Model, agent.Model.Primary), Thinking: cmp.Or(row.Thinking, agent.ThinkingDefault),
		ContextTokens: row.ContextTokens, UpdatedAt: time.UnixMilli(row.UpdatedAt), LastStatus: Status(row.LastStatus),
	}
	session.Key, _ = addressOf(row).keyFor(who)
	session.Window = s.describeModel(session.Model).Window
	session.Waiting, session.Queued = busy[row.Key].Waiting, busy[row.Key].Queued
	return session
}

func (l *lane) waiting() *Waiting {
	w := Waiting{On: "its start", Since: l.active.acceptedAt}
	if current := l.active.waiting.Load(); current != nil {
		w = *current
	}
	w.RunID = l.active.key.Key
	return &w
}

// SessionFilter selects sessions. Zero values select all.
type SessionFilter struct {
	AgentID string
	Label   string
	// Search is part of a key or label.
	Search        string
	UpdatedSince  time.Time
	Archived      *bool
	Limit, Offset int
}

func pageSize(limit, offset int) (int, error) {
	if limit < 0 || offset < 0 {
		return 0, refuse(ErrInvalid, "limit and offset cannot be negative")
	}
	return min(cmp.Or(limit, defaultPage), largestPage), nil
}

// Sessions returns a page of the principal's sessions, newest first, and how many match.
func (s *Service) Sessions(ctx context.Context, who security.Principal, f SessionFilter) ([]Session, int, error) {
	limit, err := pageSize(f.Limit, f.Offset)
	if err = cmp.Or(err, checkKey("the search text", f.Search)); err != nil {
		return nil, 0, err
	}
	rows, total, err := s.db.Sessions(ctx, store.SessionFilter{
		Space: who.Space(), AgentID: strings.ToLower(f.AgentID), Label: f.Label, Search: f.Search,
		Archived: f.Archived, UpdatedSince: f.UpdatedSince.UnixMilli(),
	}, limit, f.Offset)
	cfg, busy := s.settings(), s.busy(ctx, "")
	sessions := make([]Session, len(rows))
	for i, row := range rows {
		sessions[i] = cfg.describe(who, row, busy)
	}
	return sessions, total, err
}

// Session describes one session. If there is none at the key, it fails with
// ErrNotFound and still returns the key and agent that one would have.
func (s *Service) Session(ctx context.Context, who security.Principal, ref SessionRef) (Session, error) {
	row, err := s.find(ctx, who, ref)
	return s.settings().describe(who, row, s.busy(ctx, row.Key)), err
}

// SessionKey returns the key of the session that has an id.
func (s *Service) SessionKey(ctx context.Context, who security.Principal, id string) (string, error) {
	row, err := s.db.SessionByID(ctx, id)
	if err != nil && !errors.Is(err, store.ErrNotFound) {
		return "", err
	}
	if key, visible := addressOf(row).keyFor(who); err == nil && visible {
		return key, nil
	}
	return "", refuse(ErrNotFound, "no session has the id %.64q", id)
}

func (s *Service) find(ctx context.Context, who security.Principal, ref SessionRef) (store.Session, error) {
	at, err := resolve(s.config(), who, ref)
	if err != nil {
		return store.Session{}, err
	}
	row, err := s.db.SessionByKey(ctx, at.key)
	if errors.Is(err, store.ErrNotFound) {
		return store.Session{Key: at.key, AgentID: at.agent, Space: at.space}, refuse(ErrNotFound, "there is no session %q", ref.Key)
	}
	return row, err
}

// change holds a session's gate while edit prepares writes, then commits them.
// It creates the session if there is none.
func (s *Service) change(ctx context.Context, who security.Principal, ref SessionRef, reason string,
	edit func(*settings, *lane, store.Session) (store.Write, error),
) (Session, error) {
	cfg := s.settings()
	at, err := resolve(cfg.Config, who, ref)
	if err != nil {
		return Session{}, err
	}
	if _, err := cfg.agent(at.agent); err != nil {
		return Session{}, err
	}
	l, leave := s.enter(at.key)
	defer leave()
	var row store.Session
	err = untilUndisturbed(func() (err error) {
		var create []store.Write
		if row, create, err = s.sessionAt(ctx, at); err != nil {
			return err
		}
		write, err := edit(cfg, l, row)
		if err != nil {
			return err
		}
		return s.db.Commit(ctx, append(create, write)...)
	})
	if err != nil {
		return Session{}, err
	}
	s.announce(row, reason)
	return s.Session(ctx, who, ref)
}

func (s *Service) announce(row store.Session, reason string) {
	s.publish(addressOf(row), store.RunKey{}, Event{Kind: SessionChanged, SessionID: row.ID, Text: reason})
}

// Patch changes a session's settings. Nil leaves one as it is; empty clears it.
type Patch struct {
	Label     *string
	Model     *string
	Thinking  *string
	Verbosity *string
	Pinned    *bool
	Archived  *bool
	// AllowedTools and DisallowedTools hold from the next call on. A nil
	// AllowedTools list permits all, and an empty one nothing.
	AllowedTools, DisallowedTools *[]string
}

// Patch applies a patch, from the session's next run on.
func (s *Service) Patch(ctx context.Context, who security.Principal, ref SessionRef, p Patch) (Session, error) {
	return s.change(ctx, who, ref, "patch", func(cfg *settings, _ *lane, row store.Session) (store.Write, error) {
		var labelErr, modelErr, thinkingErr error
		if p.Label != nil {
			row.Label, labelErr = strings.TrimSpace(*p.Label), checkKey("the label", *p.Label)
		}
		if p.Model != nil {
			row.Model, modelErr = cfg.checkModel(who, cfg.Agents.Entries[row.AgentID], *p.Model)
		}
		if p.Thinking != nil {
			row.Thinking, thinkingErr = checkThinking(*p.Thinking)
		}
		if p.Verbosity != nil {
			if row.Verbosity = *p.Verbosity; !slices.Contains([]string{"", "off", "on", "full"}, row.Verbosity) {
				return nil, refuse(ErrInvalid, "the verbose level is not off, on or full")
			}
		}
		row.Pinned, row.Archived = *cmp.Or(p.Pinned, &row.Pinned), *cmp.Or(p.Archived, &row.Archived)
		lists, listsErr := s.patchTools(ctx, cfg, who, row, p)
		return store.All(store.SetSettings(row.ID, row.Settings), lists), cmp.Or(labelErr, modelErr, thinkingErr, listsErr)
	})
}

// Reset stops a session's work and empties its context. Its id, settings and
// searchable history stay.
func (s *Service) Reset(ctx context.Context, who security.Principal, ref SessionRef) (Session, error) {
	return s.change(ctx, who, ref, "reset", func(_ *settings, l *lane, row store.Session) (store.Write, error) {
		return s.prepareReset(ctx, l, row)
	})
}

// Delete stops a session's work and erases it, with its journal and kept output.
// It returns the session's key, and whether there was such a session.
func (s *Service) Delete(ctx context.Context, who security.Principal, ref SessionRef) (key string, deleted bool, err error) {
	at, err := resolve(s.config(), who, ref)
	if err != nil {
		return "", false, err
	}
	if key, _ = at.keyFor(who); key == "agent:"+at.agent+":main" {
		return key, false, refuse(ErrInvalid, "the main session cannot be deleted; reset it instead")
	}
	l, leave := s.enter(at.key)
	defer leave()
	row, err := s.db.SessionByKey(ctx, at.key)
	if errors.Is(err, store.ErrNotFound) {
		return key, false, nil
	}
	if err != nil {
		return key, false, err
	}
	err = untilUndisturbed(func() error {
		if _, _, err := s.stopEverything(ctx, l, row.ID); err != nil {
			return err
		}
		return s.db.Commit(ctx, store.Undisturbed(row.ID), store.DeleteSession(row.ID))
	})
	if err != nil {
		return key, false, err
	}
	return key, true, s.forget(ctx, row)
}

// forget drops what is kept of a deleted session outside the database.
func (s *Service) forget(ctx context.Context, row store.Session) error {
	s.db.Spread(forgetTopic, row.ID)
	s.announce(row, "delete")
	return s.forgetHere(ctx, row.ID)
}

func (s *Service) forgetHere(ctx context.Context, sessionID string) error {
	s.logs.Remove(sessionID)
	return errors.Join(s.door.Forget(sessionID), s.memory.Forget(ctx, sessionID))
}

// Abort stops one run of a session, or all of them if runID is empty, with the
// tasks that they handed on. It returns the ids of the runs that it ended.
func (s *Service) Abort(ctx context.Context, who security.Principal, ref SessionRef, runID string) ([]string, error) {
	at, err := resolve(s.config(), who, ref)
	if err != nil {
		return nil, err
	}
	l, leave := s.enter(at.key)
	defer leave()
	session, _, err := s.sessionAt(ctx, at)
	if err != nil {
		return nil, err
	}
	stopped, _, err := s.stopFamily(ctx, l, session.ID, runID)
	ids := make([]string, len(stopped))
	for i, r := range stopped {
		ids[i] = r.key.Key
	}
	return ids, err
}
