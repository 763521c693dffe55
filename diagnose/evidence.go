package diagnose

import (
	"math"
	"reflect"
	"strconv"
	"strings"

	"github.com/scope/scope/profile"
)

var escapeKey = strings.NewReplacer("~", "~0", "/", "~1")

// cite finds where each figure stands in run.json, by its address. So evidence
// cannot name one figure and show another. Absent figures are left out.
func (s *Subject) cite(figures []any) []profile.Evidence {
	evidence := []profile.Evidence{}
	prefix := "/groups/" + escapeKey.Replace(s.Name)
	if s.Group == &s.Run.Total {
		prefix = "/total"
	}
	for _, figure := range figures {
		p := reflect.ValueOf(figure)
		if p.Kind() != reflect.Pointer || p.IsNil() {
			continue
		}
		var e profile.Evidence
		switch v := p.Elem(); {
		case v.CanFloat():
			e.Value = v.Float()
		case v.CanInt():
			e.Value = float64(v.Int())
		default:
			continue
		}
		if math.IsNaN(e.Value) || math.IsInf(e.Value, 0) {
			continue
		}
		// Most figures are the group's own, and a run can have hundreds of groups.
		if path, ok := find(reflect.ValueOf(s.Group), p); ok {
			e.Path = prefix + path
		} else if e.Path, ok = find(reflect.ValueOf(s.Run), p); !ok {
			continue
		}
		evidence = append(evidence, e)
	}
	return evidence
}

// find returns the JSON Pointer from v to the number that target points at.
func find(v, target reflect.Value) (path string, ok bool) {
	switch v.Kind() {
	case reflect.Pointer:
		if !v.IsNil() {
			return find(v.Elem(), target)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if path, ok := find(v.Field(i), target); ok {
				name, _, _ := strings.Cut(v.Type().Field(i).Tag.Get("json"), ",")
				return "/" + name + path, true
			}
		}
	case reflect.Slice:
		if v.Type() == reflect.TypeFor[[]profile.Phase]() {
			break // long, and holds no figure that a rule needs
		}
		for i := range v.Len() {
			if path, ok := find(v.Index(i), target); ok {
				return "/" + strconv.Itoa(i) + path, true
			}
		}
	case reflect.Map:
		for it := v.MapRange(); it.Next(); {
			if path, ok := find(it.Value(), target); ok {
				return "/" + escapeKey.Replace(it.Key().String()) + path, true
			}
		}
	default:
		return "", v.CanAddr() && v.Addr().Pointer() == target.Pointer()
	}
	return "", false
}
