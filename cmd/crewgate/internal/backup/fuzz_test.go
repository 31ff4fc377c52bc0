package backup

import (
	"archive/zip"
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/crewgate/crewgate/internal/store"
)

// archiveOf returns a backup with a link, and then a file.
func archiveOf(tb testing.TB, link, target, name string) []byte {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	for i, entry := range [][2]string{{manifestName, `{"layout":1}`}, {link, target}, {name, "written"}} {
		header := &zip.FileHeader{Name: entry[0]}
		header.SetMode([]fs.FileMode{0o600, fs.ModeSymlink | 0o777, 0o600}[i])
		if w, err := archive.CreateHeader(header); err == nil {
			_, _ = io.WriteString(w, entry[1]) // A folder takes no content.
		}
	}
	if err := archive.Close(); err != nil {
		tb.Skip(err)
	}
	return data.Bytes()
}

func stageInFolder(t *testing.T, data []byte) {
	top := t.TempDir()
	file, home := filepath.Join(top, "backup.zip"), filepath.Join(top, "a", "b", "home")
	if err := errors.Join(os.WriteFile(file, data, 0o600), os.MkdirAll(filepath.Join(home, store.BackupFolder), 0o700)); err != nil {
		t.Fatal(err)
	}
	if staged, err := Stage(t.Context(), file, home); err == nil {
		staged.Discard()
	}
	var left []string
	err := fs.WalkDir(os.DirFS(top), ".", func(name string, _ fs.DirEntry, err error) error {
		left = append(left, name)
		return err
	})
	if want := []string{".", "a", "a/b", "a/b/home", "a/b/home/backups", "backup.zip"}; err != nil || !slices.Equal(left, want) {
		t.Errorf("left %q, %v", left, err)
	}
}

func FuzzNoNameOrLinkLeadsOutOfTheStage(f *testing.F) {
	f.Add("state/link", "../../..", "state/link/file")
	f.Add("state/link", "file", "state/../../file")
	f.Add(databaseName, "../../file", "state/file")
	f.Fuzz(func(t *testing.T, link, target, name string) {
		// Should the guard fail, what is written is still in the test's folder.
		if strings.Count(link+target+name, "..") > 5 || filepath.IsAbs(target) || filepath.IsAbs(name) || filepath.IsAbs(link) {
			return
		}
		stageInFolder(t, archiveOf(t, link, target, name))
	})
}

func FuzzADamagedBackupLeavesNothing(f *testing.F) {
	f.Add(archiveOf(f, "state/link", "file", "state/file"))
	f.Fuzz(stageInFolder)
}
