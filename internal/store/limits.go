package store

import "context"

// Limits are the stored settings that bear on a session's tool calls.
type Limits struct {
	// Tools is the session's own lists as JSON, or empty.
	Tools         string
	SessionMode   string
	ModeByOwner   bool
	WorkspaceMode string
}

func (l *Limits) fields() []any {
	return []any{&l.Tools, &l.SessionMode, &l.ModeByOwner, &l.WorkspaceMode}
}

// Limits returns those of a session, which need not exist, and of a workspace.
func (db *DB) Limits(ctx context.Context, sessionID, workspaceID string) (Limits, error) {
	return one[Limits](ctx, db, `SELECT coalesce(s.tools, ''), coalesce(s.mode, ''), coalesce(s.mode_by_owner, FALSE), coalesce(w.mode, '')
		FROM (SELECT 1) AS anchor LEFT JOIN sessions s ON s.id = $1 LEFT JOIN workspaces w ON w.id = $2`, sessionID, workspaceID)
}

// SetSessionTools replaces a session's own lists.
func SetSessionTools(sessionID, tools string) Write {
	return func(tx *Tx) error {
		return tx.change(ErrNotFound, `UPDATE sessions SET tools = $2 WHERE id = $1`, sessionID, tools)
	}
}

// SetSessionMode sets a session's permission mode. An empty one clears it.
func SetSessionMode(sessionID, mode string, byOwner bool) Write {
	return func(tx *Tx) error {
		return tx.change(ErrNotFound, `UPDATE sessions SET mode = $2, mode_by_owner = $3 WHERE id = $1`, sessionID, mode, byOwner)
	}
}

// SetWorkspaceMode sets a workspace's permission mode. An empty one clears it.
func SetWorkspaceMode(workspaceID, mode string) Write {
	return keyed(func(tx *Tx) error {
		return tx.run(`INSERT INTO workspaces (id, mode) VALUES ($1, $2) ON CONFLICT (id) DO UPDATE SET mode = excluded.mode`, workspaceID, mode)
	}, workspaceID)
}
