package diagnose

import (
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/scope/scope/profile"
)

// escapeKey writes a name as one step of a JSON Pointer (RFC 6901).
var escapeKey = strings.NewReplacer("~", "~0", "/", "~1")

// cite turns pointers to figures into evidence. It finds where each figure
// stands in run.json by its address, so evidence cannot name one figure and
// show another. Figures that are absent are left out.
func (s *Subject) cite(figures []any) []profile.Evidence {
	evidence := []profile.Evidence{}
	for _, figure := range figures {
		pointer := reflect.ValueOf(figure)
		value, isNumber := numberAt(pointer)
		if !isNumber {
			continue
		}
		if path, found := s.pathOf(pointer); found {
			evidence = append(evidence, profile.Evidence{Path: path, Value: value})
		}
	}
	return evidence
}

// numberAt returns the finite number that pointer points at, if it does.
func numberAt(pointer reflect.Value) (value float64, ok bool) {
	if pointer.Kind() != reflect.Pointer || pointer.IsNil() {
		return 0, false
	}
	target := pointer.Elem()
	switch {
	case target.CanInt():
		return float64(target.Int()), true
	case target.CanFloat():
		value = target.Float()
		return value, !math.IsNaN(value) && !math.IsInf(value, 0)
	}
	return 0, false
}

// pathOf returns the JSON Pointer of a figure in run.json.
func (s *Subject) pathOf(figure reflect.Value) (path string, found bool) {
	// The group is searched first. Most figures are its own, and a run can have hundreds of groups.
	path, found = find(reflect.ValueOf(s.Group), figure)
	switch {
	case !found:
		return find(reflect.ValueOf(s.Run), figure)
	case s.Group == &s.Run.Total:
		return "/total" + path, true
	}
	return "/groups/" + escapeKey.Replace(s.Name) + path, true
}

// find returns the JSON Pointer from v to the number that target points at.
func find(v, target reflect.Value) (path string, found bool) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			return find(v.Elem(), target)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if rest, found := find(v.Field(i), target); found {
				name, _, _ := strings.Cut(v.Type().Field(i).Tag.Get("json"), ",")
				return "/" + name + rest, true
			}
		}
	case reflect.Slice:
		if v.Type() == reflect.TypeFor[[]profile.Phase]() {
			// The list of phases is long, and no rule cites it.
			return "", false
		}
		for i := range v.Len() {
			if rest, found := find(v.Index(i), target); found {
				return "/" + strconv.Itoa(i) + rest, true
			}
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			if rest, found := find(value, target); found {
				return "/" + escapeKey.Replace(key.String()) + rest, true
			}
		}
	default:
		return "", v.CanAddr() && v.Addr().Pointer() == target.Pointer()
	}
	return "", false
}
