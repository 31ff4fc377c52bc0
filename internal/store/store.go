// Package store is the database: an SQLite file, or PostgreSQL for several replicas.
//
// Reads run on a small pool. All writes go through one writer, which makes concurrent
// commits share a sync. On either database one transaction writes at a time, so a Write sees no races.
package store

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
)

// ErrNotFound reports that no row matched.
var ErrNotFound = errors.New("not found")

// DB is an open database.
type DB struct {
	pool    *sql.DB
	reads   *statements
	writer  *writer
	signals *signals
	// replica is nil on SQLite.
	replica *replica
}

// A place is where a database is: the path of an SQLite file, or a PostgreSQL URL.
func isURL(place string) bool {
	return strings.HasPrefix(place, "postgres://") || strings.HasPrefix(place, "postgresql://")
}

// BackupFolder is beside a database's file, and holds the copies made before migrations.
const BackupFolder = "backups"

// Open is OpenAt for an SQLite file.
func Open(ctx context.Context, path string) (*DB, error) {
	return OpenAt(ctx, path, filepath.Join(filepath.Dir(path), BackupFolder))
}

// OpenAt opens the database at a place, creating and migrating it as needed. It
// first saves an older one in the folder backups. The caller holds the state lock.
func OpenAt(ctx context.Context, place, backups string) (*DB, error) {
	open := openFile
	if isURL(place) {
		open = openPostgres
	}
	db, err := open(ctx, place, backups)
	return db, named(place, err)
}

// OpenCurrent opens a database that a gateway may be using, and so never migrates it.
func OpenCurrent(ctx context.Context, place string) (*DB, error) { return OpenAt(ctx, place, "") }

// Snapshot writes a database of any format, as it is at one moment, to a new
// and private SQLite file. If there is none yet, the error is fs.ErrNotExist.
func Snapshot(ctx context.Context, place, to string) error {
	if isURL(place) {
		return named(place, snapshotPostgres(ctx, place, to))
	}
	return named(place, snapshotFile(ctx, place, to))
}

// Condition is how a database stands.
type Condition struct {
	// Format is the database's, and Latest this release's.
	Format, Latest int64
	Bytes          int64
	// Faults are the first signs of damage.
	Faults []string
}

// Examine changes nothing. If there is no file at the place, the error is fs.ErrNotExist.
func Examine(ctx context.Context, place string) (Condition, error) {
	examine := examineFile
	if isURL(place) {
		examine = examinePostgres
	}
	c, err := examine(ctx, place)
	c.Latest = latestFormat()
	return c, named(place, err)
}

func named(place string, err error) error {
	if err == nil {
		return nil
	}
	if isURL(place) {
		// The URL may hold a password.
		place = "at storage.url"
	}
	return fmt.Errorf("database %s: %w", place, err)
}

// Healthy returns the error of the latest commit, if the database failed it.
func (db *DB) Healthy() error { return db.writer.fault() }

// Close finishes the commit under way and closes the database.
func (db *DB) Close() error {
	err := errors.Join(db.writer.stop(), db.reads.close(), db.pool.Close())
	if db.replica != nil {
		return db.replica.leave(err)
	}
	return err
}
