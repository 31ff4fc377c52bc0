package configs_test

import (
	"encoding/json"
	"maps"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/configs/internal/openclaw"
)

// eachKey visits every key of a type with the shape of what holds it.
func eachKey(t reflect.Type, shape string, visit func(shape, key string)) {
	switch t.Kind() {
	case reflect.Pointer:
		eachKey(t.Elem(), shape, visit)
	case reflect.Map, reflect.Slice:
		eachKey(t.Elem(), shape+".*", visit)
	case reflect.Struct:
		for field := range t.Fields() {
			if key := field.Tag.Get("json"); key != "" && key != "-" {
				visit(shape, key)
				eachKey(field.Type, strings.TrimPrefix(shape+"."+key, "."), visit)
			}
		}
	}
}

func TestNoKeyThatWorksIsListedAsUnsupported(t *testing.T) {
	var listed []string
	eachKey(reflect.TypeFor[configs.Config](), "", func(shape, key string) {
		if slices.Contains(openclaw.Lacking(shape), key) {
			listed = append(listed, shape+"."+key)
		}
	})
	equal(t, "keys both typed and listed", listed, []string{"agents.entries.*.tools.sessions", "agents.entries.*.tools.agentToAgent", "agents.entries.*.tools.web", "agents.entries.*.tools.loopDetection"})
}

// reference returns the manual's pages by name.
func reference(t *testing.T) map[string]string {
	pages := map[string]string{}
	paths, _ := filepath.Glob("../docs/*.md")
	for _, path := range paths {
		pages[filepath.Base(path)] = read(t, configs.Options{Home: "."}, path)
	}
	return pages
}

var (
	code        = regexp.MustCompile("(?s)```.*?```|`[^`\n]+`")
	codeSpan    = regexp.MustCompile("`([^`\n]+)`")
	placeholder = regexp.MustCompile(`<[^>]+>|\[\]|\["[^"]*"\]`)
)

func TestTheReferenceNamesEveryKey(t *testing.T) {
	pages := reference(t)
	var named [][]string
	for _, page := range pages {
		named = append(named, regexp.MustCompile(`\w+`).FindAllString(strings.Join(code.FindAllString(page, -1), " "), -1))
	}
	eachKey(reflect.TypeFor[configs.Config](), "", func(shape, key string) {
		// A word such as enabled counts only as code, on a page that names a section above it.
		documents := func(words []string) bool {
			return slices.Contains(words, key) && slices.ContainsFunc(strings.Split(shape, "."), func(above string) bool { return above == "" || slices.Contains(words, above) })
		}
		if !slices.ContainsFunc(named, documents) {
			t.Errorf("%s.%s is not documented", shape, key)
		}
	})
	for _, known := range configs.KnownProviders() {
		if !strings.Contains(pages["configuration.md"], known.DefaultModel) {
			t.Errorf("%s is not documented", known.DefaultModel)
		}
	}
}

// settings returns every key that a file can have, in any spelling, as .a.b with no step for a name or an index.
func settings(t *testing.T) []string {
	var root jsonschema.Schema
	text, err := configs.Schema()
	must(t, err)
	must(t, json.Unmarshal(text, &root))
	found := map[string]bool{}
	var walk func(*jsonschema.Schema, string)
	walk = func(s *jsonschema.Schema, path string) {
		if s == nil {
			return
		}
		found[path] = true
		for _, same := range append(s.AllOf, s.Items, s.AdditionalProperties, root.Definitions[strings.TrimPrefix(s.Ref, "#/definitions/")]) {
			walk(same, path)
		}
		for key, below := range s.Properties {
			walk(below, path+"."+key)
		}
	}
	walk(&root, "")
	return slices.Collect(maps.Keys(found))
}

func TestEveryKeyInTheReferenceExists(t *testing.T) {
	all, checked := settings(t), 0
	exists := func(parts ...string) bool {
		steps := strings.FieldsFunc(placeholder.ReplaceAllString(strings.Join(parts, "."), ""), func(r rune) bool { return r == '.' || r == '*' })
		return slices.ContainsFunc(all, func(path string) bool { return strings.HasSuffix(path, "."+strings.Join(steps, ".")) })
	}
	table := regexp.MustCompile("(?m)^\\| (?:\\w+ k|K)ey(?: under `([^`]+)`| of a server)? \\|.*\n.*\n((?:\\|.*\n)+)")
	// Shorter beginnings are also those of the protocol's methods, and of actions.
	wholeKey := regexp.MustCompile("`((?:security|storage|diagnostics|agents\\.(?:defaults|entries)|gateway\\.(?:auth|controlUi)|tools\\.(?:exec|web)|models\\.providers)\\.[\\w.<>]+)[`:]")
	for name, page := range reference(t) {
		for _, key := range wholeKey.FindAllStringSubmatch(page, -1) {
			if name != "openclaw.md" && !exists(key[1]) && !isLacking(key[1]) && key[1] != "security.Decide" {
				t.Errorf("%s: there is no key %s", name, key[1])
			}
		}
		for _, rows := range table.FindAllStringSubmatch(page, -1) {
			// These pages' keys are a keyboard's, a client's, two manifests' and the scanner's policy's.
			if strings.HasPrefix(rows[0], "| Key |") && slices.Contains([]string{"chat.md", "keys.md", "plugins.md", "skills.md", "scan.md"}, name) {
				continue
			}
			for row := range strings.Lines(rows[2]) {
				var beside string
				for _, span := range codeSpan.FindAllStringSubmatch(strings.Split(row, "|")[1], -1) {
					key, _, _ := strings.Cut(span[1], ":")
					if checked++; exists(rows[1], beside, key) && !strings.Contains(key, ".") {
						continue
					}
					if beside = key[:max(strings.LastIndexByte(key, '.'), 0)]; !exists(rows[1], key) && !isLacking(rows[1]+"."+key) {
						t.Errorf("%s: there is no key %s under %q", name, key, rows[1])
					}
				}
			}
		}
	}
	if checked == 0 || exists("gateway", "prot") {
		t.Errorf("the test finds nothing wrong, after %d keys", checked)
	}
}

// isLacking reports whether a key is, or lies under, one of OpenClaw's that has no effect here.
func isLacking(key string) bool {
	steps := strings.Split(key, ".")
	for i := 1; i < len(steps); i++ {
		if slices.Contains(openclaw.Lacking(strings.Join(steps[:i], ".")), steps[i]) {
			return true
		}
	}
	return false
}
