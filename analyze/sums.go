package analyze

import (
	"slices"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/series/interval"
	"github.com/scope/scope/profile"
)

// sums returns a copy of the sketches, or nil if there are none.
func (f *Fold) sums() *profile.Sums {
	s := f.requestSums()
	s.Busy = slices.Clone(f.Busy.Stretches)
	s.Durations = map[string]*profile.Sketch{}
	for _, g := range f.Groups[1:] {
		if !g.Durations.IsZero() {
			s.Durations[g.Name] = &profile.Sketch{}
			s.Durations[g.Name].Merge(&g.Durations)
		}
	}
	if s.Requests == nil && s.Upstream == nil && len(s.Durations) == 0 {
		return nil
	}
	return s
}

const (
	// maxBusy is how many busy intervals are kept, so that run.json stays short.
	maxBusy = 64
	// busySlack is the longest pause, in nanoseconds, that does not end a busy interval.
	busySlack = 1e6
)

// busy follows when requests were open, so that several runs can be laid side by side.
type busy struct {
	// At is the time of the last reading. Wall is the time with any request open
	// until then, and Open says whether one was open at that moment.
	At        int64             `json:"at"`
	Wall      int64             `json:"wall"`
	Open      bool              `json:"open,omitzero"`
	Stretches []profile.Stretch `json:"stretches,omitempty"`
}

func (b *busy) add(now int64, values profile.Values) {
	wall, ok := values.Get(series.RequestWall)
	if !ok {
		return
	}
	requests, _ := values.Get(series.OpenRequests)
	open := requests > 0

	next := profile.Stretch{From: b.At, To: now, Covered: int64(wall) - b.Wall}
	switch {
	case open && !b.Open:
		next.From = now - next.Covered // The busy part is at the end.
	case !open && b.Open:
		next.To = b.At + next.Covered // The busy part is at the start.
	}
	if next.Covered > 0 {
		set := interval.Set(b.Stretches)
		set.Append(next, busySlack)
		set.JoinClosest(maxBusy)
		b.Stretches = set
	}
	b.At = now
	b.Wall = int64(wall)
	b.Open = open
}
