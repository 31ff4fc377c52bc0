package store

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func openAt(tb testing.TB, path string) *DB {
	tb.Helper()
	db, err := Open(tb.Context(), path)
	if err != nil {
		tb.Fatal(err)
	}
	return db
}

func openTemp(tb testing.TB) *DB {
	tb.Helper()
	db := openAt(tb, filepath.Join(tb.TempDir(), "state.db"))
	tb.Cleanup(func() { _ = db.Close() })
	return db
}

func mustCommit(tb testing.TB, db *DB, writes ...Write) {
	tb.Helper()
	if err := db.Commit(tb.Context(), writes...); err != nil {
		tb.Fatal(err)
	}
}

func TestEveryCommitIsSyncedToAPrivateFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "odd name?#%.db")
	db := openAt(t, path)
	defer db.Close()
	var mode string
	var synchronous int
	err := db.writer.tx.line.(*fileLine).conn.QueryRowContext(t.Context(), `SELECT * FROM pragma_journal_mode, pragma_synchronous`).Scan(&mode, &synchronous)
	if err != nil || mode != "wal" || synchronous != 2 {
		t.Errorf("journal_mode %q, synchronous %d, error %v; want wal and 2 (FULL)", mode, synchronous, err)
	}
	for _, name := range []string{path, path + "-wal"} {
		if info, err := os.Stat(name); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s: %v, %v; want mode 0600", name, info, err)
		}
	}
}

func TestAFailedCommitIsUndoneAndSparesItsGroup(t *testing.T) {
	db := openTemp(t)
	refused := errors.New("refused")
	var wg sync.WaitGroup
	for i := range 100 {
		wg.Go(func() {
			var want error
			if i%2 == 1 {
				want = refused
			}
			key := fmt.Sprint(i)
			err := db.Commit(t.Context(), CreateSession(Session{ID: key, Key: key}), func(*Tx) error { return want })
			if !errors.Is(err, want) {
				t.Errorf("commit %d: %v, want %v", i, err, want)
			}
			if _, err := db.SessionByKey(t.Context(), key); errors.Is(err, ErrNotFound) != (want != nil) {
				t.Errorf("session %d after its commit: %v", i, err)
			}
		})
	}
	wg.Wait()
	if err := db.Healthy(); err != nil {
		t.Errorf("a refused write made the database unhealthy: %v", err)
	}
}

func TestAWriterThatFellBehindCannotAppend(t *testing.T) {
	db := openTemp(t)
	entry := []Entry{{Seq: 1, Kind: "note", Body: []byte(`{}`)}}
	mustCommit(t, db, CreateSession(Session{ID: "s", Key: "k"}), Append("s", 0, entry, Position{LastSeq: 1}, 1))
	if err := db.Commit(t.Context(), Append("s", 0, entry, Position{LastSeq: 1}, 2)); !errors.Is(err, ErrStale) {
		t.Errorf("second append: %v, want ErrStale", err)
	}
}

func TestSearchTextStaysText(t *testing.T) {
	db := openTemp(t)
	mustCommit(t, db, CreateSession(Session{ID: "1", Key: "100%_done"}), CreateSession(Session{ID: "2", Key: "100x-done"}))
	for search, want := range map[string]int{"%_": 1, "DONE": 2, `\`: 0, "' OR 1=1 --": 0} {
		if _, got, err := db.Sessions(t.Context(), SessionFilter{Search: search}, 10, 0); err != nil || got != want {
			t.Errorf("search %q found %d (%v), want %d", search, got, err, want)
		}
	}
}

func TestADatabaseFromANewerReleaseIsRefused(t *testing.T) {
	path := filepath.Join(t.TempDir(), "state.db")
	db := openAt(t, path)
	mustCommit(t, db, func(tx *Tx) error {
		return tx.run(`INSERT INTO goose_db_version (version_id, is_applied) VALUES (9999, 1)`)
	})
	if err := db.Close(); err != nil {
		t.Fatal(err)
	}
	if err := db.Commit(t.Context()); !errors.Is(err, ErrClosed) {
		t.Errorf("commit after close: %v", err)
	}
	if _, err := Open(t.Context(), path); err == nil || !strings.Contains(err.Error(), "newer Crewgate") {
		t.Errorf("Open: %v, want a refusal", err)
	}
}

func BenchmarkCommit(b *testing.B) {
	db := openTemp(b)
	mustCommit(b, db, CreateSession(Session{ID: "s", Key: "k"}))
	var seq int64
	for b.Loop() {
		seq++
		mustCommit(b, db, Append("s", seq-1, []Entry{{Seq: seq, Kind: "note", Body: []byte(`{}`)}}, Position{LastSeq: seq}, seq))
	}
}
