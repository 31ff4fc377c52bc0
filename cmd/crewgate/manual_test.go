package main

import (
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
	"mvdan.cc/sh/v3/syntax"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/internal/testkit"
)

// page is what the tests check of one Markdown file.
type page struct {
	path           string
	links, anchors []string
	// shell holds the code spans and the blocks of sh, and yaml the blocks of that.
	shell, yaml []string
}

func filesOf(t *testing.T, patterns ...string) (paths []string) {
	for _, pattern := range patterns {
		found, _ := filepath.Glob(filepath.Join("../..", pattern))
		if paths = append(paths, found...); len(found) == 0 {
			t.Fatalf("there is no %s", pattern)
		}
	}
	return paths
}

func contentOf(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func manual(t *testing.T) (pages []page) {
	for _, path := range filesOf(t, "README*.md", "docs/*.md") {
		pages = append(pages, readPage(t, path))
	}
	return pages
}

// notInAnchor is what GitHub drops from a heading.
var notInAnchor = regexp.MustCompile(`[^\p{L}\p{N}_ -]`)

func readPage(t *testing.T, path string) page {
	p, source := page{path: path}, contentOf(t, path)
	root := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	_ = ast.Walk(root, func(n ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch n := n.(type) {
		case *ast.Link:
			p.links = append(p.links, string(n.Destination))
		case *ast.Image:
			p.links = append(p.links, string(n.Destination))
		case *ast.Heading:
			p.anchors = append(p.anchors, strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(textOf(n, source)), ""), " ", "-"))
		case *ast.CodeSpan:
			p.shell = append(p.shell, textOf(n, source))
		case *ast.FencedCodeBlock:
			switch block := string(n.Lines().Value(source)); string(n.Language(source)) {
			case "sh", "bash":
				p.shell = append(p.shell, block)
			case "yaml":
				p.yaml = append(p.yaml, block)
			}
		}
		return ast.WalkContinue, nil
	})
	return p
}

func textOf(n ast.Node, source []byte) (all string) {
	if leaf, ok := n.(*ast.Text); ok {
		return string(leaf.Value(source))
	}
	for child := n.FirstChild(); child != nil; child = child.NextSibling() {
		all += textOf(child, source)
	}
	return all
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	for _, p := range manual(t) {
		for _, link := range p.links {
			u, err := url.Parse(link)
			if err != nil {
				t.Fatal(p.path, err)
			}
			target := p.path
			if u.Path != "" {
				target = filepath.Join(filepath.Dir(p.path), u.Path)
			}
			switch _, err := os.Stat(target); {
			case u.Scheme != "":
			case err != nil:
				t.Errorf("%s: %s leads to no file", p.path, link)
			case u.Fragment != "" && !slices.Contains(readPage(t, target).anchors, u.Fragment):
				t.Errorf("%s: %s leads to no heading", p.path, link)
			}
		}
	}
}

func TestTheCommandsThatTheManualNamesExist(t *testing.T) {
	pages, checked := manual(t), 0
	for _, path := range filesOf(t, "configs/examples/*.yaml", "cmd/crewgate/internal/doctor/*.go") {
		p := page{path: path}
		for _, span := range regexp.MustCompile("`(crewgate [^`]*)`").FindAllSubmatch(contentOf(t, path), -1) {
			p.shell = append(p.shell, string(span[1]))
		}
		pages = append(pages, p)
	}
	for _, p := range pages {
		for _, script := range p.shell {
			for _, args := range callsOfCrewgate(script) {
				if checked++; unknownIn(args) != "" {
					t.Errorf("%s: `crewgate %s`: there is no %s", p.path, strings.Join(args, " "), unknownIn(args))
				}
			}
		}
	}
	if checked == 0 || unknownIn([]string{"config", "chek"}) == "" || unknownIn([]string{"doctor", "--fix"}) == "" {
		t.Errorf("the test finds nothing wrong, after %d commands", checked)
	}
}

// alternatives is a last word such as list|approve|remove, which a shell would take for a pipeline.
var alternatives = regexp.MustCompile(`^(crewgate (?:[a-z]+ )*)([a-z]+(?:\\?\|[a-z]+)+)$`)

var placeholder = regexp.MustCompile(`<[\w -]+>`)

func callsOfCrewgate(script string) (calls [][]string) {
	if match := alternatives.FindStringSubmatch(script); match != nil {
		for last := range strings.SplitSeq(strings.ReplaceAll(match[2], `\`, ""), "|") {
			calls = append(calls, strings.Fields(match[1] + last)[1:])
		}
		return calls
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(placeholder.ReplaceAllString(script, "X")), "")
	if err != nil {
		return nil // Most code spans are no shell.
	}
	syntax.Walk(file, func(n syntax.Node) bool {
		if call, ok := n.(*syntax.CallExpr); ok && len(call.Args) > 0 {
			var words []string
			for _, word := range call.Args {
				words = append(words, strings.Trim(word.Lit(), "[]"))
			}
			if words[0] == "sudo" && len(words) > 1 {
				words = words[1:]
			}
			// With a bare slash it is Slack's command.
			if filepath.Base(words[0]) == "crewgate" && words[0] != "/crewgate" {
				calls = append(calls, words[1:])
			}
		}
		return true
	})
	return calls
}

// unknownIn returns the first command or flag that the program lacks.
func unknownIn(args []string) string {
	root := newRoot()
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	root.InitDefaultVersionFlag()
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	cmd, rest, err := root.Find(args)
	if err != nil && args[0] != strings.ToUpper(args[0]) {
		return "command " + args[0]
	}
	cmd.InitDefaultHelpFlag()
	cmd.Flags().AddFlagSet(cmd.InheritedFlags())
	for i, arg := range rest {
		name, _, _ := strings.Cut(strings.TrimLeft(arg, "-"), "=")
		switch {
		case strings.HasPrefix(arg, "--") && cmd.Flags().Lookup(name) == nil:
			return "flag " + arg
		case len(arg) == 2 && arg[0] == '-' && len(name) == 1 && cmd.Flags().ShorthandLookup(name) == nil:
			return "flag " + arg
		case i == 0 && name == arg && name != strings.ToUpper(name) && takesOnlyCommands(cmd):
			return "command " + arg
		}
	}
	return ""
}

func takesOnlyCommands(cmd *cobra.Command) bool {
	return cmd.HasSubCommands() && (!cmd.Runnable() || cmd.ValidateArgs([]string{"word"}) != nil)
}

func loadText(t *testing.T, config string, check func(*configs.Config) []configs.Issue) (*configs.Config, []configs.Issue) {
	home := t.TempDir()
	if err := os.WriteFile(filepath.Join(home, "crewgate.yaml"), []byte(config), 0o600); err != nil {
		t.Fatal(err)
	}
	environ := append(testkit.VariablesOf(config), "PATH="+os.Getenv("PATH"))
	return configs.Load(configs.Options{Home: home, Environ: environ, Check: check})
}

func TestTheExamplesLoadWithoutAWarningAndMeetTheirExpectations(t *testing.T) {
	for _, path := range filesOf(t, "configs/examples/*.yaml") {
		if _, issues := loadText(t, string(contentOf(t, path)), checkPolicy); len(issues) > 0 {
			t.Errorf("%s: %v", path, issues)
		}
	}
}

func TestTheManualsYAMLLoads(t *testing.T) {
	// A block is a config unless it starts as another program's file, or a manifest, does.
	otherFile := regexp.MustCompile(`^(# train\.yaml|display_information:|name:|services:|scrape_configs:)`)
	for _, p := range manual(t) {
		for _, block := range slices.DeleteFunc(p.yaml, otherFile.MatchString) {
			_, issues := loadText(t, block, nil)
			for _, issue := range issues {
				if issue.Level == configs.LevelError || strings.HasPrefix(issue.Message, "unknown key") || strings.HasPrefix(issue.Message, "unsupported") {
					t.Errorf("%s: %s: %s, in %.60q", p.path, issue.Path, issue.Message, block)
				}
			}
		}
	}
}
