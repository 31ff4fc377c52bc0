package importer

import (
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// A config may come from another machine or a container, so any user's usual state folder counts.
const usualState = `(?:~|\$HOME|\$\{HOME\}|/root|/home/[^/\s]+|/Users/[^/\s]+)/\.(?:openclaw|clawdbot|moltbot)`

// paths re-points what leads into the source, and notes what must be copied for it.
type paths struct {
	source Source
	home   string
	// state matches the source at the start of a path, and mention a path into it anywhere in a text.
	state, mention *regexp.Regexp
	copies         []transfer
}

type transfer struct{ from, to string }

func newPaths(source Source, home string) *paths {
	roots := []string{usualState, `\$\{OPENCLAW_STATE_DIR\}`}
	if source.State != "" {
		spellings := []string{source.State, resolve(source.State)}
		if name, ok := below(source.userHome, source.State); ok {
			spellings = append(spellings, "~/"+name, "$HOME/"+name, "${HOME}/"+name)
		}
		for _, spelling := range spellings {
			roots = slices.Insert(roots, 0, regexp.QuoteMeta(spelling))
		}
	}
	root := "(?:" + strings.Join(roots, "|") + ")"
	const delimiters = `\s"'` + "`" + `:;,=<>()|&`
	return &paths{
		source: source, home: home,
		state:   regexp.MustCompile(`^(` + root + `)(/.*)?$`),
		mention: regexp.MustCompile(`(?:^|[` + delimiters + `]|//)(` + root + `[^` + delimiters + `]*)`),
	}
}

// target keeps all but workspaces and skills in a folder of their own, clear of the files that configure the gateway.
func (p *paths) target(name string) string {
	first, _, _ := strings.Cut(name, "/")
	if first == "skills" || first == "workspace" || strings.HasPrefix(first, "workspace-") {
		return filepath.Join(p.home, name)
	}
	return filepath.Join(p.home, "openclaw", name)
}

// locate returns the name of a path inside the source, and where its content is.
func (p *paths) locate(path string) (name, from string, ok bool) {
	if _, ours := below(p.home, path); ours {
		return "", "", false
	}
	if match := p.state.FindStringSubmatch(path); match != nil {
		name = filepath.Clean("." + match[2])
		from = p.source.path(name)
		// A second profile keeps its workspace in the first one's folder.
		if own := p.source.absolute(filepath.Join(match[1], name)); !exists(from) && holds(p.source.userHome, own) {
			from = own
		}
		return name, from, filepath.IsLocal(name)
	}
	name, ok = below(resolve(p.source.State), resolve(path))
	return name, path, ok && filepath.IsAbs(path)
}

// Path returns the new place of a path, or "" if it lies outside the source.
func (p *paths) Path(path string) string {
	name, from, ok := p.locate(path)
	if !ok {
		return ""
	}
	p.want(from, p.target(name))
	return p.target(name)
}

// Text re-points the paths that a text mentions. The whole source is not copied for a mention of it.
func (p *paths) Text(text string) string {
	var out strings.Builder
	copied := 0
	for _, at := range p.mention.FindAllStringSubmatchIndex(text, -1) {
		path := strings.TrimRight(text[at[2]:at[3]], "./")
		name, from, ok := p.locate(path)
		if !ok {
			continue
		}
		if name != "." {
			p.want(from, p.target(name))
		}
		out.WriteString(text[copied:at[2]] + p.target(name))
		copied = at[2] + len(path)
	}
	return out.String() + text[copied:]
}

func (p *paths) want(from, to string) {
	if t := (transfer{from, to}); exists(from) && !slices.Contains(p.copies, t) {
		p.copies = append(p.copies, t)
	}
}
