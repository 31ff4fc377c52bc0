// Package memory is the full-text index of agents' notes and conversations.
//
// It is a cache, in a file of its own: it catches up when it is searched, so a
// turn never waits for it, and it holds words and positions but no text.
package memory

import (
	"cmp"
	"context"
	"crypto/sha256"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"golang.org/x/sync/semaphore"
	_ "modernc.org/sqlite" // The driver.
)

// Only the newest matches are ranked, so that a word which is everywhere costs no more than a rare one.
const ranked, rankedOfEach = 1000, 200

const schema = `
CREATE TABLE IF NOT EXISTS sources (id INTEGER PRIMARY KEY, folder TEXT NOT NULL, name TEXT NOT NULL, version TEXT NOT NULL, UNIQUE (folder, name));
CREATE TABLE IF NOT EXISTS passages (id INTEGER PRIMARY KEY AUTOINCREMENT, source INTEGER NOT NULL, first INTEGER NOT NULL, last INTEGER NOT NULL);
CREATE INDEX IF NOT EXISTS passages_by_source ON passages (source);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(text, shelves, content='', contentless_delete=1, tokenize="porter unicode61 remove_diacritics 2 categories 'L* N* M* Co'");`

// Index opens its file at the first search.
type Index struct {
	path string
	// turn guards all below, and unlike a mutex lets a stopped run leave.
	turn  *semaphore.Weighted
	db    *sql.DB
	notes notes
}

// New returns the index that a folder holds, which the caller must Close.
// local says that only this machine writes the notes, so that every change can be heard.
func New(folder string, local bool) *Index {
	return &Index{path: filepath.Join(folder, "cache", "search-1.db"), turn: semaphore.NewWeighted(1), notes: notes{deaf: !local}}
}

// Close waits for the work under way.
func (x *Index) Close() {
	_ = x.turn.Acquire(context.Background(), 1) // It fails only with its context.
	defer x.turn.Release(1)
	x.notes.close()
	if x.db != nil {
		x.db.Close()
	}
}

// with gives do a transaction.
func (x *Index) with(ctx context.Context, do func(*sql.Tx) error) error {
	if err := x.turn.Acquire(ctx, 1); err != nil {
		return context.Cause(ctx)
	}
	defer x.turn.Release(1)
	if x.db == nil && x.open(ctx) != nil {
		// A damaged cache is made anew.
		for _, suffix := range []string{"", "-wal", "-shm"} {
			_ = os.Remove(x.path + suffix)
		}
		if err := x.open(ctx); err != nil {
			return fmt.Errorf("open the search index %s: %w", x.path, err)
		}
	}
	tx, err := x.db.BeginTx(context.WithoutCancel(ctx), nil)
	if err != nil {
		return err
	}
	if err := do(tx); err != nil {
		return errors.Join(err, tx.Rollback())
	}
	return tx.Commit()
}

func (x *Index) open(ctx context.Context) error {
	if err := os.MkdirAll(filepath.Dir(x.path), 0o700); err != nil {
		return err
	}
	source := url.URL{Scheme: "file", OmitHost: true, Path: x.path, RawQuery: "_pragma=journal_mode(WAL)&_pragma=synchronous(NORMAL)"}
	db, err := sql.Open("sqlite", source.String())
	if err != nil {
		return err
	}
	db.SetMaxOpenConns(1)
	if _, err := db.ExecContext(context.WithoutCancel(ctx), schema); err != nil {
		return errors.Join(err, db.Close())
	}
	x.db = db
	return nil
}

// Shelf names a set of passages that can be searched by itself.
type Shelf string

// ShelfOf returns the shelf that some words name.
func ShelfOf(names ...string) Shelf {
	sum := sha256.Sum256([]byte(strings.Join(names, "\x00")))
	// The last digit keeps the stemmer off it.
	return Shelf(fmt.Sprintf("s%x0", sum[:12]))
}

// passage is lines of a note, or one entry of a session.
type passage struct {
	first, last int64
	text        string
}

func add(ctx context.Context, tx *sql.Tx, folder, name, version string, shelves []Shelf, passages []passage) error {
	var source int64
	err := tx.QueryRowContext(ctx, `INSERT INTO sources (folder, name, version) VALUES (?, ?, ?)
		ON CONFLICT DO UPDATE SET version = excluded.version RETURNING id`, folder, name, version).Scan(&source)
	for _, p := range passages {
		var id int64
		if err == nil {
			err = tx.QueryRowContext(ctx, `INSERT INTO passages (source, first, last) VALUES (?, ?, ?) RETURNING id`, source, p.first, p.last).Scan(&id)
		}
		if err == nil {
			_, err = tx.ExecContext(ctx, `INSERT INTO words (rowid, text, shelves) VALUES (?, ?, ?)`, id, indexed(p.text), join(shelves, " "))
		}
	}
	return err
}

func drop(ctx context.Context, tx *sql.Tx, folder, name string) error {
	const source = `(SELECT id FROM sources WHERE folder = ?1 AND name = ?2)`
	for _, statement := range []string{
		`DELETE FROM words WHERE rowid IN (SELECT id FROM passages WHERE source = ` + source + `)`,
		`DELETE FROM passages WHERE source = ` + source,
		`DELETE FROM sources WHERE folder = ?1 AND name = ?2`,
	} {
		if _, err := tx.ExecContext(ctx, statement, folder, name); err != nil {
			return err
		}
	}
	return nil
}

func join(shelves []Shelf, between string) string {
	names := make([]string, len(shelves))
	for i, shelf := range shelves {
		names[i] = string(shelf)
	}
	return strings.Join(names, between)
}

// Hit is a passage that holds some of a query's words.
type Hit struct {
	// Folder is the workspace of a note, and empty for a session, whose id Name then is.
	Folder, Name string
	// First and Last are a note's lines, or both a session's entry.
	First, Last int64
}

// Search returns the best passages on any of the shelves. Those that have every word come first.
func (x *Index) Search(ctx context.Context, shelves []Shelf, query string, limit int) (hits []Hit, err error) {
	terms := termsOf(query)
	if len(terms) == 0 {
		return nil, errors.New("the query has no letter or digit")
	}
	for i, term := range terms {
		terms[i] = phrase(term)
	}
	err = x.with(ctx, func(tx *sql.Tx) error {
		within := "shelves: (" + join(shelves, " OR ") + ") AND text: "
		ids, err := best(ctx, tx, ranked, within+"("+strings.Join(terms, " AND ")+")")
		if err == nil && len(ids) < limit && len(terms) > 1 {
			for i, term := range terms {
				terms[i] = within + term
			}
			var partial []int64
			partial, err = best(ctx, tx, rankedOfEach, terms...)
			ids = append(ids, slices.DeleteFunc(partial, func(id int64) bool { return slices.Contains(ids, id) })...)
		}
		for _, id := range ids[:min(len(ids), limit)] {
			var h Hit
			err = cmp.Or(err, tx.QueryRowContext(ctx, `SELECT folder, name, first, last FROM passages p JOIN sources s ON s.id = p.source WHERE p.id = ?`, id).
				Scan(&h.Folder, &h.Name, &h.First, &h.Last))
			hits = append(hits, h)
		}
		return err
	})
	return hits, err
}

// best ranks the passages that match any of the expressions, by the sum of their BM25 scores.
func best(ctx context.Context, tx *sql.Tx, most int, expressions ...string) (ids []int64, err error) {
	scores := map[int64]float64{}
	score := func(expression string) error {
		rows, err := tx.QueryContext(ctx, `SELECT rowid, bm25(words, 1, 0) FROM words WHERE words MATCH ? ORDER BY rowid DESC LIMIT ?`, expression, most)
		if err != nil {
			return err
		}
		defer rows.Close()
		for rows.Next() {
			var id int64
			var score float64
			if err := rows.Scan(&id, &score); err != nil {
				return err
			}
			if _, seen := scores[id]; !seen {
				ids = append(ids, id)
			}
			scores[id] += score
		}
		return rows.Err()
	}
	for _, expression := range expressions {
		if err := score(expression); err != nil {
			return nil, err
		}
	}
	// A lower score is a better one.
	slices.SortFunc(ids, func(a, b int64) int { return cmp.Or(cmp.Compare(scores[a], scores[b]), cmp.Compare(b, a)) })
	return ids, nil
}
