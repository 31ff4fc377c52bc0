package mcp

import (
	"encoding/json"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/crewgate/crewgate/configs"
)

// Catalog holds each server's last listing, in memory and in the state folder. It starts nothing.
type Catalog struct {
	home string

	mu       sync.Mutex
	listings map[string]listing
	// index is of the config indexed, and nil after a listing has changed.
	index   *Index
	indexed *configs.Config
}

// Index is the tools that are known under one config. It never changes.
type Index struct {
	// Tools are sorted by server and name.
	Tools []Tool
	// Unlisted are the usable servers that have not yet said what they offer.
	Unlisted []string
	byName   map[string]int
}

// NewCatalog returns the catalog of a state folder.
func NewCatalog(home string) *Catalog { return &Catalog{home: home, listings: map[string]listing{}} }

func stateFile(home, server, kind string) string {
	return filepath.Join(home, "mcp", server+"."+kind+".json")
}

// Forget deletes what the state folder holds of a server, its login included.
func Forget(home, server string) error {
	login := stateFile(home, server, "oauth")
	return errors.Join(os.RemoveAll(stateFile(home, server, "tools")), os.RemoveAll(login), os.RemoveAll(login+lockSuffix))
}

// Index returns the tools of the config's usable servers.
func (c *Catalog) Index(cfg *configs.Config) *Index {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.index != nil && c.indexed == cfg {
		return c.index
	}
	index := &Index{byName: map[string]int{}}
	for _, name := range slices.Sorted(maps.Keys(cfg.MCP.Servers)) {
		settings := cfg.MCP.Servers[name]
		if settings.Unusable != "" {
			continue
		}
		known, ok := c.listings[name]
		if !ok {
			// A file that is missing or damaged only means that the server is asked again.
			if load(stateFile(c.home, name, "tools"), &known) != nil {
				known = listing{}
			}
			c.listings[name] = known
		}
		if known.Origin != fingerprint(settings) {
			index.Unlisted = append(index.Unlisted, name)
			continue
		}
		passes := filterOf(name, settings.ToolFilter)
		for _, tool := range known.tools(name) {
			if passes(tool) {
				index.byName[strings.ToLower(tool.Name)] = len(index.Tools)
				index.Tools = append(index.Tools, tool)
			}
		}
	}
	c.index, c.indexed = index, cfg
	return index
}

// Find looks a tool up by its name, in any letter case.
func (x *Index) Find(name string) (Tool, bool) {
	i, ok := x.byName[strings.ToLower(strings.TrimSpace(name))]
	if !ok {
		return Tool{}, false
	}
	return x.Tools[i], true
}

// record takes effect even if it cannot be saved.
func (c *Catalog) record(server string, l listing) error {
	c.mu.Lock()
	same := digest(c.listings[server]) == digest(l)
	if !same {
		c.listings[server], c.index = l, nil
	}
	c.mu.Unlock()
	path := stateFile(c.home, server, "tools")
	if _, err := os.Stat(path); same && err == nil {
		return nil
	}
	return save(path, l)
}

func load(path string, into any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	return json.Unmarshal(text, into)
}

// save replaces a file that only its owner can read, atomically.
func save(path string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".saving-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.Write(text)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
