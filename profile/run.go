// Package profile is scope's data model: what every other package writes or reads.
//
// While a program runs, what scope measures becomes a series of records. A [Record]
// is one line of the recording, and [Writer] and [Reader] store and load them.
// Package analyze folds the records into a [Run], which is the content of run.json
// and what every report is made from.
//
// A phase is a named span of time, such as one decode, and a [Group] is the phases
// that share a name. A [Request] is one timed generation, and a [Throughput] is what
// many add up to. A stretch is a part of a run's time, which [Coverage] describes.
//
// What was not measured is absent: a nil pointer in Go, and no key in JSON.
// Run.Notes says why. Sizes are in bytes and shares run from 0 to 1.
package profile

import (
	"encoding/json"
	"time"
)

// Schema names the version of run.json that this package writes.
const Schema = "scope.run/1"

// Status says how a run ended.
type Status string

// The statuses of a run.
const (
	StatusOK          Status = "ok"          // stopped in the normal way
	StatusFailed      Status = "failed"      // the program reported an error, or panicked
	StatusInterrupted Status = "interrupted" // the process ended without stopping the profile
	StatusRunning     Status = "running"     // a snapshot of a profile that is still open
)

// A Run is everything that is known about one profile.
type Run struct {
	Schema    string    `json:"schema"`            // The version of this format.
	Tool      Tool      `json:"tool"`              // What made the recording.
	ID        string    `json:"id,omitempty"`      // Random, to tell a copy from another run.
	Label     string    `json:"label,omitempty"`   // The name given to the run.
	Status    Status    `json:"status"`            // How the run ended.
	Error     string    `json:"error,omitempty"`   // The first failure that the program reported.
	Exit      *Exit     `json:"exit,omitzero"`     // How the command of scope run ended.
	Command   []string  `json:"command,omitempty"` // The command line, with "***" for whatever is not known to be harmless.
	StartedAt time.Time `json:"started_at"`        // When the profile began.
	DurationS float64   `json:"duration_s"`        // From the start to the last reading.

	Stretch    *Coverage   `json:"stretch,omitzero"`      // If this is a stretch of a longer run, which one. started_at and duration_s are then the stretch's.
	ClockSteps []ClockStep `json:"clock_steps,omitempty"` // Jumps of the wall clock, oldest first.

	Host          Host      `json:"host"`                    // The machine, and the limits on the process.
	Model         *Model    `json:"model,omitzero"`          // The model's files, if they were named.
	Devices       []Device  `json:"devices"`                 // The GPUs that were sampled.
	Disks         []Disk    `json:"disks"`                   // The machine's physical disks.
	Processes     []Process `json:"processes,omitempty"`     // Each process of the tree that was seen, oldest first; at most 128.
	MachineBefore Machine   `json:"machine_before,omitzero"` // The machine at the start.
	MachineAfter  Machine   `json:"machine_after,omitzero"`  // The machine at the last reading.
	Notes         []string  `json:"notes"`                   // What is absent or approximate, and why.
	Sampler       Sampler   `json:"sampler"`                 // How well the sampler kept up.

	Phases     []Phase                           `json:"phases"`              // The first phases, in the order in which they began.
	Total      Group                             `json:"total"`               // The whole run.
	Groups     map[string]*Group                 `json:"groups"`              // Each group of phases, by name.
	Throughput *Throughput                       `json:"throughput,omitzero"` // What the token timers saw.
	Labels     map[string]*Throughput            `json:"labels,omitempty"`    // The same for the ended requests of each label, such as a model.
	Attrs      map[string]map[string]*Throughput `json:"attrs,omitempty"`     // The same for each value of each attribute, by key and then by value.
	Slowest    []Request                         `json:"slowest,omitempty"`   // The 20 requests with the longest latency, whatever their outcome, slowest first. Warm-ups and upstream calls are left out.
	Upstream   *Throughput                       `json:"upstream,omitzero"`   // A gateway's own calls to its engines, which are not in throughput.
	Recent     *Recent                           `json:"recent,omitzero"`     // The last minutes of a longer run.
	Window     *Window                           `json:"window,omitzero"`     // The measured window, if one was asked for.
	WorldSize  int                               `json:"world_size,omitzero"` // How many ranks its launcher started, if it is one of several.
	Ranks      []Rank                            `json:"ranks,omitempty"`     // The runs that this one was merged from.
	Growth     *Growth                           `json:"growth,omitzero"`     // Trends over repeated work, if there was enough.
	Diagnosis  Diagnosis                         `json:"diagnosis"`           // What limited the run.
	Sums       *Sums                             `json:"sums,omitzero"`       // The sketches behind the distributions, for merging and drawing them.
}

// A Rank is one of the runs in a merged one.
type Rank struct {
	Name               string   `json:"name"`                           // Its directory's name.
	ID                 string   `json:"id,omitempty"`                   // The id of its own run.
	Hostname           string   `json:"hostname,omitempty"`             // Its machine.
	Status             Status   `json:"status"`                         // How it ended.
	DurationS          float64  `json:"duration_s"`                     // Its length.
	RSSPeakBytes       *int64   `json:"rss_peak_bytes,omitzero"`        // Its most resident memory.
	GPUMemoryPeakBytes *int64   `json:"gpu_memory_peak_bytes,omitzero"` // The most on any one card: its own, where that is known.
	OutputTokensPerS   *float64 `json:"output_tokens_per_s,omitzero"`   // Over all its requests.
	DecodeTokensPerS   *float64 `json:"decode_tokens_per_s,omitzero"`   // What one of its streams saw.
	Cause              string   `json:"cause,omitempty"`                // The verdict on its longest group, of those with tokens if any has them.
	Slowest            bool     `json:"slowest,omitzero"`               // It decoded most slowly or, unless all decoded, ran longest.
}

// Tool identifies the program that made a recording.
type Tool struct {
	Name    string `json:"name"`    // Always "scope".
	Version string `json:"version"` // The module's version, or "devel".
}

// A Phase is one named span of time.
type Phase struct {
	Name       string                     `json:"name"`                // The phase's name.
	Group      string                     `json:"group"`               // The group that it counts toward.
	StartS     float64                    `json:"start_s"`             // Since the start of the run.
	EndS       float64                    `json:"end_s"`               // The end of the run, if unfinished.
	Tokens     int64                      `json:"tokens,omitzero"`     // Tokens that the program gave it.
	Meta       map[string]json.RawMessage `json:"meta,omitempty"`      // The program's own values.
	Unfinished bool                       `json:"unfinished,omitzero"` // It was open when the run ended.
}

// A Dist summarises durations, in milliseconds. Percentiles are nearest-rank,
// and within 1% of the exact value.
type Dist struct {
	Count int64   `json:"count"` // How many durations.
	Mean  float64 `json:"mean"`  // Exact.
	Min   float64 `json:"min"`   // Exact.
	P50   float64 `json:"p50"`   // The median.
	P90   float64 `json:"p90"`   // Needs 10 durations to differ from max.
	P95   float64 `json:"p95"`   // Needs 20.
	P99   float64 `json:"p99"`   // Needs 100.
	Max   float64 `json:"max"`   // Exact.
}

// Growth is how the least memory in use changed over repeated work. The first
// quarter of that work is taken as warm-up, and the rest is cut into six parts.
type Growth struct {
	Unit         string `json:"unit"`                   // What was repeated: "request", or else "phase".
	Repeats      int64  `json:"repeats"`                // How many times in all.
	Memory       *Trend `json:"memory,omitzero"`        // Anonymous and swapped memory, and that of children, in bytes.
	Retained     *Trend `json:"retained,omitzero"`      // The same with Go's heap counted as what survives its collections.
	GPUMemory    *Trend `json:"gpu_memory,omitzero"`    // Summed over cards, in bytes.
	Goroutines   *Trend `json:"goroutines,omitzero"`    // Goroutines.
	OpenRequests *Trend `json:"open_requests,omitzero"` // Open requests, since rising load takes memory too.
}

// A Trend is the troughs of one figure.
type Trend struct {
	Troughs   []float64 `json:"troughs"`    // The lowest reading in each of the six parts.
	PerRepeat float64   `json:"per_repeat"` // The change from the first to the last, for each repeat.
	PerS      float64   `json:"per_s"`      // The same for each second.
}

// Exit is how a command ended.
type Exit struct {
	Code       int    `json:"code"`                  // Its exit code, or 128 plus its signal.
	Signal     string `json:"signal,omitempty"`      // The signal that ended it.
	TimedOut   bool   `json:"timed_out,omitzero"`    // It was ended for running too long.
	StderrTail string `json:"stderr_tail,omitempty"` // The end of its standard error, if that was asked for.
}
