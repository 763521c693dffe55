package series

// A card's memory.
var (
	Memory = add(Reading{
		Name: "memory", Of: GPU, Kind: Gauge, Unit: Bytes, Limit: CardMemory,
		Doc:  "Memory in use on the card, by every process.",
		Line: Line{Panel: Panel{Title: "GPU memory", Unit: "bytes", Order: 100}},
		Figures: []Figure{
			{Peak, "memory_peak_bytes", Highest},
			{Derived, "memory_rise_bytes", Highest},
			{Last, "memory_end_bytes", Same},
		},
	})
	SystemMemory = add(Reading{
		Name: "system_memory", Of: GPU, Kind: Gauge, Unit: Bytes,
		Doc:     "The machine's memory that the card uses.",
		Figures: []Figure{{Peak, "system_memory_peak_bytes", Same}},
	})
	ProcessMemory = add(Reading{
		Name: "process_memory", Of: GPU, Kind: Gauge, Unit: Bytes, Limit: CardMemory,
		Doc: "The process tree's memory on the card.",
		Figures: []Figure{
			{Peak, "process_memory_peak_bytes", Highest},
			{Last, "process_memory_end_bytes", Omit},
		},
	})
	OtherProcesses = add(Reading{
		Name: "other_processes", Of: GPU, Kind: Gauge, Unit: Count,
		Doc:     "Processes on the card that are not in the tree.",
		Figures: []Figure{{Peak, "other_processes_peak", Omit}},
	})
)

// A card's activity.
var (
	Utilization = add(Reading{
		Name: "utilization", Of: GPU, Kind: Window, Unit: Fraction, Limit: TheWhole,
		Doc:     "The share of recent time in which any kernel ran.",
		Line:    Line{Panel: Panel{Title: "GPU utilization", Unit: "share", Order: 110}},
		Figures: []Figure{{Derived, "utilization_mean", Same}},
	})
	SMActivity = add(Reading{
		Name: "sm_activity", Of: GPU, Kind: Counter, Unit: Nanoseconds, Limit: AllTheTime,
		Doc:     "Time, weighted by the share of multiprocessors that were at work.",
		Figures: []Figure{{Derived, "sm_activity_mean", Same}},
	})
	TensorActivity = add(Reading{
		Name: "tensor_activity", Of: GPU, Kind: Counter, Unit: Nanoseconds, Limit: AllTheTime,
		Doc:     "Time, weighted by the share of tensor cores that were at work.",
		Figures: []Figure{{Derived, "tensor_activity_mean", Same}},
	})
	DRAMActivity = add(Reading{
		Name: "dram_activity", Of: GPU, Kind: Counter, Unit: Nanoseconds, Limit: AllTheTime,
		Doc:     "Time, weighted by the share of memory bandwidth that was in use.",
		Figures: []Figure{{Derived, "dram_activity_mean", Same}},
	})
)

// A card's power, clocks and heat.
var (
	Power = add(Reading{
		Name: "power", Of: GPU, Kind: Gauge, Unit: Watts, Limit: atMost(10e3, "10 kW"),
		Doc:  "Power at this moment.",
		Line: Line{Panel: Panel{Title: "GPU power", Unit: "W", Order: 120}},
		Figures: []Figure{
			{Derived, "power_peak_w", Highest},
			{Derived, "power_mean_w", Same},
		},
	})
	MeanPower = add(Reading{
		Name: "mean_power", Of: GPU, Kind: Window, Unit: Watts, Limit: atMost(10e3, "10 kW"),
		Doc:  "Power, averaged by the card over about a second.",
		Line: Line{Panel: Panel{Title: "GPU power, averaged by the card", Unit: "W", Order: 130}},
	})
	GPUEnergy = add(Reading{
		Name: "energy", Of: GPU, Kind: Counter, Unit: Joules, Limit: atMost(10e3/1e9, "10 kW"),
		Doc:     "Energy that the card has used.",
		Figures: []Figure{{Derived, "energy_j", Same}},
	})
	SMClock = add(Reading{
		Name: "sm_clock", Of: GPU, Kind: Gauge, Unit: Megahertz, Limit: atMost(100e3, "100 GHz"),
		Doc:     "The multiprocessors' clock.",
		Line:    Line{Panel: Panel{Title: "GPU clock", Unit: "MHz", Order: 140}},
		Figures: []Figure{{Mean, "sm_clock_mean_mhz", Same}},
	})
	MemoryClock = add(Reading{
		Name: "memory_clock", Of: GPU, Kind: Gauge, Unit: Megahertz, Limit: atMost(100e3, "100 GHz"),
		Doc:     "The memory's clock.",
		Figures: []Figure{{Mean, "memory_clock_mean_mhz", Same}},
	})
	Temperature = add(Reading{
		Name: "temperature", Of: GPU, Kind: Gauge, Unit: Celsius, Limit: atMost(200, "200 °C"),
		Doc:     "The chip's temperature.",
		Figures: []Figure{{Peak, "temperature_peak_c", Highest}},
	})
	PowerCapped = add(Reading{
		Name: "power_capped", Of: GPU, Kind: Gauge, Unit: Fraction, Limit: TheWhole,
		Doc:     "It is 1 while the power limit slows the card.",
		Figures: []Figure{{Mean, "throttle.power_cap_share", Same}},
	})
	Overheated = add(Reading{
		Name: "overheated", Of: GPU, Kind: Gauge, Unit: Fraction, Limit: TheWhole,
		Doc:     "It is 1 while heat slows the card.",
		Figures: []Figure{{Mean, "throttle.thermal_share", Same}},
	})
	Braked = add(Reading{
		Name: "braked", Of: GPU, Kind: Gauge, Unit: Fraction, Limit: TheWhole,
		Doc:     "It is 1 while the hardware or the power supply slows the card.",
		Figures: []Figure{{Mean, "throttle.hardware_share", Same}},
	})
)

// A card's links.
var (
	PCIeReceived = add(Reading{
		Name: "pcie_received", Of: GPU, Kind: Gauge, Unit: BytesPerS,
		Doc:     "The rate at which the card receives over PCIe.",
		Figures: []Figure{{Derived, "pcie_received_bytes", Same}},
	})
	PCIeSent = add(Reading{
		Name: "pcie_sent", Of: GPU, Kind: Gauge, Unit: BytesPerS,
		Doc:     "The rate at which the card sends over PCIe.",
		Figures: []Figure{{Derived, "pcie_sent_bytes", Same}},
	})
	PCIeLanes = add(Reading{
		Name: "pcie_lanes", Of: GPU, Kind: Gauge, Unit: Count,
		Doc:     "The width of the PCIe link, read while the card is busy.",
		Figures: []Figure{{Peak, "pcie_lanes_busy", Same}},
	})
	NVLinkReceived = add(Reading{
		Name: "nvlink_received", Of: GPU, Kind: Counter, Unit: Bytes,
		Doc:     "Data received over NVLink.",
		Figures: []Figure{{Amount, "nvlink_received_bytes", Same}},
	})
	NVLinkSent = add(Reading{
		Name: "nvlink_sent", Of: GPU, Kind: Counter, Unit: Bytes,
		Doc:     "Data sent over NVLink.",
		Figures: []Figure{{Amount, "nvlink_sent_bytes", Same}},
	})
)
