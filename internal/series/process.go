package series

// The process's memory.
var (
	RSS = add(Reading{
		Name: "rss", Kind: Gauge, Unit: Bytes,
		Doc:  "Resident memory, summed over the process and its children.",
		Line: Line{Panel: MemoryPanel, Label: "resident", Order: 1},
		Figures: []Figure{
			{Peak, "memory.rss_peak_bytes", Highest},
			{Mean, "memory.rss_mean_bytes", Omit},
			{Last, "memory.rss_end_bytes", Omit},
		},
	})
	RSSReached = add(Reading{
		Name: "rss_reached", Kind: Reached, Unit: Bytes,
		Doc: "Resident memory that the main process is known to have reached since the reading before.",
	})
	RSSBound = add(Reading{
		Name: "rss_bound", Kind: Bound, Unit: Bytes,
		Doc: "Resident memory that the main process did not exceed since the reading before.",
	})
	Held = add(Reading{
		Name: "held", Kind: Level, Unit: Bytes,
		Doc:     "The main process's resident and swapped memory.",
		Figures: []Figure{{Growth, "memory.rss_growth_bytes", Omit}},
	})
	AnonHeld = add(Reading{
		Name: "anon_held", Kind: Level, Unit: Bytes,
		Doc: "The main process's resident and swapped memory that no file backs.",
		Figures: []Figure{
			{Growth, "memory.anon_growth_bytes", Omit},
			{Last, "memory.anon_end_bytes", Omit},
		},
	})
	File = add(Reading{
		Name: "file", Kind: Gauge, Unit: Bytes,
		Doc:     "The main process's file-backed and shared memory.",
		Line:    Line{Panel: MemoryPanel, Label: "file-backed", Order: 2},
		Figures: []Figure{{Peak, "memory.file_peak_bytes", Highest}},
	})
	Native = add(Reading{
		Name: "native", Kind: Gauge, Unit: Bytes,
		Doc:     "The main process's anonymous memory outside the Go runtime.",
		Line:    Line{Panel: MemoryPanel, Label: "native", Order: 3},
		Figures: []Figure{{Peak, "memory.native_peak_bytes", Highest}},
	})
	Swap = add(Reading{
		Name: "swap", Kind: Gauge, Unit: Bytes,
		Doc:     "The main process's memory in swap.",
		Line:    Line{Panel: MemoryPanel, Label: "swapped", Order: 7},
		Figures: []Figure{{Peak, "memory.swap_peak_bytes", Highest}},
	})
	Hugetlb = add(Reading{
		Name: "hugetlb", Kind: Gauge, Unit: Bytes,
		Doc:     "The tree's reserved huge pages, which the kernel leaves out of resident memory. It is absent until there are any.",
		Line:    Line{Panel: MemoryPanel, Label: "hugetlb", Order: 8},
		Figures: []Figure{{Peak, "memory.hugetlb_peak_bytes", Highest}},
	})
	PSS = add(Reading{
		Name: "pss", Kind: Gauge, Unit: Bytes,
		Doc:     "The tree's resident memory, with each shared page divided among its users.",
		Figures: []Figure{{Peak, "memory.pss_peak_bytes", Highest}},
	})
)

// The main process's counters.
var (
	CPU = add(Reading{
		Name: "cpu", Kind: Counter, Unit: Nanoseconds, AtEdges: true, Limit: EveryCore,
		Doc:     "User and system time.",
		Line:    Line{Panel: CPUPanel, Label: "process", Order: 1, Over: overFewTicks},
		Figures: []Figure{{Derived, "cpu.seconds", Sum}},
	})
	SystemCPU = add(Reading{
		Name: "system_cpu", Kind: Counter, Unit: Nanoseconds, AtEdges: true, Limit: EveryCore,
		Doc:     "Time in the kernel.",
		Figures: []Figure{{Amount, "cpu.system_s", Omit}},
	})
	MinorFaults = add(Reading{
		Name: "minor_faults", Kind: Counter, Unit: Count, AtEdges: true,
		Doc:     "Page faults served from memory.",
		Figures: []Figure{{Derived, "memory.minor_faults", Omit}},
	})
	MajorFaults = add(Reading{
		Name: "major_faults", Kind: Counter, Unit: Count, AtEdges: true,
		Doc:     "Page faults that waited for storage.",
		Figures: []Figure{{Derived, "memory.major_faults", Omit}},
	})
	Read = add(Reading{
		Name: "read", Kind: Counter, Unit: Bytes, AtEdges: true,
		Doc:     "Data read from storage.",
		Line:    Line{Panel: DiskPanel, Label: "read", Order: 1, Over: overFewTicks},
		Figures: []Figure{{Derived, "disk.read_bytes", Sum}},
	})
	Written = add(Reading{
		Name: "written", Kind: Counter, Unit: Bytes, AtEdges: true,
		Doc:     "Data written to storage.",
		Line:    Line{Panel: DiskPanel, Label: "written", Order: 2, Over: overFewTicks},
		Figures: []Figure{{Derived, "disk.write_bytes", Sum}},
	})
	Sleeps = add(Reading{
		Name: "sleeps", Kind: Counter, Unit: Count, AtEdges: true,
		Doc:     "Times that a thread went to sleep.",
		Figures: []Figure{{Amount, "cpu.voluntary_switches", Omit}},
	})
	Preemptions = add(Reading{
		Name: "preemptions", Kind: Counter, Unit: Count, AtEdges: true,
		Doc:     "Times that a thread was taken off its core.",
		Figures: []Figure{{Amount, "cpu.involuntary_switches", Omit}},
	})
	TickRate = add(Reading{
		Name: "tick_hz", Kind: Gauge, Unit: Count,
		Doc: "The rate that the fast lane aims for. It is absent until the sampler first slows itself.",
	})
	OwnCPU = add(Reading{
		Name: "scope_cpu", Kind: Counter, Unit: Nanoseconds,
		Doc: "CPU time that scope spent on reading and recording.",
	})
)

// The Go runtime, when scope runs inside the program.
var (
	GoMemory = add(Reading{
		Name: "go", Kind: Gauge, Unit: Bytes,
		Doc:     "Memory that the Go runtime holds.",
		Line:    Line{Panel: MemoryPanel, Label: "Go runtime", Order: 4},
		Figures: []Figure{{Peak, "memory.go_peak_bytes", Highest}},
	})
	Heap = add(Reading{
		Name: "heap", Kind: Gauge, Unit: Bytes,
		Doc:     "Memory in Go objects, garbage included.",
		Line:    Line{Panel: MemoryPanel, Label: "Go heap", Order: 5},
		Figures: []Figure{{Peak, "memory.heap_peak_bytes", Highest}},
	})
	LiveHeap = add(Reading{
		Name: "live_heap", Kind: Gauge, Unit: Bytes,
		Doc: "Go objects that survived the last collection, with the goroutines' stacks.",
	})
	Goroutines = add(Reading{
		Name: "goroutines", Kind: Gauge, Unit: Count,
		Doc:     "Goroutines that exist.",
		Figures: []Figure{{Peak, "go.goroutines_peak", Omit}},
	})
	Allocated = add(Reading{
		Name: "allocated", Kind: Counter, Unit: Bytes, AtEdges: true,
		Doc:     "Memory allocated on the Go heap.",
		Figures: []Figure{{Amount, "go.alloc_bytes", Omit}},
	})
	GCCycles = add(Reading{
		Name: "gc_cycles", Kind: Counter, Unit: Count, AtEdges: true,
		Doc:     "Garbage collections that have finished.",
		Figures: []Figure{{Amount, "go.gc_cycles", Omit}},
	})
	GCCPU = add(Reading{
		Name: "gc_cpu", Kind: Counter, Unit: Nanoseconds, AtEdges: true,
		Doc: "The collector's CPU time, which the runtime books when a collection ends.",
		Figures: []Figure{
			{Amount, "go.gc_cpu_s", Omit},
			{Rate, "go.gc_cores", Omit},
		},
	})
	MutexWait = add(Reading{
		Name: "mutex_wait", Kind: Counter, Unit: Nanoseconds, AtEdges: true,
		Doc: "Time blocked on mutexes, summed over goroutines.",
		Figures: []Figure{
			{Amount, "go.mutex_wait_s", Omit},
			{Rate, "go.mutex_waiters", Omit},
		},
	})
)

// The requests that timers follow.
var (
	Tokens = add(Reading{
		Name: "tokens", Kind: Counter, Unit: Count,
		Doc:  "Tokens that have reached any timer.",
		Line: Line{Panel: TokensPanel, Label: "output", Order: 1, Over: overManyTicks},
	})
	Requests = add(Reading{
		Name: "requests", Kind: Counter, Unit: Count,
		Doc: "Requests that have ended.",
	})
	OpenRequests = add(Reading{
		Name: "open_requests", Kind: Gauge, Unit: Count,
		Doc:  "Requests that have begun and not ended.",
		Line: Line{Panel: Panel{Title: "Open requests", Order: 50}, Label: "open"},
	})
	RequestWall = add(Reading{
		Name: "request_wall", Kind: Counter, Unit: Nanoseconds,
		Doc: "Time with any request open.",
	})
	RequestBusy = add(Reading{
		Name: "request_busy", Kind: Counter, Unit: Nanoseconds,
		Doc: "Time that requests were open, summed over requests.",
	})
)
