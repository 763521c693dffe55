// Package profile is scope's data model.
//
// A [Run] is the content of run.json. A [Record] is one line of the recording
// from which a Run is computed; [Writer] and [Reader] store and load them.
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
	Command   []string  `json:"command,omitempty"` // The command line, with secrets and prose masked.
	StartedAt time.Time `json:"started_at"`        // When the profile began.
	DurationS float64   `json:"duration_s"`        // From the start to the last reading.

	Host          Host     `json:"host"`                    // The machine, and the limits on the process.
	Model         *Model   `json:"model,omitzero"`          // The model's files, if they were named.
	Devices       []Device `json:"devices"`                 // The GPUs that were sampled.
	Disks         []Disk   `json:"disks"`                   // The machine's physical disks.
	MachineBefore Machine  `json:"machine_before,omitzero"` // The machine at the start.
	MachineAfter  Machine  `json:"machine_after,omitzero"`  // The machine at the last reading.
	Notes         []string `json:"notes"`                   // What is absent or approximate, and why.
	Sampler       Sampler  `json:"sampler"`                 // How well the sampler kept up.

	Phases     []Phase                `json:"phases"`              // The first phases, in the order in which they began.
	Total      Group                  `json:"total"`               // The whole run.
	Groups     map[string]*Group      `json:"groups"`              // Each group of phases, by name.
	Throughput *Throughput            `json:"throughput,omitzero"` // What the token timers saw.
	Labels     map[string]*Throughput `json:"labels,omitempty"`    // The same for the ended requests of each label, such as a model.
	Upstream   *Throughput            `json:"upstream,omitzero"`   // A gateway's own calls to its engines, which are not in throughput.
	Recent     *Recent                `json:"recent,omitzero"`     // The last minutes of a longer run.
	Window     *Window                `json:"window,omitzero"`     // The measured window, if one was asked for.
	WorldSize  int                    `json:"world_size,omitzero"` // How many ranks its launcher started, if it is one of several.
	Ranks      []Rank                 `json:"ranks,omitempty"`     // The runs that this one was merged from.
	Growth     *Growth                `json:"growth,omitzero"`     // Trends over repeated work, if there was enough.
	Diagnosis  Diagnosis              `json:"diagnosis"`           // What limited the run.
	Sums       *Sums                  `json:"sums,omitzero"`       // The sketches behind the distributions, for merging and drawing them.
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

// Host describes the machine, and what the process may use of it.
type Host struct {
	Hostname                 string            `json:"hostname,omitempty"`                    // The machine's name.
	OS                       string            `json:"os,omitempty"`                          // As GOOS.
	Arch                     string            `json:"arch,omitempty"`                        // As GOARCH.
	Kernel                   string            `json:"kernel,omitempty"`                      // The kernel's release.
	CPUModel                 string            `json:"cpu_model,omitempty"`                   // The processor's name.
	CPUCount                 *int64            `json:"cpu_count,omitzero"`                    // Logical processors in the machine.
	CPULimitCores            *float64          `json:"cpu_limit_cores,omitzero"`              // The tighter of the affinity mask and the quota.
	CPUQuotaCores            *float64          `json:"cpu_quota_cores,omitzero"`              // The tightest quota of the cgroup and its ancestors.
	MemoryTotalBytes         *int64            `json:"memory_total_bytes,omitzero"`           // The machine's physical memory.
	MemoryLimitBytes         *int64            `json:"memory_limit_bytes,omitzero"`           // The tightest limit of the machine, the cgroup and its ancestors.
	MemoryLimitSource        string            `json:"memory_limit_source,omitempty"`         // What sets that limit: "machine" or "cgroup".
	MemoryBandwidthBytesPerS *float64          `json:"memory_bandwidth_bytes_per_s,omitzero"` // The speed of reading memory, if it was given.
	GoVersion                string            `json:"go_version,omitempty"`                  // The Go release that built the program.
	GOMAXPROCS               *int64            `json:"gomaxprocs,omitzero"`                   // How many threads may run Go code at once.
	Env                      map[string]string `json:"env,omitempty"`                         // Those of a short list of tuning variables that are set.
}

// A Device is one GPU, or one MIG instance.
type Device struct {
	UUID               string   `json:"uuid"`                           // Identifies the device in groups.
	Index              int      `json:"index"`                          // The card's position in the vendor's own tool.
	Name               string   `json:"name,omitempty"`                 // The product name.
	Backend            string   `json:"backend"`                        // How it was read: "nvml", "nvidia-smi" or "amdgpu".
	Driver             string   `json:"driver,omitempty"`               // The driver's version.
	Chosen             bool     `json:"chosen,omitzero"`                // It was named, by an option or by CUDA_VISIBLE_DEVICES.
	Parent             string   `json:"parent,omitempty"`               // For a MIG instance, the UUID of its card.
	MemoryTotalBytes   *int64   `json:"memory_total_bytes,omitzero"`    // Its memory.
	PowerLimitW        *float64 `json:"power_limit_w,omitzero"`         // The power cap in force at the start.
	BandwidthBytesPerS *float64 `json:"bandwidth_bytes_per_s,omitzero"` // Peak memory bandwidth, from the clock and the bus.
	PCIeLanes          *int64   `json:"pcie_lanes,omitzero"`            // The widest link that the card supports.
}

// A Disk is the traffic of one physical disk, from every process.
type Disk struct {
	Name       string   `json:"name"`                 // The kernel's name for it.
	ReadBytes  *int64   `json:"read_bytes,omitzero"`  // Read during the run.
	WriteBytes *int64   `json:"write_bytes,omitzero"` // Written during the run.
	BusyShare  *float64 `json:"busy_share,omitzero"`  // Time with a request in flight.
}

// Machine is the state of the whole machine at one moment.
type Machine struct {
	Load1                *float64 `json:"load1,omitzero"`                  // The one-minute load average.
	MemoryAvailableBytes *int64   `json:"memory_available_bytes,omitzero"` // What could be had without swapping.
	SwapUsedBytes        *int64   `json:"swap_used_bytes,omitzero"`        // Swap in use.
}

// Sampler tells how far the sampled figures can be trusted, and their cost.
type Sampler struct {
	HzTarget   float64  `json:"hz_target"`            // The fast lane's rate, as asked for.
	HzAchieved *float64 `json:"hz_achieved,omitzero"` // Its rate as measured.
	MaxGapMS   *float64 `json:"max_gap_ms,omitzero"`  // The longest time between two of its ticks.
	CPUS       *float64 `json:"cpu_s,omitzero"`       // CPU time spent reading and recording, without the scheduler's cost of waking.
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

// A Model is the file, or set of shards, that holds the weights.
type Model struct {
	Path          string   `json:"path"`                     // As it was named.
	SizeBytes     int64    `json:"size_bytes"`               // Of all its files.
	CachedShare   *float64 `json:"cached_share,omitzero"`    // How much was in the page cache at the start.
	Disk          string   `json:"disk,omitempty"`           // The block device that it is on.
	Format        string   `json:"format,omitempty"`         // "gguf" or "safetensors".
	Architecture  string   `json:"architecture,omitempty"`   // As its header or configuration says.
	Parameters    *int64   `json:"parameters,omitzero"`      // The elements of all its tensors.
	BytesPerToken *int64   `json:"bytes_per_token,omitzero"` // The weights that one decode step reads.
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
