// Package layers holds the rules on which package may import which.
package layers

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"slices"
	"strconv"
	"strings"
	"testing"
)

const module = "github.com/crewgate/crewgate/"

// mayImport lists what each part may import besides its own packages. A part
// that is not listed fails the test, so that adding one is a decision.
func mayImport() map[string][]string {
	with := func(parts ...string) []string {
		return append(parts, "configs", "internal/plan", "internal/store", "internal/telemetry")
	}
	return map[string][]string{
		"cmd/crewgate":        with("gateway", "agents", "crews", "browser", "skills", "tools", "sandbox", "security", "internal/client", "internal/firstmodel", "internal/nodelink", "internal/protocol"),
		"cmd/crewgate-runner": {"internal/runner"},
		"gateway":             with("agents", "crews", "skills", "tools", "sandbox", "security", "internal/firstmodel", "internal/nodelink", "internal/protocol", "internal/words"),
		"agents":              with("tools", "skills", "security", "internal/words"),
		"crews":               with("tools", "skills", "security"),
		"browser":             with("tools", "security"),
		"skills":              with(),
		"tools":               with("sandbox", "security"),
		"sandbox":             with("internal/runner"),
		"security":            with(),
		"configs":             nil,
		"internal/client":     {"internal/protocol"},
		"internal/firstmodel": {"configs"},
		"internal/nodelink":   nil,
		"internal/plan":       nil,
		"internal/protocol":   nil,
		"internal/runner":     {"internal/plan"},
		"internal/store":      nil,
		"internal/telemetry":  {"configs"},
		"internal/words":      nil,
		"internal/testkit":    with("security", "internal/client", "internal/protocol"),
	}
}

func partOf(dir string) string {
	names := strings.Split(dir, "/")
	if len(names) > 1 && (names[0] == "cmd" || names[0] == "internal") {
		return names[0] + "/" + names[1]
	}
	return names[0]
}

func TestEachPartImportsOnlyWhatItMay(t *testing.T) {
	root, rules, files := os.DirFS("../.."), mayImport(), 0
	err := fs.WalkDir(root, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && (entry.Name() == "testdata" || name != "." && strings.HasPrefix(entry.Name(), ".")) {
			return fs.SkipDir
		}
		if err != nil || !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") {
			return err
		}
		files++
		part := partOf(path.Dir(name))
		allowed, known := rules[part]
		if !known {
			t.Errorf("%s: there is no rule for %s", name, part)
		}
		for _, imported := range ourImports(t, root, name) {
			if other := partOf(imported); other != part && !slices.Contains(allowed, other) {
				t.Errorf("%s imports %s, and %s may import only %q", name, imported, part, allowed)
			}
		}
		return nil
	})
	if err != nil || files == 0 {
		t.Fatalf("read %d files: %v", files, err)
	}
}

func ourImports(t *testing.T, root fs.FS, name string) (imports []string) {
	source, err := fs.ReadFile(root, name)
	if err != nil {
		t.Fatal(err)
	}
	file, err := parser.ParseFile(token.NewFileSet(), name, source, parser.ImportsOnly)
	if err != nil {
		t.Fatal(err)
	}
	for _, spec := range file.Imports {
		quoted, _ := strconv.Unquote(spec.Path.Value)
		if dir, ours := strings.CutPrefix(quoted, module); ours {
			imports = append(imports, dir)
		}
	}
	return imports
}
