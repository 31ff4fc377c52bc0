package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
)

// AuditLabels are the parts of an audit record that filters match.
type AuditLabels struct {
	Kind, RunID, CallID, Session, Agent, User, Tool, Outcome, Severity string
}

// AuditRow is one link of the audit chain. Body is JSON that only the trail reads.
type AuditRow struct {
	Seq, At int64
	AuditLabels
	Prev, Hash, Body string
}

const auditColumns = `seq, at, kind, run_id, call_id, session, agent_id, user_id, tool, outcome, severity, prev, hash, body`

// newestFirst goes by time, as the indexes do, so a span of time is quick to find even if the clock was once set back.
const newestFirst = ` ORDER BY at DESC, seq DESC`

func (r *AuditRow) fields() []any {
	return []any{&r.Seq, &r.At, &r.Kind, &r.RunID, &r.CallID, &r.Session, &r.Agent, &r.User, &r.Tool, &r.Outcome, &r.Severity, &r.Prev, &r.Hash, &r.Body}
}

// AuditLink names a record of the chain. The zero value comes before the first.
type AuditLink struct {
	Seq  int64
	Hash string
}

// AppendAudit adds the row that next makes to follow the chain's head.
func AppendAudit(next func(head AuditLink) AuditRow) Write {
	return func(tx *Tx) error {
		var head AuditLink
		err := tx.scan([]any{&head.Seq, &head.Hash}, `SELECT seq, hash FROM audit_head`)
		if err == nil {
			r := next(head)
			err = errors.Join(
				tx.run(`INSERT INTO audit (`+auditColumns+`) VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14)`,
					r.Seq, r.At, r.Kind, r.RunID, r.CallID, r.Session, r.Agent, r.User, r.Tool, r.Outcome, r.Severity, r.Prev, r.Hash, r.Body),
				tx.run(`UPDATE audit_head SET seq = $1, hash = $2`, r.Seq, r.Hash))
		}
		if err != nil {
			return fmt.Errorf("add to the audit trail (`crewgate audit verify` shows whether it is damaged): %w", err)
		}
		return nil
	}
}

// PruneAudit removes the records up to a number. It fails with ErrStale if the chain no longer starts at first.
func PruneAudit(first, through int64) Write {
	return func(tx *Tx) error {
		return tx.change(ErrStale, `DELETE FROM audit WHERE seq <= $2 AND (SELECT min(seq) FROM audit) = $1`, first, through)
	}
}

// AuditQuery selects records. Zero values select all.
type AuditQuery struct {
	AuditLabels
	// Since is included and Until is not.
	Since, Until int64
	// Before selects the records older than the one with this number.
	Before int64
	Limit  int
}

// AuditRecord returns the record with a number.
func (db *DB) AuditRecord(ctx context.Context, seq int64) (AuditRow, error) {
	return one[AuditRow](ctx, db, `SELECT `+auditColumns+` FROM audit WHERE seq = $1`, seq)
}

// LastAudit returns the last record of a kind that has few.
func (db *DB) LastAudit(ctx context.Context, kind string) (AuditRow, error) {
	return one[AuditRow](ctx, db, `SELECT `+auditColumns+` FROM audit
		WHERE seq IN (SELECT seq FROM audit WHERE kind = $1 AND kind <> '') ORDER BY seq DESC LIMIT 1`, kind)
}

// NewestAudit returns the records that match, newest first.
func (db *DB) NewestAudit(ctx context.Context, q AuditQuery) ([]AuditRow, error) {
	where, args, err := db.auditWhere(ctx, q)
	if err != nil {
		return nil, err
	}
	var rows []AuditRow
	err = eachAudit(ctx, db.pool, func(r AuditRow) bool {
		rows = append(rows, r)
		return true
	}, where+newestFirst+limitClause(q.Limit), args...)
	return rows, err
}

// EachAudit yields the records that match, in the chain's order.
func (db *DB) EachAudit(ctx context.Context, q AuditQuery, yield func(AuditRow) bool) error {
	where, args, err := db.auditWhere(ctx, q)
	if err != nil {
		return err
	}
	if where != "" {
		// This sorts the numbers alone, not the bodies.
		where = `WHERE seq IN (SELECT seq FROM audit ` + where + `)`
	}
	return eachAudit(ctx, db.pool, yield, where+` ORDER BY seq`+limitClause(q.Limit), args...)
}

// WalkAudit yields the whole chain and returns its head, both as they were at one
// moment. A head that is gone is returned as the zero link.
func (db *DB) WalkAudit(ctx context.Context, yield func(AuditRow) bool) (head AuditLink, err error) {
	view, err := db.pool.BeginTx(ctx, &sql.TxOptions{ReadOnly: true, Isolation: sql.LevelRepeatableRead})
	if err != nil {
		return head, err
	}
	defer func() { _ = view.Rollback() }()
	err = view.QueryRowContext(ctx, `SELECT seq, hash FROM audit_head`).Scan(&head.Seq, &head.Hash)
	if err != nil && !errors.Is(err, sql.ErrNoRows) {
		return head, err
	}
	return head, eachAudit(ctx, view, yield, `ORDER BY seq`)
}

func limitClause(limit int) string {
	if limit <= 0 {
		return ""
	}
	return fmt.Sprintf(" LIMIT %d", limit)
}

// eachAudit keeps no prepared statement, as filters combine in thousands of ways.
func eachAudit(ctx context.Context, on querier, yield func(AuditRow) bool, clauses string, args ...any) error {
	rows, err := on.QueryContext(ctx, `SELECT `+auditColumns+` FROM audit `+clauses, portable(args)...)
	if err != nil {
		return err
	}
	defer rows.Close()
	var r AuditRow
	for fields := r.fields(); rows.Next(); {
		if err := rows.Scan(fields...); err != nil {
			return fmt.Errorf("read audit record %d: %w", r.Seq, err)
		}
		if !yield(r) {
			break
		}
	}
	return rows.Err()
}

// auditWhere returns a query's conditions, which lead to the index of its rarest
// label. Left to itself, SQLite would take any.
func (db *DB) auditWhere(ctx context.Context, q AuditQuery) (where string, args []any, err error) {
	const many = 2000
	var terms []string
	add := func(term string, arg any) {
		args = append(args, arg)
		terms = append(terms, fmt.Sprintf(term, len(args)))
	}
	rarest, fewest := "", count(many+1)
	for _, label := range [][2]string{
		{"call_id", q.CallID}, {"run_id", q.RunID}, {"session", q.Session}, {"tool", q.Tool}, {"user_id", q.User},
		{"agent_id", q.Agent}, {"outcome", q.Outcome}, {"severity", q.Severity}, {"kind", q.Kind},
	} {
		column, value := label[0], label[1]
		if value == "" {
			continue
		}
		add(column+` = $%d`, value)
		n, err := one[count](ctx, db, fmt.Sprintf(`SELECT count(*) FROM (SELECT 1 FROM audit WHERE %s = $1 AND %[1]s <> '' LIMIT %d) AS probe`, column, many), value)
		if err != nil {
			return "", nil, err
		}
		if n < fewest {
			rarest, fewest = column, n
		}
	}
	if rarest != "" {
		terms = append(terms, rarest+` <> ''`)
	}
	if q.Since != 0 {
		add(`at >= $%d`, q.Since)
	}
	if q.Until != 0 {
		add(`at < $%d`, q.Until)
	}
	if q.Before != 0 {
		add(`(at, seq) < (SELECT at, seq FROM audit WHERE seq = $%d)`, q.Before)
	}
	if len(terms) == 0 {
		return "", nil, nil
	}
	return `WHERE ` + strings.Join(terms, ` AND `), args, nil
}

type auditedConfig string

func (c *auditedConfig) fields() []any { return []any{(*string)(c)} }

// AuditedConfig returns what SetAuditedConfig last stored, or ErrNotFound.
func (db *DB) AuditedConfig(ctx context.Context) (string, error) {
	settings, err := one[auditedConfig](ctx, db, `SELECT settings FROM audit_config`)
	return string(settings), err
}

// SetAuditedConfig stores the settings that the next config is compared with.
// It fails with ErrStale if there are some, and they are not those that it replaces.
func SetAuditedConfig(replaces, settings string) Write {
	return func(tx *Tx) error {
		return tx.change(ErrStale, `INSERT INTO audit_config (id, settings) VALUES (1, $2)
			ON CONFLICT (id) DO UPDATE SET settings = excluded.settings WHERE audit_config.settings = $1`, replaces, settings)
	}
}
