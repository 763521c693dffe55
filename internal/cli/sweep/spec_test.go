package sweep

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/scope/scope/internal/testkit/testenv"
)

const goodSpec = `# a comment
grid:
  ctx: [8k, 512]
  flag: ["", --fast]
  mode: 010
command: [go, "-c={ctx}", {flag}, '${HOME} {{x}} {"a":1}', "{port}"]
env: {MODE: "{mode}"}
load:
  concurrency: {mode}
`

func mustParse(spec string) *Spec { return testenv.Must(parse("s.yaml", []byte(spec))) }

func TestSpecAsSavedAnywhere(t *testing.T) {
	windows := strings.ReplaceAll(goodSpec, "\n", "\r\n")
	utf16 := testenv.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows))
	for _, file := range []string{goodSpec, "\uFEFF" + windows, utf16, goodSpec + "---\n"} {
		s := mustParse(file)
		// The contexts are sorted by size, and an empty flag is left out.
		if got := s.Cases[0].Command; !slices.Equal(got, []string{"go", "-c=512", `${HOME} {x} {"a":1}`, "{port}"}) {
			t.Errorf("the first command is %q", got)
		}
		last := s.Cases[3]
		if last.Name != "ctx=8k,flag=--fast,mode=010" || last.Command[2] != "--fast" || !slices.Contains(last.Env, "MODE=010") {
			t.Errorf("the last case is %+v", last)
		}
		if last.Load.Concurrency != 10 || last.Window.Skip != 10 || last.Window.Measure != 40 {
			t.Errorf("its load is %+v, in the window %+v", last.Load, last.Window)
		}
	}
}

func TestOnlyALargerCaseOfTheSameKindCovers(t *testing.T) {
	s := mustParse(goodSpec)
	small, large, largeAndFast := s.Cases[0], s.Cases[2], s.Cases[3]
	if !s.covers(large, small) || s.covers(small, large) || s.covers(largeAndFast, small) {
		t.Error("only a larger context with the same flag covers the first case")
	}
}

func TestDigestIgnoresOnlyTimeLimits(t *testing.T) {
	digestOf := func(spec string) string { return mustParse(spec).Cases[0].digest }
	if digestOf(goodSpec+"timeout: 1m") != digestOf(goodSpec) {
		t.Error("a timeout makes it another case")
	}
	if digestOf(goodSpec+"  output_tokens: 9") == digestOf(goodSpec) {
		t.Error("another load is taken for the same case")
	}
}

func TestWrongSpecNamesLineAndKey(t *testing.T) {
	const head = "command: [go]\n"
	ten := fmt.Sprint("[", strings.Join(strings.Split("0123456789", ""), ","), "]\n")
	for spec, want := range map[string]string{
		"":                             "s.yaml: it is empty",
		"- a":                          "s.yaml:1: the spec: must have lines",
		"grid: {a: 1}":                 "s.yaml:1: command: is missing",
		"command: go build":            "s.yaml:1: command: must be a list",
		"command: [no-such-program]":   "s.yaml:1: command: exec: \"no-such-program\"",
		"command:\n- go\n- '{b}'":      "s.yaml:3: command: {b} is not one of dir, port",
		head + "\trepeats: 1":          "indent with spaces",
		head + "---\n" + head:          "more than one YAML document",
		head + "repeat: 2":             "s.yaml:2: repeat: there is no such key",
		head + "repeats: 0":            "s.yaml:2: repeats: must be a whole number from 1",
		head + head:                    "s.yaml:2: command: is given on line 1 too",
		head + "timeout: 30":           "s.yaml:2: timeout: must be a time",
		head + "memory_limit: lots":    "s.yaml:2: memory_limit: \"lots\" is not a size",
		head + "grid:\n  a: []":        "s.yaml:3: grid.a: has no values",
		head + "grid:\n  a: [1, 1]":    "s.yaml:3: grid.a: has \"1\" twice",
		head + "grid:\n  a: 1, 2":      "s.yaml:3: grid.a: write several values as [1, 2]",
		head + "memory_limit: 8":       "s.yaml:2: memory_limit: needs a unit",
		head + "env: {PATH: /nowhere}": "s.yaml:2: env.PATH: has no go",
		head + "gpus: GPU-none":        "s.yaml:2: gpus:",
		head + "metrics_key_env: NO":   "s.yaml:2: metrics_key_env: must name a variable that is set",
		head + "grows: [a]":            "s.yaml:2: grows: \"a\" is not in the grid",
		head + "window: {skip: 1}":     "s.yaml:2: window.measure: is missing",
		head + "load: {}":              "server.url: give the server's address",
		"server: {url: localhost}":     "s.yaml:1: server.url: must be a URL",
		"server: {url: 'http://a'}\nload:\n  prompts: nowhere":                              "s.yaml:3: load.prompts: open nowhere",
		"server: {url: 'http://a'}\nload: {rate: 1, concurrency: 1}":                        "s.yaml:2: load.rate: cannot go with",
		"server: {url: 'http://a'}\ngrid: {n: [1, x]}\nload:\n  concurrency: '{n}'":         "s.yaml:4: load.concurrency: must be a whole number from 1 to 4096, not \"x\"",
		head + "repeats: 2\ngrid:\n a: " + ten + " b: " + ten + " c: " + ten + " d: " + ten: "s.yaml:7: grid.d: this takes the grid past 10000 runs",
	} {
		if _, err := parse("s.yaml", []byte(spec)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q gave %v, want %s", spec, err, want)
		}
	}
}

func TestFolderNamesAreSafeAndDistinct(t *testing.T) {
	seen := map[string]bool{}
	for _, value := range []string{"../x", ".._x", "a b", "a/b", "1,b=2", strings.Repeat("x", 300), strings.Repeat("x", 301), "."} {
		name := folderName([]string{"a=" + value})
		if seen[name] || len(name) > 200 || strings.ContainsAny(name, "/ ") || strings.HasSuffix(name, ".") {
			t.Errorf("%q gave %q", value, name)
		}
		seen[name] = true
	}
}

func FuzzSpec(f *testing.F) {
	f.Add(goodSpec)
	f.Add("a: &a [*a]\ngrid: *a")
	f.Fuzz(func(t *testing.T, file string) {
		if strings.Contains(file, "prompts") || strings.Contains(file, "model") || strings.Contains(file, "gpus") {
			return // they name files
		}
		if s, err := parse("s.yaml", []byte(file)); err == nil && (len(s.Cases) == 0 || s.Plan() == "") {
			t.Error("a spec with no case")
		}
	})
}
