package skills

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/skills/internal/watch"
)

const (
	// One workspace cannot use up the watches.
	sharedWatches, workspaceWatches = 3072, 256
	// Folders that could not all be watched are read again at their next use after this long.
	unwatchedLife = 250 * time.Millisecond
)

// Library remembers the skills that it has read until their files change. It
// reads nothing before it is asked. The zero value is ready to use, by many at once.
type Library struct {
	watcher watch.Watcher
	shared  reading

	mu         sync.Mutex
	workspaces map[string]*reading
	shelves    map[string]*shelf
	settings   *settings
}

// Close ends the watches.
func (l *Library) Close() { l.watcher.Close() }

// For returns every skill that an agent could have, in order of precedence.
// What they need is not yet judged.
func (l *Library) For(cfg *configs.Config, agent configs.Agent) *Set {
	l.mu.Lock()
	if l.settings == nil || l.settings.Config != cfg {
		l.settings = newSettings(cfg)
	}
	settings, workspace := l.settings, entryOf(&l.workspaces, agent.Workspace)
	l.mu.Unlock()
	set := &Set{library: l, settings: settings, shelves: cfg.ShelvesOf(agent)}
	ownWatches, otherWatches := workspaceWatches, sharedWatches
	if cfg.Replica != "" {
		// What another machine writes cannot be heard.
		ownWatches, otherWatches = 0, 0
	}
	own := workspace.current(&l.watcher, ownWatches, workspaceOrigins(agent.Workspace), func() map[string]bool { return nil })
	set.shared = l.shared.current(&l.watcher, otherWatches, sharedOrigins(cfg), func() map[string]bool { return writableFolders(cfg) })
	set.All = slices.Concat(own, set.shared)
	set.choose(listsOf(agent, cfg.Agents.Defaults.Skills))
	return set
}

// InFolder returns the skills of one folder, as if they were all that an agent has.
func InFolder(cfg *configs.Config, dir string) (*Set, error) {
	dir, err := filepath.Abs(dir)
	if info, statErr := os.Stat(dir); err != nil || statErr != nil || !info.IsDir() {
		return nil, fmt.Errorf("%s is not a folder", dir)
	}
	set := &Set{settings: newSettings(cfg), All: searchOnce(globalOrigin(dir, ""))}
	set.choose(func(Skill) string { return "" })
	return set, nil
}

func searchOnce(origins ...origin) []Skill { return (&search{watch: func(string) {}}).run(origins) }

func entryOf[T any](table *map[string]*T, key string) *T {
	if *table == nil {
		*table = map[string]*T{}
	}
	if (*table)[key] == nil {
		(*table)[key] = new(T)
	}
	return (*table)[key]
}

// reading is the latest search of some origins.
type reading struct {
	mu      sync.Mutex
	origins []origin
	// roots are the origins' folders, nil where there is none. Comparing them at each
	// use spares watches on the busy folders above, where they would appear.
	roots   []os.FileInfo
	group   *watch.Group
	expires time.Time
	skills  []Skill
}

// current returns a slice that is shared, and never changed.
func (r *reading) current(watcher *watch.Watcher, watches int, origins []origin, writable func() map[string]bool) []Skill {
	r.mu.Lock()
	defer r.mu.Unlock()
	roots := make([]os.FileInfo, len(origins))
	for i, o := range origins {
		roots[i], _ = os.Stat(o.path())
	}
	began := time.Now()
	if r.group != nil && !r.group.Changed() && (r.expires.IsZero() || began.Before(r.expires)) &&
		slices.Equal(origins, r.origins) && slices.EqualFunc(roots, r.roots, sameFolder) {
		return r.skills
	}
	if r.group != nil {
		watcher.Drop(r.group)
	}
	r.origins, r.roots, r.group, r.expires = origins, roots, &watch.Group{}, time.Time{}
	watched := true
	s := search{writable: writable(), watch: func(dir string) { watched = watcher.Add(r.group, dir, watches) && watched }}
	s.earlier = make(map[folder]*found, len(r.skills))
	for _, skill := range r.skills {
		if skill.Status == Ready {
			s.earlier[skill.found.at] = skill.found
		}
	}
	if r.skills = s.run(origins); !watched {
		r.expires = began.Add(max(unwatchedLife, 10*time.Since(began)))
	}
	return r.skills
}

func sameFolder(a, b os.FileInfo) bool { return a == nil && b == nil || os.SameFile(a, b) }
