package profile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
)

// A Value is one named reading. Counters are cumulative.
type Value struct {
	Name string
	V    float64
}

// Values are the readings of one tick. In JSON they are an object, in order.
type Values []Value

// Add appends a whole-numbered reading.
func (vs *Values) Add(name string, v int64) { *vs = append(*vs, Value{name, float64(v)}) }

// Get returns the reading of that name.
func (vs Values) Get(name string) (float64, bool) {
	for _, v := range vs {
		if v.Name == name {
			return v.V, true
		}
	}
	return 0, false
}

// MarshalJSON writes the values that are finite.
func (vs Values) MarshalJSON() ([]byte, error) { return vs.appendJSON(nil), nil }

func (vs Values) appendJSON(b []byte) []byte {
	b = append(b, '{')
	start := len(b)
	for _, v := range vs {
		if math.IsNaN(v.V) || math.IsInf(v.V, 0) {
			continue
		}
		if len(b) > start {
			b = append(b, ',')
		}
		b = append(appendString(b, v.Name), ':')
		if math.Abs(v.V) < 1<<53 && v.V == math.Trunc(v.V) {
			b = strconv.AppendInt(b, int64(v.V), 10)
		} else {
			b = strconv.AppendFloat(b, v.V, 'g', -1, 64)
		}
	}
	return append(b, '}')
}

func appendString(b []byte, s string) []byte {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted, _ := json.Marshal(s) // a string always marshals
			return append(b, quoted...)
		}
	}
	return append(append(append(b, '"'), s...), '"')
}

// UnmarshalJSON reads an object of numbers. It is written out because a map
// would lose the order, and most of a recording's bytes pass through here.
func (vs *Values) UnmarshalJSON(data []byte) error {
	rest, ok := bytes.CutPrefix(bytes.TrimSpace(data), []byte("{"))
	if !ok {
		return errors.New("values are not an object")
	}
	*vs = make(Values, 0, min(bytes.Count(rest, []byte(":")), 64))
	for {
		rest = bytes.TrimSpace(rest)
		if len(rest) == 0 || rest[0] == '}' {
			return nil
		}
		name, after, err := cutString(rest)
		if err != nil {
			return err
		}
		end := bytes.IndexAny(after, ",}")
		if end < 0 {
			return errors.New("values are cut short")
		}
		v, err := strconv.ParseFloat(string(bytes.Trim(after[:end], ": \t\r\n")), 64)
		if err != nil {
			return fmt.Errorf("value %.64q is not a number", name)
		}
		*vs = append(*vs, Value{name, v})
		rest = after[end+1:]
	}
}

// cutString decodes the JSON string that b starts with.
func cutString(b []byte) (s string, rest []byte, err error) {
	plain := b[0] == '"'
	for i := 1; i < len(b); i++ {
		switch {
		case b[i] == '\\':
			plain = false
			i++
		case b[i] > '~':
			plain = false
		case b[i] == '"' && plain:
			return string(b[1:i]), b[i+1:], nil
		case b[i] == '"':
			var decoded string
			err := json.Unmarshal(b[:i+1], &decoded)
			return decoded, b[i+1:], err
		}
	}
	return "", nil, errors.New("a value's name is cut short")
}
