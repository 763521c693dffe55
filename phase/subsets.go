package phase

import (
	"slices"

	"github.com/scope/scope/profile"
)

const (
	maxLabels = 64
	// maxBusy is how many busy stretches a subset remembers one by one.
	maxBusy = 256
)

// A subset adds up some of the requests, as each ends: only then is its label known.
type subset struct {
	tally *profile.Tally // since the last drain, or nil
	busy  []busyStretch  // oldest first
}

// A busyStretch had requests open for covered of its time.
type busyStretch struct{ from, to, covered int64 }

func (q *requests) labelled(label string) *subset {
	if q.labels == nil {
		q.labels = map[string]*subset{}
	}
	if q.labels[label] == nil && len(q.labels) >= maxLabels {
		label = overflowName
	}
	if q.labels[label] == nil {
		q.labels[label] = &subset{}
	}
	return q.labels[label]
}

func (s *subset) add(q *requests, t *Timer) {
	if s.tally == nil {
		s.tally = &profile.Tally{}
	}
	if q.count(t, s.tally); !t.warmup {
		s.tally.OutputTokens += t.stream.tokens()
		s.tally.Wall += s.cover(t.stream.start, t.end)
	}
}

// cover returns how much of a request's time no earlier one was open for.
// Requests come in the order of their ends, so it can overlap only the last few.
func (s *subset) cover(from, to int64) int64 {
	var before int64
	for n := len(s.busy); n > 0 && s.busy[n-1].to >= from; n-- {
		last := s.busy[n-1]
		if last.from < from && last.covered < last.to-last.from { // merged stretches: take their share
			part := int64(float64(last.covered) * float64(last.to-from) / float64(last.to-last.from))
			s.busy[n-1], before = busyStretch{last.from, from, last.covered - part}, before+part
			break
		}
		from, to, before = min(from, last.from), max(to, last.to), before+last.covered
		s.busy = s.busy[:n-1]
	}
	if len(s.busy) == maxBusy {
		s.busy[1].from, s.busy[1].covered = s.busy[0].from, s.busy[0].covered+s.busy[1].covered
		s.busy = slices.Delete(s.busy, 0, 1)
	}
	s.busy = append(s.busy, busyStretch{from, to, to - from})
	return to - from - before
}
