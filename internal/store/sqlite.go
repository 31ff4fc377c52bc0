package store

import (
	"context"
	"database/sql"
	"errors"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
	"github.com/pressly/goose/v3"
	_ "modernc.org/sqlite" // The driver.
)

const fileReaders = 4

func openFile(ctx context.Context, path, backups string) (*DB, error) {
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
		if format, err = formatOfFile(ctx, pool); err != nil {
			return err
		}
		return prepareFormat(format, backups, func(to string) error { return vacuumInto(ctx, pool, to) })
	})
	if err != nil {
		return nil, err
	}
	pool, err := connect(path, "busy_timeout(5000)", "journal_mode(WAL)", "synchronous(FULL)", "foreign_keys(ON)", "journal_size_limit(67108864)")
	if err != nil {
		return nil, err
	}
	pool.SetMaxOpenConns(fileReaders + 1)
	pool.SetMaxIdleConns(fileReaders + 1)
	if format < latestFormat() {
		if err := migrate(ctx, pool, goose.DialectSQLite3, latestFormat()); err != nil {
			return nil, errors.Join(err, pool.Close())
		}
	}
	conn, err := pool.Conn(ctx)
	if err != nil {
		return nil, errors.Join(err, pool.Close())
	}
	// Each commit is a savepoint, whose journal would otherwise spill to a file.
	if _, err := conn.ExecContext(ctx, "PRAGMA temp_store = MEMORY"); err != nil {
		return nil, errors.Join(err, conn.Close(), pool.Close())
	}
	db := &DB{pool: pool, reads: &statements{on: pool}, signals: &signals{}}
	db.writer = startWriter(db, &fileLine{ctx: context.Background(), conn: conn, statements: statements{on: conn}}, nil)
	return db, nil
}

func connect(path string, pragmas ...string) (*sql.DB, error) {
	return sql.Open("sqlite", sourceOf(path, url.Values{"_pragma": pragmas}))
}

func sourceOf(path string, options url.Values) string {
	return (&url.URL{Scheme: "file", OmitHost: true, Path: path, RawQuery: options.Encode()}).String()
}

// peek lends look a connection that cannot write.
func peek(path string, look func(*sql.DB) error) error {
	if _, err := os.Stat(path); err != nil {
		return err
	}
	pool, err := sql.Open("sqlite", sourceOf(path, url.Values{"mode": {"ro"}, "_pragma": {"busy_timeout(5000)"}}))
	if err != nil {
		return err
	}
	return errors.Join(look(pool), pool.Close())
}

func formatOfFile(ctx context.Context, pool *sql.DB) (int64, error) {
	return formatOf(ctx, pool, `SELECT name FROM sqlite_master`)
}

func snapshotFile(ctx context.Context, path, to string) error {
	return peek(path, func(pool *sql.DB) error { return vacuumInto(ctx, pool, to) })
}

func vacuumInto(ctx context.Context, pool *sql.DB, path string) error {
	return makeFile(path, func(draft string) error {
		_, err := pool.ExecContext(ctx, "VACUUM INTO ?", draft)
		return err
	})
}

// makeFile has fill write a private, empty file, which then takes the path.
func makeFile(path string, fill func(draft string) error) error {
	file, err := renameio.NewPendingFile(path, renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o600))
	if err != nil {
		return err
	}
	defer file.Cleanup() //nolint:errcheck // It has work only after an error that is returned.
	if err := fill(file.Name()); err != nil {
		return err
	}
	return file.CloseAtomicallyReplace()
}

func examineFile(ctx context.Context, path string) (c Condition, err error) {
	err = peek(path, func(pool *sql.DB) (err error) {
		if c.Format, err = formatOfFile(ctx, pool); err != nil {
			return err
		}
		if err := pool.QueryRowContext(ctx, `SELECT page_count * page_size FROM pragma_page_count, pragma_page_size`).Scan(&c.Bytes); err != nil {
			return err
		}
		c.Faults, err = column[string](ctx, pool, `SELECT * FROM pragma_quick_check WHERE quick_check <> 'ok' LIMIT 5`)
		return err
	})
	return c, err
}

type fileLine struct {
	ctx        context.Context
	conn       *sql.Conn
	statements statements
}

func (l *fileLine) begin() error { return l.run("BEGIN IMMEDIATE") }

func (l *fileLine) run(query string, args ...any) error {
	_, err := l.exec(query, args...)
	return err
}

func (l *fileLine) exec(query string, args ...any) (int64, error) {
	stmt, err := l.statements.get(l.ctx, query)
	if err != nil {
		return 0, err
	}
	result, err := stmt.ExecContext(l.ctx, portable(args)...)
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

func (l *fileLine) scan(into []any, query string, args ...any) error {
	stmt, err := l.statements.get(l.ctx, query)
	if err != nil {
		return err
	}
	return stmt.QueryRowContext(l.ctx, portable(args)...).Scan(into...)
}

func (*fileLine) idle() {}

func (l *fileLine) close() error { return errors.Join(l.statements.close(), l.conn.Close()) }
