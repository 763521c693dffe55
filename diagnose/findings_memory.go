package diagnose

import (
	"fmt"
	"math"

	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

const growthThreshold = "Over 20 or more repeats, without the first quarter: the troughs rose in four of five steps, at the end by half their mean pace or more, and load did not double. "

var memoryFindings = []Rule{{
	ID:        "oom_killed",
	Doc:       "The kernel killed a process in this cgroup for lack of memory. A program's own kill is seen if `scope report` runs while its cgroup still exists.",
	Threshold: "The cgroup's count of kills rose.",
	Advice:    "raise the memory limit, or lower the batch size or context length",
	Check: func(s *Subject) *Match {
		m := &s.Group.Memory
		found := info("the kernel killed a process, with %s resident and a limit of %s", text.Or(m.RSSPeakBytes, text.Bytes), text.Or(s.Run.Host.MemoryLimitBytes, text.Bytes))
		for _, g := range s.groups() { // the shortest is the most particular
			if num(g.Group.Memory.OOMKills) > 0 || (g.Group.Open > 0 && s.Run.Status == profile.StatusInterrupted) {
				found.Group = g.Name
			}
		}
		if found.Severity = profile.Critical; found.Group != "" {
			found.Detail += ", while " + found.Group + " was open"
		}
		return found.cite(m.OOMKills, m.RSSPeakBytes, s.Run.Host.MemoryLimitBytes).when(num(m.OOMKills) > 0)
	},
}, {
	ID:        "memory_growth",
	Doc:       "Memory kept growing over repeated work. A warm-up, a cache that levels off and the collector's sawtooth do not count.",
	Threshold: growthThreshold + "By 16 MiB and 2% in all. What survives Go's collections must rise too, so a leak on its heap needs three of them to show.",
	Advice:    "compare two heap profiles; if Go's heap is level, look for C allocations or mappings that are never freed",
	Check: func(s *Subject) *Match {
		g := s.growth()
		if !keepsRising(g.Memory, 16*mib, 0.02) || !keepsRising(g.Retained, 8*mib, 0) {
			return nil
		}
		return leak("memory", g, g.Memory, num(s.Run.Host.MemoryLimitBytes)-num(s.Group.Memory.RSSEndBytes))
	},
}, {
	ID:        "goroutine_growth",
	Doc:       "Goroutines kept piling up over repeated work.",
	Threshold: growthThreshold + "By 10 goroutines and 10% in all.",
	Advice:    "take a goroutine profile, and look for those blocked on a channel or an unclosed body",
	Check: func(s *Subject) *Match {
		g := s.growth()
		if !keepsRising(g.Goroutines, 10, 0.1) {
			return nil
		}
		return warning("goroutines grew by %s a %s, over %d %[2]ss", text.Number(g.Goroutines.PerRepeat), g.Unit, g.Repeats).cite(&g.Goroutines.PerRepeat, &g.Repeats)
	},
}, {
	ID:        "memory_near_limit",
	Doc:       "Memory came close to the tightest limit.",
	Threshold: "95% of the limit. The cgroup's usage counts only if this process holds half of the limit, since the rest may be cache.",
	Advice:    "raise the limit, or lower the batch size or context length",
	Check: func(s *Subject) *Match {
		m, limit := &s.Group.Memory, s.Run.Host.MemoryLimitBytes
		peak := m.RSSPeakBytes
		if m.ChildrenPeakBytes != nil {
			peak = m.PSSPeakBytes // shared pages are charged once
		}
		if num(peak) >= num(limit)/2 && num(m.CgroupPeakBytes) > num(peak) {
			peak = m.CgroupPeakBytes
		}
		return warning("memory peaked at %s, of a limit of %s", text.Bytes(num(peak)), text.Bytes(num(limit))).cite(peak, limit).when(num(peak) >= 0.95*num(limit))
	},
}, {
	ID:        "native_memory_dominates",
	Doc:       "Most resident memory is outside Go: in C, in mapped files or in child processes.",
	Threshold: "Go holds under 40% of a peak of 128 MiB or more.",
	Advice:    "size the process by resident memory: GOMEMLIMIT and heap profiles do not see the rest",
	Check: func(s *Subject) *Match {
		m := &s.Group.Memory
		peak, held := num(m.RSSPeakBytes), num(m.GoPeakBytes)
		return info("Go held %s of a peak of %s", text.Bytes(held), text.Bytes(peak)).
			cite(m.GoPeakBytes, m.RSSPeakBytes, m.NativePeakBytes, m.FilePeakBytes).when(peak >= 128*mib && held < 0.4*peak)
	},
}, {
	ID:        "transient_peak",
	Doc:       "Memory peaked well above its steady level.",
	Threshold: "1.5 times both the mean and the last reading, and 64 MiB more.",
	Advice:    "size the machine for the peak, or do that step in smaller pieces",
	Check: func(s *Subject) *Match {
		m := &s.Group.Memory
		peak, steady := num(m.RSSPeakBytes), max(num(m.RSSMeanBytes), num(m.RSSEndBytes))
		found := info("memory peaked at %s, against a steady %s", text.Bytes(peak), text.Bytes(steady))
		for _, g := range s.groups() {
			if num(g.Group.Memory.RSSPeakBytes) >= peak {
				found.Group = g.Name
			}
		}
		return found.cite(m.RSSPeakBytes, m.RSSMeanBytes, m.RSSEndBytes).when(peak >= max(1.5*steady, steady+64*mib))
	},
}, {
	ID:        "allocator_slack",
	Doc:       "The engine's allocator reserved much more than it handed out. Needs the gauges `allocator_reserved_bytes` and `allocator_allocated_bytes`; `allocator_peak_bytes` adds what came and went between readings.",
	Threshold: "Peaks more than 1.3 times apart.",
	Advice:    "reduce fragmentation; in PyTorch, set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True",
	Check: func(s *Subject) *Match {
		reserved, used := s.gaugePeak("allocator_reserved_bytes"), s.gaugePeak("allocator_allocated_bytes")
		if peak := s.gaugePeak("allocator_peak_bytes"); num(peak) > num(used) {
			used = peak
		}
		return info("the allocator reserved %s to hand out %s", text.Bytes(num(reserved)), text.Bytes(num(used))).
			cite(reserved, used).when(num(reserved) > 1.3*num(used) && num(used) > 0)
	},
}, {
	ID:        "kv_cache_full",
	Doc:       "The KV cache filled, so requests may have been queued or preempted. Needs the gauge `kv_cache_usage`, from 0 to 1.",
	Threshold: "A peak over 0.95.",
	Advice:    "give the cache more memory, quantize it, or admit fewer requests at once",
	Check: func(s *Subject) *Match {
		peak := s.gaugePeak("kv_cache_usage")
		return warning("the KV cache was up to %s full", text.Percent(num(peak))).cite(peak).when(num(peak) > 0.95 && num(peak) <= 1.001)
	},
}, {
	ID:        "kv_cache_unused",
	Doc:       "Most of the KV cache was never used. Needs the same gauge.",
	Threshold: "A peak above 0 and under 0.25.",
	Advice:    "shrink the context or the cache to free memory, or serve more requests at once",
	Check: func(s *Subject) *Match {
		peak := s.gaugePeak("kv_cache_usage")
		return info("the KV cache was at most %s full", text.Percent(num(peak))).cite(peak).when(num(peak) > 0 && num(peak) < 0.25)
	},
}}

func (s *Subject) gaugePeak(name string) *float64 {
	if g := s.Group.Gauges[name]; g != nil {
		return &g.Peak
	}
	return nil
}

// growth is empty unless the work was repeated at a steady load.
func (s *Subject) growth() *profile.Growth {
	g := s.Run.Growth
	if g == nil || (g.OpenRequests != nil && len(g.OpenRequests.Troughs) > 0 && rise(g.OpenRequests) >= max(g.OpenRequests.Troughs[0], 2)) {
		return &profile.Growth{}
	}
	return g
}

func rise(t *profile.Trend) float64 {
	if len(t.Troughs) == 0 {
		return math.NaN()
	}
	return t.Troughs[len(t.Troughs)-1] - t.Troughs[0]
}

func keepsRising(t *profile.Trend, least, leastShare float64) bool {
	if t == nil || len(t.Troughs) < 3 || rise(t) < max(least, leastShare*t.Troughs[0]) {
		return false
	}
	steps := len(t.Troughs) - 1
	pace, rising := rise(t)/float64(steps), 0
	for i := range steps {
		if t.Troughs[i+1]-t.Troughs[i] >= pace/5 {
			rising++
		}
	}
	// A cache that filled late shows as one flat last step.
	return rising >= steps-1 && t.Troughs[steps]-t.Troughs[steps-1] >= pace/2
}

// leak words a trend of bytes. room is what is left below the limit, or NaN.
func leak(what string, g *profile.Growth, t *profile.Trend, room float64) *Match {
	m := warning("%s grew by %s a %s, or %s a second, over %d %[3]ss", what, text.Bytes(t.PerRepeat), g.Unit, text.Bytes(t.PerS), g.Repeats)
	if left := room / t.PerS; left >= 0 {
		m.Detail += fmt.Sprintf("; at that pace it reaches its limit in %s", text.Seconds(left))
	}
	return m.cite(&t.PerRepeat, &t.PerS, &g.Repeats)
}
