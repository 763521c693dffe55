//go:build linux && cgo && !nonvml

package gpu

import (
	"encoding/binary"
	"math"
	"sync/atomic"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/profile"
)

// An nvmlDevice is a card or a MIG instance that is read through NVML. Its lanes
// run at the same time, so each field below is constant, atomic, or one lane's own.
type nvmlDevice struct {
	lib         nvml.Interface
	handle      nvml.Device
	info        profile.Device
	owns        func(pid int) bool
	hasMemoryV2 bool
	usesPCIe    bool

	lost atomic.Bool
	// notedFailure is the code with which the card last failed every call.
	notedFailure atomic.Int32
	// busy is what the fast lane last found, for the slow lane to use.
	busy atomic.Bool

	// The fast lane's own.
	memory, utilization, temperature query
	instantPower, meanPower          query
	smClock, memoryClock, reasons    query

	// The slow lane's own.
	processes              processList
	nvlinkIn, nvlinkOut    query
	linkWidth, gpmActivity query
	gpm                    gpm

	// The energy lane's and the bus lane's own.
	energy          query
	pcieIn, pcieOut query
}

func (d *nvmlDevice) Info() profile.Device { return d.info }

func (d *nvmlDevice) isInstance() bool { return d.info.Parent != "" }

// Lanes gives a MIG instance only memory and processes. The rest is its card's.
func (d *nvmlDevice) Lanes() []Lane {
	if d.isInstance() {
		return []Lane{Fast, Slow}
	}
	return []Lane{Fast, Slow, Energy, Bus}
}

func (d *nvmlDevice) Read(lane Lane, r *Reading) {
	switch lane {
	case Fast:
		d.readMemory(r)
		if !d.isInstance() {
			d.readGauges(r)
		}
	case Slow:
		d.readProcesses(r)
		if !d.isInstance() {
			d.readLinks(r)
			d.ask(r, &d.gpmActivity, "SM, tensor and DRAM activity", func() nvml.Return { return d.gpm.read(d, r) })
		}
	case Energy:
		d.record(r, &d.energy, "the energy counter", series.GPUEnergy, func() (float64, nvml.Return) {
			millijoules, code := d.handle.GetTotalEnergyConsumption()
			return float64(millijoules) / 1e3, code
		})
	case Bus:
		d.readPCIe(r, &d.pcieIn, series.PCIeReceived, nvml.PCIE_UTIL_RX_BYTES)
		d.readPCIe(r, &d.pcieOut, series.PCIeSent, nvml.PCIE_UTIL_TX_BYTES)
	}
}

// record asks for one value, and adds it to r under the name of a series. It
// returns the value, or nil if the call failed.
func (d *nvmlDevice) record(r *Reading, q *query, what, name string, get func() (float64, nvml.Return)) *float64 {
	var value float64
	ok := d.ask(r, q, what, func() (code nvml.Return) {
		value, code = get()
		return code
	})
	if !ok {
		return nil
	}
	r.add(name, value)
	return &value
}

func (d *nvmlDevice) readMemory(r *Reading) {
	d.record(r, &d.memory, "GPU memory", series.Memory, func() (float64, nvml.Return) {
		if d.hasMemoryV2 {
			m, code := d.handle.GetMemoryInfo_v2()
			return float64(m.Used), code
		}
		m, code := d.handle.GetMemoryInfo()
		if code == nvml.SUCCESS && m.Total == 0 {
			return 0, nvml.ERROR_NOT_SUPPORTED // It has no memory of its own.
		}
		return float64(m.Used), code
	})
}

func (d *nvmlDevice) readGauges(r *Reading) {
	d.record(r, &d.utilization, "utilization", series.Utilization, func() (float64, nvml.Return) {
		rates, code := d.handle.GetUtilizationRates()
		d.busy.Store(code == nvml.SUCCESS && rates.Gpu >= linkAwakePercent)
		return float64(rates.Gpu) / 100, code
	})
	watts := d.readPower(r)
	d.readClock(r, &d.memoryClock, "the memory clock", series.MemoryClock, nvml.CLOCK_MEM)
	d.readClock(r, &d.smClock, "clock speed", series.SMClock, nvml.CLOCK_SM)
	d.record(r, &d.temperature, "temperature", series.Temperature, func() (float64, nvml.Return) {
		celsius, code := d.handle.GetTemperature(nvml.TEMPERATURE_GPU)
		return float64(celsius), code
	})
	d.ask(r, &d.reasons, "throttling", func() nvml.Return {
		reasons, code := d.handle.GetCurrentClocksEventReasons()
		if code == nvml.ERROR_FUNCTION_NOT_FOUND {
			// Drivers before 535 know the call only by its older name.
			reasons, code = d.handle.GetCurrentClocksThrottleReasons()
		}
		if code == nvml.SUCCESS {
			r.addThrottle(reasons, watts, d.info.PowerLimitW)
		}
		return code
	})
}

func (d *nvmlDevice) readClock(r *Reading, q *query, what, name string, clock nvml.ClockType) {
	d.record(r, q, what, name, func() (float64, nvml.Return) {
		mhz, code := d.handle.GetClockInfo(clock)
		return float64(mhz), code
	})
}

// readPower prefers the instant value to the usual one, which is the average
// over a second. It returns the watts, or nil.
func (d *nvmlDevice) readPower(r *Reading) *float64 {
	watts := d.record(r, &d.instantPower, optional, series.Power, func() (float64, nvml.Return) {
		milliwatts, code := d.field(nvml.FI_DEV_POWER_INSTANT, 0)
		return milliwatts / 1e3, code
	})
	if watts != nil {
		return watts
	}
	return d.record(r, &d.meanPower, "power", series.MeanPower, func() (float64, nvml.Return) {
		milliwatts, code := d.handle.GetPowerUsage()
		return float64(milliwatts) / 1e3, code
	})
}

func (d *nvmlDevice) readLinks(r *Reading) {
	d.readNVLink(r, &d.nvlinkIn, series.NVLinkReceived, nvml.FI_DEV_NVLINK_THROUGHPUT_DATA_RX)
	d.readNVLink(r, &d.nvlinkOut, series.NVLinkSent, nvml.FI_DEV_NVLINK_THROUGHPUT_DATA_TX)
	if d.usesPCIe && d.busy.Load() {
		d.record(r, &d.linkWidth, optional, series.PCIeLanes, func() (float64, nvml.Return) {
			lanes, code := d.handle.GetCurrPcieLinkWidth()
			return float64(lanes), code
		})
	}
}

func (d *nvmlDevice) readNVLink(r *Reading, q *query, name string, field uint32) {
	const allLinks = math.MaxUint32
	d.record(r, q, "NVLink traffic", name, func() (float64, nvml.Return) {
		kibibytes, code := d.field(field, allLinks)
		return kibibytes * 1024, code
	})
}

// readPCIe blocks for 20 ms, over which the driver counts the traffic.
func (d *nvmlDevice) readPCIe(r *Reading, q *query, name string, direction nvml.PcieUtilCounter) {
	d.record(r, q, "PCIe traffic", name, func() (float64, nvml.Return) {
		kibibytesPerS, code := d.handle.GetPcieThroughput(direction)
		return float64(kibibytesPerS) * 1024, code
	})
}

// field reads one of NVML's numbered fields. Each has a return code of its own,
// and a value of any of several types.
func (d *nvmlDevice) field(id, scope uint32) (float64, nvml.Return) {
	fields := []nvml.FieldValue{{FieldId: id, ScopeId: scope}}
	if code := d.handle.GetFieldValues(fields); code != nvml.SUCCESS {
		return 0, code
	}
	raw := fields[0].Value[:]
	code := nvml.Return(fields[0].NvmlReturn)
	switch nvml.ValueType(fields[0].ValueType) {
	case nvml.VALUE_TYPE_DOUBLE:
		return math.Float64frombits(binary.NativeEndian.Uint64(raw)), code
	case nvml.VALUE_TYPE_UNSIGNED_INT, nvml.VALUE_TYPE_SIGNED_INT:
		return float64(binary.NativeEndian.Uint32(raw)), code
	default:
		return float64(binary.NativeEndian.Uint64(raw)), code
	}
}
