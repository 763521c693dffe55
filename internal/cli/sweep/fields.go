package sweep

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.yaml.in/yaml/v3"

	"github.com/scope/scope/internal/text"
)

// nullTag marks a key with nothing after it.
const nullTag = "!!null"

// A reader reads a spec's values for one case, and keeps the first error. It is
// written out, and not left to yaml.Decode, because any value can hold a
// parameter, and every error must name its line and key.
type reader struct {
	path   string
	params map[string]string // what each placeholder stands for
	err    error
}

// A field is a value of the spec, which may be missing. Its methods return a usable
// value even after a mistake, so that callers need not check each one.
type field struct {
	*reader
	key  string     // its whole path, such as "load.rate"
	node *yaml.Node // nil if it is missing
	line int
}

func (f field) given() bool { return f.node != nil && f.node.Tag != nullTag }

// fail records a mistake in this field, unless there was an earlier one.
func (f field) fail(format string, args ...any) {
	if f.err != nil {
		return
	}
	key := text.Clip(cmp.Or(f.key, "the spec"), 80)
	f.err = fmt.Errorf("%s:%d: %s: %s", f.path, f.line, key, fmt.Sprintf(format, args...))
}

// keyOf returns the path of a key within this field.
func (f field) keyOf(name string) string { return strings.TrimPrefix(f.key+"."+name, ".") }

// at returns another field of the same spec. It follows a YAML alias.
func (f field) at(key string, node *yaml.Node, line int) field {
	if node != nil && node.Kind == yaml.AliasNode {
		node = node.Alias
	}
	return field{reader: f.reader, key: key, node: node, line: line}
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
		value := f.at(f.keyOf(name), pair[1], pair[0].Line)
		if first, twice := values[name]; twice {
			value.fail("is given on line %d too", first.line)
		}
		names = append(names, name)
		values[name] = value
	}
	return names, values
}

// section returns a mapping that may have only these keys. Each key gets a field,
// whether it was given or not.
func (f field) section(keys ...string) map[string]field {
	names, values := f.entries()
	for _, name := range names {
		if !slices.Contains(keys, name) {
			values[name].fail("there is no such key; those here are %s", strings.Join(keys, ", "))
		}
	}
	for _, key := range keys {
		if _, ok := values[key]; !ok {
			values[key] = f.at(f.keyOf(key), nil, f.line)
		}
	}
	return values
}

// items returns the fields of a list. A single value is taken as a list of one.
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
	case isBarePlaceholder(n):
		return "{" + n.Content[0].Value + "}"
	default:
		f.fail("must be a single value")
	}
	return ""
}

// isBarePlaceholder recognises {name} without quotes, which YAML reads as a mapping
// with one key and no value.
func isBarePlaceholder(n *yaml.Node) bool {
	return n.Kind == yaml.MappingNode && n.Style == yaml.FlowStyle && len(n.Content) == 2 && n.Content[1].Tag == nullTag
}

// placeholder matches {name}, and two things that only look like it: {{name}}
// stands for the letters {name}, and ${name} is left for a shell.
var placeholder = regexp.MustCompile(`\{\{[A-Za-z_][\w-]*\}\}|\$?\{[A-Za-z_][\w-]*\}`)

// text returns a value with the case's parameters filled in.
func (f field) text(otherwise string) string {
	if !f.given() {
		return otherwise
	}
	return placeholder.ReplaceAllStringFunc(f.raw(), func(found string) string {
		if strings.HasPrefix(found, "$") {
			return found
		}
		name := found[1 : len(found)-1]
		if strings.HasPrefix(name, "{") {
			return name
		}
		value, ok := f.params[name]
		if !ok {
			known := strings.Join(slices.Sorted(maps.Keys(f.params)), ", ")
			f.fail("%s is not one of %s; for the letters themselves, write {%[1]s}", found, known)
		}
		return value
	})
}

// texts returns the text of each item of a list. It leaves out one that a parameter
// made empty, so that a flag can be switched off.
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

// variable returns the name of an environment variable, which must be set. The
// message does not repeat the name, in case it is the secret itself.
func (f field) variable() string {
	name := f.text("")
	if name != "" && os.Getenv(name) == "" {
		f.fail("must name a variable that is set")
	}
	return name
}

// oneOf returns a value in lower case. The first choice is the default.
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
