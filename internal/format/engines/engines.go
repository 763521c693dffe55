// Package engines is the table of the inference engines that scope knows.
//
// Each engine has one descriptor, in a file of its own: how its programs are
// named, which of their flags tune it, and what it calls its metrics. To add an
// engine, write a descriptor and list it in [All]. The package holds only data and
// look-ups. Package cmdline uses it to decide which values of a command line may be
// stored, and package enginemetrics to read a Prometheus page.
package engines

import (
	"slices"
	"strings"
)

// All lists the descriptors.
var All = []*Engine{llamaCpp, ollama, vllm, sglang, tensorRTLLM, tgi}

// An Engine describes one inference engine.
type Engine struct {
	Name string
	// Programs are the names of its executables, and of the modules that are
	// run with "python -m".
	Programs []string
	// Settings are its tuning flags, the subcommands that take a model, and its
	// environment variables, by the kind of value that they take. Flags are
	// written with hyphens, though the engines also accept underscores.
	Settings map[Kind][]string

	// Metrics gives the gauge that each of its Prometheus metrics feeds.
	Metrics map[string]Gauge
	// CopyLabels tell apart series that repeat one figure, and must not be added up.
	CopyLabels []string
	// PartLabel, if set, splits a figure into parts. The series in which it is
	// empty is the total of the others.
	PartLabel string
}

// A Kind is the sort of value that a setting takes.
type Kind int

// The kinds of value.
const (
	// Unknown is the kind of whatever is not a setting.
	Unknown Kind = iota
	// Numbers are one number or several, with or without units: 8192, 32k, 1,2,4.
	Numbers
	// Choice is a short word from a list that the engine defines: q8_0, flashinfer.
	Choice
	// Model is a model's name on a hub: Qwen/Qwen3-8B, llama3:8b.
	Model
)

// A Gauge is scope's own name for a figure that engines publish.
type Gauge string

// The gauges.
const (
	// KVCacheUsage is the share of the KV cache in use, from 0 to 1.
	KVCacheUsage    Gauge = "kv_cache_usage"
	RequestsWaiting Gauge = "requests_waiting"
	RequestsRunning Gauge = "requests_running"
)

// Named returns the engine that a word of a command line starts, or nil. The word
// may be a path.
func Named(word string) *Engine {
	program := word[strings.LastIndexAny(word, `/\`)+1:]
	program = strings.TrimSuffix(program, ".exe")
	for _, e := range All {
		if slices.Contains(e.Programs, program) {
			return e
		}
	}
	return nil
}

// Takes returns the kind of value that a flag or subcommand of e takes. A nil
// Engine has no settings.
func (e *Engine) Takes(name string) Kind {
	if e == nil {
		return Unknown
	}
	if strings.HasPrefix(name, "--") {
		name = strings.ReplaceAll(name, "_", "-")
	}
	for kind, names := range e.Settings {
		if slices.Contains(names, name) {
			return kind
		}
	}
	return Unknown
}

// VariableTakes returns the kind of value that an environment variable takes, in
// whichever engine reads it.
func VariableTakes(name string) Kind {
	if name != strings.ToUpper(name) {
		return Unknown // It could only be a flag or a subcommand.
	}
	for _, e := range All {
		if kind := e.Takes(name); kind != Unknown {
			return kind
		}
	}
	return Unknown
}

// names splits a list that is written as words, to keep the descriptors short.
func names(list string) []string { return strings.Fields(list) }
