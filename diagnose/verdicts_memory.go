package diagnose

import (
	"github.com/scope/scope/internal/text"
)

// memoryVerdicts are about time spent waiting for pages to arrive from storage.
var memoryVerdicts = []Rule{memoryThrottled, {
	ID:        "memory_thrash",
	Kind:      Verdict,
	Title:     "short of memory, and reading the same pages again",
	Doc:       "The memory that the process works on does not fit, so pages were evicted and read back, from their file or from swap.",
	Threshold: "The process read 16 MiB or more back in, with major faults, and stalled or left cores idle. Either that was 1.5 times its resident memory, or it was short of memory for a quarter of the time. The rule counts bytes and not faults, because readahead brings in many pages for one fault.",
	Advice:    "raise the memory limit above the model's size, or use a smaller or quantized model",
	Check:     thrash,
}, {
	ID:        "disk",
	Kind:      Verdict,
	Title:     "limited by the disk",
	Doc:       "The time went to reading from storage for the first time.",
	Threshold: "The process read 16 MiB or more, at 10 MiB a second or more. Meanwhile it stalled on I/O for a fifth of the time, or kept under 0.75 cores busy.",
	Advice:    "keep the file in the page cache between runs, or put it on a faster disk",
	Check:     checkDisk,
}}

func thrash(s *Subject) *Match {
	memory := &s.Group.Memory
	pressure := &s.Group.Pressure
	busy, limit := s.cores()

	// Refaults and swap-ins are counted for a whole cgroup or machine. No more
	// of them can be ours than we read ourselves.
	evicted := max(orZero(memory.RefaultBytes), orZero(memory.SwapInBytes))
	readAgain := min(evicted, num(s.Group.Disk.ReadBytes))
	stalled := max(orZero(pressure.MemoryShare), orZero(pressure.IOShare))

	// Slow swap or a large model never gets through all its memory in one phase.
	// Memory pressure tells those apart, since a first read does not raise it.
	muchReadAgain := readAgain >= 16*mib && (readAgain >= 1.5*num(memory.RSSPeakBytes) || orZero(pressure.MemoryShare) >= 0.25)
	heldUp := stalled >= 0.1 || busy < 0.75*limit
	holds := muchReadAgain && num(memory.MajorFaults) > 0 && busy >= 0 && heldUp
	if !holds {
		return nil
	}

	// Thrashing also looks like other kinds of waiting, so its share is kept above theirs.
	share := max(stalled, 1-busy/limit, 0.9)
	m := match(share, "read %s again after eviction, with %s resident and a limit of %s",
		text.Bytes(readAgain), text.Bytes(num(memory.RSSPeakBytes)), text.Or(s.Run.Host.MemoryLimitBytes, text.Bytes))
	return m.cite(memory.RefaultBytes, memory.SwapInBytes, s.Group.Disk.ReadBytes, memory.MajorFaults, memory.RSSPeakBytes, pressure.MemoryShare)
}

func checkDisk(s *Subject) *Match {
	busy, _ := s.cores()
	read := num(s.Group.Disk.ReadBytes)
	stalled := s.Group.Pressure.IOShare

	// A process that sleeps between small reads is idle, but not held up by them.
	seldomStalled := num(stalled) < 0.1
	waited := num(stalled) >= 0.2 || (busy < 0.75 && !seldomStalled)
	readMuch := read >= max(16*mib, 10*mib*s.Group.WallS)
	holds := readMuch && busy >= 0 && waited && thrash(s) == nil
	if !holds {
		return nil
	}

	share := max(orZero(stalled), 1-busy)
	m := match(share, "read %s at %s a second, with %s cores busy", text.Bytes(read), text.Bytes(read/s.Group.WallS), text.Cores(busy))
	return m.cite(s.Group.Disk.ReadBytes, s.Group.CPU.CoresMean, stalled)
}
