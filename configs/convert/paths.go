package convert

import (
	"path/filepath"
	"regexp"
	"strings"

	"github.com/crewgate/crewgate/configs/internal/doc"
)

// Mover says where the source's files are to be found afterwards.
type Mover interface {
	// Path returns the new place of an absolute path, or "" if it stays.
	Path(path string) string
	// Text changes the paths that a command, a pattern or a prompt mentions.
	Text(text string) string
}

// Repoint changes each path that leads to what is moved, and makes the relative ones absolute.
// A workspace inside base, the new config's folder, is named from there, so that it follows a restore to another place.
func (c *Config) Repoint(to Mover, base string) {
	isPath := regexp.MustCompile(`^(agents\..+\.workspace|skills\.load\.extraDirs\[\d+\]|mcp.+\.cwd|secrets\.providers\..+\.path|.*exec\.(pathPrepend|safeBinTrustedDirs)\[\d+\])$`)
	// These name places inside a container, or have no effect here.
	staysPut := regexp.MustCompile(`\.docker\.(workdir|tmpfs|env|setupCommand)|\.agentDir$|^(session|cron)\.store$|^(plugins|logging|meta|wizard)\.`)
	walk(c.root, "", nil, func(n *doc.Node, path string, _ []*doc.Node) {
		before := n.Text
		switch {
		case n.Kind != doc.Scalar || staysPut.MatchString(path):
		case isPath.MatchString(path):
			n.Text = c.movedPath(n.Text, to)
			if name, err := filepath.Rel(base, n.Text); err == nil && filepath.IsLocal(name) && strings.HasSuffix(path, ".workspace") {
				n.Text = "./" + name
			}
		case strings.Contains(path, ".docker.binds["):
			if from, rest, ok := strings.Cut(n.Text, ":"); ok {
				n.Text = c.movedPath(from, to) + ":" + rest
			}
		default:
			n.Text = to.Text(n.Text)
		}
		if n.Text != before {
			c.remarks[n] = remark{Mapped, "its path is re-pointed"}
		}
	})
}

func (c *Config) movedPath(written string, to Mover) string {
	path, err := c.absolute(written)
	switch {
	case err != nil || strings.TrimSpace(written) == "":
		return to.Text(written)
	case to.Path(path) != "":
		return to.Path(path)
	case strings.HasPrefix(written, "~") || strings.HasPrefix(written, "${"):
		return written
	}
	return path
}

func (c *Config) absolute(written string) (string, error) {
	path, err := c.env.Expand(strings.TrimSpace(written))
	if err != nil {
		return "", err
	}
	if rest, ok := strings.CutPrefix(path, "$HOME/"); ok {
		path = "~/" + rest
	}
	return c.env.Absolute(path)
}

// Path returns the value under these keys as an absolute path, or "".
func (c *Config) Path(keys ...string) string {
	if c.Text(keys...) == "" {
		return ""
	}
	path, _ := c.absolute(c.root.Get(keys...).Text) // Settle reports one that cannot be had.
	return path
}
