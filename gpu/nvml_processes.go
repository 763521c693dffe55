//go:build linux && cgo && !nonvml

package gpu

import (
	"math"
	"os"
	"slices"
	"sync"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/scope/scope/internal/series"
)

// A processList is what the driver's lists of processes have shown so far.
type processList struct {
	// The driver keeps three lists. Programs that use CUDA are on the first, or
	// on the second if they go through NVIDIA's multi-process service. Programs
	// that draw are on the third, and so are some that compute through Vulkan.
	compute, mps, graphics query

	// foundOurs means that one of our PIDs has been listed.
	foundOurs bool
	// sizedOurs means that the driver has given a size for our memory.
	sizedOurs bool
}

// seesHostPIDs reports whether this process is in the machine's first PID
// namespace, which Linux always gives the same number.
var seesHostPIDs = sync.OnceValue(func() bool {
	namespace, _ := os.Readlink("/proc/self/ns/pid")
	return namespace == "pid:[4026531836]"
})

// readProcesses tells our processes on the device from the others.
func (d *nvmlDevice) readProcesses(r *Reading) {
	state := &d.processes
	computing, ok := d.list(r, &state.compute, "per-process GPU memory", d.handle.GetComputeRunningProcesses)
	if !ok {
		return
	}
	clients, _ := d.list(r, &state.mps, optional, d.handle.GetMPSComputeRunningProcesses)
	computing = append(computing, without(clients, computing)...)
	drawing, knowsDrawing := d.list(r, &state.graphics, optional, d.handle.GetGraphicsRunningProcesses)
	drawing = without(drawing, computing)

	oursComputing := d.ours(computing)
	oursDrawing := d.ours(drawing)
	ours := slices.Concat(oursComputing, oursDrawing)
	if len(ours) > 0 {
		state.foundOurs = true
	}
	// In a container the driver may list the host's PIDs. There, not finding
	// ours says nothing until one of them has been found.
	if !state.foundOurs && !seesHostPIDs() {
		return
	}
	r.add(series.OwnProcesses, float64(len(ours)))
	r.add(series.OtherProcesses, float64(len(computing)-len(oursComputing)))
	if knowsDrawing {
		r.add(series.GraphicsProcesses, float64(len(drawing)-len(oursDrawing)))
	}

	bytes, known := memoryOf(ours)
	if known && len(ours) > 0 {
		state.sizedOurs = true
	}
	// Once our processes have left, they hold 0 bytes. But that must not become
	// the only figure of a driver that never gave their size.
	if known && state.sizedOurs {
		r.add(series.ProcessMemory, bytes)
	}
}

func (d *nvmlDevice) list(r *Reading, q *query, what string, get func() ([]nvml.ProcessInfo, nvml.Return)) ([]nvml.ProcessInfo, bool) {
	var processes []nvml.ProcessInfo
	ok := d.ask(r, q, what, func() (code nvml.Return) {
		processes, code = get()
		return code
	})
	return processes, ok
}

// ours returns the processes that belong to the profiled tree.
func (d *nvmlDevice) ours(processes []nvml.ProcessInfo) []nvml.ProcessInfo {
	return slices.DeleteFunc(slices.Clone(processes), func(p nvml.ProcessInfo) bool {
		return d.owns == nil || !d.owns(int(p.Pid))
	})
}

// without drops the processes that were counted already. One that is on two
// lists has all of its memory on each.
func without(processes, counted []nvml.ProcessInfo) []nvml.ProcessInfo {
	return slices.DeleteFunc(processes, func(p nvml.ProcessInfo) bool {
		return slices.ContainsFunc(counted, func(c nvml.ProcessInfo) bool { return c.Pid == p.Pid })
	})
}

// memoryOf adds up the processes' memory, unless some size is not known. NVML
// means to say so with the largest number, but some drivers say 0. A process
// cannot be on a card and hold nothing there.
func memoryOf(processes []nvml.ProcessInfo) (bytes float64, known bool) {
	for _, p := range processes {
		if p.UsedGpuMemory == 0 || p.UsedGpuMemory == math.MaxUint64 {
			return 0, false
		}
		bytes += float64(p.UsedGpuMemory)
	}
	return bytes, true
}
