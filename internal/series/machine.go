package series

// The process's cgroups.
var (
	Periods = add(Reading{
		Name: "periods", Kind: Counter, Unit: Count,
		Doc: "Periods of the CPU quota in which the cgroup ran.",
	})
	ThrottledPeriods = add(Reading{
		Name: "throttled_periods", Kind: Counter, Unit: Count,
		Doc: "Periods in which the quota held the cgroup back.",
	})
	Throttled = add(Reading{
		Name: "throttled", Kind: Counter, Unit: Nanoseconds,
		Doc:  "Time held back by the quota, summed over cores.",
		Line: Line{Panel: CPUPanel, Label: "throttled", Order: 5, Over: overManyTicks},
		Figures: []Figure{
			{Amount, "cpu.throttled_s", Omit},
			{Rate, "cpu.throttled_cores", Omit},
		},
	})
	CgroupMemory = add(Reading{
		Name: "cgroup_memory", Kind: Gauge, Unit: Bytes, Limit: MachineMemory,
		Doc:     "Usage of the cgroup that limits memory, less its inactive file pages.",
		Figures: []Figure{{Peak, "memory.cgroup_peak_bytes", Highest}},
	})
	Refaulted = add(Reading{
		Name: "refaulted", Kind: Counter, Unit: Bytes, Limit: AnyLink,
		Doc:     "Data read again soon after it was evicted, in the cgroup or else the machine.",
		Figures: []Figure{{Amount, "memory.refault_bytes", Omit}},
	})
	OOMKills = add(Reading{
		Name: "oom_kills", Kind: Counter, Unit: Count,
		Doc:     "Processes in the cgroup that the kernel killed for memory.",
		Figures: []Figure{{Amount, "memory.oom_kills", Omit}},
	})
	HighEvents = add(Reading{
		Name: "memory_high_events", Kind: Counter, Unit: Count,
		Doc: "Times that the cgroup went over memory.high, and had to reclaim memory before it could go on.",
		Figures: []Figure{
			{Amount, "memory.high_events", Omit},
			{PerSecond, "memory.high_events_per_s", Omit},
		},
	})
	CPUPressure = add(Reading{
		Name: "cpu_pressure", Kind: Counter, Unit: Nanoseconds, Limit: AllTheTime,
		Doc:     "Time in which some task waited for a core.",
		Figures: []Figure{{Share, "pressure.cpu_share", Omit}},
	})
	MemoryPressure = add(Reading{
		Name: "memory_pressure", Kind: Counter, Unit: Nanoseconds, Limit: AllTheTime,
		Doc:     "Time in which some task waited for memory.",
		Figures: []Figure{{Share, "pressure.memory_share", Omit}},
	})
	IOPressure = add(Reading{
		Name: "io_pressure", Kind: Counter, Unit: Nanoseconds, Limit: AllTheTime,
		Doc:     "Time in which some task waited for storage.",
		Figures: []Figure{{Share, "pressure.io_share", Omit}},
	})
)

// The machine.
var (
	OtherCPU = add(Reading{
		Name: "other_cpu", Kind: Counter, Unit: Nanoseconds, Limit: EveryCore,
		Doc:     "CPU time of other processes, on the cores that this one may use.",
		Line:    Line{Panel: CPUPanel, Label: "other processes", Order: 4, Over: overManyTicks},
		Figures: []Figure{{Rate, "cpu.other_cores", Omit}},
	})
	StolenCPU = add(Reading{
		Name: "stolen_cpu", Kind: Counter, Unit: Nanoseconds, Limit: EveryCore,
		Doc:     "Time that the hypervisor took from those cores.",
		Figures: []Figure{{Rate, "cpu.stolen_cores", Omit}},
	})
	Load1 = add(Reading{
		Name: "load1", Kind: Gauge, Unit: Count,
		Doc: "The load average over one minute.",
	})
	Available = add(Reading{
		Name: "available", Kind: Gauge, Unit: Bytes, Limit: MachineMemory,
		Doc: "Memory that could be had without swapping.",
	})
	SwapUsed = add(Reading{
		Name: "swap_used", Kind: Gauge, Unit: Bytes,
		Doc: "Swap in use.",
	})
	SwapIn = add(Reading{
		Name: "swap_in", Kind: Counter, Unit: Bytes, Limit: AnyLink,
		Doc:     "Data read from swap.",
		Figures: []Figure{{Amount, "memory.swap_in_bytes", Omit}},
	})
	SwapOut = add(Reading{
		Name: "swap_out", Kind: Counter, Unit: Bytes, Limit: AnyLink,
		Doc:     "Data written to swap.",
		Figures: []Figure{{Amount, "memory.swap_out_bytes", Omit}},
	})
	Received = add(Reading{
		Name: "received", Kind: Counter, Unit: Bytes, Limit: AnyLink,
		Doc:     "Data that the network namespace received, without loopback.",
		Figures: []Figure{{Amount, "network.received_bytes", Omit}},
	})
	Sent = add(Reading{
		Name: "sent", Kind: Counter, Unit: Bytes, Limit: AnyLink,
		Doc:     "Data that the network namespace sent, without loopback.",
		Figures: []Figure{{Amount, "network.sent_bytes", Omit}},
	})
	Energy = add(Reading{
		Name: "energy", Kind: Counter, Unit: Joules, Limit: atMost(20e3/1e9, "20 kW"),
		Doc:     "Energy used by the processors and DRAM, from RAPL.",
		Figures: []Figure{{Amount, "cpu.energy_j", Omit}},
	})
)

// One disk, with the traffic of every process.
var (
	DiskRead = add(Reading{
		Name: "read", Of: Disk, Kind: Counter, Unit: Bytes, Limit: AnyLink,
		Doc: "Data read from the disk.",
	})
	DiskWritten = add(Reading{
		Name: "written", Of: Disk, Kind: Counter, Unit: Bytes, Limit: AnyLink,
		Doc: "Data written to the disk.",
	})
	DiskBusy = add(Reading{
		Name: "busy", Of: Disk, Kind: Counter, Unit: Nanoseconds, Limit: AllTheTime,
		Doc: "Time with a request in flight.",
	})
)
