package analyze

import (
	"slices"
	"strings"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/series/heaviest"
	"github.com/scope/scope/profile"
)

const (
	// maxStretches is how many of the groups' latest stretches are remembered.
	maxStretches = 128
	// maxTimelines is above the number that the fold keeps. It bounds a foreign checkpoint.
	maxTimelines = 32
	// minStretch is the briefest stretch of a group that is remembered, in nanoseconds.
	minStretch = 5e6
)

// These timelines are not readings. The fold makes them itself.
const (
	overdue   = "overdue"    // the time so far by which the sampler was late
	gpuSlowed = "gpu_slowed" // the time so far for which some card was slowed
)

// stalls keeps the worst token gaps, and enough of the recent past to say what
// happened in one when it is reported, up to a second later.
type stalls struct {
	// Worst are the longest stalls, longest first.
	Worst []stall `json:"worst,omitempty"`
	// Timelines are the recent past of the counters that can explain a stall, by name.
	Timelines map[string]timeline `json:"timelines,omitempty"`
	// Stretches are when groups were lately open, oldest first.
	Stretches []stretch `json:"stretches,omitempty"`
	// Overdue and Slowed are the latest values of the timelines that the fold makes.
	Overdue float64 `json:"overdue,omitzero"`
	Slowed  float64 `json:"slowed,omitzero"`
	// SlowedCards are those that were slowed at their last reading.
	SlowedCards []string `json:"slowed_cards,omitempty"`
}

// A stall is a long gap between two tokens, with what was measured during it.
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
	return len(s.Worst) <= heaviest.MaxGaps && len(s.Stretches) <= maxStretches && len(s.Timelines) < maxTimelines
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
	period := int64(1e9 / hz)
	due := last + period
	if now-due > period {
		s.record(overdue, due, s.Overdue)
		s.Overdue += float64(now - due)
	}
	s.record(overdue, now, s.Overdue)
}

// activity remembers the stretch of a group that has just closed.
func (s *stalls) activity(g *group, a *profile.Activity) {
	if a.Open == 0 && a.Until-a.Since >= minStretch {
		if len(s.Stretches) >= maxStretches {
			s.Stretches = slices.Delete(s.Stretches, 0, maxStretches/4)
		}
		s.Stretches = append(s.Stretches, stretch{g.Name, g.Before, a.Since, a.Until})
	}
}

// followStalls adds a tick's readings to the timelines.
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
	// Only the slow lane counts the processes.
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
	braked, _ := t.Values.Get(series.Braked)
	if hot+braked > 0 && len(s.SlowedCards) < maxDevices {
		s.SlowedCards = append(s.SlowedCards, t.Source)
	}
}

// addGap keeps a gap if it is among the worst.
func (f *Fold) addGap(gap profile.Gap) {
	f.Stalls.Worst = heaviest.KeepGap(f.Stalls.Worst, stall{Gap: gap}, func(s stall) profile.Gap { return s.Gap })
}

// settleStalls follows a reading of the slow lane, which is past every gap in hand.
func (f *Fold) settleStalls() {
	for i := range f.Stalls.Worst {
		if s := &f.Stalls.Worst[i]; s.During == nil {
			s.During = f.during(s.Gap)
		}
	}
}

// worstStalls lists the stalls for run.json, without their causes.
func (f *Fold) worstStalls() []profile.Stall {
	out := []profile.Stall{}
	for _, s := range f.Stalls.Worst {
		if s.During == nil {
			s.During = f.during(s.Gap)
		}
		out = append(out, profile.Stall{
			AtS:     float64(s.Gap.From) / 1e9,
			GapMS:   float64(s.Gap.To-s.Gap.From) / 1e6,
			UsualMS: float64(s.Gap.Usual) / 1e6,
			During:  *s.During,
		})
	}
	return out
}

// during returns what was measured in a gap. A counter that the fast lane reads is
// taken within the gap. One that moves in steps is taken between the readings around it.
func (f *Fold) during(gap profile.Gap) *profile.During {
	lines := f.Stalls.Timelines
	within := func(name string) *float64 { return lines[name].within(gap.From, gap.To) }
	around := func(name string) *float64 { return lines[name].around(gap.From, gap.To) }
	ms := func(ns *float64) *float64 { return over(ns, ptr(1e6)) }

	d := &profile.During{
		ThrottledMS: ms(around(series.Throttled)),
		RunQueueMS:  ms(around(series.RunQueue)),
		OtherCPUMS:  ms(around(series.OtherCPU)),
	}
	d.Phase, d.PhaseMS = f.intruder(gap)

	// With under two ticks in the gap, the fast lane cannot place anything in it.
	ticks := f.tickHz() * float64(gap.To-gap.From) / 1e9
	if ticks < 2 {
		return d
	}
	d.CPUMS = ms(within(series.CPU))
	d.SystemMS = ms(within(series.SystemCPU))
	d.GCMS = ms(around(series.GCCPU))
	d.MinorFaults = whole(within(series.MinorFaults))
	d.MajorFaults = whole(within(series.MajorFaults))
	d.ReadBytes = whole(within(series.Read))
	d.SamplerGapMS = ms(within(overdue))
	d.GPUThrottledMS = ms(within(gpuSlowed))
	return d
}

// intruder finds the group that was open for most of a gap, leaving out the stream's own.
func (f *Fold) intruder(gap profile.Gap) (name string, ms *float64) {
	stretches := slices.Clone(f.Stalls.Stretches)
	for _, g := range f.Groups[1:] {
		if g.Open > 0 {
			stretches = append(stretches, stretch{g.Name, g.Before, g.Since, f.Now})
		}
	}
	var longest int64
	inside := map[string]int64{}
	own := map[string]bool{}
	for _, s := range stretches {
		overlap := min(s.Until, gap.To) - max(s.Since, gap.From)
		if overlap <= 0 || own[s.Group] {
			continue
		}
		// A group's first stretch in the gap decides whose it is.
		if inside[s.Group] == 0 && s.surrounds(gap) {
			own[s.Group] = true
			continue
		}
		inside[s.Group] += overlap
		if inside[s.Group] > longest {
			name = s.Group
			longest = inside[s.Group]
		}
	}
	if longest == 0 {
		return "", nil
	}
	return name, ptr(float64(longest) / 1e6)
}

// surrounds reports whether the stretch's group was also open shortly before or after
// a gap. The stream's own phases were, whether they are one long phase or many brief ones.
func (s stretch) surrounds(gap profile.Gap) bool {
	margin := 2 * gap.Usual
	openedEarlier := s.Since < gap.From-margin
	closedLater := s.Until > gap.To+margin
	followsAnother := s.Before > 0 && s.Before > gap.From-margin
	return openedEarlier || closedLater || followsAnother
}
