// Package backup saves a state folder in one zip file, and brings it back.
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
	"syscall"
	"time"

	"github.com/google/renameio/v2"

	"github.com/crewgate/crewgate/internal/store"
)

// The layout of a backup. Every later release reads it.
const (
	layout       = 1
	manifestName = "backup.json"
	databaseName = "crewgate.db"
	filesFolder  = "state"
)

// Manifest describes a backup.
type Manifest struct {
	Layout  int       `json:"layout"`
	Release string    `json:"release"`
	MadeAt  time.Time `json:"madeAt"`
	// Serving says that a gateway was running, and so went on with what the backup has as unfinished.
	Serving bool `json:"serving"`
	// Postgres says that the database came from there.
	Postgres bool `json:"postgres,omitempty"`
	Files    int  `json:"files"`
}

// Source is what a backup is made of.
type Source struct {
	Home     string
	Release  string
	Serving  bool
	Postgres bool
	// Snapshot writes the database to a new SQLite file, or fails with fs.ErrNotExist if there is none yet.
	Snapshot func(ctx context.Context, to string) error
}

// Saved is what Write did.
type Saved struct {
	Manifest
	// Unreadable names the files that the backup lacks for want of permission.
	Unreadable []string `json:"unreadable,omitempty"`
}

// leftOut reports whether a name in the state folder can be made again, or belongs to this installation alone.
func leftOut(name string) bool {
	return slices.ContainsFunc([]string{
		databaseName, databaseName + "-*", "gateway.lock", "gateway.url", "gateway.address", store.BackupFolder, restoring,
		"cache", "replicas", "update", "browser/driver-*", "browser/scratch",
	}, func(pattern string) bool {
		matched, _ := path.Match(pattern, name) // The patterns are valid.
		return matched
	})
}

// Write makes a private file, whole or not at all.
func Write(ctx context.Context, from Source, to string) (Saved, error) {
	file, err := renameio.NewPendingFile(to, renameio.WithTempDir(filepath.Dir(to)), renameio.WithPermissions(0o600))
	if err != nil {
		return Saved{}, err
	}
	defer file.Cleanup() //nolint:errcheck // It has work only after an error that is returned.
	w := &writer{archive: zip.NewWriter(file), saved: Saved{Manifest: Manifest{Layout: layout, Release: from.Release, MadeAt: time.Now().UTC(), Serving: from.Serving, Postgres: from.Postgres}}}
	if w.self, err = file.Stat(); err != nil {
		return Saved{}, err
	}
	// The database goes first, so that no file is older than the transcript that speaks of it.
	if err := w.addDatabase(ctx, from, file.Name()+".db"); err != nil {
		return Saved{}, err
	}
	if err := w.addState(ctx, from.Home); err != nil {
		return Saved{}, err
	}
	manifest, err := w.archive.Create(manifestName)
	if err != nil {
		return Saved{}, err
	}
	if err := errors.Join(json.NewEncoder(manifest).Encode(w.saved.Manifest), w.archive.Close()); err != nil {
		return Saved{}, err
	}
	return w.saved, file.CloseAtomicallyReplace()
}

type writer struct {
	archive *zip.Writer
	self    fs.FileInfo
	saved   Saved
}

func (w *writer) addDatabase(ctx context.Context, from Source, scratch string) error {
	defer os.Remove(scratch)
	if err := from.Snapshot(ctx, scratch); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	file, err := os.Open(scratch)
	if err != nil {
		return err
	}
	return w.addOpen(databaseName, file)
}

func (w *writer) addState(ctx context.Context, home string) error {
	root, err := os.OpenRoot(home)
	if err != nil {
		return err
	}
	defer root.Close()
	return w.addFolder(ctx, root, ".")
}

// addFolder does its own walk, as package fs refuses names that are not UTF-8.
func (w *writer) addFolder(ctx context.Context, root *os.Root, folder string) error {
	listing, err := root.OpenFile(folder, os.O_RDONLY|syscall.O_DIRECTORY, 0)
	if err != nil {
		return err
	}
	names, err := listing.Readdirnames(0)
	if err = errors.Join(err, listing.Close()); err != nil {
		return err
	}
	slices.Sort(names)
	for _, name := range names {
		if name = path.Join(folder, name); leftOut(name) {
			continue
		}
		switch err := errors.Join(context.Cause(ctx), w.add(ctx, root, name)); {
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case errors.Is(err, fs.ErrPermission):
			w.saved.Unreadable = append(w.saved.Unreadable, name)
		case err != nil && !errors.Is(err, fs.ErrNotExist):
			return fmt.Errorf("save %s: %w", name, err)
		}
	}
	return nil
}

func (w *writer) add(ctx context.Context, root *os.Root, name string) error {
	info, err := root.Lstat(name)
	if err != nil {
		return err
	}
	saved := path.Join(filesFolder, name)
	switch {
	case info.IsDir():
		if _, err := w.begin(saved+"/", info); err != nil {
			return err
		}
		return w.addFolder(ctx, root, name)
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := root.Readlink(name)
		if err != nil {
			return err
		}
		body, err := w.begin(saved, info)
		if err == nil {
			_, err = io.WriteString(body, target)
		}
		return err
	case !info.Mode().IsRegular() || os.SameFile(info, w.self):
		return nil
	}
	// A command may have put a pipe in its place since, which would block.
	file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	w.saved.Files++
	return w.addOpen(saved, file)
}

func (w *writer) addOpen(name string, file *os.File) error {
	defer file.Close()
	info, err := file.Stat()
	if err != nil || !info.Mode().IsRegular() {
		return err
	}
	body, err := w.begin(name, info)
	if err == nil {
		// A log that is still growing would have no end.
		_, err = io.Copy(body, io.LimitReader(file, info.Size()))
	}
	return err
}

func (w *writer) begin(name string, info fs.FileInfo) (io.Writer, error) {
	header := &zip.FileHeader{Name: name, Modified: info.ModTime(), Method: zip.Deflate}
	header.SetMode(info.Mode())
	return w.archive.CreateHeader(header)
}
