package backup

import (
	"archive/zip"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/crewgate/crewgate/internal/store"
)

const (
	// restoring exists while the state folder is neither the old one nor the new.
	restoring   = "restoring"
	longestLink = 4096
)

// CheckWhole returns an error if a restore into a state folder was cut off.
func CheckWhole(home string) error {
	if _, err := os.Stat(filepath.Join(home, restoring)); err == nil {
		return fmt.Errorf("a restore into %s was cut off; run `crewgate restore --replace FILE` again", home)
	}
	return nil
}

// Staged is a backup that is unpacked and checked, and has changed nothing yet. The caller must Discard it.
type Staged struct {
	Manifest
	home, folder string
}

// Stage unpacks a backup inside a state folder, whose lock the caller holds.
func Stage(ctx context.Context, file, home string) (*Staged, error) {
	archive, err := zip.OpenReader(file)
	if errors.Is(err, zip.ErrFormat) {
		return nil, fmt.Errorf("%s is cut short, or was not made by `crewgate backup`", file)
	} else if err != nil {
		return nil, err
	}
	defer archive.Close()
	s := &Staged{home: home, folder: filepath.Join(home, store.BackupFolder, "unpacking")}
	if err := s.readManifest(&archive.Reader); err != nil {
		return nil, fmt.Errorf("%s: %w", file, err)
	}
	s.Discard()
	if err := s.unpack(ctx, archive.File); err != nil {
		s.Discard()
		return nil, fmt.Errorf("%s was not restored, and nothing has changed: %w", file, err)
	}
	return s, nil
}

func (s *Staged) readManifest(archive *zip.Reader) error {
	file, err := archive.Open(manifestName)
	if err != nil {
		return errors.New("it was not made by `crewgate backup`")
	}
	defer file.Close()
	if err := json.NewDecoder(io.LimitReader(file, 1<<20)).Decode(&s.Manifest); err != nil {
		return fmt.Errorf("its %s is damaged: %w", manifestName, err)
	}
	if s.Layout > layout {
		return fmt.Errorf("release %s made it, in a layout that this one cannot read; %w", s.Release, store.ErrNewerFormat)
	}
	return nil
}

func (s *Staged) unpack(ctx context.Context, files []*zip.File) error {
	if err := os.MkdirAll(s.Files(), 0o700); err != nil {
		return err
	}
	if err := checkRoom(s.folder, files); err != nil {
		return err
	}
	root, err := os.OpenRoot(s.folder)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, file := range files {
		if err := errors.Join(context.Cause(ctx), unpack(root, file)); err != nil {
			return fmt.Errorf("%q: %w", file.Name, err)
		}
	}
	// A folder that is read-only could not have been filled.
	for _, file := range slices.Backward(files) {
		if file.Mode().IsDir() {
			if err := root.Chmod(path.Clean(file.Name), file.Mode().Perm()|0o700); err != nil {
				return err
			}
		}
	}
	condition, err := store.Examine(ctx, s.Database())
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if len(condition.Faults) > 0 {
		return fmt.Errorf("its database is damaged: %s", condition.Faults[0])
	}
	return nil
}

// checkRoom can trust the sizes, as package zip reads no more than they say.
func checkRoom(folder string, files []*zip.File) error {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(folder, &disk); err != nil {
		return err
	}
	free := float64(disk.Bavail) * float64(disk.Bsize)
	var needed float64
	for _, file := range files {
		needed += float64(file.UncompressedSize64)
	}
	if needed > free {
		return fmt.Errorf("it unpacks to %.0f MiB, and the disk has %.0f free", needed/(1<<20), free/(1<<20))
	}
	return nil
}

func unpack(root *os.Root, file *zip.File) error {
	name := path.Clean(file.Name)
	inState, isState := strings.CutPrefix(name, filesFolder+"/")
	top, _, _ := strings.Cut(inState, "/")
	switch {
	case name == manifestName:
		return nil
	case isState && leftOut(top), !isState && (name != databaseName || !file.Mode().IsRegular()):
		return errors.New("no backup holds this")
	case file.Mode().IsDir():
		return root.Mkdir(name, 0o700)
	}
	body, err := file.Open()
	if err != nil {
		return err
	}
	defer body.Close()
	if file.Mode()&fs.ModeSymlink != 0 {
		target, err := io.ReadAll(io.LimitReader(body, longestLink))
		if err != nil {
			return err
		}
		return root.Symlink(string(target), name)
	}
	out, err := root.OpenFile(name, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, body) //nolint:gosec // checkRoom has bounded it.
	return errors.Join(err, out.Chmod(file.Mode().Perm()), out.Close(), root.Chtimes(name, file.Modified, file.Modified))
}

// Database is the path of the backup's database, which need not exist.
func (s *Staged) Database() string { return filepath.Join(s.folder, databaseName) }

// Files is the folder of all else.
func (s *Staged) Files() string { return filepath.Join(s.folder, filesFolder) }

// Discard removes what is still staged.
func (s *Staged) Discard() {
	_ = os.RemoveAll(s.folder) // The next restore tries again.
}

// Occupants returns what a restore would move out of a state folder.
func Occupants(home string) ([]string, error) {
	names, err := namesIn(home)
	return slices.DeleteFunc(names, func(name string) bool {
		return slices.Contains([]string{"gateway.lock", "lost+found", store.BackupFolder, restoring}, name)
	}), err
}

func namesIn(folder string) (names []string, err error) {
	entries, err := os.ReadDir(folder)
	for _, entry := range entries {
		names = append(names, entry.Name())
	}
	return names, err
}

// Install makes the backup the state. It returns the folder that it moved the former state to, if there was any.
// finish is called once the files are in place, with that folder, and may yet move the database elsewhere.
func (s *Staged) Install(finish func(former string) error) (former string, err error) {
	old, err := Occupants(s.home)
	if err != nil {
		return "", err
	}
	if err := os.Rename(s.Database(), filepath.Join(s.Files(), databaseName)); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return "", err
	}
	staged, err := namesIn(s.Files())
	if err != nil {
		return "", err
	}
	if former, err = os.MkdirTemp(filepath.Dir(s.folder), "replaced-"+time.Now().Format("20060102-150405-")); err != nil {
		return "", err
	}
	mark := filepath.Join(s.home, restoring)
	if err := os.WriteFile(mark, nil, 0o600); err != nil {
		return "", err
	}
	syscall.Sync()
	if err = move(old, s.home, former); err == nil {
		err = move(staged, s.Files(), s.home)
	}
	if err == nil {
		err = finish(former)
	}
	if err != nil {
		return former, errors.Join(err, CheckWhole(s.home))
	}
	if os.Remove(former) == nil {
		former = ""
	}
	syscall.Sync()
	return former, os.Remove(mark)
}

func move(names []string, from, to string) error {
	for _, name := range names {
		if err := os.Rename(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
			return err
		}
	}
	return nil
}
