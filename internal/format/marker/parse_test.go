package marker

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/scope/scope/internal/testkit/testenv"
)

func TestLinesAsPeopleTypeThem(t *testing.T) {
	const load = `{"phase":"load"}`
	for line, want := range map[string]string{
		"load":                             load,
		"\uFEFF\t load\u00a0\r":            load,
		"load   # the weights, \"all\"":    load,
		"load // the weights":              load,
		`{"phase":"load"} # the weights`:   load,
		`{"event":"mark","Phase":"load"}`:  load,
		`{"phase":"load","tokens":null}`:   load,
		"step #3":                          `{"phase":"step #3"}`,
		"":                                 "null",
		"  # load":                         "null",
		`#{"phase":"load"}`:                "null",
		"```jsonl":                         "null",
		"/* load */":                       "null",
		"; load":                           "null",
		"-- load":                          "null",
		`{"error":0}`:                      "{}",
		`{"error":{}}`:                     "{}",
		"// load":                          "null",
		`{"tokens":12.0}`:                  `{"tokens":12}`,
		`{"tokens":"12"}`:                  `{"tokens":12}`,
		`{"tokens":1e3}`:                   `{"tokens":1000}`,
		`{"event":"TOKEN","id":17}`:        `{"event":"token","id":"17","tokens":1}`,
		`{"event":"token","tokens":0}`:     `{"event":"token"}`,
		`{"t":9007199254740993}`:           `{"t":9007199254740993}`,
		`{"t":1.5e9}`:                      `{"t":1500000000}`,
		`{"completion_tokens":50}`:         `{"output_tokens":50}`,
		`{"attrs":{"paid":true,"rank":0}}`: `{"attrs":{"paid":"true","rank":"0"}}`,
	} {
		e, err := Parse([]byte(line))
		if got := string(testenv.Must(json.Marshal(e))); err != nil || got != want {
			t.Errorf("%q gave %s and %v, want %s", line, got, err, want)
		}
	}
}

func TestBadLinesSayWhyAndQuoteNothing(t *testing.T) {
	for line, want := range map[string]string{
		"h\x00u\x00n\x00t\x00e\x00r\x00":                   "not UTF-8",
		"hunter\xe9":                                       "not UTF-8",
		`"phase": "hunter",`:                               "on one line",
		`[{"phase":"hunter"}]`:                             "neither a name nor",
		`{'phase': 'hunter'}`:                              "not valid JSON",
		`{"phase":"a"}{"phase":"hunter"}`:                  "one on each line",
		`{"phase":["hunter"]}`:                             `"phase" must be a string`,
		`{"tokens":"hunter"}`:                              `"tokens" must be a whole number`,
		`{"tokens":-1}`:                                    `"tokens" must be a whole number`,
		`{"tokens":1.5}`:                                   `"tokens" must be a whole number`,
		`{"tokens":1e999}`:                                 `"tokens" must be a whole number`,
		`{"id":"` + strings.Repeat("hunter", 30) + `"}`:    "over 128 bytes",
		`{"event":"my password is hunter2"}`:               "its event is not known",
		`{"phase":"a","my password is hunter2":1}`:         "one of its fields is not known",
		`{"phase":"a","meta":"hunter"}`:                    `"meta" must be an object`,
		`{"phase":"","group":"hunter"}`:                    "begins no phase",
		`{"phase":"a","usage":{"cache_read_tokens":1234}}`: `"cache_read_tokens" is not known`,
	} {
		e, err := Parse([]byte(line))
		if err == nil {
			err = e.CheckKind()
		}
		if err == nil {
			err = e.Unused(false)
		}
		if got := fmt.Sprint(err); !strings.Contains(got, want) || strings.Contains(got, "hunter") {
			t.Errorf("%q gave the error %q, want %q", line, got, want)
		}
	}
}

// split returns the lines of a stream that comes in those pieces.
func split(pieces ...string) string {
	var got string
	s := Splitter{Each: func(line []byte, whole bool) { got += fmt.Sprintf("%.10s/%d/%v ", line, len(line), whole) }}
	for _, piece := range pieces {
		testenv.Must(s.Write([]byte(piece)))
	}
	s.Flush()
	return got
}

func TestSplitter(t *testing.T) {
	got := split("a\r", "\nb\rc\n\n", strings.Repeat("x", MaxLine), "y\nla", "st")
	if want := "a/1/true b/1/true c/1/true /0/true xxxxxxxxxx/65536/false last/4/true "; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func FuzzLines(f *testing.F) {
	f.Add("load # a\r\n"+`{"event":"usage","id":1,"usage":{"prompt_tokens_details":{"cached_tokens":1}},"attrs":{"a":1}}`, uint8(9))
	f.Fuzz(func(t *testing.T, input string, cut uint8) {
		i := min(int(cut), len(input))
		if whole, pieces := split(input), split(input[:i], input[i:]); whole != pieces {
			t.Errorf("whole: %q, in two pieces: %q", whole, pieces)
		}
		for line := range strings.Lines(input) {
			e, _ := Parse([]byte(line))
			if e == nil {
				continue
			}
			if _, err := Parse(testenv.Must(json.Marshal(e))); err != nil {
				t.Errorf("%q cannot be read back: %v", line, err)
			}
		}
	})
}
