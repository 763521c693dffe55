package diagnose

import "github.com/scope/scope/internal/text"

var memoryVerdicts = []Rule{{
	ID: "memory_thrash", Kind: Verdict, Title: "short of memory, and reading the same pages again",
	Doc:       "What it works on does not fit, so pages were evicted and read back, from their file or from swap.",
	Threshold: "Read again 1.5 times its resident memory, with major faults and stalls. Readahead makes the faults few, so it goes by bytes.",
	Advice:    "raise the memory limit above the model's size, or use a smaller or quantized model",
	Check:     thrash,
}, {
	ID: "disk", Kind: Verdict, Title: "limited by the disk",
	Doc:       "First reads from storage took the time.",
	Threshold: "16 MiB read, at 10 MiB a second, while stalled on I/O a fifth of the time or with under 0.75 cores busy. Readahead leaves few faults, so it goes by bytes.",
	Advice:    "keep the file in the page cache between runs, or put it on a faster disk",
	Check: func(s *Subject) *Match {
		busy, _ := s.cores()
		read, stalled := num(s.Group.Disk.ReadBytes), num(s.Group.Pressure.IOShare)
		share := max(orZero(s.Group.Pressure.IOShare), 1-busy)
		// A process that sleeps between small reads is not held up by them.
		waited := stalled >= 0.2 || (busy < 0.75 && !(stalled < 0.1))
		return match(share, "read %s at %s a second, with %s cores busy", text.Bytes(read), text.Bytes(read/s.Group.WallS), text.Cores(busy)).
			cite(s.Group.Disk.ReadBytes, s.Group.CPU.CoresMean, s.Group.Pressure.IOShare).
			when(read >= max(16*mib, 10*mib*s.Group.WallS) && busy >= 0 && waited && thrash(s) == nil)
	},
}}

func thrash(s *Subject) *Match {
	m := &s.Group.Memory
	busy, limit := s.cores()
	// Those two cover a cgroup or the machine; no more of it is ours than we read.
	again := min(max(orZero(m.RefaultBytes), orZero(m.SwapInBytes)), num(s.Group.Disk.ReadBytes))
	stalled := max(orZero(s.Group.Pressure.MemoryShare), orZero(s.Group.Pressure.IOShare))
	// Stalls starve other measures of waiting too, so this one outranks them.
	return match(max(stalled, 1-busy/limit, 0.9), "read %s again after eviction, with %s resident and a limit of %s",
		text.Bytes(again), text.Bytes(num(m.RSSPeakBytes)), text.Or(s.Run.Host.MemoryLimitBytes, text.Bytes)).
		cite(m.RefaultBytes, m.SwapInBytes, s.Group.Disk.ReadBytes, m.MajorFaults, m.RSSPeakBytes, s.Group.Pressure.MemoryShare).
		when(again >= max(1.5*num(m.RSSPeakBytes), 16*mib) && num(m.MajorFaults) > 0 && busy >= 0 && (stalled >= 0.1 || busy < 0.75*limit))
}
