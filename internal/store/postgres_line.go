package store

import (
	"context"
	"database/sql"
	_ "embed" // For postgres.sql.
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/jackc/pgx/v5"
)

// dialWatched returns a connection that the server ends if it falls silent.
func dialWatched(ctx context.Context, settings *pgx.ConnConfig) (*pgx.Conn, error) {
	settings = settings.Copy()
	for _, name := range []string{"idle_session_timeout", "idle_in_transaction_session_timeout"} {
		settings.RuntimeParams[name] = strconv.FormatInt(silence.Milliseconds(), 10)
	}
	settings.RuntimeParams["default_transaction_isolation"] = "read committed"
	return pgx.ConnectConfig(ctx, settings)
}

// postgresLine sends the statements whose results nobody reads along with the next, to save round trips.
type postgresLine struct {
	*replica
	conn    *pgx.Conn
	waiting pgx.Batch
}

// patience is how long a statement may take. It outlasts the wait for a replica that froze while writing.
const patience = 30 * time.Second

func (l *postgresLine) begin() error {
	return errors.Join(l.run("BEGIN"), l.run(`SELECT pg_advisory_xact_lock($1, 0)`, writingLock))
}

func (l *postgresLine) run(query string, args ...any) error {
	l.waiting.Queue(query, portable(args)...)
	return nil
}

func (l *postgresLine) exec(query string, args ...any) (changed int64, err error) {
	l.waiting.Queue(query, portable(args)...).Fn = func(results pgx.BatchResults) error {
		tag, err := results.Exec()
		if changed = tag.RowsAffected(); err == nil && query == "COMMIT" && tag.String() != query {
			return pgx.ErrTxCommitRollback
		}
		return err
	}
	err = l.flush()
	return changed, err
}

func (l *postgresLine) scan(into []any, query string, args ...any) error {
	var absent error
	l.waiting.Queue(query, portable(args)...).QueryRow(func(row pgx.Row) error {
		err := row.Scan(into...)
		if errors.Is(err, pgx.ErrNoRows) {
			absent, err = sql.ErrNoRows, nil
		}
		return err
	})
	if err := l.flush(); err != nil {
		return err
	}
	return absent
}

func (l *postgresLine) flush() error {
	batch, sent := l.waiting, time.Now()
	l.waiting = pgx.Batch{}
	if l.life.Err() != nil {
		return context.Cause(l.life)
	}
	overdue := time.AfterFunc(patience, func() { l.lose(fmt.Errorf("no answer in %s", patience)) })
	defer overdue.Stop()
	err := l.conn.SendBatch(context.Background(), &batch).Close()
	if l.conn.IsClosed() {
		l.lose(err)
		return context.Cause(l.life)
	}
	if err == nil {
		l.confirmed.Store(&sent)
	}
	return err
}

// idle sends the news that waits, or else a sign of life if one is due.
func (l *postgresLine) idle() {
	for _, batch := range l.news.take() {
		l.notify(batch.to, batch.text.String())
	}
	if l.waiting.Len() == 0 && l.sinceConfirmed() >= pulse {
		_ = l.run("SELECT 1")
	}
	if l.waiting.Len() == 0 {
		return
	}
	// Others count on news arriving whole and in order.
	if err := l.flush(); err != nil {
		l.lose(err)
	}
}

func (l *postgresLine) close() error {
	if l.life.Err() == nil {
		// The server would end the locks a moment after the connection, and others are told now.
		_ = l.run(`SELECT pg_advisory_unlock_all()`)
		l.notify(everyone, frame(rosterTopic, ""))
		_ = l.flush()
	}
	_ = l.conn.Close(l.life) // It may have been cut.
	return nil
}
