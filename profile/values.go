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
		b = appendString(b, v.Name)
		b = append(b, ':')
		// A whole number is written in full, as long as a float64 holds it exactly.
		if math.Abs(v.V) < 1<<53 && v.V == math.Trunc(v.V) {
			b = strconv.AppendInt(b, int64(v.V), 10)
		} else {
			b = strconv.AppendFloat(b, v.V, 'g', -1, 64)
		}
	}
	return append(b, '}')
}

// isPlain reports whether s can stand between JSON's quotes as it is.
func isPlain(s string) bool {
	for i := range len(s) {
		if c := s[i]; c < ' ' || c > '~' || c == '"' || c == '\\' {
			return false
		}
	}
	return true
}

func appendString(b []byte, s string) []byte {
	if !isPlain(s) {
		quoted, _ := json.Marshal(s) // A string always marshals.
		return append(b, quoted...)
	}
	b = append(b, '"')
	b = append(b, s...)
	return append(b, '"')
}

// valuesRoom guesses how many values a JSON object holds, to make room for them at once.
func valuesRoom(object []byte) int {
	const most = 64
	return min(bytes.Count(object, []byte(":")), most)
}

// UnmarshalJSON reads an object of numbers. It does not go through a map, which
// would lose their order.
func (vs *Values) UnmarshalJSON(data []byte) error {
	tokens := json.NewDecoder(bytes.NewReader(data))
	if first, err := tokens.Token(); err != nil || first != json.Delim('{') {
		return errors.New("values are not an object")
	}
	*vs = make(Values, 0, valuesRoom(data))
	for tokens.More() {
		key, err := tokens.Token()
		if err != nil {
			return err
		}
		name, _ := key.(string) // An object's keys are always strings.
		value, err := tokens.Token()
		v, isNumber := value.(float64)
		if err != nil || !isNumber {
			return fmt.Errorf("value %.64q is not a number", name)
		}
		*vs = append(*vs, Value{name, v})
	}
	_, err := tokens.Token() // This reads the closing brace.
	return err
}
