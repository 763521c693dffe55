package diagnose

import (
	"fmt"

	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// storageFindings are about the disk, swap and the page cache.
var storageFindings = []Rule{{
	ID:        "swapping",
	Doc:       "The machine swapped while tokens were produced, and this process had pages in swap.",
	Threshold: "16 MiB moved, in and out together. That is more than the kernel's housekeeping moves.",
	Advice:    "free memory on the machine, or lock the model in memory",
	Check:     checkSwapping,
}, {
	ID:        "disk_io_during_inference",
	Doc:       "The process read from storage, or wrote a great deal, in a group that handled tokens.",
	Threshold: "64 MiB moved, at 5 MiB a second or more. Less is allowed, because a healthy run still reads some libraries late.",
	Advice:    "load the weights before the first request, and move logging out of the loop",
	Check:     inGroups(checkDiskDuringInference),
}, {
	ID:        "cold_load",
	Doc:       "The model came from the disk. Needs the model to be named.",
	Threshold: "Under half of it was cached, and a quarter of its size was read.",
	Advice:    "a second run will load faster, from the page cache",
	Check:     checkColdLoad,
}, {
	ID:        "warm_load",
	Doc:       "The model was already in the page cache, so it loaded faster than it would from the disk. Needs the model to be named.",
	Threshold: "90% of it was cached at the start.",
	Advice:    "expect a slower load on a machine that has just started",
	Check:     checkWarmLoad,
}}

func checkSwapping(total *Subject) *Match {
	if len(total.Run.Groups) == 0 {
		return swappedWithTokens(total)
	}
	return inGroups(swappedWithTokens)(total)
}

func swappedWithTokens(s *Subject) *Match {
	memory := &s.Group.Memory
	moved := num(memory.SwapInBytes) + num(memory.SwapOutBytes)
	holds := moved >= 16*mib && num(memory.SwapPeakBytes) > 0 && s.tokens() != nil
	m := warning("%s moved to or from swap", text.Bytes(moved))
	return m.cite(memory.SwapInBytes, memory.SwapOutBytes, memory.SwapPeakBytes).when(holds)
}

func checkDiskDuringInference(s *Subject) *Match {
	// A model's load sees the tokens of any request that runs beside it. So
	// tokens from timers count only for a group that mostly ran alone.
	ranAlone := s.Group.OverlapShare < 0.5
	inference := s.Group.Tokens != nil || (s.Group.TimedTokens != nil && ranAlone)

	disk := &s.Group.Disk
	least := max(64*mib, 5*mib*s.Group.WallS)
	holds := inference && (num(disk.ReadBytes) >= least || num(disk.WriteBytes) >= least)
	m := warning("read %s from storage and wrote %s", text.Or(disk.ReadBytes, text.Bytes), text.Or(disk.WriteBytes, text.Bytes))
	return m.cite(disk.ReadBytes, disk.WriteBytes).when(holds)
}

func checkColdLoad(total *Subject) *Match {
	model := total.Run.Model
	if model == nil {
		return nil
	}
	// The load is the shortest group that did most of the run's reading.
	name := total.shortestGroup(func(g *profile.Group) bool {
		return num(g.Disk.ReadBytes) > num(total.Group.Disk.ReadBytes)/2
	})
	load := total.Group
	if name != "" {
		load = total.Run.Groups[name]
	}

	read := num(load.Disk.ReadBytes)
	holds := num(model.CachedShare) < 0.5 && read >= float64(model.SizeBytes)/4
	if !holds {
		return nil
	}
	m := info("%s of the model was cached; %s was read", text.Percent(num(model.CachedShare)), text.Bytes(read))
	if name != "" {
		m.Group = name
		m.Detail += fmt.Sprintf(", at %s a second", text.Bytes(read/load.WallS))
	}
	return m.cite(model.CachedShare, load.Disk.ReadBytes, &load.WallS)
}

func checkWarmLoad(s *Subject) *Match {
	if s.Run.Model == nil {
		return nil
	}
	cached := s.Run.Model.CachedShare
	m := info("%s of the model was already in the page cache", text.Percent(num(cached)))
	return m.cite(cached).when(num(cached) >= 0.9)
}
