package configs

import (
	"context"
	"reflect"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/crewgate/crewgate/configs/internal/history"
	"github.com/crewgate/crewgate/configs/internal/source"
	"github.com/crewgate/crewgate/configs/internal/watch"
)

// Live is the config of a running program. It is safe for concurrent use.
type Live struct {
	at      location
	current atomic.Pointer[version]

	mu sync.Mutex
	// lastGood holds the files behind the current config.
	lastGood source.Files
	inputs   []string
}

// State is how the latest load went.
type State struct {
	Issues []Issue
	// Stale says that the file has errors, and the last good config is serving.
	Stale bool
}

// version is one outcome of loading. Versions form a chain that watchers follow.
type version struct {
	config   *Config
	state    State
	reloaded bool
	// next is set before superseded is closed.
	next       *version
	superseded chan struct{}
}

// Open loads the config. If it has errors the last good config serves instead, and
// Open fails only when there is none. Open starts no goroutine.
func Open(opts Options) (*Live, error) {
	at, err := locate(opts)
	if err != nil {
		return nil, err
	}
	l := &Live{at: at}
	first := l.load()
	if first.config == nil {
		return nil, refusal("the config has errors, and there is no earlier good one to use", first.state.Issues)
	}
	l.current.Store(first)
	return l, nil
}

// Current returns the config in force.
func (l *Live) Current() *Config { return l.current.Load().config }

// State returns how the latest load went.
func (l *Live) State() State { return l.current.Load().state }

// Reload reads the files again. If they have errors, the last good config stays.
func (l *Live) Reload() State {
	l.mu.Lock()
	defer l.mu.Unlock()
	old, fresh := l.current.Load(), l.load()
	if fresh.config == nil || reflect.DeepEqual(fresh.config, old.config) {
		fresh.config = old.config
	}
	if fresh.config != old.config || !reflect.DeepEqual(fresh.state, old.state) {
		fresh.reloaded, old.next = true, fresh
		l.current.Store(fresh)
		close(old.superseded)
	}
	return fresh.state
}

func (l *Live) load() *version {
	req := l.at.request(nil)
	// A file that vanishes under a running program must not take its restrictions along.
	req.MayBeAbsent = req.MayBeAbsent && !l.lastGood.Has(l.at.path)
	if l.lastGood != nil {
		req.Truncated = func(file string) bool { return !isBlank(l.lastGood[file]) }
	}
	result := l.at.load(req)
	l.inputs = result.inputs
	v := &version{config: result.config, state: State{Issues: result.issues}, superseded: make(chan struct{})}
	if result.config != nil {
		l.lastGood = result.files
		if err := l.at.remember(result.files); err != nil {
			v.state.Issues = append(v.state.Issues, Issue{Level: LevelWarning, Message: "this config cannot be saved as the last good one: " + err.Error()})
		}
		return v
	}
	v.state.Stale = true
	if l.current.Load() == nil {
		l.lastGood = l.at.history().Latest()
	}
	if l.lastGood != nil {
		// The old files are read with today's variables, so that a key removed from .env stops working.
		fallback := l.at.load(l.at.replay(l.lastGood))
		v.config, l.inputs = fallback.config, slices.Concat(l.inputs, fallback.inputs)
		if old := l.current.Load(); v.config == nil && old != nil {
			v.config = old.config.withKeysStillIn(fallback.draft)
		}
	}
	return v
}

// withKeysStillIn honours a withdrawal even when the variables have errors.
func (c Config) withKeysStillIn(draft *Config) *Config {
	c.Security.APIKeys = slices.DeleteFunc(slices.Clone(c.Security.APIKeys), func(key APIKey) bool { return !slices.Contains(draft.Security.APIKeys, key) })
	c.indexKeys()
	if c.Gateway.Auth.Token != draft.Gateway.Auth.Token {
		c.Gateway.Auth.Token = ""
	}
	if c.Gateway.Auth.Password != draft.Gateway.Auth.Password {
		c.Gateway.Auth.Password = ""
	}
	return &c
}

// replay reads a recorded version instead of the disk.
func (at location) replay(files source.Files) source.Request {
	return source.Request{Path: at.path, Overlay: files, Recorded: true, MayBeAbsent: !files.Has(at.path)}
}

// remember records files as the last good version, unless they are that already.
func (at location) remember(files source.Files) error {
	if len(files) == 0 || files.Equal(at.history().Latest()) {
		return nil
	}
	unlock, err := history.Lock(context.Background(), at.home)
	if err != nil {
		return err
	}
	defer unlock()
	if !files.OnDisk() {
		return nil // An edit got in first, and has recorded its own result.
	}
	return at.history().Record(files)
}

// Watch reloads when the config's files, its includes, its .env files or its secret
// files change, until ctx ends, and then returns nil. It calls changed, one call at
// a time, after each reload that altered something, whoever caused it; for those
// before Watch began, once.
func (l *Live) Watch(ctx context.Context, changed func(State)) error {
	watcher, err := watch.New()
	if err != nil {
		return err
	}
	defer watcher.Close()
	seen := l.current.Load()
	if seen.reloaded {
		changed(seen.state)
	}
	for {
		l.mu.Lock()
		inputs := l.inputs
		l.mu.Unlock()
		if err := watcher.Follow(inputs); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-watcher.Changed:
			l.Reload()
		case <-seen.superseded:
			seen = seen.next
			changed(seen.state)
		}
	}
}
