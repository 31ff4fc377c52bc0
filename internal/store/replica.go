package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
)

const (
	// silence is how long the server waits for a replica before it ends the connection, and so the locks.
	silence = 8 * time.Second
	// pulse is how often a replica shows that it is there, and looks who else is.
	pulse = time.Second
)

// PulseTopic is signalled each pulse, and when a replica comes or goes. It is the time to look for what one has left.
const PulseTopic = "pulse"

const rosterTopic = "roster"

// replica is this process's part in a PostgreSQL database.
//
// All that it claims, it holds by one advisory lock on the connection that does all
// its writing. So it cannot lose the one and keep the other, and it never reconnects: it is Lost.
type replica struct {
	id   int32
	db   *DB
	life context.Context
	end  context.CancelCauseFunc
	// confirmed is when the last statement that the server answered was sent.
	confirmed atomic.Pointer[time.Time]
	// serving holds the ids of the replicas that take work.
	serving atomic.Pointer[[]int32]
	// sent numbers the notifications, as the server drops equal ones. It is the writer's.
	sent  int
	news  newsQueue
	parts sync.WaitGroup
	calls atomic.Int64
}

func joinReplicas(ctx context.Context, url string) (_ *DB, err error) {
	r := &replica{news: newsQueue{nudge: make(chan struct{}, 1)}}
	r.life, r.end = context.WithCancelCause(context.WithoutCancel(ctx))
	defer func() {
		if err != nil {
			r.end(err)
		}
	}()
	settings, err := settingsOf(r.life, url)
	if err != nil {
		return nil, err
	}
	writing, err := dialWatched(ctx, settings)
	if err != nil {
		return nil, err
	}
	r.confirmed.Store(new(time.Now()))
	err = writing.QueryRow(ctx, `SELECT id FROM (SELECT nextval('replica_ids')::integer AS id) fresh, pg_advisory_lock($1, id)`, presentLock).Scan(&r.id)
	if err == nil {
		_, err = writing.Exec(ctx, `SELECT set_config('synchronous_commit', 'on', false) WHERE current_setting('synchronous_commit') = 'off'`)
	}
	if err != nil {
		return nil, err
	}
	hearing, err := dialWatched(ctx, settings)
	if err == nil {
		_, err = hearing.Exec(ctx, fmt.Sprintf("LISTEN %s; LISTEN %s; SELECT pg_advisory_lock(%d, %d)", channelOf(everyone), channelOf(r.id), hearingLock, r.id))
	}
	if err == nil {
		err = r.callRoll(hearing)
	}
	if err != nil {
		return nil, err
	}
	pool := stdlib.OpenDB(*settings)
	pool.SetMaxOpenConns(postgresReaders)
	pool.SetMaxIdleConns(postgresReaders)
	r.db = &DB{pool: pool, reads: &statements{on: pool}, signals: &signals{}, replica: r}
	r.db.writer = startWriter(r.db, &postgresLine{replica: r, conn: writing}, r.news.nudge)
	r.parts.Go(func() {
		r.lose(r.listen(hearing))
		_ = hearing.Close(r.life) // It has been cut.
	})
	return r.db, nil
}

func (r *replica) lose(cause error) {
	r.end(fmt.Errorf("the connection to PostgreSQL was lost: %w", cause))
}

// leave takes what went wrong in closing, which is no news if the connections were cut.
func (r *replica) leave(closing error) error {
	if r.life.Err() != nil {
		closing = nil
	}
	r.end(ErrClosed)
	r.parts.Wait()
	return closing
}

func (r *replica) listen(conn *pgx.Conn) error {
	var heard assembly
	for {
		until, cancel := context.WithTimeout(r.life, pulse)
		for until.Err() == nil {
			n, err := conn.WaitForNotification(until)
			if n == nil && (until.Err() == nil || conn.IsClosed()) {
				cancel()
				return err
			}
			if n == nil {
				break
			}
			heard.add(n.Payload, func(from int32, topic, payload string) {
				if topic == rosterTopic {
					cancel()
				} else if from != r.id || n.Channel != channelOf(everyone) {
					r.db.signals.raise(topic, payload)
				}
			})
		}
		cancel()
		if err := r.callRoll(conn); err != nil {
			return err
		}
		r.news.wake()
		r.db.signals.raise(PulseTopic, "")
	}
}

// The server's own timeouts do not run while it has half of a batch. One that froze then would hold its locks for ever.
// Nor do they end a listener that has stopped reading, for which the server would keep all news until it can take no more.
const endFrozen = `SELECT pg_terminate_backend(pid) FROM pg_stat_activity
	WHERE application_name = 'crewgate' AND datname = current_database() AND usename = current_user
	AND wait_event_type = 'Client' AND state_change < now() - $3::interval
	AND pid IN (SELECT pid FROM pg_locks WHERE locktype = 'advisory' AND classid IN ($1::integer::oid, $2::integer::oid) AND mode = 'ExclusiveLock')`

func (r *replica) callRoll(conn *pgx.Conn) error {
	ctx, cancel := context.WithTimeout(r.life, silence)
	defer cancel()
	if _, err := conn.Exec(ctx, endFrozen, presentLock, hearingLock, silence+pulse); err != nil {
		return err
	}
	rows, _ := conn.Query(ctx, holdersOf, servingLock) // CollectRows returns the error.
	serving, err := pgx.CollectRows(rows, pgx.RowTo[int32])
	r.serving.Store(&serving)
	return err
}

func (r *replica) peers() []int32 {
	return slices.DeleteFunc(slices.Clone(*r.serving.Load()), func(id int32) bool { return id == r.id })
}

func (r *replica) sinceConfirmed() time.Duration {
	at := *r.confirmed.Load()
	// The monotonic clock stands still while a machine sleeps.
	return max(time.Since(at), time.Since(at.Round(0)))
}

// Shared reports whether other replicas may be using the database too.
func (db *DB) Shared() bool { return db.replica != nil }

// Serve has other replicas count on this one, for work and for answers.
func (db *DB) Serve(ctx context.Context) error {
	return db.Commit(ctx, func(tx *Tx) error {
		return errors.Join(tx.run(`SELECT pg_advisory_lock($1, $2)`, servingLock, db.replica.id), Tell(rosterTopic, "")(tx))
	})
}

// Lost is closed once this replica has lost all its claims and can write no more. On SQLite it is nil.
func (db *DB) Lost() <-chan struct{} {
	if db.replica == nil {
		return nil
	}
	return db.replica.life.Done()
}

// Confirm returns no error only if this replica's claims will last for some seconds more.
// It is for the moment before an act that the database cannot refuse.
func (db *DB) Confirm(ctx context.Context) error {
	r := db.replica
	for r != nil && r.life.Err() == nil && r.sinceConfirmed() > silence/2 {
		if err := db.Commit(ctx); err != nil {
			return err
		}
	}
	if r == nil {
		return nil
	}
	return context.Cause(r.life)
}
