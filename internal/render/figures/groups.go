package figures

import (
	"cmp"

	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// These are the figures that any group can have, and so the whole run too.
var (
	groupRate = Kind{
		Name: "tokens_per_s", Unit: "tokens/s", Scale: 1, Format: text.Number, Higher: true, Steady: true,
		Of: func(_ *profile.Run, g *profile.Group) *float64 { return g.TokensPerS },
	}
	wall = Kind{
		Name: "wall_s", Unit: "ns/op", Scale: 1e9, Format: text.Seconds, Cumulative: true,
		Of: func(_ *profile.Run, g *profile.Group) *float64 { return &g.WallS },
	}
	cpuTime = Kind{
		Name: "cpu_s", Unit: "cpu-ns/op", Scale: 1e9, Format: text.Seconds, Cumulative: true,
		Of: func(_ *profile.Run, g *profile.Group) *float64 { return g.CPU.Seconds },
	}
	cpuEnergy = Kind{
		Name: "cpu_energy_j", Unit: "cpu-J", Scale: 1, Format: text.Number, Resource: true, Cumulative: true,
		Of: func(_ *profile.Run, g *profile.Group) *float64 { return g.CPU.EnergyJ },
	}
	gpuEnergy = Kind{
		Name: "gpu_energy_j", Unit: "gpu-J", Scale: 1, Format: text.Number, Resource: true, Cumulative: true,
		Of: func(_ *profile.Run, g *profile.Group) *float64 {
			return sumOverCards(g, func(c *profile.GPU) *float64 { return c.EnergyJ })
		},
	}
	energyPerToken = Kind{
		Name: "gpu_joules_per_token", Unit: "gpu-J/token", Scale: 1, Format: text.Number, Resource: true,
		Of: func(_ *profile.Run, g *profile.Group) *float64 {
			return sumOverCards(g, func(c *profile.GPU) *float64 { return c.JoulesPerToken })
		},
	}
	residentPeak = memory("rss_peak_bytes", "peak-rss-B", func(g *profile.Group) *int64 { return g.Memory.RSSPeakBytes })
	gpuPeak      = memory("gpu_memory_peak_bytes", "peak-gpu-B", GPUPeak)
)

// moreOfGroup are shown only when a user names them.
var moreOfGroup = []Kind{
	memory("pss_peak_bytes", "peak-pss-B", func(g *profile.Group) *int64 { return g.Memory.PSSPeakBytes }),
	memory("heap_peak_bytes", "peak-heap-B", func(g *profile.Group) *int64 { return g.Memory.HeapPeakBytes }),
	memory("native_peak_bytes", "peak-native-B", func(g *profile.Group) *int64 { return g.Memory.NativePeakBytes }),
	memory("cgroup_peak_bytes", "peak-cgroup-B", func(g *profile.Group) *int64 { return g.Memory.CgroupPeakBytes }),
	{
		Name: "cores_mean", Unit: "cores", Scale: 1, Format: text.Cores,
		Of: func(_ *profile.Run, g *profile.Group) *float64 { return g.CPU.CoresMean },
	},
}

func memory(name, unit string, of func(*profile.Group) *int64) Kind {
	return Kind{
		Name: name, Unit: unit, Scale: 1, Format: text.Bytes[float64], Resource: true,
		Noise: 8 << 20, // The start-up of a process varies by this much.
		Of:    func(_ *profile.Run, g *profile.Group) *float64 { return float(of(g)) },
	}
}

// GPUPeak returns the most memory on any one card: the process's own, if that is known.
func GPUPeak(g *profile.Group) *int64 {
	var own, anyones *int64
	for _, card := range g.GPUs {
		anyones = Highest(anyones, card.MemoryPeakBytes)
		switch {
		case isPositive(card.ProcessMemoryPeakBytes): // Some drivers give 0 where they do not know.
			own = Highest(own, card.ProcessMemoryPeakBytes)
		case isPositive(card.OwnProcessesPeak): // It is on this card too, with an unknown part of it.
			own = Highest(own, card.MemoryPeakBytes)
		}
	}
	return cmp.Or(own, anyones)
}

func isPositive(n *int64) bool { return n != nil && *n > 0 }

// sumOverCards is absent unless there are cards, and each gives its part.
func sumOverCards(g *profile.Group, of func(*profile.GPU) *float64) *float64 {
	if len(g.GPUs) == 0 {
		return nil
	}
	var sum float64
	for i := range g.GPUs {
		part := of(&g.GPUs[i])
		if part == nil {
			return nil
		}
		sum += *part
	}
	return &sum
}
