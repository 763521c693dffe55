package phase

import (
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/mask"
	"github.com/scope/scope/internal/text"
)

const (
	// maxMeta bounds the bytes in the keys and encoded values of one phase.
	maxMeta      = 1024
	maxMetaDepth = 8
)

var errTooLarge = fmt.Errorf("it is cyclic, or takes the phase's meta over %d bytes", maxMeta)

// attachMeta gives a listed phase its meta. The values are encoded at once, because
// the program may change them later, and outside the lock, because encoding can run
// the program's own code.
func (r *Recorder) attachMeta(position int, opts []Option) {
	meta, notes := encodeAllMeta(opts)
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, note := range notes {
		r.addNoteLocked(note)
	}
	if len(meta) > 0 {
		r.spans.list.edit(position).Meta = meta
	}
}

// encodeAllMeta encodes the Meta options, and returns a note for each that it left out.
func encodeAllMeta(opts []Option) (meta map[string]json.RawMessage, notes []string) {
	meta = map[string]json.RawMessage{}
	room := maxMeta
	for _, o := range opts {
		if o.kind != metaOption {
			continue
		}
		key := text.Clip(o.name, maxName)
		raw, err := encodeMeta(key, o.value, room-len(key))
		if err != nil {
			notes = append(notes, fmt.Sprintf("meta %q was left out: %s", key, mask.Error(err)))
			continue
		}
		meta[key] = raw
		room -= len(key) + len(raw)
	}
	return meta, notes
}

// encodeMeta returns value as masked JSON of at most room bytes.
func encodeMeta(key string, value any, room int) (json.RawMessage, error) {
	if s, ok := value.(string); ok && s != "" && mask.Secret(key) {
		value = mask.Hidden // A long secret should not cost the key its place.
	}
	var raw json.RawMessage
	var err error
	// The value's own MarshalJSON may panic.
	if panicked := guard.Call(func() { raw, err = marshalWithin(value, room) }); panicked != nil {
		return nil, panicked
	}
	if err != nil {
		return nil, err
	}
	if guard.JSONDepth(raw) > maxMetaDepth {
		return nil, fmt.Errorf("it nests more than %d deep", maxMetaDepth)
	}
	raw = mask.JSON(key, raw)
	if len(raw) > room {
		return nil, errTooLarge
	}
	return raw, nil
}

func marshalWithin(value any, room int) ([]byte, error) {
	if roomAfter(reflect.ValueOf(value), room) < 0 {
		return nil, errTooLarge
	}
	raw, err := json.Marshal(value)
	if len(raw) > room {
		return nil, errTooLarge
	}
	return raw, err
}

// roomAfter takes at least one byte from room for each part of v, and stops once
// room is negative. A huge or cyclic value is so refused before it is encoded.
func roomAfter(v reflect.Value, room int) int {
	room--
	if room < 0 {
		return room
	}
	switch v.Kind() {
	case reflect.String:
		room -= v.Len()
	case reflect.Pointer, reflect.Interface:
		room = roomAfter(v.Elem(), room)
	case reflect.Slice, reflect.Array:
		for i := 0; i < v.Len() && room >= 0; i++ {
			room = roomAfter(v.Index(i), room)
		}
	case reflect.Map:
		for entries := v.MapRange(); room >= 0 && entries.Next(); {
			room = roomAfter(entries.Key(), room)
			room = roomAfter(entries.Value(), room)
		}
	case reflect.Struct:
		for i := 0; i < v.NumField() && room >= 0; i++ {
			if field := v.Type().Field(i); field.IsExported() || field.Anonymous {
				room = roomAfter(v.Field(i), room)
			}
		}
	default:
	}
	return room
}
