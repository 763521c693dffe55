package sweep

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/scope/scope/internal/text"
)

// A reader reads a spec's values for one case, and keeps the first error. It is
// written out, and not left to yaml.Decode, because any value can hold a
// parameter, and every error must name its line and key.
type reader struct {
	path   string
	params map[string]string
	err    error
}

// A field is a value of the spec, which may be missing.
type field struct {
	*reader
	key  string
	node *yaml.Node
	line int
}

func (f field) given() bool { return f.node != nil && f.node.Tag != "!!null" }

func (f field) fail(format string, args ...any) {
	if f.err == nil {
		f.err = fmt.Errorf("%s:%d: %s: %s", f.path, f.line, text.Clip(cmp.Or(f.key, "the spec"), 80), fmt.Sprintf(format, args...))
	}
}

func (f field) at(key string, node *yaml.Node, line int) field {
	if node != nil && node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	return field{f.reader, key, node, line}
}

// entries returns a mapping's names in order, and its values.
func (f field) entries() (names []string, values map[string]field) {
	values = map[string]field{}
	if !f.given() {
		return nil, values
	}
	if f.node.Kind != yaml.MappingNode {
		f.fail("must have lines of the form name: value")
		return nil, values
	}
	for pair := range slices.Chunk(f.node.Content, 2) {
		name := pair[0].Value
		value := f.at(strings.TrimPrefix(f.key+"."+name, "."), pair[1], pair[0].Line)
		if first, twice := values[name]; twice {
			value.fail("is given on line %d too", first.line)
		}
		names, values[name] = append(names, name), value
	}
	return names, values
}

// section returns a mapping that may have only these keys.
func (f field) section(keys ...string) map[string]field {
	names, values := f.entries()
	for _, name := range names {
		if !slices.Contains(keys, name) {
			values[name].fail("there is no such key; those here are %s", strings.Join(keys, ", "))
		}
	}
	for _, key := range keys {
		if _, ok := values[key]; !ok {
			values[key] = f.at(strings.TrimPrefix(f.key+"."+key, "."), nil, f.line)
		}
	}
	return values
}

// items takes a single value as a list of one.
func (f field) items() (items []field) {
	if !f.given() {
		return nil
	}
	if f.node.Kind != yaml.SequenceNode {
		return []field{f}
	}
	for _, node := range f.node.Content {
		items = append(items, f.at(f.key, node, node.Line))
	}
	return items
}

// raw returns a value as it was typed.
func (f field) raw() string {
	switch n := f.node; {
	case n == nil:
	case n.Kind == yaml.ScalarNode && strings.ContainsRune(n.Value, 0):
		f.fail("cannot hold a NUL")
	case n.Kind == yaml.ScalarNode:
		return n.Value
	case n.Kind == yaml.MappingNode && n.Style == yaml.FlowStyle && len(n.Content) == 2 && n.Content[1].Tag == "!!null":
		return "{" + n.Content[0].Value + "}" // without quotes, YAML reads {name} as a mapping
	default:
		f.fail("must be a single value")
	}
	return ""
}

// A placeholder is {name}. {{name}} stands for those letters, and ${name} is a shell's.
var placeholder = regexp.MustCompile(`\{\{[A-Za-z_][\w-]*\}\}|\$?\{[A-Za-z_][\w-]*\}`)

// text returns a value with the case's parameters filled in.
func (f field) text(otherwise string) string {
	if !f.given() {
		return otherwise
	}
	return placeholder.ReplaceAllStringFunc(f.raw(), func(found string) string {
		name := found[1 : len(found)-1]
		if found[0] == '$' {
			return found
		}
		if name[0] == '{' {
			return name
		}
		value, ok := f.params[name]
		if !ok {
			f.fail("%s is not one of %s; for the letters themselves, write {%[1]s}", found, strings.Join(slices.Sorted(maps.Keys(f.params)), ", "))
		}
		return value
	})
}

// texts leaves out an item that a parameter made empty, so that a flag can be switched off.
func (f field) texts() (list []string) {
	for _, item := range f.items() {
		if s := item.text(item.raw()); s != "" || item.raw() == "" {
			list = append(list, s)
		}
	}
	return list
}

func (f field) integer(otherwise, least, most int) int {
	s := f.text(strconv.Itoa(otherwise))
	n, err := strconv.Atoi(s)
	if f.given() && (err != nil || n < least || n > most) {
		f.fail("must be a whole number from %d to %d, not %.40q", least, most, s)
		return otherwise
	}
	return n
}

func (f field) duration(otherwise time.Duration) time.Duration {
	s := f.text(otherwise.String())
	d, err := time.ParseDuration(s)
	if f.given() && (err != nil || d <= 0) {
		f.fail("must be a time such as 30s or 5m, not %.40q", s)
	}
	return d
}

func (f field) oneOf(choices ...string) string {
	s := f.text(choices[0])
	if !slices.Contains(choices, strings.ToLower(s)) {
		f.fail("must be %s, not %.40q", strings.Join(choices, " or "), s)
	}
	return strings.ToLower(s)
}

// check reports the error of something made from the value.
func (f field) check(err error) {
	if err != nil {
		f.fail("%v", err)
	}
}
