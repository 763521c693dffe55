//go:build linux && cgo && !nonvml

package gpu

import (
	"time"

	"github.com/NVIDIA/go-nvml/pkg/nvml"

	"github.com/scope/scope/internal/series"
)

// minGPMSpan is above the 100 ms that NVML needs between two samples.
const minGPMSpan = 110 * time.Millisecond

var gpmMetrics = [...]struct {
	id     nvml.GpmMetricId
	series string
}{
	{nvml.GPM_METRIC_SM_UTIL, series.SMActivity},
	{nvml.GPM_METRIC_ANY_TENSOR_UTIL, series.TensorActivity},
	{nvml.GPM_METRIC_DRAM_BW_UTIL, series.DRAMActivity},
}

// gpm reads the performance monitor of Hopper and later cards. It gives shares
// between two samples, which become counters of share times nanoseconds.
type gpm struct {
	query
	samples []nvml.GpmSample // the older, then the newer
	at      time.Time        // of the older; zero before the first
	sums    [len(gpmMetrics)]float64
	broken  [len(gpmMetrics)]bool
}

func (g *gpm) read(d *nvmlDevice, r *Reading) nvml.Return {
	if code := g.allocate(d); code != nvml.SUCCESS {
		return code
	}
	now := time.Now()
	if !g.at.IsZero() && now.Sub(g.at) < minGPMSpan {
		return nvml.SUCCESS
	}
	if code := g.samples[1].Get(d.handle); code != nvml.SUCCESS {
		return code // the next sample will cover this time too
	}
	if !g.at.IsZero() {
		get := &nvml.GpmMetricsGetType{NumMetrics: uint32(len(gpmMetrics)), Sample1: g.samples[0], Sample2: g.samples[1]}
		for i, m := range gpmMetrics {
			get.Metrics[i].MetricId = uint32(m.id)
		}
		if code := d.lib.GpmMetricsGet(get); code != nvml.SUCCESS {
			return code
		}
		for i := range gpmMetrics {
			// A sum that missed an interval would read as idle time, so it ends there.
			m := get.Metrics[i]
			g.broken[i] = g.broken[i] || nvml.Return(m.NvmlReturn) != nvml.SUCCESS || !(m.Value >= 0)
			g.sums[i] += m.Value / 100 * float64(now.Sub(g.at))
		}
	}
	for i, m := range gpmMetrics {
		if !g.broken[i] {
			r.add(m.series, g.sums[i])
		}
	}
	g.samples[0], g.samples[1], g.at = g.samples[1], g.samples[0], now
	return nvml.SUCCESS
}

func (g *gpm) allocate(d *nvmlDevice) nvml.Return {
	for len(g.samples) < 2 {
		support, code := d.handle.GpmQueryDeviceSupport()
		if code != nvml.SUCCESS {
			return code
		}
		if support.IsSupportedDevice == 0 {
			return nvml.ERROR_NOT_SUPPORTED
		}
		sample, code := d.lib.GpmSampleAlloc()
		if code != nvml.SUCCESS {
			return code
		}
		g.samples = append(g.samples, sample)
	}
	return nvml.SUCCESS
}

func (g *gpm) free() {
	for _, sample := range g.samples {
		_ = sample.Free() // nothing could be done about a failure
	}
	g.samples = nil
}
