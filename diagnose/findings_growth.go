package diagnose

import (
	"fmt"
	"math"

	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// growthThreshold begins the threshold of every rule about a leak.
const growthThreshold = "The work was repeated 20 times or more, and its first quarter is left out as warm-up. The lowest readings rose in four of five steps, the last step was at least half the mean one, and the load did not double. "

// growthFindings are about what keeps piling up over repeated work.
var growthFindings = []Rule{{
	ID:        "memory_growth",
	Doc:       "Memory kept growing over repeated work. A warm-up, a cache that levels off and the collector's sawtooth do not count.",
	Threshold: growthThreshold + "The rise was 16 MiB and 2% in all. What survives Go's collections must rise too, so a leak on Go's heap shows only after three collections.",
	Advice:    "compare two heap profiles; if Go's heap is level, look for C allocations or mappings that are never freed",
	Check:     checkMemoryGrowth,
}, {
	ID:        "goroutine_growth",
	Doc:       "Goroutines kept piling up over repeated work.",
	Threshold: growthThreshold + "The rise was 10 goroutines and 10% in all.",
	Advice:    "take a goroutine profile, and look for those blocked on a channel or an unclosed body",
	Check:     checkGoroutineGrowth,
}}

func checkMemoryGrowth(s *Subject) *Match {
	growth := s.growth()
	holds := keepsRising(growth.Memory, 16*mib, 0.02) && keepsRising(growth.Retained, 8*mib, 0)
	if !holds {
		return nil
	}
	room := num(s.Run.Host.MemoryLimitBytes) - num(s.Group.Memory.RSSEndBytes)
	return leak("memory", growth, growth.Memory, room)
}

func checkGoroutineGrowth(s *Subject) *Match {
	growth := s.growth()
	if !keepsRising(growth.Goroutines, 10, 0.1) {
		return nil
	}
	m := warning("goroutines grew by %s a %s, over %s",
		text.Number(growth.Goroutines.PerRepeat), growth.Unit, text.Count(growth.Repeats, growth.Unit))
	return m.cite(&growth.Goroutines.PerRepeat, &growth.Repeats)
}

// growth returns the run's trends. They are empty unless the work was repeated
// at a steady load, because a rising load takes memory without any leak.
func (s *Subject) growth() *profile.Growth {
	growth := s.Run.Growth
	if growth == nil || loadDoubled(growth.OpenRequests) {
		return &profile.Growth{}
	}
	return growth
}

func loadDoubled(open *profile.Trend) bool {
	if open == nil || len(open.Troughs) == 0 {
		return false
	}
	return rise(open) >= max(open.Troughs[0], 2)
}

// rise is the change from a trend's first trough to its last.
func rise(t *profile.Trend) float64 {
	if len(t.Troughs) == 0 {
		return math.NaN()
	}
	return t.Troughs[len(t.Troughs)-1] - t.Troughs[0]
}

// keepsRising reports whether a trend rose steadily, by least in all and by
// leastShare of where it began.
func keepsRising(t *profile.Trend, least, leastShare float64) bool {
	if t == nil || len(t.Troughs) < 3 {
		return false
	}
	if rise(t) < max(least, leastShare*t.Troughs[0]) {
		return false
	}

	steps := len(t.Troughs) - 1
	meanStep := rise(t) / float64(steps)
	rising := 0
	for i := range steps {
		if t.Troughs[i+1]-t.Troughs[i] >= meanStep/5 {
			rising++
		}
	}
	// A cache that filled up late rises in every step but the last.
	lastStep := t.Troughs[steps] - t.Troughs[steps-1]
	return rising >= steps-1 && lastStep >= meanStep/2
}

// leak words a trend of bytes. room is what is left below the limit, or NaN.
func leak(what string, growth *profile.Growth, t *profile.Trend, room float64) *Match {
	m := warning("%s grew by %s a %s, or %s a second, over %s",
		what, text.Bytes(t.PerRepeat), growth.Unit, text.Bytes(t.PerS), text.Count(growth.Repeats, growth.Unit))
	if secondsLeft := room / t.PerS; secondsLeft >= 0 {
		m.Detail += fmt.Sprintf("; at that pace it reaches its limit in %s", text.Seconds(secondsLeft))
	}
	return m.cite(&t.PerRepeat, &t.PerS, &growth.Repeats)
}
