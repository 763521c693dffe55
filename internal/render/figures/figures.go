// Package figures lists the numbers of a run that are worth setting beside
// another's: for compare, benchstat and the tables of CSV.
package figures

import (
	"cmp"
	"slices"

	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// A Kind is one sort of figure.
type Kind struct {
	// Name ends in its unit, as run.json's keys do.
	Name string
	// Unit is benchstat's, in which a value is Scale times as large.
	Unit  string
	Scale float64
	// Higher is better.
	Higher bool
	// Steady figures can gate a change. Tails, and times of one phase, cannot.
	Steady bool
	Format func(float64) string
	// Of returns the figure of a group, or nil.
	Of func(*profile.Run, *profile.Group) *float64
}

// OfRun are the figures of the whole run, and OfGroup those of each group.
var (
	OfRun = []Kind{
		{"tokens_per_s", "tokens/s", 1, true, true, text.Number, rate},
		{"steps_per_s", "steps/s", 1, true, true, text.Number, func(r *profile.Run, _ *profile.Group) *float64 {
			if w := r.Window; w != nil && w.TokensPerS == nil {
				return w.StepsPerS
			}
			return nil
		}},
		{"decode_tokens_per_s", "decode-tokens/s", 1, true, true, text.Number, func(r *profile.Run, _ *profile.Group) *float64 { return requests(r).DecodeTokensPerS }},
		{"prefill_tokens_per_s", "prefill-tokens/s", 1, true, false, text.Number, func(r *profile.Run, _ *profile.Group) *float64 {
			return cmp.Or(r.Groups["prefill"], &profile.Group{}).TokensPerS
		}},
		latency("ttft", func(t *profile.Throughput) *profile.Dist { return t.TTFTMS }, false),
		latency("ttft", func(t *profile.Throughput) *profile.Dist { return t.TTFTMS }, true),
		latency("itl", func(t *profile.Throughput) *profile.Dist { return t.ITLMS }, false),
		latency("itl", func(t *profile.Throughput) *profile.Dist { return t.ITLMS }, true),
		latency("latency", func(t *profile.Throughput) *profile.Dist { return t.LatencyMS }, false),
		wall, steady(peak), steady(gpuPeak), cpu, cpuEnergy, energy, steady(perToken),
	}
	OfGroup = []Kind{
		{"tokens_per_s", "tokens/s", 1, true, true, text.Number, func(_ *profile.Run, g *profile.Group) *float64 { return g.TokensPerS }},
		wall, peak, gpuPeak, cpu, cpuEnergy, energy, perToken,
	}
)

var (
	wall      = Kind{"wall_s", "ns/op", 1e9, false, false, text.Seconds, func(_ *profile.Run, g *profile.Group) *float64 { return &g.WallS }}
	cpu       = Kind{"cpu_s", "cpu-ns/op", 1e9, false, false, text.Seconds, func(_ *profile.Run, g *profile.Group) *float64 { return g.CPU.Seconds }}
	cpuEnergy = Kind{"cpu_energy_j", "cpu-J", 1, false, false, text.Number, func(_ *profile.Run, g *profile.Group) *float64 { return g.CPU.EnergyJ }}
	peak      = Kind{"rss_peak_bytes", "peak-rss-B", 1, false, false, text.Bytes[float64], func(_ *profile.Run, g *profile.Group) *float64 { return float(g.Memory.RSSPeakBytes) }}
	gpuPeak   = Kind{"gpu_memory_peak_bytes", "peak-gpu-B", 1, false, false, text.Bytes[float64], func(_ *profile.Run, g *profile.Group) *float64 { return float(GPUPeak(g)) }}
	energy    = Kind{"gpu_energy_j", "gpu-J", 1, false, false, text.Number, func(_ *profile.Run, g *profile.Group) *float64 {
		return overCards(g, func(c *profile.GPU) *float64 { return c.EnergyJ })
	}}
	perToken = Kind{"gpu_joules_per_token", "gpu-J/token", 1, false, false, text.Number, func(_ *profile.Run, g *profile.Group) *float64 {
		return overCards(g, func(c *profile.GPU) *float64 { return c.JoulesPerToken })
	}}
)

// Kinds returns the figures that a group, or "total", can have.
func Kinds(group string) []Kind {
	if group == profile.TotalName {
		return OfRun
	}
	return OfGroup
}

func steady(k Kind) Kind {
	k.Steady = true
	return k
}

// rate is the window's if there is one: a failed window has none.
func rate(r *profile.Run, _ *profile.Group) *float64 {
	if r.Window != nil {
		return r.Window.TokensPerS
	}
	return requests(r).OutputTokensPerS
}

func requests(r *profile.Run) *profile.Throughput { return cmp.Or(r.Throughput, &profile.Throughput{}) }

func latency(name string, of func(*profile.Throughput) *profile.Dist, tail bool) Kind {
	which := "p50"
	if tail {
		which = "p99"
	}
	format := func(ms float64) string { return text.Seconds(ms / 1e3) }
	return Kind{name + "_" + which + "_ms", name + "-" + which + "-ns", 1e6, false, !tail, format, func(r *profile.Run, _ *profile.Group) *float64 {
		switch d := of(requests(r)); {
		case d == nil:
			return nil
		case tail:
			return &d.P99
		default:
			return &d.P50
		}
	}}
}

// Named returns the figure of the whole run that has that name.
func Named(name string) Kind {
	return OfRun[slices.IndexFunc(OfRun, func(k Kind) bool { return k.Name == name })]
}

// Median returns the middle of values, which it sorts, or nil for none.
func Median(values []float64) *float64 {
	n := len(values)
	if n == 0 {
		return nil
	}
	slices.Sort(values)
	median := (values[(n-1)/2] + values[n/2]) / 2
	return &median
}

// GPUPeak is the most memory on any one card: the process's own, if that is known.
func GPUPeak(g *profile.Group) (peak *int64) {
	var own *int64
	for _, c := range g.GPUs {
		peak, own = Highest(peak, c.MemoryPeakBytes), Highest(own, c.ProcessMemoryPeakBytes)
	}
	return cmp.Or(own, peak)
}

// Highest returns the higher of two figures, either of which may be absent.
func Highest[N int64 | float64](a, b *N) *N {
	if a == nil || (b != nil && *b > *a) {
		return b
	}
	return a
}

// overCards is a sum, and absent unless every card gives its part.
func overCards(g *profile.Group, of func(*profile.GPU) *float64) (sum *float64) {
	for i := range g.GPUs {
		v := of(&g.GPUs[i])
		if v == nil {
			return nil
		}
		sum = cmp.Or(sum, new(float64))
		*sum += *v
	}
	return sum
}

func float(n *int64) *float64 {
	if n == nil {
		return nil
	}
	f := float64(*n)
	return &f
}
