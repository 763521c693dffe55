package phase

import (
	"encoding/json"
	"errors"
	"fmt"
	"reflect"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/mask"
	"github.com/scope/scope/internal/text"
)

// maxMeta bounds the keys and encoded values of one phase.
const maxMeta, maxMetaDepth = 1024, 8

var errTooLarge = fmt.Errorf("it is cyclic, or takes the phase's meta over %d bytes", maxMeta)

// attachMeta encodes now, outside the lock: later the program may be changing
// the value.
func (r *Recorder) attachMeta(listed int, opts []Option) {
	meta, notes := encodeAllMeta(opts)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, note := range notes {
		r.addNoteLocked(note)
	}
	if len(meta) > 0 {
		r.spans.list.edit(listed).Meta = meta
	}
}

func encodeAllMeta(opts []Option) (meta map[string]json.RawMessage, notes []string) {
	meta = map[string]json.RawMessage{}
	room := maxMeta
	for i := range opts {
		if opts[i].kind != metaOption {
			continue
		}
		key := text.Clip(opts[i].name, maxName)
		raw, err := encodeMeta(key, opts[i].value, room-len(key))
		if err != nil {
			notes = append(notes, fmt.Sprintf("meta %q was left out: %s", key, mask.Error(err)))
			continue
		}
		meta[key] = raw
		room -= len(key) + len(raw)
	}
	return meta, notes
}

func encodeMeta(key string, value any, room int) (raw json.RawMessage, err error) {
	if s, ok := value.(string); ok && mask.Secret(key) && s != "" {
		value = mask.Hidden
	}
	panicked := guard.Call(func() {
		if left := room; !fits(reflect.ValueOf(value), &left) {
			err = errTooLarge
		} else if raw, err = json.Marshal(value); len(raw) > room {
			err = errTooLarge
		} else if guard.JSONDepth(raw) > maxMetaDepth {
			err = fmt.Errorf("it nests more than %d deep", maxMetaDepth)
		}
	})
	return raw, errors.Join(err, panicked)
}

// fits charges room at least one byte for each part of v, so that a huge or
// cyclic value is refused before it is encoded.
func fits(v reflect.Value, room *int) bool {
	if *room--; *room < 0 {
		return false
	}
	switch v.Kind() {
	case reflect.String:
		*room -= v.Len()
	case reflect.Pointer, reflect.Interface:
		return fits(v.Elem(), room)
	case reflect.Slice, reflect.Array:
		for i := 0; i < v.Len() && *room >= 0; i++ {
			fits(v.Index(i), room)
		}
	case reflect.Map:
		for it := v.MapRange(); it.Next() && fits(it.Key(), room); {
			fits(it.Value(), room)
		}
	case reflect.Struct:
		for i := range v.NumField() {
			if f := v.Type().Field(i); (f.IsExported() || f.Anonymous) && !fits(v.Field(i), room) {
				break
			}
		}
	default:
	}
	return *room >= 0
}
