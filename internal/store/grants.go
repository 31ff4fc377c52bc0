package store

import "context"

// Grant is a standing answer for one person and agent.
type Grant struct {
	ID                     string
	AgentID, UserID, BotID string
	// SessionID is empty for a grant that holds in every session.
	SessionID, SessionKey string
	Kind, Value, Covers   string
	GrantedBy             string
	CreatedAt, ExpiresAt  int64
}

const selectGrant = `SELECT id, agent_id, user_id, bot_id, session_id, session_key, kind, value, covers, granted_by,
	created_at, expires_at FROM grants WHERE expires_at > $1 `

func (g *Grant) fields() []any {
	return []any{&g.ID, &g.AgentID, &g.UserID, &g.BotID, &g.SessionID, &g.SessionKey, &g.Kind, &g.Value, &g.Covers, &g.GrantedBy,
		&g.CreatedAt, &g.ExpiresAt}
}

// Grants returns those that have not expired, oldest first. An empty bot selects all.
func (db *DB) Grants(ctx context.Context, botID string, now int64) ([]Grant, error) {
	return all[Grant](ctx, db, selectGrant+`AND ($2 = '' OR bot_id = $2) ORDER BY created_at, id`, now, botID)
}

// GrantsHeld returns the grants that apply to one person in one session.
func (db *DB) GrantsHeld(ctx context.Context, agentID, userID, botID, sessionID string, now int64) ([]Grant, error) {
	return all[Grant](ctx, db, selectGrant+`AND agent_id = $2 AND user_id = $3 AND bot_id = $4 AND session_id IN ('', $5)`,
		now, agentID, userID, botID, sessionID)
}

// AddGrant stores a grant, and forgets those that have expired.
func AddGrant(g Grant) Write {
	return keyed(func(tx *Tx) error {
		if err := tx.run(`DELETE FROM grants WHERE expires_at <= $1`, g.CreatedAt); err != nil {
			return err
		}
		return tx.run(`INSERT INTO grants (id, agent_id, user_id, bot_id, session_id, session_key, kind, value, covers, granted_by,
			created_at, expires_at) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12)`,
			g.ID, g.AgentID, g.UserID, g.BotID, g.SessionID, g.SessionKey, g.Kind, g.Value, g.Covers, g.GrantedBy, g.CreatedAt, g.ExpiresAt)
	}, g.AgentID, g.UserID)
}

// DeleteGrant removes a grant, or fails with ErrNotFound.
func DeleteGrant(id string) Write {
	return func(tx *Tx) error { return tx.change(ErrNotFound, `DELETE FROM grants WHERE id = $1`, id) }
}

// DeleteSessionGrants removes the grants that hold in one session only.
func DeleteSessionGrants(sessionID string) Write {
	return func(tx *Tx) error { return tx.run(`DELETE FROM grants WHERE session_id = $1`, sessionID) }
}
