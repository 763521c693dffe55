package profile

import (
	"encoding/json"
	"iter"
	"maps"
	"strings"
)

// Attrs are the attributes of a request, such as its model and tenant. The zero
// value has none. An Attrs never changes, and two are equal under == if they
// hold the same pairs. In JSON they are an object.
type Attrs struct {
	// pairs holds each key and then its value, in the order of the keys. Every
	// one is followed by attrEnd. A map would make Request incomparable.
	pairs string
}

// attrEnd is a byte that valid UTF-8 never contains.
const attrEnd = "\xff"

// With returns a copy of a in which key has the given value. An empty value
// removes the key. Invalid UTF-8 is replaced.
func (a Attrs) With(key, value string) Attrs {
	key = strings.ToValidUTF8(key, "\uFFFD")
	value = strings.ToValidUTF8(value, "\uFFFD")

	// The pair belongs at a.pairs[from:to], which is empty if the key is new.
	from, to := 0, 0
	for k, v := range a.All() {
		if k > key {
			break
		}
		to += len(k) + len(v) + 2*len(attrEnd)
		if k < key {
			from = to
		}
	}
	if value == "" {
		return Attrs{a.pairs[:from] + a.pairs[to:]}
	}
	return Attrs{a.pairs[:from] + key + attrEnd + value + attrEnd + a.pairs[to:]}
}

// Get returns the value of key, or "" if there is none.
func (a Attrs) Get(key string) string {
	for k, v := range a.All() {
		if k == key {
			return v
		}
	}
	return ""
}

// Len returns the number of attributes.
func (a Attrs) Len() int { return strings.Count(a.pairs, attrEnd) / 2 }

// All yields each key and its value, in the order of the keys.
func (a Attrs) All() iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		for rest := a.pairs; rest != ""; {
			var key, value string
			key, rest, _ = strings.Cut(rest, attrEnd)
			value, rest, _ = strings.Cut(rest, attrEnd)
			if !yield(key, value) {
				return
			}
		}
	}
}

// String returns the attributes as "key=value", with a space between two.
func (a Attrs) String() string {
	var pairs []string
	for key, value := range a.All() {
		pairs = append(pairs, key+"="+value)
	}
	return strings.Join(pairs, " ")
}

// MarshalJSON writes an object.
func (a Attrs) MarshalJSON() ([]byte, error) { return json.Marshal(maps.Collect(a.All())) }

// UnmarshalJSON reads an object of strings. It refuses one with far more keys
// than scope writes.
func (a *Attrs) UnmarshalJSON(data []byte) error {
	const maxKeys = 64
	var pairs map[string]string
	if err := json.Unmarshal(data, &pairs); err != nil {
		return err
	}
	if len(pairs) > maxKeys {
		return errTooLarge
	}
	*a = Attrs{}
	for key, value := range pairs {
		*a = a.With(key, value)
	}
	return nil
}
