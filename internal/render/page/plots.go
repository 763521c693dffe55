package page

import (
	"cmp"
	"math"
	"slices"

	"github.com/scope/scope/internal/render/chart"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// maxLanes is the number of colours.
const maxLanes = 8

// plots is what assets/charts.js draws. Its times are seconds since the start of the run.
type plots struct {
	chart.View
	EndS float64 `json:"end"`
	// Clocks tie those times to the time of day, oldest first.
	Clocks     []clock     `json:"clocks"`
	Lanes      []lane      `json:"lanes"`
	Stalls     []span      `json:"stalls"`
	Histograms []histogram `json:"histograms"`
	// Limit is drawn over the memory, if the memory came near it.
	Limit *int64 `json:"limit,omitzero"`
	// Killed asks for a mark where the recording ends.
	Killed bool `json:"killed"`
}

// A clock is what the wall clock read at one time.
type clock struct {
	At     float64 `json:"at"`
	UnixMS int64   `json:"unix_ms"`
}

// A lane is one group's phases over time. It has each of them as a span if the
// run listed them all, and otherwise their share of each interval.
type lane struct {
	Name  string       `json:"name"`
	Spans []span       `json:"spans,omitempty"`
	Share chart.Values `json:"share,omitempty"`
	// Band asks for the lane to tint the other charts too. It is off for groups
	// that overlap, whose tints would blur.
	Band bool `json:"band"`
	// Rest marks the lane that the groups without one of their own share.
	Rest bool `json:"rest"`
}

type span struct {
	From float64 `json:"from"`
	To   float64 `json:"to"`
	Text string  `json:"text"`
}

type histogram struct {
	Title string `json:"title"`
	// Counts[i] lie between Edges[i] and Edges[i+1], which are in seconds.
	Edges  chart.Values `json:"edges"`
	Counts []int64      `json:"counts"`
}

func newPlots(run *profile.Run, view *chart.View) *plots {
	p := &plots{EndS: run.DurationS, Clocks: clocks(run), Killed: run.Status == profile.StatusInterrupted}
	fromS := 0.0
	if run.Stretch != nil {
		fromS = run.Stretch.FromS
		p.EndS = run.Stretch.ToS
	}

	switch {
	case view != nil:
		p.View = *view
		p.Lanes = lanes(run, view)
		p.addPhaseRates(run)
	case len(run.Ranks) == 0:
		p.Notes = []string{"there are no charts over time without the run's recording"}
	}
	if p.FromS > fromS+1 {
		p.Notes = append(p.Notes, "the charts begin at "+text.Seconds(p.FromS)+": the recording keeps only recent detail")
	}

	for _, s := range run.Diagnosis.Stalls {
		gapS := s.GapMS / 1e3
		p.Stalls = append(p.Stalls, span{From: s.AtS, To: s.AtS + gapS, Text: "stall of " + text.Seconds(gapS) + ": " + s.Cause})
	}
	peak := run.Total.Memory.RSSPeakBytes
	limit := run.Host.MemoryLimitBytes
	if peak != nil && limit != nil && *peak > *limit/2 {
		p.Limit = limit
	}
	if run.Sums != nil && run.Sums.Requests != nil {
		p.addHistogram("Time between tokens (ITL)", &run.Sums.Requests.ITL)
		p.addHistogram("Time to the first token (TTFT)", &run.Sums.Requests.TTFT)
	}
	return p
}

func clocks(run *profile.Run) []clock {
	if run.StartedAt.IsZero() {
		return nil
	}
	all := []clock{{At: 0, UnixMS: run.TimeAt(0).UnixMilli()}}
	for _, step := range run.ClockSteps {
		all = append(all, clock{At: step.AtS, UnixMS: step.Wall.UnixMilli()})
	}
	return all
}

// lanes gives each of the longest groups a lane. The other groups share the last one.
func lanes(run *profile.Run, view *chart.View) []lane {
	names := run.GroupNames()
	longest := slices.Clone(names)
	slices.SortStableFunc(longest, func(a, b string) int { return cmp.Compare(run.Groups[b].WallS, run.Groups[a].WallS) })
	if len(names) > maxLanes {
		longest = longest[:maxLanes-1]
	}

	spans := map[string][]span{}
	rest := lane{Name: text.Count(len(names)-len(longest), "other"), Rest: true}
	for _, phase := range run.Phases {
		if slices.Contains(longest, phase.Group) {
			spans[phase.Group] = append(spans[phase.Group], spanOf(phase))
		} else {
			rest.Spans = append(rest.Spans, spanOf(phase))
		}
	}

	var out []lane
	for _, name := range names {
		if !slices.Contains(longest, name) {
			continue
		}
		group := run.Groups[name]
		l := lane{Name: name, Band: group.OverlapShare < 0.5}
		// In a stretch, a group can be open throughout with no phase begun or listed.
		allListed := int64(len(spans[name])) >= max(group.Count, 1)
		if allListed || view.Shares[name] == nil {
			l.Spans = spans[name]
		} else {
			l.Share = view.Shares[name]
		}
		out = append(out, l)
	}
	if len(names) > len(longest) {
		out = append(out, rest)
	}
	return out
}

func spanOf(phase profile.Phase) span {
	s := span{From: phase.StartS, To: phase.EndS}
	s.Text = text.Printable(phase.Name) + ", " + text.Seconds(phase.EndS-phase.StartS)
	if phase.Unfinished {
		s.Text += ", unfinished"
	}
	return s
}

// addPhaseRates draws each phase's own rate, for a run that counted tokens by
// phase and had no token timer.
func (p *plots) addPhaseRates(run *profile.Run) {
	if slices.ContainsFunc(p.Panels, func(panel chart.Panel) bool { return panel.Title == chart.Tokens }) {
		return
	}
	panel := chart.Panel{Title: chart.Tokens + ", by phase"}
	for _, l := range p.Lanes {
		if l.Share != nil {
			continue // Only some of its phases were listed.
		}
		rates := p.phaseRates(run, l.Name)
		if slices.ContainsFunc(rates, func(rate float64) bool { return !math.IsNaN(rate) }) {
			panel.Lines = append(panel.Lines, chart.Line{Name: l.Name, Peak: rates})
		}
	}
	if panel.Lines != nil {
		p.Panels = slices.Insert(p.Panels, 0, panel)
	}
}

// phaseRates returns, for each point, the highest rate of the group's phases then.
func (p *plots) phaseRates(run *profile.Run, group string) chart.Values {
	rates := slices.Repeat(chart.Values{math.NaN()}, p.Points)
	for _, phase := range run.Phases {
		if phase.Group != group || phase.Tokens == 0 || phase.Unfinished || phase.EndS <= phase.StartS {
			continue
		}
		rate := float64(phase.Tokens) / (phase.EndS - phase.StartS)
		first := max(int((phase.StartS-p.FromS)/p.StepS), 0)
		for i := first; i < p.Points && p.FromS+float64(i)*p.StepS < phase.EndS; i++ {
			if math.IsNaN(rates[i]) || rate > rates[i] {
				rates[i] = rate
			}
		}
	}
	return rates
}

// addHistogram draws a sketch in bins whose edges are in equal ratio.
func (p *plots) addHistogram(title string, sketch *profile.Sketch) {
	const (
		mostBins = 40
		// leastRatio makes a bin span several of the sketch's buckets. Otherwise
		// their edges would show as stripes.
		leastRatio = 1.06
		// widest bounds the ratio of the last edge to the first. Shorter times go in the first bin.
		widest = 1e5
	)
	dist := sketch.Dist()
	if dist == nil {
		return
	}
	shortestNS := dist.Min * 1e6
	longestNS := max(dist.Max*1e6, 1)
	low := max(shortestNS, longestNS/widest, 1) / leastRatio
	high := longestNS * leastRatio
	bins := int(min(math.Log(high/low)/math.Log(leastRatio), mostBins))

	h := histogram{Title: title, Edges: chart.Values{min(low, shortestNS) / 1e9}}
	var counted int64
	for i := 1; i <= bins; i++ {
		edge := low * math.Pow(high/low, float64(i)/float64(bins))
		upToEdge := sketch.AtMost(int64(edge))
		h.Edges = append(h.Edges, edge/1e9)
		h.Counts = append(h.Counts, upToEdge-counted)
		counted = upToEdge
	}
	p.Histograms = append(p.Histograms, h)
}
