package series

// The process tree, as the slow lane's walks find it. A child that is found late
// brings all that it has used at once, so these counters have no limit.
var (
	Processes = add(Reading{
		Name: "processes", Kind: Gauge, Unit: Count,
		Doc:     "Processes in the tree.",
		Figures: []Figure{{Peak, "cpu.processes_peak", Omit}},
	})
	Threads = add(Reading{
		Name: "threads", Kind: Gauge, Unit: Count,
		Doc:     "Threads in the tree.",
		Figures: []Figure{{Peak, "cpu.threads_peak", Omit}},
	})
	AllowedCores = add(Reading{
		Name: "allowed_cores", Kind: Gauge, Unit: Count,
		Doc:     "Cores on which the affinity mask of at least one thread in the tree lets it run.",
		Figures: []Figure{{Mean, "cpu.allowed_cores", Omit}},
	})
	ChildrenRSS = add(Reading{
		Name: "children_rss", Kind: Gauge, Unit: Bytes,
		Doc:     "Resident memory of child processes.",
		Line:    Line{Panel: MemoryPanel, Label: "children", Order: 6},
		Figures: []Figure{{Peak, "memory.children_peak_bytes", Highest}},
	})
	ChildrenCPU = add(Reading{
		Name: "children_cpu", Kind: Counter, Unit: Nanoseconds,
		Doc:  "CPU time of child processes, living or not.",
		Line: Line{Panel: CPUPanel, Label: "children", Order: 2, Over: overManyTicks},
	})
	ChildrenMinor = add(Reading{
		Name: "children_minor_faults", Kind: Counter, Unit: Count,
		Doc: "Child processes' page faults that were served from memory.",
	})
	ChildrenMajor = add(Reading{
		Name: "children_major_faults", Kind: Counter, Unit: Count,
		Doc: "Child processes' page faults that waited for storage.",
	})
	ChildrenRead = add(Reading{
		Name: "children_read", Kind: Counter, Unit: Bytes,
		Doc:  "Data that child processes read from storage.",
		Line: Line{Panel: DiskPanel, Label: "read by children", Order: 5, Over: overFewTicks},
	})
	ChildrenWritten = add(Reading{
		Name: "children_written", Kind: Counter, Unit: Bytes,
		Doc: "Data that child processes wrote to storage.",
	})
	TreeRead = add(Reading{
		Name: "tree_read", Kind: Counter, Unit: Bytes,
		Doc:  "Data that another process and its children read, which the kernel does not tell apart.",
		Line: Line{Panel: DiskPanel, Label: "read", Order: 3, Over: overFewTicks},
	})
	TreeWritten = add(Reading{
		Name: "tree_written", Kind: Counter, Unit: Bytes,
		Doc:  "Data that another process and its children wrote.",
		Line: Line{Panel: DiskPanel, Label: "written", Order: 4, Over: overFewTicks},
	})
	RunQueue = add(Reading{
		Name: "run_queue", Kind: Counter, Unit: Nanoseconds,
		Doc:     "Time that threads were runnable but had no core, summed over threads.",
		Line:    Line{Panel: CPUPanel, Label: "waiting for a core", Order: 3, Over: overManyTicks},
		Figures: []Figure{{Rate, "cpu.waiting_cores", Omit}},
	})
	BusyThreads = add(Reading{
		Name: "busy_threads", Kind: Counter, Unit: Nanoseconds,
		Doc:     "Time of the threads that were runnable nearly throughout, summed over threads.",
		Figures: []Figure{{Rate, "cpu.busy_threads", Omit}},
	})
)

// Children that the process has waited for. These are read only while no child
// is alive, so the rise between two readings is exactly what all children used.
var (
	ReapedCPU = add(Reading{
		Name: "reaped_cpu", Kind: Counter, Unit: Nanoseconds, AtEdges: true,
		Doc: "CPU time of children that have ended.",
	})
	ReapedMinor = add(Reading{
		Name: "reaped_minor_faults", Kind: Counter, Unit: Count, AtEdges: true,
		Doc: "Their page faults that were served from memory.",
	})
	ReapedMajor = add(Reading{
		Name: "reaped_major_faults", Kind: Counter, Unit: Count, AtEdges: true,
		Doc: "Their page faults that waited for storage.",
	})
	ReapedRead = add(Reading{
		Name: "reaped_read", Kind: Counter, Unit: Bytes, AtEdges: true,
		Doc: "Data that they read from storage.",
	})
	ReapedWritten = add(Reading{
		Name: "reaped_written", Kind: Counter, Unit: Bytes, AtEdges: true,
		Doc: "Data that they wrote to storage.",
	})
)
