package profile

import (
	"encoding/json"
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/scope/scope/internal/testkit/testenv"
)

// A node is a JSON Schema.
type node struct {
	Dialect     string           `json:"$schema,omitempty"`
	Title       string           `json:"title,omitempty"`
	Description string           `json:"description,omitempty"`
	Ref         string           `json:"$ref,omitempty"`
	Type        string           `json:"type,omitempty"`
	Format      string           `json:"format,omitempty"`
	Enum        []string         `json:"enum,omitempty"`
	Minimum     *int             `json:"minimum,omitzero"`
	Maximum     *int             `json:"maximum,omitzero"`
	Items       *node            `json:"items,omitzero"`
	Values      *node            `json:"additionalProperties,omitzero"`
	Required    []string         `json:"required,omitempty"`
	Properties  map[string]*node `json:"properties,omitempty"`
	Defs        map[string]*node `json:"$defs,omitempty"`
}

// A generator makes the schema and the reference from the types' comments.
type generator struct {
	t        *testing.T
	comments map[string]string // by Type.Field
	defs     map[string]*node
	queue    []reflect.Type
}

func TestSchemaAndReferenceAreCurrent(t *testing.T) {
	g := generator{t: t, comments: fieldComments(), defs: map[string]*node{}}
	root := g.node(reflect.TypeFor[Run]())
	var page strings.Builder
	page.WriteString("# run.json\n\n<!-- Generated from the types in profile/ by: go test ./profile -update -->\n\n" +
		"Sizes end in `_bytes`, spans in `_s` and latencies in `_ms`. Shares run from 0 to 1.\n" +
		"A figure that was not measured has no key; `notes` says why. Later releases may add keys.\n" +
		"The same as a JSON Schema: [run.schema.json](run.schema.json).\n")
	for i := 0; i < len(g.queue); i++ { //nolint:intrange // describing a type can add more
		g.describe(g.queue[i], &page)
	}
	g.defs["Run"].Properties["schema"].Enum = []string{Schema}
	root.Dialect = "https://json-schema.org/draft/2020-12/schema"
	root.Title = "scope's run.json"
	root.Defs = g.defs
	testenv.Golden(t, "../docs/run.schema.json", string(testenv.Must(json.MarshalIndent(root, "", " ")))+"\n")
	testenv.Golden(t, "../docs/run-json.md", page.String())
}

// fieldComments returns the comment that follows each struct field in this package.
func fieldComments() map[string]string {
	comments := map[string]string{}
	for _, path := range testenv.Must(filepath.Glob("*.go")) {
		file := testenv.Must(parser.ParseFile(token.NewFileSet(), path, nil, parser.ParseComments))
		for n := range ast.Preorder(file) {
			spec, isType := n.(*ast.TypeSpec)
			if !isType {
				continue
			}
			fields, isStruct := spec.Type.(*ast.StructType)
			if !isStruct {
				continue
			}
			for _, field := range fields.Fields.List {
				for _, name := range field.Names {
					comments[spec.Name.Name+"."+name.Name] = strings.TrimSpace(field.Comment.Text())
				}
			}
		}
	}
	return comments
}

func (g *generator) describe(t reflect.Type, page *strings.Builder) {
	def := g.defs[t.Name()]
	fmt.Fprintf(page, "\n## %s\n\n| key | type | meaning |\n|---|---|---|\n", t.Name())
	if t == reflect.TypeFor[Request]() {
		t = reflect.TypeFor[requestJSON]() // A Request marshals itself as this type.
	}
	for _, f := range reflect.VisibleFields(t) {
		key, options, _ := strings.Cut(f.Tag.Get("json"), ",")
		n := g.node(f.Type)
		n.Description = g.comments[t.Name()+"."+f.Name]
		if n.Description == "" {
			g.t.Errorf("%s.%s has no comment", t.Name(), f.Name)
		}
		if strings.HasSuffix(key, "_share") {
			n.Minimum = &leastShare
			n.Maximum = &greatestShare
		}
		def.Properties[key] = n
		if options == "" {
			def.Required = append(def.Required, key)
		}
		fmt.Fprintf(page, "| `%s` | %s | %s |\n", key, n.summary(), n.Description)
	}
}

func (g *generator) node(t reflect.Type) *node {
	switch t {
	case reflect.TypeFor[time.Time]():
		return &node{Type: "string", Format: "date-time"}
	case reflect.TypeFor[json.RawMessage]():
		return &node{}
	case reflect.TypeFor[Attrs]():
		return &node{Type: "object", Values: &node{Type: "string"}}
	case reflect.TypeFor[Sums](): // These are scope's own working, which go doc describes.
		return &node{Type: "object"}
	case reflect.TypeFor[Status]():
		return &node{Type: "string", Enum: []string{"ok", "failed", "interrupted", "running"}}
	case reflect.TypeFor[Severity]():
		return &node{Type: "string", Enum: []string{"info", "warning", "critical"}}
	}
	switch t.Kind() {
	case reflect.Pointer:
		return g.node(t.Elem())
	case reflect.Slice:
		return &node{Type: "array", Items: g.node(t.Elem())}
	case reflect.Map:
		return &node{Type: "object", Values: g.node(t.Elem())}
	case reflect.Struct:
		if g.defs[t.Name()] == nil {
			g.defs[t.Name()] = &node{Type: "object", Properties: map[string]*node{}}
			g.queue = append(g.queue, t)
		}
		return &node{Ref: "#/$defs/" + t.Name()}
	default:
		return &node{Type: scalarTypes[t.Kind()]}
	}
}

var leastShare, greatestShare = 0, 1

var scalarTypes = map[reflect.Kind]string{
	reflect.String:  "string",
	reflect.Bool:    "boolean",
	reflect.Int:     "integer",
	reflect.Int64:   "integer",
	reflect.Float64: "number",
}

func (n *node) summary() string {
	name := strings.TrimPrefix(n.Ref, "#/$defs/")
	switch {
	case name != "":
		return fmt.Sprintf("[%s](#%s)", name, strings.ToLower(name))
	case n.Items != nil:
		return "list of " + n.Items.summary()
	case n.Values != nil:
		return "map of " + n.Values.summary()
	case n.Enum != nil:
		return "`" + strings.Join(n.Enum, "`, `") + "`"
	case n.Type == "":
		return "any"
	}
	return n.Type
}
