package memory

import (
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/fsnotify/fsnotify"
)

// notes knows which notes changed since the last search, as looking at
// thousands of files would take longer than the search.
type notes struct {
	mu      sync.Mutex
	deaf    bool
	watcher *fsnotify.Watcher
	hearing sync.WaitGroup
	// changed has an entry for each workspace of which every change is heard.
	changed map[string]*changes
}

type changes struct {
	folder os.FileInfo
	names  map[string]bool
}

// take returns up to most of the changed notes. If it does not know them, the
// caller is to look at them all, and it listens from now on.
func (n *notes) take(workspace string, most int) (names []string, known bool) {
	n.mu.Lock()
	defer n.mu.Unlock()
	folder, err := os.Stat(workspace)
	c := n.changed[workspace]
	if c == nil || err != nil || !os.SameFile(folder, c.folder) {
		if n.listen() {
			n.changed[workspace] = &changes{folder, map[string]bool{}}
		}
		return nil, false
	}
	for name := range c.names {
		if len(names) < most {
			names = append(names, name)
			delete(c.names, name)
		}
	}
	return names, true
}

func (n *notes) listen() bool {
	if n.watcher != nil || n.deaf {
		return !n.deaf
	}
	watcher, err := fsnotify.NewWatcher()
	if err != nil {
		return false
	}
	n.watcher, n.changed = watcher, map[string]*changes{}
	n.hearing.Go(func() {
		for event := range watcher.Events {
			n.hear(event)
		}
	})
	n.hearing.Go(func() {
		for range watcher.Errors {
			n.mu.Lock()
			clear(n.changed)
			n.mu.Unlock()
		}
	})
	return true
}

func (n *notes) hear(event fsnotify.Event) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for workspace, c := range n.changed {
		name, inside := strings.CutPrefix(event.Name, workspace+"/")
		switch {
		case event.Name == workspace:
			// A folder that is moved loses its watch, even if it comes back.
			delete(n.changed, workspace)
		case !inside:
		case IsNote(name):
			c.names[name] = true
		case strings.HasPrefix(filepath.Base(name), "."):
			// An editor's or an atomic write's draft.
		case name == "memory" || strings.HasPrefix(name, "memory/"):
			// It may be a folder.
			delete(n.changed, workspace)
		}
	}
}

func (n *notes) watch(workspace, folder string) {
	if n.watcher != nil && n.watcher.Add(filepath.Join(workspace, folder)) != nil {
		n.distrust(workspace)
	}
}

func (n *notes) mark(workspace string, names ...string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	for _, name := range names {
		if c := n.changed[workspace]; c != nil {
			c.names[name] = true
		}
	}
}

func (n *notes) distrust(workspace string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	delete(n.changed, workspace)
}

func (n *notes) close() {
	if n.watcher != nil {
		n.watcher.Close()
		n.hearing.Wait()
	}
}
