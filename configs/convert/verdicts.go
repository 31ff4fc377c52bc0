package convert

import (
	"cmp"
	"slices"
	"strings"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/configs/internal/doc"
)

// The verdicts on a key.
const (
	// Mapped has the same effect here.
	Mapped = "mapped"
	// Ignored needs none: it is bookkeeping, asks for what is so anyway, or is set otherwise here.
	Ignored = "ignored"
	// Unsupported asks for what Crewgate lacks.
	Unsupported = "unsupported"
)

// Key is the verdict on one value, or on a list of plain values. It never holds the value.
type Key struct {
	// Key is as the source spells it, and As is Crewgate's spelling if that differs.
	Key     string `json:"key"`
	As      string `json:"as,omitempty"`
	Verdict string `json:"verdict"`
	Note    string `json:"note,omitempty"`
	// File is empty for a key that the import adds.
	File string `json:"file,omitempty"`
	Line int    `json:"line,omitempty"`
}

const emptyNote = "it is empty"

type remark struct{ verdict, note string }

type leaf struct {
	path string
	// chain leads from the root to the value.
	chain []*doc.Node
	// items are those of a list, as it was before any was left out.
	items []*doc.Node
	used  bool
}

func (l leaf) node() *doc.Node { return l.chain[len(l.chain)-1] }

func isPlain(n *doc.Node) bool {
	return len(n.Items) == 0 || n.Kind == doc.List && !slices.ContainsFunc(n.Items, func(item *doc.Node) bool { return item.Kind == doc.Map || item.Kind == doc.List })
}

func isLeaf(n *doc.Node, above []*doc.Node) bool {
	return len(above) > 0 && isPlain(n) && !isPlain(above[len(above)-1])
}

func (c *Config) collectLeaves() {
	walk(c.root, "", nil, func(n *doc.Node, path string, above []*doc.Node) {
		if isLeaf(n, above) {
			c.leaves = append(c.leaves, leaf{path: path, chain: append(slices.Clip(above), n), items: slices.Clone(n.Items)})
		}
	})
}

// noteUse finds the values that the loader read.
func (c *Config) noteUse(cfg *configs.Config) {
	read := map[*doc.Node]bool{}
	walk(c.root, "", nil, func(n *doc.Node, path string, above []*doc.Node) {
		if rest, ok := strings.CutPrefix(path, "mcpServers"); ok && cfg.Source(path) == "" {
			path = "mcp.servers" + rest
		}
		// A reference to a secret is read as a whole.
		inReference := len(above) > 0 && above[len(above)-1].Get("source") != nil && above[len(above)-1].Get("id") != nil && above[len(above)-1].Get("pattern") == nil
		read[n] = n.Kind != doc.Null && (cfg.Source(path) != "" || inReference && read[above[len(above)-1]])
	})
	for i, l := range c.leaves {
		c.leaves[i].used = read[l.node()]
	}
}

// Keys returns the verdict on every key, once Settle and Changes have run.
func (c *Config) Keys() []Key {
	keys, index := append([]Key{}, c.asWritten...), map[string]int{}
	for i, key := range keys {
		index[key.Key] = i
	}
	for _, l := range c.leaves {
		r, spelling := c.remarkOn(l), c.written[l.node()]
		i, known := index[spelling]
		if !known && r.note == emptyNote {
			// Respelling has emptied it.
			continue
		} else if !known {
			i, keys = len(keys), append(keys, Key{Key: cmp.Or(spelling, l.path), File: l.node().File, Line: l.node().Line})
		}
		if keys[i].Verdict, keys[i].Note = r.verdict, r.note; keys[i].Key != l.path {
			// One old key can stand for several, as tools.exec.mode does.
			keys[i].As = strings.TrimPrefix(keys[i].As+", "+l.path, ", ")
		}
	}
	for i := range keys {
		// What is left has gone into the shape of the rest, as an agent's id has become its key.
		keys[i].Verdict = cmp.Or(keys[i].Verdict, Mapped)
	}
	return keys
}

// remarkOn lets what is said of a section hold for all in it, unless that is only a note.
func (c *Config) remarkOn(l leaf) remark {
	var note string
	for _, n := range l.chain {
		r := c.remarks[n]
		if r.verdict == Unsupported || r.verdict == Ignored {
			return r
		}
		note = cmp.Or(r.note, note)
	}
	for _, item := range l.items {
		if r := c.remarks[item]; r.verdict == Unsupported {
			return remark{Unsupported, "one of its items: " + r.note}
		}
		note = cmp.Or(c.remarks[item].note, note)
	}
	switch {
	case l.used:
		return remark{Mapped, note}
	case l.node().Kind == doc.Null || l.node().Kind != doc.Scalar && len(l.items) == 0:
		return remark{Ignored, emptyNote}
	}
	return remark{Ignored, "it is bookkeeping, or already so"}
}
