package convert

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/configs/internal/doc"
)

// trialFile is the config in the scratch folder.
const trialFile = "trial.json"

// Settle loads the config as Crewgate would, in opts.Home, which must be a scratch folder.
// It takes out what has no effect, and what is wrong unless that is a restriction.
func (c *Config) Settle(opts configs.Options) error {
	c.collectLeaves()
	opts.Path = filepath.Join(opts.Home, trialFile)
	cfg, issues, err := c.loadWithoutErrors(opts)
	if err != nil {
		return err
	}
	c.secrets = cfg.Secrets()
	c.noteUse(cfg)
	var idle []spot
	for _, issue := range issues {
		at := c.find(issue.Path)
		if at.node == c.root {
			continue
		}
		r := remark{Mapped, strings.TrimPrefix(issue.Message, "unsupported: ")}
		// A warning about a key that is absent lands on the section that lacks it.
		if at.exact && (strings.Contains(issue.Message, "unsupported") || strings.HasPrefix(issue.Message, "unknown key")) {
			r.verdict, idle = Unsupported, append(idle, at)
		}
		if c.remarks[at.node].verdict != Unsupported {
			c.remarks[at.node] = r
		}
	}
	for _, key := range []string{"meta", "wizard"} {
		if at := c.find(key); at.exact {
			idle = append(idle, at)
		}
	}
	c.prune(opts, cfg, idle)
	return nil
}

func (c *Config) load(opts configs.Options) (*configs.Config, []configs.Issue) {
	// On one line, so that taking a key out moves no other key's source.
	if err := os.WriteFile(opts.Path, []byte(c.root.JSON()), 0o600); err != nil {
		return nil, []configs.Issue{{Level: configs.LevelError, Message: err.Error()}}
	}
	return configs.Load(opts)
}

func (c *Config) loadWithoutErrors(opts configs.Options) (*configs.Config, []configs.Issue, error) {
	for {
		cfg, issues := c.load(opts)
		if cfg != nil {
			return cfg, issues, nil
		}
		var refused error
		var wrong []spot
		for _, issue := range issues {
			switch at := c.find(issue.Path); {
			case issue.Level != configs.LevelError:
			case !at.exact || at.parent == nil || restricts(at.node, issue.Path) || strings.Contains(issue.Message, "restrict"):
				refused = errors.Join(refused, fmt.Errorf("%s: %s", c.where(at.node, issue.Path), issue.Message))
			default:
				c.remarks[at.node], wrong = remark{Unsupported, "left out: " + issue.Message}, append(wrong, at)
			}
		}
		if refused != nil {
			return nil, nil, fmt.Errorf("leaving these settings out could allow more than they do; correct them, in a copy if you like, and import again:\n%w", refused)
		}
		for _, at := range wrong {
			at.parent.Remove(at.node)
		}
	}
}

// restricts reports whether leaving a node out could allow more, or send a secret to a default address.
func restricts(n *doc.Node, path string) (found bool) {
	if regexp.MustCompile(`\.(binds|allowlist)\[\d+\]$`).MatchString(path) {
		return false
	}
	guard := regexp.MustCompile(`(?i)^gateway(\.auth|$)|^bindings|^session|^agents(\.\w+|\.entries(\.[^.]+|\[".*"\]))?$|` +
		`tools|sandbox|security|allow|deny|polic|users|mention|enabled|disabled|toolFilter|skills(\[|$)|external|url$|apiRoot|proxy|domain`)
	walk(n, path, nil, func(_ *doc.Node, path string, _ []*doc.Node) { found = found || guard.MatchString(path) })
	return found
}

// prune takes keys out unless that changes the config, as gateway.tls does by keeping the gateway on loopback.
func (c *Config) prune(opts configs.Options, want *configs.Config, idle []spot) {
	if len(idle) == 0 {
		return
	}
	before := map[*doc.Node][]*doc.Node{}
	for _, at := range idle {
		if before[at.parent] == nil {
			before[at.parent] = slices.Clone(at.parent.Items)
		}
		at.parent.Remove(at.node)
	}
	if cfg, _ := c.load(opts); cfg != nil && sameSettings(cfg, want) {
		return
	}
	for parent, items := range before {
		parent.Items = items
	}
	if half := len(idle) / 2; half > 0 {
		c.prune(opts, want, idle[:half])
		c.prune(opts, want, idle[half:])
	}
}

func sameSettings(a, b *configs.Config) bool {
	x, y := reflect.ValueOf(a).Elem(), reflect.ValueOf(b).Elem()
	for field := range x.Type().Fields() {
		if field.IsExported() && !reflect.DeepEqual(x.FieldByIndex(field.Index).Interface(), y.FieldByIndex(field.Index).Interface()) {
			return false
		}
	}
	return reflect.DeepEqual(a.Accounts(), b.Accounts())
}

// spot is the node at a path or, unless exact, the nearest one above it.
type spot struct {
	node, parent *doc.Node
	exact        bool
}

func (c *Config) find(path string) spot {
	steps, err := doc.ParsePath(path)
	if err != nil || len(steps) == 0 {
		return spot{node: c.root}
	}
	n, rest := c.root.Walk(steps)
	parent, _ := c.root.Walk(steps[:len(steps)-1])
	return spot{n, parent, len(rest) == 0}
}
