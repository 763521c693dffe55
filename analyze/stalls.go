package analyze

import (
	"cmp"
	"slices"
	"strings"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/profile"
)

const (
	maxStalls    = 8
	maxStretches = 128
	// minStretch is the briefest stretch of a group that is remembered, in nanoseconds.
	minStretch = 5e6
	// Timelines that the fold makes itself.
	overdue, gpuSlowed = "overdue", "gpu_slowed"
)

// stalls keeps the worst token gaps, and enough of the recent past to say what
// happened in one when it is reported, up to a second later.
type stalls struct {
	Worst       []stall             `json:"worst,omitempty"`
	Timelines   map[string]timeline `json:"timelines,omitempty"`
	Stretches   []stretch           `json:"stretches,omitempty"`
	Overdue     float64             `json:"overdue,omitzero"`
	Slowed      float64             `json:"slowed,omitzero"`
	SlowedCards []string            `json:"slowed_cards,omitempty"`
}

type stall struct {
	Gap profile.Gap `json:"gap"`
	// During is nil until the slow lane has read past the gap.
	During *profile.During `json:"during,omitzero"`
}

// A stretch is a time for which a group was open.
type stretch struct {
	Group  string `json:"group"`
	Before int64  `json:"before"` // when it had last closed
	Since  int64  `json:"since"`
	Until  int64  `json:"until"`
}

func (s *stalls) valid() bool {
	return len(s.Worst) <= maxStalls && len(s.Stretches) <= maxStretches && len(s.Timelines) < 32
}

func (s *stalls) record(name string, t int64, v float64) {
	if s.Timelines == nil {
		s.Timelines = map[string]timeline{}
	}
	s.Timelines[name] = s.Timelines[name].add(t, v)
}

// paced adds the time by which a tick was more than a period late.
func (s *stalls) paced(last, now int64, hz float64) {
	if hz <= 0 {
		return
	}
	if due := last + int64(1e9/hz); now-due > int64(1e9/hz) {
		s.record(overdue, due, s.Overdue)
		s.Overdue += float64(now - due)
	}
	s.record(overdue, now, s.Overdue)
}

func (s *stalls) activity(g *group, a *profile.Activity) {
	if a.Open == 0 && a.Until-a.Since >= minStretch {
		if len(s.Stretches) >= maxStretches {
			s.Stretches = slices.Delete(s.Stretches, 0, maxStretches/4)
		}
		s.Stretches = append(s.Stretches, stretch{g.Name, g.Before, a.Since, a.Until})
	}
}

func (f *Fold) followStalls(t *profile.Tick) {
	s := &f.Stalls
	if strings.HasPrefix(t.Source, series.GPUPrefix) {
		f.followGPU(t)
	}
	if t.Source != "" {
		return
	}
	for _, v := range t.Values {
		switch v.Name {
		case series.CPU, series.SystemCPU, series.GCCPU, series.MinorFaults, series.MajorFaults, series.Read,
			series.Throttled, series.RunQueue, series.OtherCPU:
			s.record(v.Name, f.Now, v.V)
		}
	}
	if _, slow := t.Values.Get(series.Processes); slow {
		f.settleStalls()
	}
}

// followGPU adds up the time for which any card was slowed.
func (f *Fold) followGPU(t *profile.Tick) {
	s := &f.Stalls
	hot, ok := t.Values.Get(series.Overheated)
	if !ok {
		return
	}
	if line := s.Timelines[gpuSlowed]; len(line) > 0 && len(s.SlowedCards) > 0 {
		s.Slowed += float64(f.Now - line[len(line)-1].T)
	}
	s.record(gpuSlowed, f.Now, s.Slowed)
	s.SlowedCards = slices.DeleteFunc(s.SlowedCards, func(card string) bool { return card == t.Source })
	if braked, _ := t.Values.Get(series.Braked); hot+braked > 0 && len(s.SlowedCards) < maxDevices {
		s.SlowedCards = append(s.SlowedCards, t.Source)
	}
}

func (f *Fold) addGap(gap profile.Gap) {
	s := &f.Stalls
	length := func(s stall) int64 { return s.Gap.To - s.Gap.From }
	next := stall{Gap: gap}
	// The same pause can come again, from another stream.
	switch i := slices.IndexFunc(s.Worst, func(o stall) bool { return o.Gap.From < gap.To && gap.From < o.Gap.To }); {
	case length(next) <= 0:
	case i < 0:
		s.Worst = append(s.Worst, next)
	case length(next) > length(s.Worst[i]):
		s.Worst[i] = next
	}
	slices.SortStableFunc(s.Worst, func(a, b stall) int { return cmp.Compare(length(b), length(a)) })
	s.Worst = s.Worst[:min(len(s.Worst), maxStalls)]
}

// settleStalls follows a reading of the slow lane, which is past every gap in hand.
func (f *Fold) settleStalls() {
	for i := range f.Stalls.Worst {
		if s := &f.Stalls.Worst[i]; s.During == nil {
			s.During = f.during(s.Gap)
		}
	}
}

func (f *Fold) worstStalls() []profile.Stall {
	out := []profile.Stall{}
	for _, s := range f.Stalls.Worst {
		if s.During == nil {
			s.During = f.during(s.Gap)
		}
		out = append(out, profile.Stall{
			AtS: float64(s.Gap.From) / 1e9, GapMS: float64(s.Gap.To-s.Gap.From) / 1e6, UsualMS: float64(s.Gap.Usual) / 1e6, During: *s.During,
		})
	}
	return out
}

func (f *Fold) during(gap profile.Gap) *profile.During {
	lines := f.Stalls.Timelines
	within := func(name string) *float64 { return lines[name].within(gap.From, gap.To) }
	around := func(name string) *float64 { return lines[name].around(gap.From, gap.To) }
	ms := func(ns *float64) *float64 { return over(ns, ptr(1e6)) }
	d := &profile.During{
		ThrottledMS: ms(around(series.Throttled)), RunQueueMS: ms(around(series.RunQueue)), OtherCPUMS: ms(around(series.OtherCPU)),
	}
	d.Phase, d.PhaseMS = f.intruder(gap)
	if f.Header.FastHz*float64(gap.To-gap.From) < 2e9 {
		return d // under two ticks, the fast lane cannot place anything in the gap
	}
	d.CPUMS, d.SystemMS, d.GCMS = ms(within(series.CPU)), ms(within(series.SystemCPU)), ms(around(series.GCCPU))
	d.MinorFaults, d.MajorFaults, d.ReadBytes = whole(within(series.MinorFaults)), whole(within(series.MajorFaults)), whole(within(series.Read))
	d.SamplerGapMS, d.GPUThrottledMS = ms(within(overdue)), ms(within(gpuSlowed))
	return d
}

// intruder finds the group that opened for the gap. A stream's own phases,
// whether one long or many brief, were open just before it or after it too.
func (f *Fold) intruder(gap profile.Gap) (name string, ms *float64) {
	stretches := slices.Clone(f.Stalls.Stretches)
	for _, g := range f.Groups[1:] {
		if g.Open > 0 {
			stretches = append(stretches, stretch{g.Name, g.Before, g.Since, f.Now})
		}
	}
	var longest int64
	inside := map[string]int64{} // negative for the stream's own
	for _, s := range stretches {
		overlap := min(s.Until, gap.To) - max(s.Since, gap.From)
		if overlap <= 0 || inside[s.Group] < 0 {
			continue
		}
		if inside[s.Group] == 0 && (s.Since < gap.From-2*gap.Usual || s.Until > gap.To+2*gap.Usual || (s.Before > 0 && s.Before > gap.From-2*gap.Usual)) {
			inside[s.Group] = -1
		} else if inside[s.Group] += overlap; inside[s.Group] > longest {
			name, longest = s.Group, inside[s.Group]
		}
	}
	if longest == 0 {
		return "", nil
	}
	return name, ptr(float64(longest) / 1e6)
}
