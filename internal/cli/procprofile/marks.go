package procprofile

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/scope/scope/internal/format/marker"
)

// A Mark begins a phase when a line of output matches. With no phase it only
// ends the last one.
type Mark struct {
	pattern *regexp.Regexp
	phase   string
	tokens  int
}

// ParseMark reads REGEX=PHASE. A group named "tokens" gives the phase's tokens.
func ParseMark(s string) (Mark, error) {
	i := strings.LastIndexByte(s, '=')
	if i <= 0 {
		return Mark{}, fmt.Errorf("--mark %q: want REGEX=PHASE", s)
	}
	pattern, err := regexp.Compile(s[:i])
	if err != nil {
		return Mark{}, fmt.Errorf("--mark %q: %w", s, err)
	}
	return Mark{pattern: pattern, phase: s[i+1:]}, nil
}

// matchMarks returns the marker for the first mark that line matches, or nil.
func matchMarks(marks []Mark, line []byte) []byte {
	for _, m := range marks {
		found := m.pattern.FindSubmatch(line)
		if found == nil {
			continue
		}
		if i := m.pattern.SubexpIndex("tokens"); i >= 0 {
			m.tokens, _ = strconv.Atoi(string(found[i])) // otherwise it has none
		}
		event, _ := json.Marshal(marker.Event{Phase: &m.phase, Tokens: m.tokens})
		return event
	}
	return nil
}

// Preset returns ready-made marks if args run one of llama.cpp's programs, and
// the flags that it needs in order to print what they match.
func Preset(args []string) (marks []Mark, flags []string) {
	mark := func(pattern, phase string, tokens int) Mark { return Mark{regexp.MustCompile(pattern), phase, tokens} }
	switch strings.TrimSuffix(filepath.Base(args[0]), ".exe") {
	case "llama-bench":
		if !slices.Contains(args, "--progress") {
			flags = []string{"--progress"}
		}
		const prefix = `^llama-bench: benchmark \d+/\d+: `
		prompt, generated := benchTokens(args, 512, "-p", "--n-prompt"), benchTokens(args, 128, "-n", "--n-gen")
		return []Mark{
			mark(prefix+`starting`, "load", 0), mark(prefix+`warmup`, "warmup", 0), mark(prefix+`depth run`, "depth", 0),
			mark(prefix+`prompt run`, "prefill", prompt), mark(prefix+`generation run`, "decode", generated),
			mark(`^\s*[|{"\[]|^INSERT`, "", 0), // a result, in any of its formats
		}, flags
	case "llama-server":
		return []Mark{
			mark(`main: loading model`, "load", 0), mark(`launch_slot_.*processing task`, "request", 0),
			mark(`main: model loaded|all slots are idle`, "", 0),
		}, nil
	case "llama-completion":
		return []Mark{mark(`main: load the model`, "load", 0), mark(`generate: n_ctx`, "generate", 0), mark(`perf_.*print`, "", 0)}, nil
	}
	return nil, nil
}

// benchTokens is llama-bench's tokens in each run, or 0 if runs differ: it does
// not say which is which.
func benchTokens(args []string, usual int, names ...string) int {
	var given []string
	for i, arg := range args[:len(args)-1] {
		if arg == "-pg" {
			return 0
		}
		if slices.Contains(names, arg) {
			given = append(given, args[i+1])
		}
	}
	if given == nil {
		return usual
	}
	n, _ := strconv.Atoi(strings.Join(given, ","))
	return n
}
