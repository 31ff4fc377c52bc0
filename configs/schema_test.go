package configs_test

import (
	"cmp"
	"encoding/json"
	"flag"
	"go/ast"
	"go/parser"
	"go/token"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/crewgate/crewgate/configs"
	"github.com/crewgate/crewgate/configs/internal/doc"
	"github.com/crewgate/crewgate/internal/testkit"
)

var update = flag.Bool("update", false, "write descriptions.json anew")

var resolvedSchema = sync.OnceValues(func() (*jsonschema.Resolved, error) {
	var schema jsonschema.Schema
	text, err := configs.Schema()
	if err == nil {
		err = json.Unmarshal(text, &schema)
	}
	if err != nil {
		return nil, err
	}
	return schema.Resolve(&jsonschema.ResolveOptions{ValidateDefaults: true})
})

// validate judges a file as an editor would.
func validate(tb testing.TB, name, text string) error {
	tb.Helper()
	schema, err := resolvedSchema()
	must(tb, err)
	root, err := doc.Parse(name, text)
	must(tb, err)
	var value any
	must(tb, json.Unmarshal([]byte(root.JSON()), &value))
	return schema.Validate(value)
}

func isFaulted(issues []configs.Issue) bool {
	return slices.ContainsFunc(issues, func(i configs.Issue) bool {
		return i.Level == configs.LevelError || strings.HasPrefix(i.Message, "unknown key")
	})
}

func TestTheSchemaAdmitsWhatTheLoaderDoes(t *testing.T) {
	for _, text := range []string{
		`{$schema: x, _note: [1], meta: {a: 1}, wizard: 1, gateway: {_why: {}, mode: local, tls: {enabled: false}}}`,
		`gateway: {port: "${PORT}", bind: LAN, controlUi: {enabled: "${ON}"}, auth: {token: {source: env, id: KEY}, rateLimit: {exemptLoopback: "Yes", windowMs: "100"}}}`,
		`{logging: {level: "${LEVEL}"}, session: , cron: {enabled: 0, sessionRetention: false, other: 1}}`,
		`{$include: [part.yaml], tools: {deny: {$include: list.yaml}, exec: {$include: part.yaml}}}`,
		`agents: {defaults: {model: openai/x, sandbox: {perSession: true, docker: {cpus: 0.5}}, models: {a/b: {params: {max_tokens: 5}}}}, list: [{id: 7, default: true, tools: {web: 1, exec: {mode: ask, timeoutSec: 5}}}]}`,
		`tools: {exec: {applyPatch: {enabled: true, workspaceOnly: true}, allowlist: [ls, true, {pattern: git, lastUsedAt: 5}]}}`,
		`security: {api_keys: [0123456789abcdefg, {source: env, id: KEY}, {key: "${KEY}2", user: 7}], api_key_header: X-K, tool_access: all, env_blocklist: [A], policyTests: [{tool: exec, args: {a: [1]}, expect: ask}]}`,
		`channels: {telegram: {allowFrom: [123], streaming: false, allowBots: mentions, groups: {-100: {allow: true}}, accounts: {b: {streamMode: block}}}}`,
		`{mcpServers: {a: {command: x, description: y, env: {N: 1, _JAVA_OPTIONS: z}}}, env: {A: 1, vars: {B: c}}, secrets: {providers: {v: {source: file, path: x, mode: singleValue}}}}`,
		`bindings: [{agentId: main, comment: x, match: {channel: slack, peer: {kind: dm, id: 5}}}]`,
	} {
		opts := setUp(t, files{mainFile: text, "part.yaml": "{}", "list.yaml": "[exec]"}, "PORT=1", "ON=true", "LEVEL=info", "KEY="+longKey)
		if _, issues := configs.Load(opts); isFaulted(issues) {
			t.Errorf("%s does not load: %v", text, issues)
		}
		if err := validate(t, mainFile, text); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestTheSchemaRejectsTyposAndWrongTypes(t *testing.T) {
	for _, text := range []string{
		`gatway: {}`, `gateway: {prot: 1}`, `gateway: {port: high}`, `gateway: {port: 70000}`, `gateway: {port: 1.5}`, `gateway: {port: "$PORT"}`,
		`gateway: {bind: everywhere}`, `gateway: 5`, `gateway: {auth: {token: {sorce: env}}}`, `browser: {enabled: maybe}`, `browser: {headless: 2}`,
		`tools: {deny: exec}`, `tools: {deny: {a: b}}`, `tools: {deny: [[a]]}`, `tools: {exec: {mode: some}}`, `tools: {exec: {allowlist: [{patern: x}]}}`,
		`agents: {entries: {main: {nam: x}}}`, `agents: {list: [{id: a, sandbox: {mode: on}}]}`, `agents: {defaults: {model: [a]}}`,
		`channels: {slack: {channels: {C1: {tools: {denny: []}}}}}`, `channels: {slack: {dmPolicy: any}}`, `$include: {a: b}`,
	} {
		if _, issues := configs.Load(setUp(t, files{mainFile: text})); !isFaulted(issues) {
			t.Errorf("the loader finds no fault in %s", text)
		}
		if validate(t, mainFile, text) == nil {
			t.Errorf("the schema admits %s", text)
		}
	}
}

func TestTheSchemaAdmitsEveryValueThatHasASubstitute(t *testing.T) {
	cases := regexp.MustCompile(`"([\w.*]+)=([^"]+)"`).FindAllStringSubmatch(read(t, configs.Options{Home: "internal/openclaw"}, "values.go"), -1)
	if len(cases) == 0 {
		t.Fatal("values.go has no cases")
	}
	for _, c := range cases {
		text := `"` + c[2] + `"`
		for _, key := range slices.Backward(strings.Split(strings.Replace(c[1], "thinkingDefault", "agents.defaults.thinkingDefault", 1), ".")) {
			if text = "{" + key + ": " + text + "}"; key == "*" {
				text = "[" + text[len("{*: "):len(text)-1] + "]"
			}
		}
		if err := validate(t, mainFile, text); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
}

func TestTheSchemaAdmitsTheRealConfigsThatLoad(t *testing.T) {
	folder, admitted := testkit.Corpus(t, "configs"), 0
	paths, _ := filepath.Glob(filepath.Join(folder, "*.json*"))
	for _, path := range paths {
		text := read(t, configs.Options{Home: folder}, filepath.Base(path))
		if _, issues := configs.Load(configs.Options{Home: t.TempDir(), Path: path, Environ: testkit.VariablesOf(text)}); isFaulted(issues) {
			continue
		}
		if admitted++; validate(t, path, text) != nil {
			t.Errorf("%s: %v", path, validate(t, path, text))
		}
	}
	if t.Logf("%d of %d load with no unknown key", admitted, len(paths)); admitted == 0 {
		t.Error("no file was validated")
	}
}

func TestDescriptionsAreTheFieldsComments(t *testing.T) {
	inConfig := map[string]bool{}
	eachStruct(reflect.TypeFor[configs.Config](), inConfig)
	structs, found := map[string]*ast.StructType{}, map[string]string{}
	// words holds what stands in a description for a word of Go's.
	words := map[string]string{"nil": "unset", "Nil": "Unset"}
	sources, _ := filepath.Glob("*.go")
	for _, source := range sources {
		file, err := parser.ParseFile(token.NewFileSet(), source, nil, parser.ParseComments)
		must(t, err)
		ast.Inspect(file, func(n ast.Node) bool {
			if spec, ok := n.(*ast.TypeSpec); ok && inConfig[spec.Name.Name] {
				structs[spec.Name.Name], _ = spec.Type.(*ast.StructType)
			}
			if spec, ok := n.(*ast.ValueSpec); ok && spec.Names[0].IsExported() && len(spec.Values) == 1 {
				if value, ok := spec.Values[0].(*ast.BasicLit); ok {
					words[spec.Names[0].Name] = strings.Trim(value.Value, `"`)
				}
			}
			return true
		})
	}
	for name, fields := range structs {
		describeFields(name, fields.Fields.List, words, found)
	}
	want, err := json.MarshalIndent(found, "", "  ")
	if must(t, err); *update {
		must(t, os.WriteFile("descriptions.json", append(want, '\n'), 0o644))
	}
	equal(t, "descriptions.json, which `go generate ./configs` renews", read(t, configs.Options{Home: "."}, "descriptions.json"), string(want)+"\n")
}

func eachStruct(t reflect.Type, names map[string]bool) {
	switch t.Kind() {
	case reflect.Pointer, reflect.Map, reflect.Slice:
		eachStruct(t.Elem(), names)
	case reflect.Struct:
		names[t.Name()] = true
		for field := range t.Fields() {
			if field.IsExported() && field.Tag.Get("json") != "-" {
				eachStruct(field.Type, names)
			}
		}
	}
}

// describeFields writes each field's name, where a comment has it, as its key.
func describeFields(typeName string, fields []*ast.Field, words, into map[string]string) {
	keys := map[string]string{}
	for _, field := range fields {
		if field.Tag != nil && len(field.Names) == 1 {
			if key := reflect.StructTag(strings.Trim(field.Tag.Value, "`")).Get("json"); key != "-" {
				keys[field.Names[0].Name] = key
			}
		}
	}
	for _, field := range fields {
		text := strings.Join(strings.Fields(field.Doc.Text()+field.Comment.Text()), " ")
		if text == "" || len(field.Names) != 1 || keys[field.Names[0].Name] == "" {
			continue
		}
		into[typeName+"."+keys[field.Names[0].Name]] = regexp.MustCompile(`\w+`).ReplaceAllStringFunc(text, func(word string) string {
			return cmp.Or(keys[word], words[word], word)
		})
	}
}

func TestTheSchemaAdmitsTheExamples(t *testing.T) {
	paths, _ := filepath.Glob("examples/*.yaml")
	for _, path := range paths {
		if err := validate(t, path, read(t, configs.Options{Home: "."}, path)); err != nil {
			t.Errorf("%s: %v", path, err)
		}
	}
	if len(paths) == 0 {
		t.Error("there are no examples")
	}
}
