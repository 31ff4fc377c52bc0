package configs

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/crewgate/crewgate/configs/internal/doc"
	"github.com/crewgate/crewgate/configs/internal/environ"
)

// Source returns the "file:line" that set a dotted key such as
// "tools.exec.security", or "" if no file did. Keys go by their current spelling.
func (c *Config) Source(key string) string { return c.sources[key] }

// IssueAt returns an issue that is placed at a dotted key.
func (c *Config) IssueAt(level, key, message string) Issue {
	issue := Issue{Level: level, Path: key, Message: maskerOf(c.secrets).Replace(message)}
	if source := c.Source(key); source != "" {
		at := strings.LastIndexByte(source, ':')
		issue.File = source[:at]
		issue.Line, _ = strconv.Atoi(source[at+1:]) // position wrote it.
	}
	return issue
}

// Pattern is one entry of a list of tools.
type Pattern struct{ Text, Key string }

// KeyByDigest returns the entry of security.apiKeys whose key has a SHA-256.
func (c *Config) KeyByDigest(digest [sha256.Size]byte) (APIKey, bool) {
	if c.keys == nil {
		// It was not loaded, but written out in a program.
		indexed := *c
		indexed.indexKeys()
		c = &indexed
	}
	key, ok := c.keys[digest]
	return key, ok
}

func (c *Config) indexKeys() {
	c.keys = make(map[[sha256.Size]byte]APIKey, len(c.Security.APIKeys))
	for _, key := range slices.Backward(c.Security.APIKeys) {
		c.keys[sha256.Sum256([]byte(key.Key))] = key
	}
}

// Patterns returns every entry of every list of tools that a file sets.
func (c *Config) Patterns() []Pattern { return c.patterns }

// Files returns every file that the config is, or would be, read from.
func (c *Config) Files() []string { return c.files }

// Secrets returns every known secret value, longest first, for masking. The slice
// is shared: do not change it.
func (c *Config) Secrets() []string { return c.secrets }

// Environ returns the process's environment with the .env file and the config's
// env section added, as NAME=value. The slice is shared: do not change it.
func (c *Config) Environ() []string { return c.environ }

// Get returns the effective value at a path, as JSON with secrets redacted. The
// empty path gives everything.
func (c *Config) Get(path string) (json.RawMessage, error) {
	steps, err := doc.ParsePath(path)
	if err != nil {
		return nil, err
	}
	text, err := json.Marshal(c)
	if err != nil {
		return nil, err
	}
	root, err := doc.ParseValue(string(text))
	if err != nil {
		return nil, err
	}
	redact(root, maskerOf(c.secrets))
	n, rest := root.Walk(steps)
	if len(rest) == 0 {
		return json.RawMessage(n.JSON()), nil
	}
	nearest := steps[:len(steps)-len(rest)]
	if n.Kind == doc.Map && len(n.Items) > 0 {
		var keys []string
		for _, member := range n.Items {
			keys = append(keys, member.Key)
		}
		nearest = slices.Concat(nearest, doc.Path{doc.Key(doc.Nearest(rest[0].Key, keys))})
		_, beyond := root.Walk(slices.Concat(nearest, rest[1:]))
		nearest = append(nearest, rest[1:len(rest)-len(beyond)]...)
	}
	return nil, fmt.Errorf("there is no setting %s; the nearest is %s", steps, nearest)
}

func redact(n *doc.Node, masker *strings.Replacer) {
	switch {
	case n.Kind != doc.Scalar:
		for _, child := range n.Items {
			redact(child, masker)
		}
	case !n.Quoted || n.Text == "":
	case environ.IsCredential(n.Key):
		n.Text = redacted
	default:
		for _, secret := range environ.URLSecrets(n.Text) {
			if secret != "" {
				n.Text = strings.NewReplacer(":"+secret+"@", ":"+redacted+"@", "="+secret, "="+redacted).Replace(n.Text)
			}
		}
		n.Text = masker.Replace(n.Text)
	}
}

func (l *loader) sources() map[string]string {
	sources := make(map[string]string, len(l.decoder.Nodes()))
	for path, n := range l.decoder.Nodes() {
		if n.Line > 0 && path != "" {
			sources[path] = position(n.File, n.Line)
		}
	}
	return sources
}
