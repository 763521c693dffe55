package phase

import (
	"math"
	"strings"
	"testing"

	"github.com/scope/scope/internal/testkit/testenv"
)

type panicsInJSON struct{}

func (panicsInJSON) MarshalJSON() ([]byte, error) { panic("no") }

func nestedLists(depth int) any {
	var value any = 1
	for range depth {
		value = []any{value}
	}
	return value
}

func TestMeta(t *testing.T) {
	cyclic := map[string]any{}
	cyclic["self"] = cyclic
	type config struct {
		Batch  int
		hidden []byte
	}
	fills := strings.Repeat("x", 1024-len(`k""`))
	for name, c := range map[string]struct {
		key        string
		value      any
		want, note string
	}{
		"a number":           {key: "k", value: 4, want: "4"},
		"unexported fields":  {key: "k", value: &config{4, make([]byte, 5000)}, want: `{"Batch":4}`},
		"a long secret":      {key: "api_key", value: strings.Repeat("s", 5000), want: `"***"`},
		"a nested secret":    {key: "k", value: map[string]string{"password": "x"}, want: `{"password":"***"}`},
		"exactly the limit":  {key: "k", value: fills, want: `"` + fills + `"`},
		"one byte more":      {key: "k", value: fills + "x", note: "over 1024 bytes"},
		"a long list":        {key: "k", value: make([]int, 1e6), note: "over 1024 bytes"},
		"a cycle":            {key: "k", value: cyclic, note: "cyclic"},
		"eight deep":         {key: "k", value: nestedLists(8), want: "[[[[[[[[1]]]]]]]]"},
		"nine deep":          {key: "k", value: nestedLists(9), note: "more than 8 deep"},
		"not a JSON number":  {key: "k", value: math.NaN(), note: "NaN"},
		"a panicking method": {key: "k", value: panicsInJSON{}, note: "panic: no"},
	} {
		t.Run(name, func(t *testing.T) {
			r := NewRecorder(nil)
			r.Begin("before").End()
			r.Begin("a", Tokens(1), Meta(c.key, c.value)).End()
			run := fold(r)
			if got := string(run.Phases[1].Meta[c.key]); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
			if c.note != "" {
				testenv.Mentions(t, run.Notes, c.note)
			}
		})
	}
}

func TestMetaValuesShareTheLimit(t *testing.T) {
	r := NewRecorder(nil)
	half := strings.Repeat("x", 600)
	r.Begin("a", Meta("first", half), Meta("second", half), Meta("third", 3)).End()
	run := fold(r)
	if meta := run.Phases[0].Meta; meta["first"] == nil || meta["second"] != nil || meta["third"] == nil {
		t.Errorf("got %s, want all but the second", meta)
	}
	testenv.Mentions(t, run.Notes, `meta "second" was left out`)
}

// countsEncodings stands for a part of a value that is dear to encode.
type countsEncodings struct{ n *int }

func (c countsEncodings) MarshalJSON() ([]byte, error) {
	*c.n++
	return []byte("0"), nil
}

func TestHugeMetaIsRefusedBeforeItIsEncoded(t *testing.T) {
	long := strings.Repeat("x", 2000)
	type inner struct{ Text string }
	for name, huge := range map[string]any{
		"a string":          long,
		"a list":            make([]int, 2000),
		"a field":           &inner{long},
		"an embedded field": struct{ inner }{inner{long}},
		"a map's key":       map[string]int{long: 1},
		"a map's value":     map[int]string{1: long},
	} {
		encodings := 0
		if _, err := encodeMeta("k", []any{countsEncodings{&encodings}, huge}, maxMeta); err == nil || encodings > 0 {
			t.Errorf("%s was encoded %d times, with the error %v", name, encodings, err)
		}
	}
}
