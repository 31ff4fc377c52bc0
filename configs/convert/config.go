// Package convert turns OpenClaw's config, and the small files beside it, into
// Crewgate's. It only reads them, and leaves the writing of the result to its caller.
//
// It is outside internal only for the importer's sake, and its API is not promised.
package convert

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/configs/internal/doc"
	"github.com/crewgate/crewgate/configs/internal/environ"
	"github.com/crewgate/crewgate/configs/internal/openclaw"
	"github.com/crewgate/crewgate/configs/internal/source"
)

// Config is an openclaw.json with its includes followed, in today's spelling.
type Config struct {
	root *doc.Node
	env  *environ.Resolver
	// written holds each node's key as the file spells it.
	written map[*doc.Node]string
	// asWritten and leaves are the values before and after respelling.
	asWritten []Key
	leaves    []leaf
	remarks   map[*doc.Node]remark
	secrets   []string
}

// Read reads a config, which is empty if the file is absent. variables are NAME=value, and the last of two counts.
func Read(path string, variables []string) (*Config, error) {
	var report doc.Report
	if text, err := readText(path); err == nil && strings.TrimSpace(text) == "" {
		report.Errorf("", &doc.Node{File: path}, "the file is empty, as if cut off; restore it, or write {} in it")
	}
	c := &Config{
		root:    source.Assemble(source.Request{Path: path, MayBeAbsent: true}, &report).Root,
		env:     &environ.Resolver{Environment: environ.New(variables), Folder: filepath.Dir(path)},
		written: map[*doc.Node]string{}, remarks: map[*doc.Node]remark{},
	}
	walk(c.root, "", nil, func(n *doc.Node, path string, above []*doc.Node) {
		if c.written[n] = path; isLeaf(n, above) {
			c.asWritten = append(c.asWritten, Key{Key: path, File: n.File, Line: n.Line})
		}
	})
	c.respell(&report)
	quoteOddNumbers(c.root)
	for _, variable := range append(c.root.Get("env", "vars").Children(), c.root.Get("env").Children()...) {
		if variable.Kind == doc.Scalar {
			c.env.Add(variable.Key, variable.Text)
		}
	}
	return c, errorOf(report)
}

// respell finds the spelling of each copy that it makes by the place that the copy has kept.
func (c *Config) respell(report *doc.Report) {
	placeOf := func(n *doc.Node) string { return n.File + "\x00" + n.Origin().String() }
	spellings := map[string]string{}
	for n, path := range c.written {
		spellings[placeOf(n)] = path
	}
	openclaw.Respell(c.root, report)
	walk(c.root, "", nil, func(n *doc.Node, _ string, above []*doc.Node) {
		if _, known := c.written[n]; known {
			return
		}
		if parent := above[len(above)-1]; parent.Respelled == doc.Short {
			c.written[n] = c.written[parent]
		} else {
			c.written[n] = spellings[placeOf(n)]
		}
	})
}

func errorOf(report doc.Report) (err error) {
	for _, p := range report.Problems {
		if p.Fatal {
			err = errors.Join(err, errors.New(configs.Issue{Path: p.Path, File: p.File, Line: p.Line, Message: p.Message}.String()))
		}
	}
	return err
}

// walk visits n and all below it, each with the nodes above it.
func walk(n *doc.Node, path string, above []*doc.Node, visit func(n *doc.Node, path string, above []*doc.Node)) {
	visit(n, path, above)
	above = append(slices.Clip(above), n)
	for i, child := range n.Items {
		if n.Kind == doc.List {
			walk(child, doc.JoinIndex(path, i), above, visit)
		} else {
			walk(child, doc.Join(path, child.Key), above, visit)
		}
	}
}

// quoteOddNumbers makes text of what only JSON5 or YAML can leave bare, such as +1.
func quoteOddNumbers(root *doc.Node) {
	walk(root, "", nil, func(n *doc.Node, _ string, _ []*doc.Node) {
		n.Quoted = n.Quoted || n.Kind == doc.Scalar && !json.Valid([]byte(n.Text))
	})
}

// Has reports whether the config has a value under these keys.
func (c *Config) Has(keys ...string) bool {
	n := c.root.Get(keys...)
	return n != nil && n.Kind != doc.Null
}

// Text returns the value under these keys with its variables expanded, or "" if it cannot be had.
func (c *Config) Text(keys ...string) string {
	text, err := c.env.Expand(cmp.Or(c.root.Get(keys...), &doc.Node{}).Text)
	if err != nil {
		return ""
	}
	return strings.TrimSpace(text)
}

// Names returns the keys of the map under these keys.
func (c *Config) Names(keys ...string) (names []string) {
	for _, member := range c.root.Get(keys...).Children() {
		names = append(names, member.Key)
	}
	return names
}

// Set puts text under these keys, with the reason that the report gives for it.
// It leaves alone a value that stands in the place of a map.
func (c *Config) Set(text, why string, keys ...string) {
	n := c.root
	for _, key := range keys {
		if n.Kind == doc.Null {
			n.Kind = doc.Map
		} else if n.Kind != doc.Map {
			return
		}
		if n.Get(key) == nil {
			n.Items = append(n.Items, &doc.Node{Key: key})
		}
		n = n.Get(key)
	}
	n.Kind, n.Text, n.Quoted, n.Items = doc.Scalar, text, true, nil
	c.remarks[n] = remark{Mapped, why}
}

// Secrets returns the secret values that Settle came across.
func (c *Config) Secrets() []string { return c.secrets }

// where names a node as its file has it.
func (c *Config) where(n *doc.Node, path string) string {
	if n.File == "" {
		return path
	}
	return fmt.Sprintf("%s:%d: %s", n.File, n.Line, cmp.Or(c.written[n], path))
}
