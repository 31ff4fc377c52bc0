package store

import (
	"context"
	"database/sql"
	_ "embed" // For postgres.sql.
	"errors"
	"fmt"
	"net"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

//go:embed postgres.sql
var replicaTables string

// The first keys of our advisory locks. The second is a replica's id, or zero.
const (
	writingLock = 1668441441
	presentLock = 1668441442 // Also in postgres.sql.
	servingLock = 1668441443
	joiningLock = 1668441444
	hearingLock = 1668441445
)

const (
	postgresReaders = 8
	oldestPostgres  = 140000
	listOurTables   = `SELECT tablename FROM pg_tables WHERE schemaname = current_schema()`
)

var errReplicasRunning = errors.New("replicas are using it; stop them all first")

// settingsOf returns how to connect. Every connection is cut when ctx ends, even one that the network has left hanging.
func settingsOf(ctx context.Context, url string) (*pgx.ConnConfig, error) {
	settings, err := pgx.ParseConfig(url)
	if err != nil {
		return nil, err
	}
	settings.RuntimeParams["application_name"] = "crewgate"
	if settings.ConnectTimeout == 0 {
		settings.ConnectTimeout = silence
	}
	dial := settings.DialFunc
	settings.DialFunc = func(dialing context.Context, network, address string) (net.Conn, error) {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		conn, err := dial(dialing, network, address)
		if err != nil {
			return nil, err
		}
		return cuttable{conn, ctx, context.AfterFunc(ctx, func() { _ = conn.Close() })}, nil
	}
	return settings, nil
}

// cuttable says why it was cut, in place of that it is closed.
type cuttable struct {
	net.Conn
	life    context.Context
	release func() bool
}

func (c cuttable) Read(p []byte) (int, error) { return c.explain(c.Conn.Read(p)) }

func (c cuttable) Write(p []byte) (int, error) { return c.explain(c.Conn.Write(p)) }

func (c cuttable) explain(n int, err error) (int, error) {
	if errors.Is(err, net.ErrClosed) && c.life.Err() != nil {
		err = context.Cause(c.life)
	}
	return n, err
}

func (c cuttable) Close() error {
	c.release()
	return c.Conn.Close()
}

// withPostgres lends do a pool, once the server is known to suit.
func withPostgres(ctx context.Context, url string, do func(*sql.DB) error) error {
	settings, err := settingsOf(ctx, url)
	if err != nil {
		return err
	}
	pool := stdlib.OpenDB(*settings)
	defer pool.Close()
	var version int
	var encoding string
	var standby bool
	err = pool.QueryRowContext(ctx, `SELECT current_setting('server_version_num')::integer, current_setting('server_encoding'), pg_is_in_recovery()`).Scan(&version, &encoding, &standby)
	switch {
	case err != nil:
		return err
	case version < oldestPostgres:
		return fmt.Errorf("it is PostgreSQL %d, and Crewgate needs %d or later", version/10000, oldestPostgres/10000)
	case encoding != "UTF8":
		return fmt.Errorf("its encoding is %s; create it with ENCODING 'UTF8'", encoding)
	case standby:
		return errors.New("it is a standby; name the primary")
	}
	return do(pool)
}

// withoutJoiners keeps other replicas from starting while do runs.
func withoutJoiners(ctx context.Context, url string, do func(*sql.DB) error) error {
	return withPostgres(ctx, url, func(pool *sql.DB) error {
		conn, err := pool.Conn(ctx)
		if err != nil {
			return err
		}
		defer conn.Close() // The lock ends with the pool.
		if _, err := conn.ExecContext(ctx, `SELECT pg_advisory_lock($1, 0)`, joiningLock); err != nil {
			return err
		}
		return do(pool)
	})
}

// holdersOf selects the replicas that hold a kind of lock.
const holdersOf = `SELECT objid::integer FROM pg_locks WHERE locktype = 'advisory' AND classid = $1::integer::oid AND objsubid = 2 AND granted
	AND mode = 'ExclusiveLock' AND database = (SELECT oid FROM pg_database WHERE datname = current_database()) ORDER BY 1`

func checkUnused(ctx context.Context, pool *sql.DB) error {
	present, err := column[int32](ctx, pool, holdersOf, presentLock)
	if len(present) > 0 {
		return errReplicasRunning
	}
	return err
}

func openPostgres(ctx context.Context, url, backups string) (db *DB, err error) {
	join := func(pool *sql.DB) (err error) {
		if err = upgradePostgres(ctx, pool, backups); err == nil {
			db, err = joinReplicas(ctx, url)
		}
		return err
	}
	// The lock is taken only if there is work for it, so that a replica which hangs as it starts holds up no other.
	err = withPostgres(ctx, url, func(pool *sql.DB) error {
		if !isCurrent(ctx, pool) {
			return withoutJoiners(ctx, url, join)
		}
		if db, err = joinReplicas(ctx, url); err != nil {
			return err
		}
		// Now that this replica is present, nothing can begin to migrate or restore. It waits for what had begun.
		if _, err = pool.ExecContext(ctx, `SELECT pg_advisory_xact_lock_shared($1, 0)`, joiningLock); err == nil && !isCurrent(ctx, pool) {
			err = errors.New("its format changed just now; start again")
		}
		if err != nil {
			return errors.Join(err, db.Close())
		}
		return nil
	})
	return db, err
}

func isCurrent(ctx context.Context, pool *sql.DB) bool {
	// The tables are absent from a new database.
	formats, _ := column[int64](ctx, pool, `SELECT format FROM replica_format WHERE format = (SELECT max(version_id) FROM `+goose.DefaultTablename+`)`)
	return len(formats) == 1 && formats[0] == latestFormat()
}

func upgradePostgres(ctx context.Context, pool *sql.DB, backups string) error {
	if isCurrent(ctx, pool) {
		return nil
	}
	format, err := formatOf(ctx, pool, listOurTables)
	if err != nil {
		return err
	}
	if format < latestFormat() {
		if err := checkUnused(ctx, pool); err != nil {
			return fmt.Errorf("it must be migrated from format %d, and %w", format, err)
		}
	}
	if err := prepareFormat(format, backups, func(to string) error { return copyOut(ctx, pool, to) }); err != nil {
		return err
	}
	if err := migrate(ctx, pool, goose.DialectPostgres, latestFormat()); err != nil {
		return err
	}
	_, err = pool.ExecContext(ctx, replicaTables)
	return err
}

func examinePostgres(ctx context.Context, url string) (c Condition, err error) {
	err = withPostgres(ctx, url, func(pool *sql.DB) (err error) {
		if c.Format, err = formatOf(ctx, pool, listOurTables); err != nil {
			return err
		}
		return pool.QueryRowContext(ctx, `SELECT pg_database_size(current_database())`).Scan(&c.Bytes)
	})
	return c, err
}

// InUse reports whether any replica is running on the PostgreSQL database at a URL.
func InUse(ctx context.Context, url string) (bool, error) {
	err := withPostgres(ctx, url, func(pool *sql.DB) error { return checkUnused(ctx, pool) })
	if errors.Is(err, errReplicasRunning) {
		return true, nil
	}
	return false, named(url, err)
}
