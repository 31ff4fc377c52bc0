package store

import (
	"context"
	"errors"
	"strings"
)

// ErrStale reports a write to a journal that has moved on, or is gone.
var ErrStale = errors.New("the session's journal changed under its writer")

// Session is a conversation.
type Session struct {
	ID  string
	Key string
	// Space is whose session it is. The owners' space is empty.
	Space   string
	AgentID string
	Settings
	Position
	LastStatus string
	CreatedAt  int64
	UpdatedAt  int64
}

// Settings are what a person chose for one session.
type Settings struct {
	Label     string
	Model     string
	Thinking  string
	Verbosity string
	Pinned    bool
	Archived  bool
}

// Position is how far a session's journal has come.
type Position struct {
	LastSeq int64
	// ContextSeq is the first entry that the model's context is built from.
	ContextSeq int64
	// ResetSeq is the entry of the latest reset.
	ResetSeq      int64
	ContextTokens int
}

const selectSession = `SELECT id, key, space, agent_id, label, model, thinking, verbosity, pinned, archived,
	last_seq, context_seq, reset_seq, context_tokens, last_status, created_at, updated_at FROM sessions `

func (s *Session) fields() []any {
	return []any{&s.ID, &s.Key, &s.Space, &s.AgentID, &s.Label, &s.Model, &s.Thinking, &s.Verbosity, &s.Pinned, &s.Archived,
		&s.LastSeq, &s.ContextSeq, &s.ResetSeq, &s.ContextTokens, &s.LastStatus, &s.CreatedAt, &s.UpdatedAt}
}

// SessionByKey returns a session, or ErrNotFound.
func (db *DB) SessionByKey(ctx context.Context, key string) (Session, error) {
	return one[Session](ctx, db, selectSession+`WHERE key = $1`, key)
}

// SessionByID returns a session, or ErrNotFound.
func (db *DB) SessionByID(ctx context.Context, id string) (Session, error) {
	return one[Session](ctx, db, selectSession+`WHERE id = $1`, id)
}

// SessionFilter selects sessions. Empty fields select all.
type SessionFilter struct {
	// Space is empty for an owner, who sees every space.
	Space   string
	AgentID string
	Label   string
	// Search is part of a key or label.
	Search       string
	UpdatedSince int64
	Archived     *bool
}

func (f SessionFilter) where() string {
	return `WHERE ` + unlessEmpty("space", "$1", f.Space) + ` AND ($2 = '' OR agent_id = $2) AND ($3 = '' OR label = $3)
		AND (key LIKE $4 ESCAPE '\' OR lower(label) LIKE $4 ESCAPE '\') AND updated_at >= $5 AND (archived = $6 OR archived = $7)`
}

func (f SessionFilter) args() []any {
	either := [2]bool{false, true}
	if f.Archived != nil {
		either = [2]bool{*f.Archived, *f.Archived}
	}
	return []any{f.Space, f.AgentID, f.Label, containing(f.Search), f.UpdatedSince, either[0], either[1]}
}

// EachSession yields the matching sessions, newest first.
func (db *DB) EachSession(ctx context.Context, f SessionFilter, yield func(Session) bool) error {
	return each(ctx, db, yield, selectSession+f.where()+` ORDER BY updated_at DESC, key`, f.args()...)
}

// Sessions returns one page of the matching sessions, pinned and then newest first, and how many match.
func (db *DB) Sessions(ctx context.Context, f SessionFilter, limit, offset int) ([]Session, int, error) {
	args := f.args()
	total, err := one[count](ctx, db, `SELECT count(*) FROM sessions `+f.where(), args...)
	if err != nil {
		return nil, 0, err
	}
	page, err := all[Session](ctx, db, selectSession+f.where()+` ORDER BY pinned DESC, updated_at DESC, key LIMIT $8 OFFSET $9`, append(args, limit, offset)...)
	return page, int(total), err
}

// containing returns the LIKE pattern for lower-cased text that holds part.
func containing(part string) string {
	// SQLite's lower() folds ASCII only, so the pattern must not fold more.
	lower := strings.Map(func(r rune) rune {
		if 'A' <= r && r <= 'Z' {
			return r + 'a' - 'A'
		}
		return r
	}, part)
	return "%" + strings.NewReplacer(`\`, `\\`, `%`, `\%`, `_`, `\_`).Replace(lower) + "%"
}

// CreateSession adds a session unless one with its id exists. It fails with ErrStale if another has its key.
func CreateSession(s Session) Write {
	return keyed(func(tx *Tx) error {
		return tx.change(ErrStale, `INSERT INTO sessions (id, key, space, agent_id, created_at, updated_at)
			VALUES ($1, $2, $3, $4, $5, $5) ON CONFLICT (key) DO UPDATE SET space = sessions.space WHERE sessions.id = $1`, s.ID, s.Key, s.Space, s.AgentID, s.CreatedAt)
	}, s.Key, s.Space)
}

// SetSettings replaces a session's settings.
func SetSettings(sessionID string, s Settings) Write {
	return func(tx *Tx) error {
		return tx.change(ErrNotFound, `UPDATE sessions SET label = $2, model = $3, thinking = $4,
			verbosity = $5, pinned = $6, archived = $7 WHERE id = $1`,
			sessionID, s.Label, s.Model, s.Thinking, s.Verbosity, s.Pinned, s.Archived)
	}
}

// SetLastStatus records how a session's latest run ended.
func SetLastStatus(sessionID, status string) Write {
	return func(tx *Tx) error {
		return tx.run(`UPDATE sessions SET last_status = $2 WHERE id = $1`, sessionID, status)
	}
}

// DeleteSession removes a session with its journal, approvals and grants, and the texts of its runs.
func DeleteSession(id string) Write {
	return func(tx *Tx) error {
		if err := tx.run(`UPDATE runs SET request = '', outcome = '' WHERE session_id = $1`, id); err != nil {
			return err
		}
		if err := tx.run(`DELETE FROM approvals WHERE session_id = $1`, id); err != nil {
			return err
		}
		if err := DeleteSessionGrants(id)(tx); err != nil {
			return err
		}
		if tx.db.Shared() {
			if err := tx.run(`DELETE FROM claims WHERE name = $1`, id); err != nil {
				return err
			}
		}
		return tx.run(`DELETE FROM sessions WHERE id = $1`, id)
	}
}
