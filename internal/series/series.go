// Package series names the readings in a recording, and says how each is
// folded. The names are part of the recording format.
package series

// Kind says how a series is folded.
type Kind int

// The kinds of series.
const (
	// Gauge is a value at one moment.
	Gauge Kind = iota
	// Counter only rises. Each rise is shared out by who was open meanwhile.
	Counter
	// Level is a gauge of which only the net change matters.
	Level
	// Window is a gauge that its device averages over the recent past.
	Window
	// Reached was attained at some moment since the reading before.
	Reached
	// Bound was not exceeded since the reading before.
	Bound
)

// Sources of ticks, other than the process and its machine.
const (
	GaugeSource = "gauge"
	DiskPrefix  = "disk:"
	GPUPrefix   = "gpu:"
)

// Of the process, in the fast lane and at phase edges. Sizes are in bytes and
// times in nanoseconds.
const (
	RSS          = "rss" // children included
	RSSReached   = "rss_reached"
	RSSBound     = "rss_bound"
	Held         = "held"      // resident and swapped
	AnonHeld     = "anon_held" // the same, anonymous pages only
	Swap         = "swap"
	File         = "file"
	Native       = "native"
	ChildrenRSS  = "children_rss"
	CPU          = "cpu"
	SystemCPU    = "system_cpu"
	MinorFaults  = "minor_faults"
	MajorFaults  = "major_faults"
	Read         = "read" // of a disk too
	Written      = "written"
	Sleeps       = "sleeps"
	Preemptions  = "preemptions"
	Heap         = "heap"
	LiveHeap     = "live_heap" // with goroutines' stacks
	GoMemory     = "go"
	Goroutines   = "goroutines"
	Allocated    = "allocated"
	GCCycles     = "gc_cycles"
	GCCPU        = "gc_cpu"
	MutexWait    = "mutex_wait"
	Tokens       = "tokens"
	Requests     = "requests" // ended
	OpenRequests = "open_requests"
	RequestWall  = "request_wall" // time with any request open
	RequestBusy  = "request_busy" // the same, summed over requests
)

// Of children that were waited for, at phase edges with no child alive.
const (
	ReapedCPU     = "reaped_cpu"
	ReapedMinor   = "reaped_minor_faults"
	ReapedMajor   = "reaped_major_faults"
	ReapedRead    = "reaped_read"
	ReapedWritten = "reaped_written"
)

// Of the process tree and its machine, in the slow and blocking lanes.
const (
	PSS              = "pss"
	ChildrenCPU      = "children_cpu"
	ChildrenRead     = "children_read"
	ChildrenWritten  = "children_written"
	ChildrenMinor    = "children_minor_faults"
	ChildrenMajor    = "children_major_faults"
	TreeRead         = "tree_read" // for another process, whose own traffic cannot be told from its children's
	TreeWritten      = "tree_written"
	Threads          = "threads"
	Processes        = "processes"
	RunQueue         = "run_queue"
	BusyThreads      = "busy_threads" // thread-nanoseconds
	OtherCPU         = "other_cpu"
	StolenCPU        = "stolen_cpu"
	Periods          = "periods"
	ThrottledPeriods = "throttled_periods"
	Throttled        = "throttled"
	CgroupMemory     = "cgroup_memory"
	Refaulted        = "refaulted"
	OOMKills         = "oom_kills"
	SwapIn           = "swap_in"
	SwapOut          = "swap_out"
	CPUPressure      = "cpu_pressure"
	MemoryPressure   = "memory_pressure"
	IOPressure       = "io_pressure"
	Received         = "received"
	Sent             = "sent"
	Load1            = "load1"
	Available        = "available"
	SwapUsed         = "swap_used"
	DiskBusy         = "busy"
	Energy           = "energy" // joules; of a GPU too
	OwnCPU           = "scope_cpu"
)

// Of a GPU. Shares run from 0 to 1.
const (
	Memory         = "memory"
	SystemMemory   = "system_memory"
	ProcessMemory  = "process_memory"
	OtherProcesses = "other_processes"
	Utilization    = "utilization"
	SMActivity     = "sm_activity" // this and the next two: the share times nanoseconds
	TensorActivity = "tensor_activity"
	DRAMActivity   = "dram_activity"
	Power          = "power"      // watts, now
	MeanPower      = "mean_power" // watts, over the last second or so
	SMClock        = "sm_clock"   // MHz
	MemoryClock    = "memory_clock"
	Temperature    = "temperature" // °C
	PowerCapped    = "power_capped"
	Overheated     = "overheated"
	Braked         = "braked"
	PCIeReceived   = "pcie_received" // bytes a second
	PCIeSent       = "pcie_sent"
	PCIeLanes      = "pcie_lanes" // read while the card is busy
	NVLinkReceived = "nvlink_received"
	NVLinkSent     = "nvlink_sent"
)

// ReadAtEdges reports whether a counter of the process is read as groups open and close.
func ReadAtEdges(name string) bool {
	switch name {
	case CPU, SystemCPU, MinorFaults, MajorFaults, Read, Written, Sleeps, Preemptions,
		Allocated, GCCycles, GCCPU, MutexWait, ReapedCPU, ReapedMinor, ReapedMajor, ReapedRead, ReapedWritten:
		return true
	}
	return false
}

// KindOf returns the kind of a series.
func KindOf(source, name string) Kind {
	if source == GaugeSource {
		return Gauge
	}
	if ReadAtEdges(name) {
		return Counter
	}
	switch name {
	case Tokens, Requests, RequestWall, RequestBusy,
		TreeRead, TreeWritten, ChildrenCPU, ChildrenRead, ChildrenWritten, ChildrenMinor, ChildrenMajor,
		RunQueue, BusyThreads, OtherCPU, StolenCPU, Periods, ThrottledPeriods, Throttled,
		Refaulted, OOMKills, SwapIn, SwapOut, CPUPressure, MemoryPressure, IOPressure,
		Received, Sent, DiskBusy, Energy, OwnCPU, NVLinkReceived, NVLinkSent,
		SMActivity, TensorActivity, DRAMActivity:
		return Counter
	case Held, AnonHeld:
		return Level
	case Utilization, MeanPower:
		return Window
	case RSSReached:
		return Reached
	case RSSBound:
		return Bound
	}
	return Gauge
}

// Column returns a series' name with its unit, and what to divide readings by
// to give that unit.
func Column(source, name string) (column string, divisor float64) {
	if source == GaugeSource {
		return name, 1
	}
	switch name {
	case CPU, SystemCPU, GCCPU, MutexWait, RequestWall, RequestBusy, ReapedCPU, ChildrenCPU, RunQueue, BusyThreads, OtherCPU, StolenCPU,
		Throttled, CPUPressure, MemoryPressure, IOPressure, DiskBusy, OwnCPU, SMActivity, TensorActivity, DRAMActivity:
		return name + "_s", 1e9
	case RSS, RSSReached, RSSBound, Held, AnonHeld, Swap, File, Native, ChildrenRSS, Read, Written, Heap, LiveHeap, GoMemory, Allocated,
		ReapedRead, ReapedWritten, PSS, ChildrenRead, ChildrenWritten, TreeRead, TreeWritten, CgroupMemory, Refaulted, SwapIn, SwapOut,
		Received, Sent, Available, SwapUsed, Memory, SystemMemory, ProcessMemory, NVLinkReceived, NVLinkSent:
		return name + "_bytes", 1
	case PCIeReceived, PCIeSent:
		return name + "_bytes_per_s", 1
	case Power, MeanPower:
		return name + "_w", 1
	case Energy:
		return name + "_j", 1
	case SMClock, MemoryClock:
		return name + "_mhz", 1
	case Temperature:
		return name + "_c", 1
	}
	return name, 1
}
