package configs

import (
	_ "embed"
	"encoding/json"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/crewgate/crewgate/configs/internal/decode"
	"github.com/crewgate/crewgate/configs/internal/environ"
)

// descriptions holds the comments of the config's fields.
//
//go:generate go test -run TestDescriptionsAreTheFieldsComments -update
//go:embed descriptions.json
var descriptions []byte

// Schema returns a JSON Schema of the config file, for editors. It knows keys, types
// and ranges; what depends on another value is left to a load.
func Schema() ([]byte, error) {
	b := &decode.Schemas{}
	b.Respell = spellings{b}.add
	if err := json.Unmarshal(descriptions, &b.Descriptions); err != nil {
		return nil, err
	}
	base := defaults(location{})
	base.Agents.Defaults.Sandbox = defaultSandbox()
	root := b.Root(*base)
	root.Title = "Crewgate's config"
	return json.MarshalIndent(root, "", "  ")
}

// spellings knows the keys that have no field: those that are respelled, or read elsewhere.
type spellings struct{ *decode.Schemas }

func (b spellings) add(t reflect.Type, shape string, s *jsonschema.Schema) {
	keys := s.Properties
	alias := func(old, current string) {
		keys[old] = keys[current].CloneSchemas()
		keys[old].Description, keys[old].Default = "Another spelling of "+current+".", nil
	}
	plain := func(key string, value any, tag reflect.StructTag) { keys[key] = b.Of(value, shape+"."+key, tag) }
	switch t {
	case reflect.TypeFor[Config]():
		keys["meta"], keys["wizard"] = &jsonschema.Schema{}, &jsonschema.Schema{}
		keys["env"] = &jsonschema.Schema{Types: []string{"object", "null"}, Description: "Variables, by name or under vars."}
		keys["secrets"], keys["mcpServers"] = b.Of(environ.Stores{}, "secrets", ""), b.Of(map[string]MCPServer{}, "mcp.servers", "")
	case reflect.TypeFor[Agents]():
		listed := b.Section(reflect.ValueOf(Agent{}), "agents.entries.*")
		listed.Properties["id"] = b.Of("", "", "")
		keys["list"] = decode.ListOf(listed)
	case reflect.TypeFor[Agent]():
		plain("default", false, "")
	case reflect.TypeFor[Binding]():
		plain("comment", "", "")
	case reflect.TypeFor[MCPServer]():
		plain("description", "", "")
	case reflect.TypeFor[Sandbox]():
		plain("perSession", false, "")
	case reflect.TypeFor[Exec]():
		alias("timeoutSec", "timeoutSeconds")
		plain("mode", "", `enum:"deny allowlist ask auto full"`)
		plain("applyPatch", Switch{}, "")
	case reflect.TypeFor[Security]():
		alias("api_keys", "apiKeys")
		alias("api_key_header", "apiKeyHeader")
		alias("tool_access", "toolAccess")
		alias("env_blocklist", "envBlocklist")
	case reflect.TypeFor[ModelParams]():
		alias("max_tokens", "maxTokens")
	case reflect.TypeFor[Channel](), reflect.TypeFor[ChannelAccount]():
		alias("streamMode", "streaming")
		keys["allowBots"] = &jsonschema.Schema{AnyOf: []*jsonschema.Schema{keys["allowBots"], {Enum: []any{"mentions"}}}}
	case reflect.TypeFor[Group](), reflect.TypeFor[Topic]():
		alias("allow", "enabled")
	case reflect.TypeFor[Streaming]():
		s.Types = append(s.Types, "string", "boolean")
	case reflect.TypeFor[ModelChoice]():
		s.Types = append(s.Types, "string")
	case reflect.TypeFor[APIKey]():
		s.Types = append(s.Types, "string", "number")
		keys["source"], keys["provider"], keys["id"] = b.Of("", "", ""), b.Of("", "", ""), b.Of("", "", "")
	case reflect.TypeFor[AllowEntry]():
		s.Types = append(s.Types, "string", "boolean")
		for _, key := range notesOfAllowEntry() {
			keys[key] = &jsonschema.Schema{}
		}
	}
}
