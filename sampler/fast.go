package sampler

import (
	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/profile"
)

// An occasion is the reason for a reading of the fast lane's sources.
type occasion int

const (
	plainTick occasion = iota
	// peakTick also reads the peak since the last one, which costs more.
	peakTick
	// Both kinds of edge read the peak too.
	openingEdge
	closingEdge
)

func (o occasion) readsPeak() bool { return o != plainTick }

func (o occasion) isEdge() bool { return o == openingEdge || o == closingEdge }

// unknownAnon stands for anonymous memory that the system does not report.
const unknownAnon = -1

// Edge appends the process's counters, its memory, and its peak since the last
// edge. It is a phase.Probe, so the program is waiting for it. Its cost does not
// grow with the process: what would is left to a lane.
func (s *Sampler) Edge(dst profile.Values, closing bool) profile.Values {
	if closing {
		dst = s.readFast(dst, closingEdge)
	} else {
		dst = s.readFast(dst, openingEdge)
	}
	// Waking a thread costs more than all of the reading, and more still among many
	// threads. So if the program is waiting, the next tick wakes the lanes instead.
	if s.cfg.Outside {
		s.wakeAtEdge()
	}
	return dst
}

// readFast appends what the fast lane reads. Nothing here can block.
func (s *Sampler) readFast(dst profile.Values, when occasion) profile.Values {
	s.fastMu.Lock()
	defer s.fastMu.Unlock()
	if s.closed || s.process == nil {
		return dst
	}
	// CPU time is read nearest to the phase, so that the phase is not charged for the other reads.
	if when == openingEdge {
		dst = s.appendMemory(dst, when)
		return s.appendCounters(dst)
	}
	dst = s.appendCounters(dst)
	return s.appendMemory(dst, when)
}

// appendCounters adds CPU time and the like, unless the process is crowded.
func (s *Sampler) appendCounters(dst profile.Values) profile.Values {
	if s.crowded.Load() {
		return dst
	}
	return s.process.appendCounters(dst)
}

// appendMemory adds the tree's memory, and the Go runtime's figures.
func (s *Sampler) appendMemory(dst profile.Values, when occasion) profile.Values {
	dst, anon := s.process.appendMemory(dst, when)
	var goMemory int64
	if s.runtime != nil {
		dst, goMemory = s.runtime.append(dst, s.crowded.Load())
	}
	if anon != unknownAnon {
		// This is a lower bound, since pages that Go holds but never touched are not resident.
		dst.Add(series.Native, max(anon-goMemory, 0))
	}
	return dst
}
