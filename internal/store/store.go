// Package store is the database. Reads run on a small pool; all writes go
// through one writer, which makes concurrent commits share a sync.
package store

import (
	"database/sql"
	"errors"
)

// ErrNotFound reports that no row matched.
var ErrNotFound = errors.New("not found")

// DB is an open database.
type DB struct {
	pool   *sql.DB
	reads  *statements
	writer *writer
}

// Healthy returns the error of the latest commit, if the database failed it.
func (db *DB) Healthy() error { return db.writer.fault() }

// Close finishes the commit under way and closes the database.
func (db *DB) Close() error {
	return errors.Join(db.writer.stop(), db.reads.close(), db.pool.Close())
}
