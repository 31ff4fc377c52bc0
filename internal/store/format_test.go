package store

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/pressly/goose/v3"
)

// fileOfFormat returns a database that holds one session.
func fileOfFormat(t *testing.T, format int64) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "state.db")
	pool, err := connect(path)
	if err != nil {
		t.Fatal(err)
	}
	defer pool.Close()
	if err := migrate(t.Context(), pool, goose.DialectSQLite3, format); err != nil {
		t.Fatal(err)
	}
	if _, err := pool.Exec(`INSERT INTO sessions (id, key, space, agent_id, created_at, updated_at) VALUES ('s', 'k', '', 'main', 1, 1)`); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestEveryEarlierFormatIsCopiedAndThenMigratedOnce(t *testing.T) {
	for format := int64(1); format < latestFormat(); format++ {
		path := fileOfFormat(t, format)
		if _, err := OpenCurrent(t.Context(), path); err == nil || !strings.Contains(err.Error(), "older format") {
			t.Errorf("a reader of format %d got %v", format, err)
		}
		for range 2 {
			db := openAt(t, path)
			if session, err := db.SessionByKey(t.Context(), "k"); err != nil || session.ID != "s" || db.Close() != nil {
				t.Errorf("from format %d: %+v, %v", format, session, err)
			}
		}
		copies, _ := filepath.Glob(filepath.Join(filepath.Dir(path), BackupFolder, "*"))
		if len(copies) != 1 || filepath.Base(copies[0]) != fmt.Sprintf("format-%04d.db", format) {
			t.Fatalf("from format %d the copies are %q", format, copies)
		}
		if kept, err := Examine(t.Context(), copies[0]); err != nil || kept.Format != format || kept.Faults != nil {
			t.Errorf("the copy of format %d: %+v, %v", format, kept, err)
		}
	}
}

func TestNothingIsMigratedWithoutACopy(t *testing.T) {
	path := fileOfFormat(t, 1)
	if err := os.WriteFile(filepath.Join(filepath.Dir(path), BackupFolder), nil, 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(t.Context(), path); err == nil || !strings.Contains(err.Error(), "no copy could be saved") {
		t.Errorf("Open: %v", err)
	}
	if now, err := Examine(t.Context(), path); err != nil || now.Format != 1 {
		t.Errorf("the database is now %+v, %v", now, err)
	}
}
