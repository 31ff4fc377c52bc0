package skills

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/gofrs/flock"

	"github.com/crewgate/crewgate/skills/internal/tree"
)

// shelf keeps one folder of copies. The folder itself stays, as sandboxes have it mounted.
type shelf struct {
	mu sync.Mutex
	// stamps are those of the copies, by name. They are saved beside the folder.
	stamps map[string]string
	folder os.FileInfo
}

// Shelve brings the copies that the agent's tools read up to date. A skill that
// cannot be copied becomes Invalid, and harms no other.
func (s *Set) Shelve() error {
	own, shared := map[string]*found{}, make(map[string]*found, len(s.shared))
	for _, skill := range s.All {
		if skill.chosen && (skill.Source == fromWorkspace || s.shelves.Shared == "") {
			own[skill.Name] = skill.found
		}
	}
	for _, skill := range s.shared {
		if skill.Status == Ready && shared[skill.Name] == nil && s.settings.excludes(skill) == "" {
			shared[skill.Name] = skill.found
		}
	}
	failed := map[*found]error{}
	err := s.library.shelf(s.shelves.Own).stock(s.shelves.Own, own, failed)
	if err == nil && s.shelves.Shared != "" {
		err = s.library.shelf(s.shelves.Shared).stock(s.shelves.Shared, shared, failed)
	}
	for i := range s.All {
		if cause := errors.Join(err, failed[s.All[i].found]); cause != nil && s.All[i].Status == Ready {
			s.All[i].set(Invalid, "it cannot be copied for the tools: "+cause.Error())
		}
	}
	for f, cause := range failed {
		err = errors.Join(err, fmt.Errorf("%s: %w", f.Name, cause))
	}
	return err
}

func (l *Library) shelf(dir string) *shelf {
	l.mu.Lock()
	defer l.mu.Unlock()
	return entryOf(&l.shelves, dir)
}

func (s *shelf) stock(dir string, wanted map[string]*found, failed map[*found]error) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	now, _ := os.Stat(dir)
	known := os.SameFile(now, s.folder)
	if known && maps.EqualFunc(s.stamps, wanted, func(stamp string, f *found) bool { return stamp == f.stamp }) {
		return nil
	}
	if err := errors.Join(os.MkdirAll(dir, 0o700), os.Chmod(dir, 0o755)); err != nil { //nolint:gosec // A sandbox's user reads it.
		return err
	}
	// Replicas share the copies.
	lock := flock.New(dir + ".lock")
	if err := lock.Lock(); err != nil {
		return err
	}
	defer lock.Close()
	root, err := os.OpenRoot(filepath.Dir(dir))
	if err != nil {
		return err
	}
	defer root.Close()
	name := filepath.Base(dir)
	s.recall(root, name, wanted)
	if err := s.clear(root, name, wanted); err != nil {
		return err
	}
	for _, f := range wanted {
		if s.stamps[f.Name] == f.stamp {
			continue
		}
		delete(s.stamps, f.Name)
		if err := f.copyTo(root, name+".draft", path.Join(name, f.Name)); err != nil {
			failed[f] = err
		} else {
			s.stamps[f.Name] = f.stamp
		}
	}
	s.folder, _ = os.Stat(dir)
	saved, _ := json.Marshal(s.stamps) // Plain data always encodes.
	return root.WriteFile(name+".json", saved, 0o600)
}

// recall trusts the copies that are there, but for those that a power cut has emptied.
func (s *shelf) recall(root *os.Root, name string, wanted map[string]*found) {
	var saved map[string]string
	data, _ := root.ReadFile(name + ".json")
	_ = json.Unmarshal(data, &saved) // Without it, all is copied again.
	s.stamps = map[string]string{}
	for skill, stamp := range saved {
		if info, err := root.Stat(path.Join(name, skill, manifestFile)); err == nil && wanted[skill] != nil && info.Size() == wanted[skill].size {
			s.stamps[skill] = stamp
		}
	}
}

// clear removes what is no longer wanted. The mount point of the other shelf stays.
func (s *shelf) clear(root *os.Root, name string, wanted map[string]*found) error {
	maps.DeleteFunc(s.stamps, func(skill, _ string) bool { return wanted[skill] == nil })
	entries, err := tree.List(root, name, -1)
	for _, entry := range entries {
		if wanted[entry.Name()] == nil && (!entry.IsDir() || entry.Name()[0] != '_') {
			err = errors.Join(err, root.RemoveAll(path.Join(name, entry.Name())))
		}
	}
	return err
}

// copyTo replaces target with a copy that is first completed at draft.
func (f *found) copyTo(root *os.Root, draft, target string) error {
	if err := root.RemoveAll(draft); err != nil {
		return err
	}
	if err := f.write(root, draft); err != nil {
		return errors.Join(err, root.RemoveAll(draft))
	}
	if err := root.RemoveAll(target); err != nil {
		return err
	}
	return root.Rename(draft, target)
}

func (f *found) write(root *os.Root, dir string) error {
	if f.text != nil {
		return tree.Write(root, path.Join(dir, manifestFile), f.text, false)
	}
	from, err := f.at.open()
	if err != nil {
		return err
	}
	defer from.Close()
	if err := tree.Copy(from, f.files, root, dir); err != nil {
		return err
	}
	for _, file := range f.files {
		if file.Path != manifestFile && strings.EqualFold(file.Path, manifestFile) {
			return root.Rename(path.Join(dir, file.Path), path.Join(dir, manifestFile))
		}
	}
	return nil
}
