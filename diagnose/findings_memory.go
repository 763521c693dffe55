package diagnose

import (
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// memoryFindings are about how much host memory the run took.
var memoryFindings = []Rule{{
	ID:        "oom_killed",
	Doc:       "The kernel killed a process in this cgroup for lack of memory. A program's own kill is seen if `scope report` runs while its cgroup still exists.",
	Threshold: "The cgroup's count of kills rose.",
	Advice:    "raise the memory limit, or lower the batch size or context length",
	Check:     checkOOM,
}, {
	ID:        "memory_near_limit",
	Doc:       "Memory came close to the tightest limit.",
	Threshold: "The peak was 95% of the limit. The cgroup's usage counts only if this process holds half of the limit, since the rest may be cache.",
	Advice:    "raise the limit, or lower the batch size or context length",
	Check:     checkNearLimit,
}, {
	ID:        "native_memory_dominates",
	Doc:       "Most resident memory is outside Go: in C, in mapped files or in child processes.",
	Threshold: "Go holds under 40% of a peak of 128 MiB or more.",
	Advice:    "size the process by resident memory: GOMEMLIMIT and heap profiles do not see the rest",
	Check:     checkNativeMemory,
}, {
	ID:        "transient_peak",
	Doc:       "Memory peaked well above its steady level.",
	Threshold: "The peak was 1.5 times both the mean and the last reading, and 64 MiB above them.",
	Advice:    "size the machine for the peak, or do that step in smaller pieces",
	Check:     checkTransientPeak,
}}

func checkOOM(s *Subject) *Match {
	memory := &s.Group.Memory
	limit := s.Run.Host.MemoryLimitBytes
	if orZero(memory.OOMKills) <= 0 {
		return nil
	}
	m := info("the kernel killed a process, with %s resident and a limit of %s", text.Or(memory.RSSPeakBytes, text.Bytes), text.Or(limit, text.Bytes))
	m.Severity = profile.Critical
	m.Group = s.shortestGroup(func(g *profile.Group) bool {
		// A process cannot count its own kill, but its open phases show where it was.
		openAtDeath := g.Open > 0 && s.Run.Status == profile.StatusInterrupted
		return num(g.Memory.OOMKills) > 0 || openAtDeath
	})
	if m.Group != "" {
		m.Detail += ", while " + m.Group + " was open"
	}
	return m.cite(memory.OOMKills, memory.RSSPeakBytes, limit)
}

// shortestGroup names the shortest group that matches, or is empty. Where groups
// nest, the shortest one says most about where something happened.
func (s *Subject) shortestGroup(matches func(*profile.Group) bool) string {
	name := ""
	for _, group := range s.groups() {
		if matches(group.Group) {
			name = group.Name
		}
	}
	return name
}

func checkNearLimit(s *Subject) *Match {
	memory := &s.Group.Memory
	limit := s.Run.Host.MemoryLimitBytes
	peak := memory.RSSPeakBytes
	if memory.ChildrenPeakBytes != nil {
		// The limit counts a page once, however many processes share it. So does PSS.
		peak = memory.PSSPeakBytes
	}
	cgroupHeldMore := num(peak) >= num(limit)/2 && num(memory.CgroupPeakBytes) > num(peak)
	// Resident memory can pass the limit, since a mapped file may be charged to another cgroup.
	chargedElsewhere := num(peak) > num(limit) && memory.CgroupPeakBytes != nil
	if cgroupHeldMore || chargedElsewhere {
		peak = memory.CgroupPeakBytes
	}
	holds := num(peak) >= 0.95*num(limit)
	m := warning("memory peaked at %s, of a limit of %s", text.Bytes(num(peak)), text.Bytes(num(limit)))
	return m.cite(peak, limit).when(holds)
}

func checkNativeMemory(s *Subject) *Match {
	memory := &s.Group.Memory
	peak := num(memory.RSSPeakBytes)
	inGo := num(memory.GoPeakBytes)
	holds := peak >= 128*mib && inGo < 0.4*peak
	m := info("Go held %s of a peak of %s", text.Bytes(inGo), text.Bytes(peak))
	return m.cite(memory.GoPeakBytes, memory.RSSPeakBytes, memory.NativePeakBytes, memory.FilePeakBytes).when(holds)
}

func checkTransientPeak(s *Subject) *Match {
	memory := &s.Group.Memory
	peak := num(memory.RSSPeakBytes)
	steady := max(num(memory.RSSMeanBytes), num(memory.RSSEndBytes))
	holds := peak >= max(1.5*steady, steady+64*mib)
	if !holds {
		return nil
	}
	m := info("memory peaked at %s, against a steady %s", text.Bytes(peak), text.Bytes(steady))
	m.Group = s.shortestGroup(func(g *profile.Group) bool { return num(g.Memory.RSSPeakBytes) >= peak })
	return m.cite(memory.RSSPeakBytes, memory.RSSMeanBytes, memory.RSSEndBytes)
}
