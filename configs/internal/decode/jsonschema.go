package decode

import (
	"cmp"
	"encoding/json"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/crewgate/crewgate/configs/internal/openclaw"
)

const (
	variablePattern = `\$\{[A-Z_][A-Z0-9_]*\}`
	numberPattern   = `^\s*\+?(0[xXoObB][0-9a-fA-F_]+|[0-9.]+([eE][-+]?[0-9]+)?)\s*$`
	// mapOnlyToInclude is true of whatever is no map.
	mapOnlyToInclude = "$include"
)

// Schemas derives JSON Schemas, in draft 7, that admit what a Decoder reads from a type.
type Schemas struct {
	// Descriptions go by Type.Field.
	Descriptions map[string]string
	// Respell adds to a section the spellings that are rewritten before decoding.
	Respell func(t reflect.Type, shape string, section *jsonschema.Schema)

	definitions map[string]*jsonschema.Schema
	// names holds each definition's name, by its JSON.
	names map[string]string
}

// Root returns the schema of a struct, with the values that it holds as the defaults.
func (b *Schemas) Root(defaults any) *jsonschema.Schema {
	b.definitions, b.names = map[string]*jsonschema.Schema{}, map[string]string{}
	root := b.Section(reflect.ValueOf(defaults), "")
	root.Schema, root.Definitions = "http://json-schema.org/draft-07/schema#", b.definitions
	return root
}

// Of returns the schema of a value that stands at a shape.
func (b *Schemas) Of(value any, shape string, tag reflect.StructTag) *jsonschema.Schema {
	return b.value(reflect.ValueOf(value), shape, tag)
}

func (b *Schemas) value(v reflect.Value, shape string, tag reflect.StructTag) *jsonschema.Schema {
	switch t := v.Type(); {
	case t == reflect.TypeFor[json.RawMessage]():
		return &jsonschema.Schema{}
	case t.Kind() == reflect.Pointer:
		return b.value(reflect.Zero(t.Elem()), shape, tag)
	case t.Kind() == reflect.Struct:
		return b.define(cmp.Or(t.Name(), "Section"), b.Section(v, shape))
	case t.Kind() == reflect.Map:
		return b.mapOf(b.value(reflect.Zero(t.Elem()), shape+".*", tag))
	case t.Kind() == reflect.Slice:
		return ListOf(b.value(reflect.Zero(t.Elem()), shape+".*", tag))
	}
	return b.scalar(v.Kind(), shape, tag)
}

// ListOf returns the schema of a list.
func ListOf(item *jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{Types: []string{"array", "null", "object"}, Items: item, Required: []string{mapOnlyToInclude}}
}

func (b *Schemas) mapOf(others *jsonschema.Schema) *jsonschema.Schema {
	return &jsonschema.Schema{
		Types: []string{"object", "null"}, AdditionalProperties: others,
		PatternProperties: map[string]*jsonschema.Schema{
			`^(_|\$schema$)`: {},
			`^\$include$`:    b.define("include", &jsonschema.Schema{Types: []string{"string", "array"}, Items: &jsonschema.Schema{Type: "string"}}),
		},
	}
}

// Section returns the schema of a struct itself, not a reference to it.
func (b *Schemas) Section(v reflect.Value, shape string) *jsonschema.Schema {
	s := b.mapOf(&jsonschema.Schema{Not: &jsonschema.Schema{}})
	s.Properties = map[string]*jsonschema.Schema{}
	for _, f := range fieldsOf(v.Type()) {
		value := v.FieldByIndex(f.index)
		s.Properties[f.name] = b.annotate(b.value(value, strings.TrimPrefix(shape+"."+f.name, "."), f.tag), v.Type(), f, value)
	}
	b.Respell(v.Type(), shape, s)
	// As a pattern, OpenClaw's other keys pass without being suggested.
	var lacking []string
	for _, key := range openclaw.Lacking(shape) {
		if key == openclaw.Any {
			s.AdditionalProperties = nil
		} else {
			delete(s.Properties, key)
			lacking = append(lacking, regexp.QuoteMeta(key))
		}
	}
	if len(lacking) > 0 {
		s.PatternProperties["^("+strings.Join(lacking, "|")+")$"] = &jsonschema.Schema{Description: "One of OpenClaw's settings, which Crewgate does not have."}
	}
	return s
}

func (b *Schemas) annotate(s *jsonschema.Schema, parent reflect.Type, f field, value reflect.Value) *jsonschema.Schema {
	if s.Ref != "" {
		// Draft 7 ignores what stands beside a reference.
		s = &jsonschema.Schema{AllOf: []*jsonschema.Schema{s}}
	}
	if embedded := f.index[:len(f.index)-1]; len(embedded) > 0 {
		s.Description = b.Descriptions[parent.FieldByIndex(embedded).Type.Name()+"."+f.name]
	} else {
		s.Description = b.Descriptions[parent.Name()+"."+f.name]
	}
	if value.Kind() != reflect.Struct && !value.IsZero() {
		s.Default, _ = json.Marshal(value.Interface()) // It is plain data.
	}
	return s
}

// define returns a reference, so that a schema which recurs is written once.
func (b *Schemas) define(name string, s *jsonschema.Schema) *jsonschema.Schema {
	text, _ := json.Marshal(s) // Marshalling the root reports any failure.
	if b.names[string(text)] == "" {
		for base, n := name, 2; b.definitions[name] != nil; n++ {
			name = base + strconv.Itoa(n)
		}
		b.names[string(text)], b.definitions[name] = name, s
	}
	return &jsonschema.Schema{Ref: "#/definitions/" + b.names[string(text)]}
}

func (b *Schemas) scalar(kind reflect.Kind, shape string, tag reflect.StructTag) *jsonschema.Schema {
	deferred := b.define("variable", &jsonschema.Schema{Types: []string{"string", "null", "object"}, Pattern: variablePattern, Required: []string{mapOnlyToInclude}})
	either := func(forms ...*jsonschema.Schema) *jsonschema.Schema {
		return &jsonschema.Schema{AnyOf: append(forms, deferred)}
	}
	text := &jsonschema.Schema{Types: []string{"string", "number", "boolean"}}
	switch values := strings.Fields(tag.Get("enum")); {
	case kind == reflect.Bool:
		bit := &jsonschema.Schema{Type: "integer", Minimum: new(0.0), Maximum: new(1.0)}
		return b.define("switch", either(&jsonschema.Schema{Type: "boolean"}, bit, inAnyCase(strings.Fields("true false yes no on off 1 0"))))
	case kind != reflect.String:
		least, most := boundsOf(kind, tag)
		number := &jsonschema.Schema{Type: "integer", Minimum: &least, Maximum: &most}
		if kind == reflect.Float64 {
			number.Type = "number"
		}
		return b.define(number.Type, either(number, &jsonschema.Schema{Type: "string", Pattern: numberPattern}))
	case len(values) > 0:
		suggested := &jsonschema.Schema{}
		for _, value := range values {
			suggested.Enum = append(suggested.Enum, value)
		}
		return either(suggested, inAnyCase(append(append(values, ""), otherValues(shape)...)))
	case field{tag: tag}.has("secret"):
		reference := b.mapOf(&jsonschema.Schema{Not: &jsonschema.Schema{}})
		reference.Required, reference.Properties = []string{"source"}, map[string]*jsonschema.Schema{
			"source": {Type: "string", Examples: []any{"env", "file"}}, "provider": {Type: "string"}, "id": {Type: "string"},
		}
		return b.define("secret", either(text, reference))
	}
	return b.define("text", either(text))
}

// otherValues returns those of OpenClaw's values that have a substitute at a shape.
func otherValues(shape string) (values []string) {
	for value := range strings.FieldsSeq(`tailnet auto 127.0.0.1 localhost 0.0.0.0 trusted-proxy adaptive max ultra dm user
		trace fatal silent queue steer-backlog steer+backlog`) {
		if substitute, _ := openclaw.Substitute(shape, value); substitute != value {
			values = append(values, value)
		}
	}
	return values
}

// inAnyCase spells out both cases of each letter, as a schema's patterns take no flags.
func inAnyCase(words []string) *jsonschema.Schema {
	var pattern strings.Builder
	for i, word := range words {
		if i > 0 {
			pattern.WriteByte('|')
		}
		for _, c := range regexp.QuoteMeta(word) {
			if unicode.IsLetter(c) {
				pattern.WriteString("[" + string(c) + string(unicode.ToUpper(c)) + "]")
			} else {
				pattern.WriteRune(c)
			}
		}
	}
	return &jsonschema.Schema{Type: "string", Pattern: `^\s*(` + pattern.String() + `)\s*$`}
}
