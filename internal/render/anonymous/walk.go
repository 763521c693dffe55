package anonymous

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"reflect"
	"slices"
	"strings"

	"github.com/scope/scope/profile"
)

// ownWords are the fields that hold only scope's own words. They are left alone,
// because a machine may be named "cpu" or "linux".
var ownWords = []string{
	"Schema", "Tool", "Status", "Cause", "Rule", "Severity", "Backend", "OS", "Arch",
	"MemoryLimitSource", "TokenSource", "EnergySource", "Format", "Unrated",
}

// walk changes every string that can be reached from v. It uses reflection so that
// a field added to the run later is covered without a change here.
func (f *Filter) walk(v reflect.Value) {
	if !v.CanSet() {
		return
	}
	switch p := v.Addr().Interface().(type) {
	case *profile.Request:
		f.Request(p)
	case *profile.Attrs:
		*p = f.attrs(*p)
	case *profile.Counts:
		*p = f.errorCounts(*p)
	case *profile.Evidence:
		p.Path = f.pointer(p.Path)
	case *json.RawMessage: // It is a value of Meta, which is kept whole or not at all.
		if f.identifies(*p) {
			*p = json.RawMessage(`"` + gone + `"`)
		}
	default:
		f.walkByKind(v)
	}
}

func (f *Filter) walkByKind(v reflect.Value) {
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
			f.walkField(v.Type().Field(i).Name, v.Field(i))
		}
	case reflect.Map:
		rewriteMap(v, f.Name, func(_ string, value reflect.Value) { f.walk(value) })
	}
}

func (f *Filter) walkField(name string, v reflect.Value) {
	isByAttr := name == "Attrs" && v.Kind() == reflect.Map && v.Type().Elem().Kind() == reflect.Map
	switch {
	case slices.Contains(ownWords, name):
	case name == "Errors" && v.Kind() == reflect.Map:
		rewriteMap(v, f.errorKind, func(string, reflect.Value) {})
	case isByAttr: // These are figures by an attribute's key, and then by its value.
		rewriteMap(v, f.Name, func(key string, byValue reflect.Value) {
			rename := func(value string) string { return f.attrValue(key, value) }
			rewriteMap(byValue, rename, func(_ string, figures reflect.Value) { f.walk(figures) })
		})
	default:
		f.walk(v)
	}
}

// rewriteMap replaces a map by one with each key renamed and each value changed.
// It goes in the order of the keys, so that the same name always gets the "(2)".
func rewriteMap(m reflect.Value, rename func(string) string, change func(key string, value reflect.Value)) {
	if m.Len() == 0 || m.Type().Key().Kind() != reflect.String {
		return
	}
	keys := m.MapKeys()
	slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
	rewritten := reflect.MakeMap(m.Type())
	for _, key := range keys {
		// A map's own values cannot be set, so each is copied first.
		value := reflect.New(m.Type().Elem()).Elem()
		value.Set(m.MapIndex(key))
		change(key.String(), value)
		rewritten.SetMapIndex(reflect.ValueOf(rename(key.String())).Convert(key.Type()), value)
	}
	m.Set(rewritten)
}

// identifies reports whether any key or string of a JSON value would be changed.
func (f *Filter) identifies(value []byte) bool {
	decoder := json.NewDecoder(bytes.NewReader(value))
	for {
		token, err := decoder.Token()
		if err != nil {
			return !errors.Is(err, io.EOF)
		}
		if s, isString := token.(string); isString && f.text(s) != s {
			return true
		}
	}
}

var (
	unescapeKey = strings.NewReplacer("~1", "/", "~0", "~")
	escapeKey   = strings.NewReplacer("/", "~1", "~", "~0")
)

// pointer renames the keys in a JSON Pointer, so that it still leads to its figure.
func (f *Filter) pointer(pointer string) string {
	keys := strings.Split(pointer, "/")
	renamed := make([]string, len(keys))
	for i, key := range keys {
		key = unescapeKey.Replace(key)
		if i >= 2 && keys[i-2] == "attrs" {
			key = f.attrValue(unescapeKey.Replace(keys[i-1]), key)
		} else {
			key = f.Name(key)
		}
		renamed[i] = escapeKey.Replace(key)
	}
	return strings.Join(renamed, "/")
}
