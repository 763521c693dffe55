package diagnose

import (
	"github.com/scope/scope/internal/text"
)

// engineMemoryFindings go by gauges, in which an engine tells of its own memory.
var engineMemoryFindings = []Rule{{
	ID:        "allocator_slack",
	Doc:       "The engine's allocator reserved much more than it handed out. Needs the gauges `allocator_reserved_bytes` and `allocator_allocated_bytes`; `allocator_peak_bytes` adds what came and went between readings.",
	Threshold: "The peak reserved is over 1.3 times the peak handed out.",
	Advice:    "reduce fragmentation; in PyTorch, set PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True",
	Check:     checkAllocatorSlack,
}, {
	ID:        "kv_cache_full",
	Doc:       "The KV cache filled, so requests may have been queued or preempted. Needs the gauge `kv_cache_usage`, from 0 to 1.",
	Threshold: "The gauge peaked above 0.95.",
	Advice:    "give the cache more memory, quantize it, or admit fewer requests at once",
	Check:     checkCacheFull,
}, {
	ID:        "kv_cache_unused",
	Doc:       "Most of the KV cache was never used. Needs the gauge `kv_cache_usage`.",
	Threshold: "The gauge peaked above 0 and under 0.25.",
	Advice:    "shrink the context or the cache to free memory, or serve more requests at once",
	Check:     checkCacheUnused,
}}

func checkAllocatorSlack(s *Subject) *Match {
	reserved := s.gaugePeak("allocator_reserved_bytes")
	used := s.gaugePeak("allocator_allocated_bytes")
	// The allocator's own peak also covers what came and went between two readings.
	if peak := s.gaugePeak("allocator_peak_bytes"); num(peak) > num(used) {
		used = peak
	}
	holds := num(used) > 0 && num(reserved) > 1.3*num(used)
	m := info("the allocator reserved %s to hand out %s", text.Bytes(num(reserved)), text.Bytes(num(used)))
	return m.cite(reserved, used).when(holds)
}

func checkCacheFull(s *Subject) *Match {
	peak := s.gaugePeak("kv_cache_usage")
	// A value above 1 is not a share, so the gauge must mean something else.
	holds := num(peak) > 0.95 && num(peak) <= 1.001
	return warning("the KV cache was up to %s full", text.Percent(num(peak))).cite(peak).when(holds)
}

func checkCacheUnused(s *Subject) *Match {
	peak := s.gaugePeak("kv_cache_usage")
	holds := num(peak) > 0 && num(peak) < 0.25
	return info("the KV cache was at most %s full", text.Percent(num(peak))).cite(peak).when(holds)
}

// gaugePeak returns the highest reading of a gauge, or nil if there is no such gauge.
func (s *Subject) gaugePeak(name string) *float64 {
	if gauge := s.Group.Gauges[name]; gauge != nil {
		return &gauge.Peak
	}
	return nil
}
