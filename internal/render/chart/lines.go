package chart

import (
	"slices"
	"strings"

	"github.com/scope/scope/internal/series"
)

// Units of panels. The page formats values by these names.
const (
	bytes     = "bytes"
	bytesPerS = "bytes/s"
	cores     = "cores"
	share     = "share"
	plain     = ""
)

// Tokens is the title of the panel of tokens a second.
const Tokens = "Tokens a second"

// A spec says where a series is drawn. A counter is drawn as its rate.
type spec struct {
	series, panel, unit, name string
	// perNS turns a counter's rise for each nanosecond into the unit.
	perNS float64
	// window is the least time over which a rate is taken, in nanoseconds.
	window int64
}

// The kernel books CPU time every few milliseconds, and tokens come one by one.
const counterWindow, tokenWindow = 100e6, 250e6

// processLines and gpuLines are in the order in which they are drawn.
var processLines = []spec{
	{series.Tokens, Tokens, plain, "output", 1e9, tokenWindow},
	{series.RSS, "Memory", bytes, "resident", 0, 0},
	{series.File, "Memory", bytes, "file-backed", 0, 0},
	{series.Native, "Memory", bytes, "native", 0, 0},
	{series.GoMemory, "Memory", bytes, "Go runtime", 0, 0},
	{series.Heap, "Memory", bytes, "Go heap", 0, 0},
	{series.ChildrenRSS, "Memory", bytes, "children", 0, 0},
	{series.Swap, "Memory", bytes, "swapped", 0, 0},
	{series.CPU, "CPU", cores, "process", 1, counterWindow},
	{series.ChildrenCPU, "CPU", cores, "children", 1, tokenWindow},
	{series.RunQueue, "CPU", cores, "waiting for a core", 1, tokenWindow},
	{series.OtherCPU, "CPU", cores, "other processes", 1, tokenWindow},
	{series.Throttled, "CPU", cores, "throttled", 1, tokenWindow},
	{series.Read, "Disk", bytesPerS, "read", 1e9, counterWindow},
	{series.Written, "Disk", bytesPerS, "written", 1e9, counterWindow},
	{series.TreeRead, "Disk", bytesPerS, "read", 1e9, counterWindow},
	{series.TreeWritten, "Disk", bytesPerS, "written", 1e9, counterWindow},
	{series.ChildrenRead, "Disk", bytesPerS, "read by children", 1e9, counterWindow},
	{series.OpenRequests, "Open requests", plain, "open", 0, 0},
}

var gpuLines = []spec{
	{series.Memory, "GPU memory", bytes, "", 0, 0},
	{series.Utilization, "GPU utilization", share, "", 0, 0},
	{series.Power, "GPU power", "W", "", 0, 0},
	{series.MeanPower, "GPU power, averaged by the card", "W", "", 0, 0},
	{series.SMClock, "GPU clock", "MHz", "", 0, 0},
}

// specOf returns how a series is drawn and its place in the order, if it is drawn.
func specOf(source, name string) (s spec, order int, ok bool) {
	is := func(s spec) bool { return s.series == name }
	switch uuid, isGPU := strings.CutPrefix(source, series.GPUPrefix); {
	case source == "":
		if i := slices.IndexFunc(processLines, is); i >= 0 {
			return processLines[i], i, true
		}
	case isGPU:
		if i := slices.IndexFunc(gpuLines, is); i >= 0 {
			s = gpuLines[i]
			s.name = uuid
			return s, len(processLines) + i, true
		}
	case source == series.GaugeSource:
		return spec{panel: "Gauge " + name, name: name}, len(processLines) + len(gpuLines), true
	}
	return spec{}, 0, false
}
