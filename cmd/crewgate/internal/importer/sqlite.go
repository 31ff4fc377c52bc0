package importer

import (
	"bytes"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
)

const agentDatabase = "openclaw-agent.sqlite"

// snapshot is a private copy of one of OpenClaw's databases. SQLite writes to the -shm
// file even to read, and to the database itself to recover, so the original is never opened.
type snapshot struct {
	// db is nil if there is no such file, as in the older layout. Then it has no tables.
	db  *sql.DB
	dir string
	// damage is the answer to every query of one that cannot be read.
	damage error
}

func (m *move) snapshot(ctx context.Context, path string) *snapshot {
	s := &snapshot{}
	_, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return s
	}
	if s.dir, err = os.MkdirTemp(m.scratch, ""); err == nil {
		err = s.open(ctx, path)
	}
	if err != nil {
		s.damage = fmt.Errorf("%s: %w", path, err)
	}
	return s
}

func (s *snapshot) open(ctx context.Context, path string) (err error) {
	file := filepath.Join(s.dir, "copy.db")
	if err := copyDatabase(ctx, path, file); err != nil {
		return err
	}
	if s.db, err = sql.Open("sqlite", (&url.URL{Scheme: "file", OmitHost: true, Path: file}).String()); err != nil {
		return err
	}
	_, err = s.db.ExecContext(ctx, `SELECT count(*) FROM sqlite_schema`)
	return err
}

func (s *snapshot) close() {
	if s.db != nil {
		s.db.Close()
	}
	os.RemoveAll(s.dir)
}

// copyDatabase copies a database with its log, while its owner may be writing. Frames that are
// added to the log meanwhile do no harm. A checkpoint or a restart of the log does, and is seen.
func copyDatabase(ctx context.Context, from, to string) error {
	const attempts = 5
	from = resolve(from)
	for range attempts {
		before := databaseStamp(from)
		for _, suffix := range []string{"", "-wal", "-journal"} {
			os.Remove(to + suffix)
			if err := copyContent(ctx, from+suffix, to+suffix); err != nil && (suffix == "" || !errors.Is(err, fs.ErrNotExist)) {
				return err
			}
		}
		if bytes.Equal(before, databaseStamp(from)) {
			return nil
		}
	}
	return errors.New("it keeps changing; stop the program that uses it, and import again")
}

func databaseStamp(path string) []byte {
	const logHeaderBytes = 32
	stamp := make([]byte, logHeaderBytes)
	if log, err := os.Open(path + "-wal"); err == nil {
		_, _ = io.ReadFull(log, stamp) // An empty log has no header.
		log.Close()
	}
	if info, err := os.Stat(path); err == nil {
		stamp = append(stamp, stampOf(info)...)
	}
	return stamp
}

// has reports whether there is a table, or with a second name a column in it. Releases differ in both.
func (s *snapshot) has(ctx context.Context, table string, column ...string) (found bool, err error) {
	if err = s.damage; err == nil && s.db != nil {
		err = s.db.QueryRowContext(ctx, `SELECT count(*) > 0 FROM pragma_table_info(?1) WHERE ?2 IN ('', name)`, table, append(column, "")[0]).Scan(&found)
	}
	return found, err
}

// each scans every row of a query into fields, and calls visit. A table that is absent has none.
func (s *snapshot) each(ctx context.Context, table, query string, args, fields []any, visit func() error) error {
	if found, err := s.has(ctx, table); !found {
		return err
	}
	rows, err := s.db.QueryContext(ctx, query, args...)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		if err := rows.Scan(fields...); err != nil {
			return err
		}
		if err := visit(); err != nil {
			return err
		}
	}
	return rows.Err()
}

// text returns the one column of a query's first row, or nil.
func (s *snapshot) text(ctx context.Context, table, query string) (text []byte, err error) {
	err = s.each(ctx, table, query+" LIMIT 1", nil, []any{&text}, func() error { return nil })
	return text, err
}
