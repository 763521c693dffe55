package profile

// Host describes the machine, and what the process may use of it.
type Host struct {
	Hostname                 string            `json:"hostname,omitempty"`                    // The machine's name.
	OS                       string            `json:"os,omitempty"`                          // As GOOS.
	Arch                     string            `json:"arch,omitempty"`                        // As GOARCH.
	Kernel                   string            `json:"kernel,omitempty"`                      // The kernel's release.
	CPUModel                 string            `json:"cpu_model,omitempty"`                   // The processor's name.
	CPUCount                 *int64            `json:"cpu_count,omitzero"`                    // Logical processors in the machine.
	CPULimitCores            *float64          `json:"cpu_limit_cores,omitzero"`              // The tighter of the quota and the affinity masks of all threads together.
	CPUQuotaCores            *float64          `json:"cpu_quota_cores,omitzero"`              // The tightest quota of the cgroup and its ancestors.
	MemoryTotalBytes         *int64            `json:"memory_total_bytes,omitzero"`           // The machine's physical memory.
	MemoryLimitBytes         *int64            `json:"memory_limit_bytes,omitzero"`           // The tightest limit of the machine, the cgroup and its ancestors.
	MemoryLimitSource        string            `json:"memory_limit_source,omitempty"`         // What sets that limit: "machine" or "cgroup".
	MemoryHighBytes          *int64            `json:"memory_high_bytes,omitzero"`            // The tightest memory.high of the cgroup and its ancestors, above which the kernel slows the process.
	MemoryBandwidthBytesPerS *float64          `json:"memory_bandwidth_bytes_per_s,omitzero"` // The speed of reading memory, if it was given.
	GoVersion                string            `json:"go_version,omitempty"`                  // The Go release that built the program.
	GOMAXPROCS               *int64            `json:"gomaxprocs,omitzero"`                   // How many threads may run Go code at once.
	Env                      map[string]string `json:"env,omitempty"`                         // Those of a short list of tuning variables that are set.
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
	HzTarget   float64  `json:"hz_target"`             // The fast lane's rate, as asked for.
	HzSlowedTo *float64 `json:"hz_slowed_to,omitzero"` // The mean rate that it aimed for once it had slowed itself, to stay cheap in a process with 500 threads or more.
	HzAchieved *float64 `json:"hz_achieved,omitzero"`  // Its rate as measured.
	MaxGapMS   *float64 `json:"max_gap_ms,omitzero"`   // The longest time between two of its ticks.
	CPUS       *float64 `json:"cpu_s,omitzero"`        // CPU time spent reading and recording, without the scheduler's cost of waking.
}
