// Package anonymous takes host names, paths and card UUIDs out of a run.
package anonymous

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/scope/scope/profile"
)

const gone = "…"

var (
	uuid    = regexp.MustCompile(`\b(GPU|MIG)-[0-9a-fA-F][0-9a-fA-F-]{3,}`)
	url     = regexp.MustCompile(`\b\w+://[^\s"']+`)
	address = regexp.MustCompile(`\b\d{1,3}(\.\d{1,3}){3}(:\d+)?\b|\b[a-zA-Z][\w.-]*:\d{2,5}\b|\blookup [\w.-]+|` +
		`\b([0-9a-fA-F]{1,4}:)+(:[0-9a-fA-F]{1,4})+\b|\b[0-9a-fA-F]{1,4}(:[0-9a-fA-F]{1,4}){7}\b`)
	// A path begins at a root, a dot or a drive, or else ends in a file's name.
	path = regexp.MustCompile(`(^|[^\pL\pN_…/\\.~-])((?:[A-Za-z]:[\\/]|\\\\|(?:~|\.\.?)?/)[^\s"'\x60,;:)>\]]+|[\w.-]+(?:[\\/][\w.-]+)+\.[A-Za-z]\w*)`)
	file = regexp.MustCompile(`[\\/]([^\\/.][^\\/]*\.[A-Za-z]\w*)$`)
)

// A Filter rewrites the strings of one run. A nil Filter changes nothing.
type Filter struct {
	known *strings.Replacer
	hosts *regexp.Regexp
	// Names stay distinct, since they are keys.
	to    map[string]string
	taken map[string]bool
}

// Apply changes run, and returns the Filter for names from its recording.
func Apply(run *profile.Run) *Filter {
	f := &Filter{to: map[string]string{}, taken: map[string]bool{}}
	var pairs, hosts []string
	for i, d := range run.Devices {
		if d.UUID != "" {
			pairs = append(pairs, d.UUID, fmt.Sprint("card-", i))
		}
	}
	// These may hold spaces, where the pattern for a path would stop.
	if m := run.Model; m != nil && strings.ContainsAny(m.Path, `/\`) {
		pairs = append(pairs, m.Path, gone+base(m.Path))
	}
	if len(run.Command) > 0 {
		name := run.Command[0]
		run.Command = []string{name[strings.LastIndexAny(name, `/\`)+1:]}
	}
	forget := func(host *string) {
		if short, _, _ := strings.Cut(*host, "."); short != "" {
			hosts = append(hosts, regexp.QuoteMeta(*host), regexp.QuoteMeta(short))
		}
		*host = ""
	}
	forget(&run.Host.Hostname)
	for i := range run.Ranks {
		forget(&run.Ranks[i].Hostname)
	}
	if run.Exit != nil {
		run.Exit.StderrTail = ""
	}
	if f.known = strings.NewReplacer(pairs...); hosts != nil {
		slices.SortFunc(hosts, func(a, b string) int { return len(b) - len(a) })
		f.hosts = regexp.MustCompile(`(?i)(\b|_)(?:` + strings.Join(slices.Compact(hosts), "|") + `)(\b|_)`)
	}
	f.walk(reflect.ValueOf(run).Elem())
	return f
}

// base keeps a file's own name, but not a folder's, which may be a person's.
func base(path string) string {
	if m := file.FindStringSubmatch(path); m != nil {
		return "/" + m[1]
	}
	return ""
}

// Name returns s without what identifies a machine.
func (f *Filter) Name(s string) string {
	if f == nil {
		return s
	}
	out, ok := f.to[s]
	if ok {
		return out
	}
	if out = f.text(s); out == s {
		return s
	}
	for n, first := 2, out; f.taken[out]; n++ {
		out = fmt.Sprintf("%s (%d)", first, n)
	}
	f.to[s], f.taken[out] = out, true
	return out
}

func (f *Filter) text(s string) string {
	s = f.known.Replace(s)
	for _, pattern := range []*regexp.Regexp{uuid, url, address} {
		s = pattern.ReplaceAllString(s, gone)
	}
	s = path.ReplaceAllStringFunc(s, func(found string) string {
		m := path.FindStringSubmatch(found)
		return m[1] + gone + base(m[2])
	})
	if f.hosts != nil {
		s = f.hosts.ReplaceAllString(s, "${1}"+gone+"${2}")
	}
	return s
}

// fixed are the fields that hold scope's own words, which a host's name may be one of.
var fixed = []string{"Schema", "Tool", "Status", "Cause", "Rule", "Severity", "Backend", "OS", "Arch", "MemoryLimitSource", "TokenSource", "EnergySource", "Format"}

// walk visits every string, so that a field added later is covered too.
func (f *Filter) walk(v reflect.Value) {
	if !v.CanSet() {
		return
	}
	switch p := v.Addr().Interface().(type) {
	case *profile.Evidence:
		p.Path = f.pointer(p.Path)
		return
	case *json.RawMessage:
		if f.tells(*p) {
			*p = json.RawMessage(`"` + gone + `"`)
		}
		return
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString(f.Name(v.String()))
	case reflect.Pointer:
		if !v.IsNil() {
			f.walk(v.Elem())
		}
	case reflect.Slice:
		for i := range v.Len() {
			f.walk(v.Index(i))
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if !slices.Contains(fixed, v.Type().Field(i).Name) {
				f.walk(v.Field(i))
			}
		}
	case reflect.Map:
		f.walkMap(v)
	}
}

// tells reports whether any key or string of a JSON value would be changed.
func (f *Filter) tells(value []byte) bool {
	for d := json.NewDecoder(bytes.NewReader(value)); ; {
		token, err := d.Token()
		if s, ok := token.(string); err != nil || (ok && f.text(s) != s) {
			return !errors.Is(err, io.EOF)
		}
	}
}

func (f *Filter) walkMap(v reflect.Value) {
	keys := v.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	for _, key := range keys {
		value := reflect.New(v.Type().Elem()).Elem()
		value.Set(v.MapIndex(key))
		f.walk(value)
		v.SetMapIndex(key, reflect.Value{})
		v.SetMapIndex(reflect.ValueOf(f.Name(key.String())), value)
	}
}

// pointer renames the keys in a JSON Pointer.
func (f *Filter) pointer(s string) string {
	keys := strings.Split(s, "/")
	for i, key := range keys {
		key = f.Name(strings.NewReplacer("~1", "/", "~0", "~").Replace(key))
		keys[i] = strings.NewReplacer("/", "~1", "~", "~0").Replace(key)
	}
	return strings.Join(keys, "/")
}
