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

// plots is what page.js draws.
type plots struct {
	chart.View
	EndS       float64     `json:"end"`
	Lanes      []lane      `json:"lanes"`
	Stalls     []span      `json:"stalls"`
	Histograms []histogram `json:"histograms"`
	// Limit is drawn over the memory, if it is near.
	Limit *int64 `json:"limit,omitzero"`
	// Killed marks the end of the record.
	Killed bool `json:"killed"`
}

// A lane is a group's phases: each one if all were listed, or else their share of the time.
type lane struct {
	Name  string       `json:"name"`
	Spans []span       `json:"spans,omitempty"`
	Share chart.Values `json:"share,omitempty"`
	// Band tints the other charts. Groups that overlap would blur them.
	Band bool `json:"band"`
	Rest bool `json:"rest"`
}

type span struct {
	From float64 `json:"from"`
	To   float64 `json:"to"`
	Text string  `json:"text"`
}

type histogram struct {
	Title string `json:"title"`
	// Counts[i] lie between Edges[i] and Edges[i+1], in seconds.
	Edges  chart.Values `json:"edges"`
	Counts []int64      `json:"counts"`
}

func newPlots(run *profile.Run, view *chart.View) *plots {
	p := &plots{EndS: run.DurationS, Killed: run.Status == profile.StatusInterrupted}
	if view != nil {
		p.View = *view
		p.Lanes = lanes(run, view)
		p.addPhaseRates(run)
	} else if len(run.Ranks) == 0 {
		p.Notes = []string{"there are no charts over time without the run's recording"}
	}
	for _, s := range run.Diagnosis.Stalls {
		p.Stalls = append(p.Stalls, span{s.AtS, s.AtS + s.GapMS/1e3, "stall of " + text.Seconds(s.GapMS/1e3) + ": " + s.Cause})
	}
	if peak, limit := run.Total.Memory.RSSPeakBytes, run.Host.MemoryLimitBytes; peak != nil && limit != nil && *peak > *limit/2 {
		p.Limit = limit
	}
	if run.Sums != nil && run.Sums.Requests != nil {
		p.addHistogram("Time between tokens (ITL)", &run.Sums.Requests.ITL)
		p.addHistogram("Time to the first token (TTFT)", &run.Sums.Requests.TTFT)
	}
	return p
}

// lanes gives the longest groups one each, and the listed phases of the others one in all.
func lanes(run *profile.Run, view *chart.View) (out []lane) {
	names := run.GroupNames()
	longest := slices.SortedStableFunc(slices.Values(names), func(a, b string) int { return cmp.Compare(run.Groups[b].WallS, run.Groups[a].WallS) })
	if len(names) > maxLanes {
		longest = longest[:maxLanes-1]
	}
	spans := map[string][]span{}
	rest := lane{Name: text.Count(len(names)-len(longest), "other"), Rest: true}
	for _, ph := range run.Phases {
		s := span{ph.StartS, ph.EndS, text.Printable(ph.Name) + ", " + text.Seconds(ph.EndS-ph.StartS)}
		if ph.Unfinished {
			s.Text += ", unfinished"
		}
		if slices.Contains(longest, ph.Group) {
			spans[ph.Group] = append(spans[ph.Group], s)
		} else {
			rest.Spans = append(rest.Spans, s)
		}
	}
	for _, name := range names {
		if g := run.Groups[name]; slices.Contains(longest, name) {
			l := lane{Name: name, Spans: spans[name], Band: g.OverlapShare < 0.5}
			if share := view.Shares[name]; share != nil && int64(len(l.Spans)) < g.Count {
				l.Spans, l.Share = nil, share
			}
			out = append(out, l)
		}
	}
	if len(names) > len(longest) {
		out = append(out, rest)
	}
	return out
}

// addPhaseRates draws each phase's own rate, for a run that counted tokens by phase only.
func (p *plots) addPhaseRates(run *profile.Run) {
	if slices.ContainsFunc(p.Panels, func(panel chart.Panel) bool { return panel.Title == chart.Tokens }) {
		return
	}
	panel := chart.Panel{Title: chart.Tokens + ", by phase"}
	for _, l := range p.Lanes {
		rates, counted := slices.Repeat(chart.Values{math.NaN()}, p.Points), false
		for _, ph := range run.Phases {
			if ph.Group != l.Name || ph.Tokens == 0 || ph.Unfinished || ph.EndS <= ph.StartS {
				continue
			}
			rate := float64(ph.Tokens) / (ph.EndS - ph.StartS)
			for i := max(int((ph.StartS-p.FromS)/p.StepS), 0); i < p.Points && p.FromS+float64(i)*p.StepS < ph.EndS; i++ {
				if counted = true; !(rates[i] > rate) {
					rates[i] = rate
				}
			}
		}
		if counted && l.Share == nil {
			panel.Lines = append(panel.Lines, chart.Line{Name: l.Name, Peak: rates})
		}
	}
	if panel.Lines != nil {
		p.Panels = append([]chart.Panel{panel}, p.Panels...)
	}
}

// addHistogram makes bins of equal ratio. Each spans several of the sketch's
// buckets, or their edges would show as stripes.
func (p *plots) addHistogram(title string, s *profile.Sketch) {
	d := s.Dist()
	if d == nil {
		return
	}
	const most, leastRatio, widest = 40, 1.06, 1e5
	longest := max(d.Max*1e6, 1)
	lo, hi := max(d.Min*1e6, longest/widest, 1)/leastRatio, longest*leastRatio
	bins := int(min(math.Log(hi/lo)/math.Log(leastRatio), most))
	h := histogram{Title: title, Edges: chart.Values{min(lo, d.Min*1e6) / 1e9}}
	var below int64
	for i := 1; i <= bins; i++ {
		edge := lo * math.Pow(hi/lo, float64(i)/float64(bins))
		upTo := s.AtMost(int64(edge))
		h.Edges, h.Counts, below = append(h.Edges, edge/1e9), append(h.Counts, upTo-below), upTo
	}
	p.Histograms = append(p.Histograms, h)
}
