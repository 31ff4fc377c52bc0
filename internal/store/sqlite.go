package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	_ "modernc.org/sqlite" // The driver.
)

const readers = 4

// Open opens the SQLite file at path, creating and migrating it as needed. The caller holds the state lock.
func Open(ctx context.Context, path string) (*DB, error) {
	db, err := open(ctx, path, true)
	return db, named(path, err)
}

// OpenCurrent opens a database that a gateway may be using, and so never migrates it.
func OpenCurrent(ctx context.Context, path string) (*DB, error) {
	db, err := open(ctx, path, false)
	return db, named(path, err)
}

func named(name string, err error) error {
	if err != nil {
		return fmt.Errorf("database %s: %w", name, err)
	}
	return nil
}

func open(ctx context.Context, path string, mayMigrate bool) (*DB, error) {
	// SQLite would create the file readable by everyone.
	file, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err == nil {
		err = file.Close()
	}
	if err != nil && !errors.Is(err, fs.ErrExist) {
		return nil, err
	}
	// A connection that may write would change even a database that is then refused.
	var format int64
	err = peek(path, func(pool *sql.DB) (err error) {
		format, err = formatOf(ctx, pool)
		return errors.Join(err, refuseNewer(format))
	})
	if err != nil {
		return nil, err
	}
	if format < latestFormat() && !mayMigrate {
		return nil, fmt.Errorf("it has the older format %d; start this release's gateway, which migrates it", format)
	}
	pool, err := connect(path, url.Values{"_pragma": {"busy_timeout(5000)", "journal_mode(WAL)", "synchronous(FULL)", "foreign_keys(ON)", "journal_size_limit(67108864)"}})
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(readers + 1)
	pool.SetMaxIdleConns(readers + 1)
	if err := upgrade(ctx, pool, path, format); err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	conn, err := pool.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	// Each commit is a savepoint, whose journal would otherwise spill to a file.
	if _, err := conn.ExecContext(ctx, "PRAGMA temp_store = MEMORY"); err != nil {
		return nil, errors.Join(err, conn.Close(), pool.Close())
	}
	return &DB{pool: pool, reads: &statements{on: pool}, writer: startWriter(conn)}, nil
}

func connect(path string, options url.Values) (*sql.DB, error) {
	source := url.URL{Scheme: "file", OmitHost: true, Path: path, RawQuery: options.Encode()}
	return sql.Open("sqlite", source.String())
}

// peek lends look a connection that cannot write.
func peek(path string, look func(*sql.DB) error) error {
	pool, err := connect(path, url.Values{"mode": {"ro"}, "_pragma": {"busy_timeout(5000)"}})
	if err != nil {
		return err
	}
	return errors.Join(look(pool), pool.Close())
}

// Snapshot writes the database at path, of any format and as it is at one moment, to a new, private file.
// If there is none, the error is fs.ErrNotExist.
func Snapshot(ctx context.Context, path, to string) error {
	if _, err := os.Stat(path); err != nil {
		return err
	}
	return named(path, peek(path, func(pool *sql.DB) error { return copyTo(ctx, pool, to) }))
}

func copyTo(ctx context.Context, pool *sql.DB, path string) error {
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o600))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // It has work only after an error that is returned.
	if _, err := pool.ExecContext(ctx, "VACUUM INTO ?", file.Name()); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

// Condition is how a database stands.
type Condition struct {
	// Format is the database's, and Latest this release's.
	Format, Latest int64
	Bytes          int64
	// Faults are the first signs of damage.
	Faults []string
}

// Examine reads all of a database, and changes nothing. If there is none, the error is fs.ErrNotExist.
func Examine(ctx context.Context, path string) (Condition, error) {
	info, err := os.Stat(path)
	if err != nil {
		return Condition{}, err
	}
	c := Condition{Latest: latestFormat(), Bytes: info.Size()}
	err = peek(path, func(pool *sql.DB) (err error) {
		if c.Format, err = formatOf(ctx, pool); err != nil {
			return err
		}
		rows, err := pool.QueryContext(ctx, `SELECT * FROM pragma_quick_check WHERE quick_check <> 'ok' LIMIT 5`)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			var fault string
			if err := rows.Scan(&fault); err != nil {
				return err
			}
			c.Faults = append(c.Faults, fault)
		}
		return rows.Err()
	})
	return c, named(path, err)
}
