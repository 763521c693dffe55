package procprofile

import (
	"encoding/json"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/scope/scope/internal/cli/keeper"
	"github.com/scope/scope/internal/format/marker"
)

// A Mark begins a phase when a line of output matches its pattern. With no phase, it
// only ends one.
//
// If the pattern has a group named "id", the mark begins or ends the phase with that
// id, and such phases may overlap. Otherwise it ends the phase of the last mark. A
// group named "tokens" gives the phase's tokens.
type Mark struct {
	pattern string
	phase   string
	tokens  int
}

// ParseMark reads REGEX=PHASE.
func ParseMark(s string) (Mark, error) {
	i := strings.LastIndexByte(s, '=')
	if i <= 0 {
		return Mark{}, fmt.Errorf("--mark %q: want REGEX=PHASE", s)
	}
	if _, err := regexp.Compile(s[:i]); err != nil {
		return Mark{}, fmt.Errorf("--mark %q: %w", s, err)
	}
	return Mark{pattern: s[:i], phase: s[i+1:]}, nil
}

// mark applies a match of m.
func (f *feed) mark(m Mark, match keeper.Match) {
	f.mu.Lock()
	defer f.mu.Unlock()
	e := m.event(match)
	if count := match.Groups["tokens"]; count != "" {
		n, err := strconv.ParseUint(strings.TrimSpace(count), 10, 30)
		if err != nil {
			f.badMarks.add(`its "tokens" group is not a whole number in plain digits`)
			n = 0
		}
		e.Tokens = int(n)
	}
	line, _ := json.Marshal(e) // It holds only strings and whole numbers.
	if err := f.apply(line); err != nil {
		f.badMarks.add(err.Error())
	}
}

// event returns the marker that a match of m stands for.
func (m Mark) event(match keeper.Match) marker.Event {
	e := marker.Event{Phase: &m.phase, Tokens: m.tokens, T: match.At}
	id, overlaps := match.Groups["id"]
	if !overlaps {
		return e
	}
	e.ID = "mark:" + id // The prefix keeps it apart from the ids in the file of markers.
	e.Event = marker.Begin
	if m.phase == "" {
		e.Event = marker.End
		e.Phase = nil
	}
	return e
}

// Preset returns ready-made marks if args run one of llama.cpp's programs, and
// the flags that it needs in order to print what they match.
func Preset(args []string) (marks []Mark, flags []string) {
	switch strings.TrimSuffix(filepath.Base(args[0]), ".exe") {
	case "llama-bench":
		if !slices.Contains(args, "--progress") {
			flags = []string{"--progress"}
		}
		return llamaBenchMarks(args), flags
	case "llama-server":
		return llamaServerMarks(), nil
	case "llama-completion":
		return []Mark{
			{pattern: `main: load the model`, phase: "load"},
			{pattern: `generate: n_ctx`, phase: "generate"},
			{pattern: `perf_.*print`},
		}, nil
	}
	return nil, nil
}

func llamaServerMarks() []Mark {
	// The server works on several requests at once, and its log names each by a task
	// number. As a router it runs a server for each model, which number their tasks
	// apart, and it puts the server's port before each of their lines.
	const port = `^(?P<id>\[ *\d+\])?.*`
	const task = `: id +\d+ \| task (?P<id>\d+) \| `
	return []Mark{
		{pattern: `main: loading model`, phase: "load"},
		{pattern: `main: model loaded|all slots are idle`},
		{pattern: port + `launch_slot_` + task + `processing task`, phase: "request"},
		{pattern: port + `release` + task + `stop processing`},
	}
}

func llamaBenchMarks(args []string) []Mark {
	const progress = `^llama-bench: benchmark \d+/\d+: `
	return []Mark{
		{pattern: progress + `starting`, phase: "load"},
		{pattern: progress + `warmup`, phase: "warmup"},
		{pattern: progress + `depth run`, phase: "depth"},
		{pattern: progress + `prompt run`, phase: "prefill", tokens: benchTokens(args, 512, "-p", "--n-prompt")},
		{pattern: progress + `generation run`, phase: "decode", tokens: benchTokens(args, 128, "-n", "--n-gen")},
		{pattern: `^\s*[|{"\[]|^INSERT`}, // It is a result, in any of its formats.
	}
}

// benchTokens returns the tokens in each of llama-bench's runs, as the flag of those
// names gives them. It returns 0 if runs differ, because the output does not say
// which run is which.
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
	n, _ := strconv.Atoi(strings.Join(given, ",")) // A list or a range gives 0.
	return n
}
