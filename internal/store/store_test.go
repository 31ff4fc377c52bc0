package store

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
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
