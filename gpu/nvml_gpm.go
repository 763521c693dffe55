//go:build linux && cgo && !nonvml

package gpu

import (
	"fmt"
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/system/nvmllink"
)

// minGPMSpan is just above the 100 ms that NVML needs between two samples.
const minGPMSpan = 110 * time.Millisecond

var gpmMetrics = [...]struct {
	id     nvml.GpmMetricId
	what   string
	series string
}{
	{nvml.GPM_METRIC_SM_UTIL, "SM activity", series.SMActivity},
	{nvml.GPM_METRIC_ANY_TENSOR_UTIL, "tensor activity", series.TensorActivity},
	{nvml.GPM_METRIC_DRAM_BW_UTIL, "DRAM activity", series.DRAMActivity},
}

// gpm reads the performance monitor (GPM) of Hopper and later cards.
//
// The monitor gives each metric as a percentage between two samples. Here each
// becomes a counter of busy nanoseconds, so that the fold can share it out
// among the phases that were open, as it does CPU time.
type gpm struct {
	older, newer nvml.GpmSample
	// olderAt is when the older sample was taken. It is zero before the first.
	olderAt  time.Time
	counters [len(gpmMetrics)]gpmCounter
}

type gpmCounter struct {
	busyNanoseconds float64
	// ended means that the counter missed an interval. That would read as idle
	// time, so it is not reported again.
	ended bool
}

func (g *gpm) read(d *nvmlDevice, r *Reading) nvml.Return {
	if g.newer == nil {
		if code := g.start(d); code != nvml.SUCCESS {
			return code
		}
	}
	now := time.Now()
	isFirst := g.olderAt.IsZero()
	if !isFirst && now.Sub(g.olderAt) < minGPMSpan {
		return nvml.SUCCESS
	}
	// After a failure the older sample stays, so the next one covers this time too.
	if code := g.newer.Get(d.handle); code != nvml.SUCCESS {
		return code
	}
	if !isFirst {
		if code := g.count(d, r, now.Sub(g.olderAt)); code != nvml.SUCCESS {
			return code
		}
	}
	g.older, g.newer = g.newer, g.older
	g.olderAt = now

	for i, counter := range g.counters {
		if !counter.ended {
			r.add(gpmMetrics[i].series, counter.busyNanoseconds)
		}
	}
	return nvml.SUCCESS
}

// count adds the span between the two samples to the counters.
func (g *gpm) count(d *nvmlDevice, r *Reading, span time.Duration) nvml.Return {
	request := &nvml.GpmMetricsGetType{NumMetrics: uint32(len(gpmMetrics)), Sample1: g.older, Sample2: g.newer}
	for i, metric := range gpmMetrics {
		request.Metrics[i].MetricId = uint32(metric.id)
	}
	if code := d.lib.GpmMetricsGet(request); code != nvml.SUCCESS {
		return code
	}
	for i, metric := range gpmMetrics {
		counter := &g.counters[i]
		percent := request.Metrics[i].Value
		code := nvml.Return(request.Metrics[i].NvmlReturn)
		isNumber := percent >= 0 // It is false for NaN.
		if code == nvml.SUCCESS && !isNumber {
			code = nvml.ERROR_NO_DATA
		}
		switch {
		case counter.ended:
		case code == nvml.SUCCESS:
			counter.busyNanoseconds += percent / 100 * float64(span)
		default:
			counter.ended = true
			r.note(fmt.Sprintf("%s could not be read: %s", metric.what, explain(code)))
		}
	}
	return nvml.SUCCESS
}

// start allocates the two samples, if the card has a monitor.
func (g *gpm) start(d *nvmlDevice) nvml.Return {
	supported, result := nvmllink.SupportsGPM(d.info.Index)
	if code := nvml.Return(result); code != nvml.SUCCESS {
		return code
	}
	if !supported {
		return nvml.ERROR_NOT_SUPPORTED
	}
	for _, sample := range []*nvml.GpmSample{&g.older, &g.newer} {
		allocated, code := d.lib.GpmSampleAlloc()
		if code != nvml.SUCCESS {
			g.free()
			return code
		}
		*sample = allocated
	}
	return nvml.SUCCESS
}

func (g *gpm) free() {
	for _, sample := range []nvml.GpmSample{g.older, g.newer} {
		if sample != nil {
			_ = sample.Free() // Nothing could be done about a failure.
		}
	}
	g.older = nil
	g.newer = nil
}
