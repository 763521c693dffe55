package analyze

import (
	"slices"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/profile"
)

// sums copies the sketches, or is nil if there are none.
func (f *Fold) sums() *profile.Sums {
	s := &profile.Sums{
		Requests: merged(nil, f.Requests), Upstream: merged(nil, f.Upstream), Busy: slices.Clone(f.Busy.Stretches),
		Labels: map[string]*profile.Tally{}, Durations: map[string]*profile.Sketch{},
	}
	for label, tally := range f.Labels {
		if tally != nil {
			s.Labels[label] = merged(nil, tally)
		}
	}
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

// maxBusy keeps run.json short.
const maxBusy = 64

// busy follows when requests were open, so that several runs can be laid side by side.
type busy struct {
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
	open, _ := values.Get(series.OpenRequests)
	s := profile.Stretch{From: b.At, To: now, Covered: int64(wall) - b.Wall}
	switch {
	case s.Covered <= 0:
	case open > 0 && !b.Open: // the busy part is at the end
		s.From = now - s.Covered
	case open == 0 && b.Open:
		s.To = b.At + s.Covered
	}
	if b.At, b.Wall, b.Open = now, int64(wall), open > 0; s.Covered <= 0 {
		return
	}
	if n := len(b.Stretches); n > 0 && s.From-b.Stretches[n-1].To < 1e6 {
		b.Stretches[n-1].To, b.Stretches[n-1].Covered = s.To, b.Stretches[n-1].Covered+s.Covered
	} else if b.Stretches = append(b.Stretches, s); n >= maxBusy {
		b.joinClosest()
	}
}

func (b *busy) joinClosest() {
	list, best := b.Stretches, 1
	for i := 2; i < len(list); i++ {
		if list[i].From-list[i-1].To < list[best].From-list[best-1].To {
			best = i
		}
	}
	list[best].From, list[best].Covered = list[best-1].From, list[best-1].Covered+list[best].Covered
	b.Stretches = slices.Delete(list, best-1, best)
}
