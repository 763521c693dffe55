package profile

// A Device is one GPU, or one instance of a card that is partitioned by
// NVIDIA's MIG (multi-instance GPU).
type Device struct {
	UUID                string   `json:"uuid"`                           // Identifies the device in groups.
	Index               int      `json:"index"`                          // The card's position in the vendor's own tool.
	Name                string   `json:"name,omitempty"`                 // The product name.
	Backend             string   `json:"backend"`                        // How it was read: "nvml", "nvidia-smi" or "amdgpu".
	Driver              string   `json:"driver,omitempty"`               // The driver's version.
	Chosen              bool     `json:"chosen,omitzero"`                // It was named, by an option or by a variable such as CUDA_VISIBLE_DEVICES.
	Parent              string   `json:"parent,omitempty"`               // For a MIG instance, the UUID of its card.
	Integrated          bool     `json:"integrated,omitzero"`            // It is on the processor's chip, and shares the machine's memory. On AMD its power includes the CPU's.
	InUse               bool     `json:"in_use,omitzero"`                // It was driving a display, or was at work, when the run began.
	MemoryTotalBytes    *int64   `json:"memory_total_bytes,omitzero"`    // Its memory.
	MemoryReservedBytes *int64   `json:"memory_reserved_bytes,omitzero"` // The part of it that the driver keeps, which is not counted as in use.
	PowerLimitW         *float64 `json:"power_limit_w,omitzero"`         // The power cap in force at the start.
	BandwidthBytesPerS  *float64 `json:"bandwidth_bytes_per_s,omitzero"` // Peak memory bandwidth, from the clock and the bus.
	PCIeLanes           *int64   `json:"pcie_lanes,omitzero"`            // The widest link that the card supports, if its data travels over PCIe.
}

// A GPU is what one device did while a group was open. A driver mostly
// reports on the whole device, so the figures cover every process on it, unless
// they say that they are about this process tree.
type GPU struct {
	UUID                   string   `json:"uuid"`                               // The entry in devices.
	MemoryPeakBytes        *int64   `json:"memory_peak_bytes,omitzero"`         // Most memory in use. On an AMD APU, VRAM and GTT together.
	MemoryRiseBytes        *int64   `json:"memory_rise_bytes,omitzero"`         // That peak less the run's first reading.
	MemoryEndBytes         *int64   `json:"memory_end_bytes,omitzero"`          // Memory in use at the group's last reading.
	ProcessMemoryPeakBytes *int64   `json:"process_memory_peak_bytes,omitzero"` // Most memory held by this process tree.
	ProcessMemoryEndBytes  *int64   `json:"process_memory_end_bytes,omitzero"`  // What it held at the group's last reading.
	OwnProcessesPeak       *int64   `json:"own_processes_peak,omitzero"`        // Most processes of this tree that the driver listed on the device.
	GraphicsProcessesPeak  *int64   `json:"graphics_processes_peak,omitzero"`   // Most processes from outside the tree that only drew on it, such as a desktop.
	OtherProcessesPeak     *int64   `json:"other_processes_peak,omitzero"`      // Most processes from outside the tree that computed on it.
	SystemMemoryPeakBytes  *int64   `json:"system_memory_peak_bytes,omitzero"`  // Most host memory mapped by an AMD device (GTT).
	UtilizationMean        *float64 `json:"utilization_mean,omitzero"`          // Share of time with any kernel running.
	SMActivityMean         *float64 `json:"sm_activity_mean,omitzero"`          // Share of multiprocessors at work (Hopper and later).
	TensorActivityMean     *float64 `json:"tensor_activity_mean,omitzero"`      // Share of time with tensor cores at work (Hopper and later).
	DRAMActivityMean       *float64 `json:"dram_activity_mean,omitzero"`        // Share of memory bandwidth in use (Hopper and later).
	PowerMeanW             *float64 `json:"power_mean_w,omitzero"`              // Power, weighted by time.
	PowerPeakW             *float64 `json:"power_peak_w,omitzero"`              // The highest power reading.
	EnergyJ                *float64 `json:"energy_j,omitzero"`                  // Energy, idle draw included.
	EnergySource           string   `json:"energy_source,omitempty"`            // "counter" for the card's own, or "power" for mean power times wall time.
	EnergyCounterRatio     *float64 `json:"energy_counter_ratio,omitzero"`      // The counter's figure over that from power, where both exist.
	JoulesPerToken         *float64 `json:"joules_per_token,omitzero"`          // Energy over the group's tokens, for 2 s or more.
	SMClockMeanMHz         *float64 `json:"sm_clock_mean_mhz,omitzero"`         // The multiprocessors' clock.
	MemoryClockMeanMHz     *float64 `json:"memory_clock_mean_mhz,omitzero"`     // The memory's clock.
	TemperaturePeakC       *float64 `json:"temperature_peak_c,omitzero"`        // The highest temperature.
	Throttle               Throttle `json:"throttle,omitzero"`                  // Why clocks were lowered.
	PCIeReceivedBytes      *int64   `json:"pcie_received_bytes,omitzero"`       // Into the card, from sampled rates.
	PCIeSentBytes          *int64   `json:"pcie_sent_bytes,omitzero"`           // Out of the card, from sampled rates.
	PCIeLanesBusy          *int64   `json:"pcie_lanes_busy,omitzero"`           // The widest that the link was while the card was busy.
	NVLinkReceivedBytes    *int64   `json:"nvlink_received_bytes,omitzero"`     // Into the card, over all links.
	NVLinkSentBytes        *int64   `json:"nvlink_sent_bytes,omitzero"`         // Out of the card, over all links.
}

// Throttle is the share of time for which each cause lowered a card's clocks.
type Throttle struct {
	PowerCapShare *float64 `json:"power_cap_share,omitzero"` // The power cap, counted at 90% of the limit or more.
	ThermalShare  *float64 `json:"thermal_share,omitzero"`   // Heat.
	HardwareShare *float64 `json:"hardware_share,omitzero"`  // A hardware slowdown or the power brake.
}
