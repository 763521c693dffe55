//go:build linux && cgo && !nonvml

package gpu

import (
	"encoding/binary"
	"fmt"
	"math"
	"os"
	"sync"
	"sync/atomic"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/profile"
)

// An nvmlDevice is read by several lanes at once. Each query belongs to one.
type nvmlDevice struct {
	lib      nvml.Interface
	handle   nvml.Device
	info     profile.Device
	owns     func(pid int) bool
	memoryV2 bool

	lost, failing atomic.Bool
	busy          atomic.Bool // at the fast lane's last reading

	memory, utilization, instantPower, meanPower, clocks, temperature, reasons query
	processes, nvlink, lanes, energy, pcie                                     query
	matched, oldReasons                                                        bool
	gpm                                                                        gpm
}

// A query remembers how one kind of call has failed.
type query struct{ off, noted bool }

// ask makes a call, unless the device never answers it, and notes a first failure.
func (d *nvmlDevice) ask(r *Reading, q *query, what string, call func() nvml.Return) bool {
	if q.off || d.lost.Load() {
		return false
	}
	code := call()
	switch {
	case code == nvml.SUCCESS:
		return true
	case code == nvml.ERROR_GPU_IS_LOST:
		if !d.lost.Swap(true) {
			r.Notes = append(r.Notes, fmt.Sprintf("GPU %d was lost during the run; its figures end there", d.info.Index))
		}
	case code == nvml.ERROR_NOT_SUPPORTED || code == nvml.ERROR_FUNCTION_NOT_FOUND:
		if q.off = true; what != "" { // by model, so that eight like cards make one note
			r.Notes = append(r.Notes, fmt.Sprintf("%s is not measured on %s: %s", what, d.info.Name, explain(code)))
		}
	case what == "":
	case code != nvml.ERROR_NO_PERMISSION: // a card in trouble fails every call
		if !d.failing.Swap(true) {
			r.Notes = append(r.Notes, fmt.Sprintf("GPU %d: some readings failed: %s", d.info.Index, explain(code)))
		}
	case !q.noted:
		q.noted = true
		r.Notes = append(r.Notes, fmt.Sprintf("GPU %d: %s could not be read: %s", d.info.Index, what, explain(code)))
	}
	return false
}

func (d *nvmlDevice) Info() profile.Device { return d.info }

// Lanes gives a MIG instance only memory and processes: the rest is its card's.
func (d *nvmlDevice) Lanes() []Lane {
	if d.info.Parent != "" {
		return []Lane{Fast, Slow}
	}
	return []Lane{Fast, Slow, Energy, Bus}
}

func (d *nvmlDevice) Read(lane Lane, r *Reading) {
	card := d.info.Parent == ""
	switch lane {
	case Fast:
		if d.readMemory(r); card {
			d.readGauges(r)
		}
	case Slow:
		if d.readProcesses(r); card {
			d.readLinks(r)
			d.ask(r, &d.gpm.query, "SM, tensor and DRAM activity", func() nvml.Return { return d.gpm.read(d, r) })
		}
	case Energy:
		d.ask(r, &d.energy, "the energy counter", func() nvml.Return {
			return addScaled(r, series.Energy, 1e-3)(d.handle.GetTotalEnergyConsumption())
		})
	case Bus:
		d.ask(r, &d.pcie, "PCIe traffic", func() nvml.Return {
			_ = addScaled(r, series.PCIeReceived, 1024)(widen(d.handle.GetPcieThroughput(nvml.PCIE_UTIL_RX_BYTES)))
			return addScaled(r, series.PCIeSent, 1024)(widen(d.handle.GetPcieThroughput(nvml.PCIE_UTIL_TX_BYTES)))
		})
	}
}

// addScaled returns a function that adds a call's result if it succeeded.
func addScaled(r *Reading, name string, unit float64) func(uint64, nvml.Return) nvml.Return {
	return func(v uint64, code nvml.Return) nvml.Return {
		if code == nvml.SUCCESS {
			r.add(name, float64(v)*unit)
		}
		return code
	}
}

func widen[N uint32 | int](v N, code nvml.Return) (uint64, nvml.Return) { return uint64(v), code }

func (d *nvmlDevice) readMemory(r *Reading) {
	d.ask(r, &d.memory, "GPU memory", func() nvml.Return {
		if d.memoryV2 {
			m, code := d.handle.GetMemoryInfo_v2()
			return addScaled(r, series.Memory, 1)(m.Used, code)
		}
		m, code := d.handle.GetMemoryInfo()
		if code == nvml.SUCCESS && m.Total == 0 {
			code = nvml.ERROR_NOT_SUPPORTED // unified memory
		}
		return addScaled(r, series.Memory, 1)(m.Used, code)
	})
}

func (d *nvmlDevice) readGauges(r *Reading) {
	d.ask(r, &d.utilization, "utilization", func() nvml.Return {
		u, code := d.handle.GetUtilizationRates()
		d.busy.Store(u.Gpu >= 50)
		return addScaled(r, series.Utilization, 0.01)(uint64(u.Gpu), code)
	})
	watts := d.readPower(r)
	d.ask(r, &d.clocks, "clock speed", func() nvml.Return {
		_ = addScaled(r, series.MemoryClock, 1)(widen(d.handle.GetClockInfo(nvml.CLOCK_MEM)))
		return addScaled(r, series.SMClock, 1)(widen(d.handle.GetClockInfo(nvml.CLOCK_SM)))
	})
	d.ask(r, &d.temperature, "temperature", func() nvml.Return {
		return addScaled(r, series.Temperature, 1)(widen(d.handle.GetTemperature(nvml.TEMPERATURE_GPU)))
	})
	d.ask(r, &d.reasons, "throttling", func() (code nvml.Return) {
		var reasons uint64
		if !d.oldReasons {
			reasons, code = d.handle.GetCurrentClocksEventReasons()
			d.oldReasons = code == nvml.ERROR_FUNCTION_NOT_FOUND
		}
		if d.oldReasons {
			reasons, code = d.handle.GetCurrentClocksThrottleReasons()
		}
		if code == nvml.SUCCESS {
			r.addThrottle(reasons, watts, d.info.PowerLimitW)
		}
		return code
	})
}

// readPower prefers the instant value to the usual one, a second's average.
func (d *nvmlDevice) readPower(r *Reading) (watts *float64) {
	ok := d.ask(r, &d.instantPower, "", func() nvml.Return {
		return addScaled(r, series.Power, 1e-3)(d.field(nvml.FI_DEV_POWER_INSTANT, 0))
	}) || d.ask(r, &d.meanPower, "power", func() nvml.Return {
		return addScaled(r, series.MeanPower, 1e-3)(widen(d.handle.GetPowerUsage()))
	})
	if !ok {
		return nil
	}
	return ptr(r.Values[len(r.Values)-1].V)
}

// field reads one of NVML's fields, each of which has its own code and type.
func (d *nvmlDevice) field(id, scope uint32) (uint64, nvml.Return) {
	fields := []nvml.FieldValue{{FieldId: id, ScopeId: scope}}
	if code := d.handle.GetFieldValues(fields); code != nvml.SUCCESS {
		return 0, code
	}
	raw, code := fields[0].Value[:], nvml.Return(fields[0].NvmlReturn)
	switch nvml.ValueType(fields[0].ValueType) {
	case nvml.VALUE_TYPE_DOUBLE:
		return uint64(max(math.Float64frombits(binary.NativeEndian.Uint64(raw)), 0)), code
	case nvml.VALUE_TYPE_UNSIGNED_INT, nvml.VALUE_TYPE_SIGNED_INT:
		return uint64(binary.NativeEndian.Uint32(raw)), code
	default:
		return binary.NativeEndian.Uint64(raw), code
	}
}

// seesHostPIDs compares with the number that Linux gives its first PID namespace.
var seesHostPIDs = sync.OnceValue(func() bool {
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return namespace == "pid:[4026531836]"
})

// readProcesses gives no memory until one of the PIDs has been ours: in a
// container they may be the host's, and then no match does not mean no memory.
func (d *nvmlDevice) readProcesses(r *Reading) {
	d.ask(r, &d.processes, "per-process GPU memory", func() nvml.Return {
		processes, code := d.handle.GetComputeRunningProcesses()
		var memory uint64
		ours, known := 0, true
		for _, p := range processes {
			if d.owns != nil && d.owns(int(p.Pid)) {
				ours++
				memory += p.UsedGpuMemory
				known = known && p.UsedGpuMemory != math.MaxUint64
			}
		}
		if d.matched = d.matched || ours > 0; code != nvml.SUCCESS {
			return code
		}
		if d.matched || seesHostPIDs() {
			r.add(series.OtherProcesses, float64(len(processes)-ours))
		}
		if d.matched && known {
			r.add(series.ProcessMemory, float64(memory))
		}
		return code
	})
}

func (d *nvmlDevice) readLinks(r *Reading) {
	const allLinks = math.MaxUint32
	d.ask(r, &d.nvlink, "NVLink traffic", func() nvml.Return {
		_ = addScaled(r, series.NVLinkReceived, 1024)(d.field(nvml.FI_DEV_NVLINK_THROUGHPUT_DATA_RX, allLinks))
		return addScaled(r, series.NVLinkSent, 1024)(d.field(nvml.FI_DEV_NVLINK_THROUGHPUT_DATA_TX, allLinks))
	})
	if d.busy.Load() { // an idle link narrows to save power
		d.ask(r, &d.lanes, "", func() nvml.Return {
			return addScaled(r, series.PCIeLanes, 1)(widen(d.handle.GetCurrPcieLinkWidth()))
		})
	}
}
