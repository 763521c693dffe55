package diagnose

import (
	"fmt"

	"github.com/scope/scope/internal/text"
)

var storageFindings = []Rule{{
	ID:        "swapping",
	Doc:       "The machine swapped while tokens were produced, and this process had pages in swap.",
	Threshold: "16 MiB in and out together, which is past housekeeping.",
	Advice:    "free memory on the machine, or lock the model in memory",
	Check: func(total *Subject) *Match {
		check := func(s *Subject) *Match {
			m := &s.Group.Memory
			moved := num(m.SwapInBytes) + num(m.SwapOutBytes)
			return warning("%s moved to or from swap", text.Bytes(moved)).cite(m.SwapInBytes, m.SwapOutBytes, m.SwapPeakBytes).
				when(moved >= 16*mib && num(m.SwapPeakBytes) > 0 && s.tokens() != nil)
		}
		if len(total.Run.Groups) == 0 {
			return check(total)
		}
		return inGroups(check)(total)
	},
}, {
	ID:        "disk_io_during_inference",
	Doc:       "The process read from storage, or wrote a great deal, in a group that handled tokens.",
	Threshold: "64 MiB, and 5 MiB a second: a healthy run still reads some libraries late.",
	Advice:    "load the weights before the first request, and move logging out of the loop",
	Check: inGroups(func(s *Subject) *Match {
		d, least := &s.Group.Disk, max(64*mib, 5*mib*s.Group.WallS)
		// A load that overlaps other requests sees their tokens too.
		inference := s.Group.Tokens != nil || (s.Group.TimedTokens != nil && s.Group.OverlapShare < 0.5)
		return warning("read %s from storage and wrote %s", text.Or(d.ReadBytes, text.Bytes), text.Or(d.WriteBytes, text.Bytes)).
			cite(d.ReadBytes, d.WriteBytes).when(inference && (num(d.ReadBytes) >= least || num(d.WriteBytes) >= least))
	}),
}, {
	ID:        "cold_load",
	Doc:       "The model came from the disk. Needs the model to be named.",
	Threshold: "Under half of it was cached, and a quarter of its size was read.",
	Advice:    "a second run will load faster, from the page cache",
	Check: func(total *Subject) *Match {
		model := total.Run.Model
		if model == nil {
			return nil
		}
		s := total
		for _, g := range total.groups() { // the group that read most of it
			if num(g.Group.Disk.ReadBytes) > num(total.Group.Disk.ReadBytes)/2 {
				s = g
			}
		}
		read := num(s.Group.Disk.ReadBytes)
		m := info("%s of the model was cached; %s was read", text.Percent(num(model.CachedShare)), text.Bytes(read))
		if m.Group = s.Name; s != total {
			m.Detail += fmt.Sprintf(", at %s a second", text.Bytes(read/s.Group.WallS))
		}
		return m.cite(model.CachedShare, s.Group.Disk.ReadBytes, &s.Group.WallS).when(num(model.CachedShare) < 0.5 && read >= float64(model.SizeBytes)/4)
	},
}, {
	ID:        "warm_load",
	Doc:       "The model was in the page cache, so the load time flatters. Needs the model to be named.",
	Threshold: "90% of it was cached at the start.",
	Advice:    "expect a slower load on a machine that has just started",
	Check: func(s *Subject) *Match {
		if s.Run.Model == nil {
			return nil
		}
		cached := s.Run.Model.CachedShare
		return info("%s of the model was already in the page cache", text.Percent(num(cached))).cite(cached).when(num(cached) >= 0.9)
	},
}}
