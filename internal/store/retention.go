package store

import "context"

// pruneBatch is small enough that turns hardly wait for the writer.
const pruneBatch = 500

// IdleSessions returns some of the sessions that are not pinned and were last used before a time.
// Their ids follow after, in order.
func (db *DB) IdleSessions(ctx context.Context, before int64, after string) ([]Session, error) {
	return all[Session](ctx, db, selectSession+`WHERE id > $2 AND updated_at < $1 AND NOT pinned ORDER BY id LIMIT $3`, before, after, pruneBatch)
}

// SessionsWithOldEntries is like IdleSessions, for those with entries from before a time that the model no longer sees.
func (db *DB) SessionsWithOldEntries(ctx context.Context, before int64, after string) ([]Session, error) {
	return all[Session](ctx, db, selectSession+`WHERE id > $2 AND context_seq > 1 AND NOT pinned
		AND (SELECT at FROM journal WHERE session_id = sessions.id AND seq < context_seq ORDER BY seq LIMIT 1) < $1
		ORDER BY id LIMIT $3`, before, after, pruneBatch)
}

// ExpireSession deletes a session. It fails with ErrStale if that was used or pinned since, or has work under way.
func ExpireSession(id string, before int64) Write {
	return func(tx *Tx) error {
		err := tx.change(ErrStale, `UPDATE sessions SET archived = TRUE WHERE id = $1 AND updated_at < $2 AND NOT pinned
			AND NOT EXISTS (SELECT 1 FROM runs WHERE session_id = $1 AND ended_at = 0)
			AND NOT EXISTS (SELECT 1 FROM tasks WHERE parent_id = $1 AND ended_at = 0)`, id, before)
		if err != nil {
			return err
		}
		return DeleteSession(id)(tx)
	}
}

// ExpireEntries deletes a session's entries from before a time that the model no longer sees.
func (db *DB) ExpireEntries(ctx context.Context, sessionID string, before int64) error {
	return db.deleteInBatches(ctx, `DELETE FROM journal WHERE session_id = $1 AND seq IN (SELECT seq FROM journal
		WHERE session_id = $1 AND at < $2 AND seq < (SELECT context_seq FROM sessions WHERE id = $1) ORDER BY seq LIMIT $3)`, sessionID, before)
}

// ExpireRecords deletes the tasks, runs and notices that were over before a time.
func (db *DB) ExpireRecords(ctx context.Context, before int64) error {
	statements := []string{
		`DELETE FROM tasks WHERE id IN (SELECT id FROM tasks WHERE ended_at > 0 AND ended_at < $1 LIMIT $2)`,
		`DELETE FROM notices WHERE key IN (SELECT key FROM notices WHERE at < $1 LIMIT $2)`,
	}
	if db.Shared() {
		statements = append(statements, `DELETE FROM spending WHERE (day, account) IN (
			SELECT day, account FROM spending WHERE day < to_char(to_timestamp($1::bigint / 1000) - interval '2 days', 'YYYY-MM-DD') LIMIT $2)`)
	}
	// Runs have no index by age, which each turn would pay for, so a reader looks whether the writer need.
	if old, err := one[count](ctx, db, `SELECT count(*) FROM (SELECT 1 FROM runs WHERE ended_at > 0 AND ended_at < $1 LIMIT 1) any_one`, before); err != nil {
		return err
	} else if old > 0 {
		statements = append(statements, `DELETE FROM runs WHERE (space, key) IN (SELECT space, key FROM runs WHERE ended_at > 0 AND ended_at < $1 LIMIT $2)`)
	}
	for _, statement := range statements {
		if err := db.deleteInBatches(ctx, statement, before); err != nil {
			return err
		}
	}
	return nil
}

// deleteInBatches repeats a statement, whose last parameter is its limit, until that is not reached.
func (db *DB) deleteInBatches(ctx context.Context, statement string, args ...any) (err error) {
	for deleted := int64(pruneBatch); err == nil && deleted == pruneBatch; {
		err = db.Commit(ctx, func(tx *Tx) (err error) {
			deleted, err = tx.exec(statement, append(args, pruneBatch)...)
			return err
		})
	}
	return err
}
