package profile

// TotalName is the name under which the whole run is judged beside its groups.
const TotalName = "total"

// A Group is what happened while any phase of one group was open.
//
// Readings cover the whole process tree and cannot be split between groups
// that were open together: OverlapShare says how much of the time that was.
type Group struct {
	Count        int64    `json:"count"`                 // Phases begun.
	Open         int64    `json:"open,omitzero"`         // Phases still open when the run ended.
	WallS        float64  `json:"wall_s"`                // Time with at least one of them open.
	BusyS        float64  `json:"busy_s"`                // The sum of their durations.
	OverlapShare float64  `json:"overlap_share"`         // The part of wall_s in which another group was open too.
	Tokens       *int64   `json:"tokens,omitzero"`       // Tokens given to its phases; for the total, the timers' output tokens.
	TokensPerS   *float64 `json:"tokens_per_s,omitzero"` // Tokens over wall_s.
	TimedTokens  *int64   `json:"timed_tokens,omitzero"` // Tokens that reached any timer while the group was open.
	DurationMS   *Dist    `json:"duration_ms,omitzero"`  // The durations of its finished phases.

	Memory   Memory            `json:"memory,omitzero"`    // Host memory.
	CPU      CPU               `json:"cpu,omitzero"`       // Processor time, and waiting for it.
	Go       GoRuntime         `json:"go,omitzero"`        // The Go runtime.
	Disk     DiskIO            `json:"disk,omitzero"`      // Storage traffic of the process tree.
	Network  Network           `json:"network,omitzero"`   // Traffic of the network namespace.
	Pressure Pressure          `json:"pressure,omitzero"`  // Stalls of the cgroup, or else of the machine.
	Gauges   map[string]*Gauge `json:"gauges,omitempty"`   // The program's own gauges, by name.
	Hotspots []Hotspot         `json:"hotspots,omitempty"` // The functions that took most CPU time, if they were asked for.
	GPUs     []GPU             `json:"gpus,omitempty"`     // Each device that was read.
}

// Memory is the host memory of the process tree.
type Memory struct {
	RSSPeakBytes      *int64   `json:"rss_peak_bytes,omitzero"`      // Most resident memory, summed over processes.
	RSSPeakExact      *bool    `json:"rss_peak_exact,omitzero"`      // The kernel's high-water mark rules out a higher peak between samples.
	RSSMeanBytes      *int64   `json:"rss_mean_bytes,omitzero"`      // Resident memory, weighted by time.
	RSSEndBytes       *int64   `json:"rss_end_bytes,omitzero"`       // Resident memory at the group's last reading.
	RSSGrowthBytes    *int64   `json:"rss_growth_bytes,omitzero"`    // Net change of resident and swapped memory.
	AnonGrowthBytes   *int64   `json:"anon_growth_bytes,omitzero"`   // The same without file-backed pages.
	AnonEndBytes      *int64   `json:"anon_end_bytes,omitzero"`      // The main process's anonymous and swapped memory at the group's last reading.
	PSSPeakBytes      *int64   `json:"pss_peak_bytes,omitzero"`      // Most resident memory with shared pages counted once; sampled slowly.
	HeapPeakBytes     *int64   `json:"heap_peak_bytes,omitzero"`     // Most memory in Go objects, garbage included.
	GoPeakBytes       *int64   `json:"go_peak_bytes,omitzero"`       // Most memory held by the Go runtime.
	NativePeakBytes   *int64   `json:"native_peak_bytes,omitzero"`   // Most anonymous memory outside the Go runtime.
	FilePeakBytes     *int64   `json:"file_peak_bytes,omitzero"`     // Most file-backed and shared memory, such as mapped weights.
	ChildrenPeakBytes *int64   `json:"children_peak_bytes,omitzero"` // Most resident memory in child processes.
	SwapPeakBytes     *int64   `json:"swap_peak_bytes,omitzero"`     // Most memory in swap.
	HugetlbPeakBytes  *int64   `json:"hugetlb_peak_bytes,omitzero"`  // Most memory in reserved huge pages, summed over processes; resident memory leaves them out.
	CgroupPeakBytes   *int64   `json:"cgroup_peak_bytes,omitzero"`   // Most usage of the limiting cgroup, less inactive file pages.
	MinorFaults       *int64   `json:"minor_faults,omitzero"`        // Page faults served from memory.
	MajorFaults       *int64   `json:"major_faults,omitzero"`        // Page faults that waited for storage.
	RefaultBytes      *int64   `json:"refault_bytes,omitzero"`       // Read again soon after eviction, in the cgroup or else the machine.
	SwapInBytes       *int64   `json:"swap_in_bytes,omitzero"`       // Read from swap, machine-wide.
	SwapOutBytes      *int64   `json:"swap_out_bytes,omitzero"`      // Written to swap, machine-wide.
	HighEvents        *int64   `json:"high_events,omitzero"`         // Times that the cgroup went over memory.high and was made to reclaim.
	HighEventsPerS    *float64 `json:"high_events_per_s,omitzero"`   // The same over wall time.
	OOMKills          *int64   `json:"oom_kills,omitzero"`           // Processes in the cgroup that the kernel killed for memory.
}

// CPU is the processor time of the process tree.
type CPU struct {
	Seconds              *float64 `json:"seconds,omitzero"`                // User and system time.
	Estimated            bool     `json:"estimated,omitzero"`              // Its phases were too brief or too many to read exactly, so seconds is approximate.
	SystemS              *float64 `json:"system_s,omitzero"`               // The main process's time in the kernel.
	ChildrenS            *float64 `json:"children_s,omitzero"`             // The part of seconds spent in child processes.
	CoresMean            *float64 `json:"cores_mean,omitzero"`             // Seconds over wall time.
	AllowedCores         *float64 `json:"allowed_cores,omitzero"`          // Mean cores that the affinity masks of all threads together allowed.
	WaitingCores         *float64 `json:"waiting_cores,omitzero"`          // Mean threads that were runnable but had no core.
	BusyThreads          *float64 `json:"busy_threads,omitzero"`           // Mean threads that were runnable nearly all the time.
	OtherCores           *float64 `json:"other_cores,omitzero"`            // Mean cores, of those it may use, that other processes took.
	StolenCores          *float64 `json:"stolen_cores,omitzero"`           // Mean cores that the hypervisor took.
	ThrottledS           *float64 `json:"throttled_s,omitzero"`            // Time held back by the quota, summed over cores.
	ThrottledCores       *float64 `json:"throttled_cores,omitzero"`        // The same over wall time.
	ThrottledPeriodShare *float64 `json:"throttled_period_share,omitzero"` // Quota periods in which it was held back.
	ThreadsPeak          *int64   `json:"threads_peak,omitzero"`           // Most threads.
	ProcessesPeak        *int64   `json:"processes_peak,omitzero"`         // Most processes.
	VoluntarySwitches    *int64   `json:"voluntary_switches,omitzero"`     // Times a thread of the main process went to sleep.
	InvoluntarySwitches  *int64   `json:"involuntary_switches,omitzero"`   // Times one was taken off its core.
	EnergyJ              *float64 `json:"energy_j,omitzero"`               // Energy of the machine's processors and DRAM, from RAPL.
}

// GoRuntime is what the Go runtime reports of itself.
type GoRuntime struct {
	GoroutinesPeak *int64   `json:"goroutines_peak,omitzero"` // Most goroutines, scope's own included.
	AllocBytes     *int64   `json:"alloc_bytes,omitzero"`     // Allocated on the heap.
	GCCycles       *int64   `json:"gc_cycles,omitzero"`       // Collections finished.
	GCCPUS         *float64 `json:"gc_cpu_s,omitzero"`        // The runtime's estimate of their CPU time, without work on idle cores.
	GCCores        *float64 `json:"gc_cores,omitzero"`        // The same over wall time.
	MutexWaiters   *float64 `json:"mutex_waiters,omitzero"`   // Mean goroutines blocked on mutexes.
	MutexWaitS     *float64 `json:"mutex_wait_s,omitzero"`    // Time blocked on mutexes, summed over goroutines.
}

// DiskIO is traffic that reached storage, so not what the page cache served.
type DiskIO struct {
	ReadBytes  *int64 `json:"read_bytes,omitzero"`  // Read.
	WriteBytes *int64 `json:"write_bytes,omitzero"` // Written, scope's recording included.
}

// Network is the traffic of every process in the namespace, without loopback.
type Network struct {
	ReceivedBytes *int64 `json:"received_bytes,omitzero"` // Received.
	SentBytes     *int64 `json:"sent_bytes,omitzero"`     // Sent.
}

// Pressure is the share of time in which some task was stalled.
type Pressure struct {
	CPUShare    *float64 `json:"cpu_share,omitzero"`    // Waiting for a core.
	MemoryShare *float64 `json:"memory_share,omitzero"` // Waiting for reclaim or for evicted pages.
	IOShare     *float64 `json:"io_share,omitzero"`     // Waiting for storage.
}

// A Hotspot is a function that was often on a core.
type Hotspot struct {
	Function string  `json:"function"` // Its name, or its library's if it has none.
	Share    float64 `json:"share"`    // Of the group's samples, without the functions that it called.
	Samples  int64   `json:"samples"`  // About 100 for each second of CPU time.
}

// A Gauge summarises the readings of one value.
type Gauge struct {
	Peak float64 `json:"peak"` // The highest reading.
	Mean float64 `json:"mean"` // Weighted by time.
}
