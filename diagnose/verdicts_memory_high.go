package diagnose

import (
	"fmt"

	"github.com/scope/scope/internal/text"
)

var memoryThrottled = Rule{
	ID:        "memory_throttled",
	Kind:      Verdict,
	Title:     "slowed by the cgroup's memory.high",
	Doc:       "The cgroup, or one of its ancestors, was over its `memory.high`. The kernel kills nothing for that. It makes each thread that wants memory reclaim some first, and puts it to sleep if that fails, so the process can look busy or idle.",
	Threshold: "The cgroup went over `memory.high`, and tasks stalled on memory for 10% of the time. If it went over five times a second or more, a stall of 1% is enough, and so is a kernel that does not measure stalls.",
	Advice:    "raise memory.high (MemoryHigh in systemd), or use less memory",
	Check:     checkMemoryThrottled,
}

func checkMemoryThrottled(s *Subject) *Match {
	memory := &s.Group.Memory
	stalled := s.Group.Pressure.MemoryShare
	perSecond := num(memory.HighEventsPerS)

	// Dropping clean page cache now and then is counted too, and costs next to nothing.
	stalledMuch := perSecond > 0 && num(stalled) >= 0.1
	overOften := perSecond >= 5 && (stalled == nil || *stalled >= 0.01)
	if !stalledMuch && !overOften {
		return nil
	}

	// The time goes to reclaim, which looks like work, so this must win over the plain verdicts.
	share := max(orZero(stalled), 1.5*plain)
	// Thrashing is then only its effect, and this rule names the limit behind that.
	if effect := thrash(s); effect != nil {
		share = max(share, effect.Share+0.01)
	}
	m := match(share, "went over the limit of %s %s times a second",
		text.Or(s.Run.Host.MemoryHighBytes, text.Bytes), text.Number(perSecond))
	if stalled != nil {
		m.Detail += fmt.Sprintf(", and stalled on memory for %s of the time", text.Percent(*stalled))
	}
	return m.cite(memory.HighEvents, memory.HighEventsPerS, stalled, s.Run.Host.MemoryHighBytes, memory.CgroupPeakBytes)
}
