package merge

import (
	"cmp"
	"slices"

	"github.com/scope/scope/internal/render/figures"
	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/series/interval"
	"github.com/scope/scope/profile"
)

// A part is one rank's share of a group.
type part struct {
	*profile.Group
	rank  *rank
	times []profile.Stretch
}

// mergeGroup joins the ranks' groups of one name.
func (m *merger) mergeGroup(name string) *profile.Group {
	var parts []part
	var times []profile.Stretch
	for _, r := range m.ranks {
		if g := r.Group(name); g != nil {
			p := part{g, r, r.openTimes(name)}
			parts = append(parts, p)
			times = append(times, p.times...)
		}
	}
	out := addCounts(parts)
	if durations := poolDurations(name, parts); durations != nil {
		out.DurationMS = durations.Dist()
		m.Sums.Durations[name] = durations
	}
	mergeFigures(out, parts)

	wall, sure := interval.Union(times)
	out.WallS = seconds(wall)
	if sure {
		out.TokensPerS = over(out.Tokens, out.WallS)
		out.CPU.CoresMean = over(out.CPU.Seconds, out.WallS)
	} else {
		m.unknown = append(m.unknown, name)
	}
	out.GPUs = m.cards(parts, out.Tokens)
	m.borrowVerdict(name, parts)
	return out
}

// addCounts returns a group with the ranks' phases and tokens.
func addCounts(parts []part) *profile.Group {
	out := &profile.Group{}
	for _, p := range parts {
		out.Count += p.Count
		out.Open += p.Open
		out.BusyS += p.BusyS
		out.OverlapShare = max(out.OverlapShare, p.OverlapShare)
		if p.Tokens != nil {
			out.Tokens = cmp.Or(out.Tokens, new(int64))
			*out.Tokens += *p.Tokens
		}
	}
	return out
}

// poolDurations returns nil if there are none, or if some rank kept only its percentiles.
func poolDurations(name string, parts []part) *profile.Sketch {
	pooled := &profile.Sketch{}
	for _, p := range parts {
		sketch := p.rank.Sums.Durations[name]
		if sketch != nil {
			pooled.Merge(sketch)
		} else if p.DurationMS != nil {
			return nil
		}
	}
	if pooled.IsZero() {
		return nil
	}
	return pooled
}

// borrowVerdict gives the group the verdict of the rank that spent longest in it.
func (m *merger) borrowVerdict(name string, parts []part) {
	longest := slices.MaxFunc(parts, func(a, b part) int { return cmp.Compare(a.WallS, b.WallS) }).rank
	verdict, ok := longest.Diagnosis.Verdicts[name]
	if !ok {
		return
	}
	verdict.Detail = longest.name + ": " + cmp.Or(verdict.Detail, verdict.Summary)
	// The evidence points into that rank's run.json, and not into the merged one.
	verdict.Evidence = []profile.Evidence{}
	m.Diagnosis.Verdicts[name] = verdict
}

// sum is absent unless every rank has its part.
func sum[P any, N int64 | float64](parts []P, of func(P) *N) *N {
	var total N
	for _, p := range parts {
		v := of(p)
		if v == nil {
			return nil
		}
		total += *v
	}
	return &total
}

func over[N int64 | float64](a *N, b float64) *float64 {
	if a == nil || b <= 0 {
		return nil
	}
	ratio := float64(*a) / b
	return &ratio
}

// mergeFigures merges the host's figures, each by its rule in the table of readings.
func mergeFigures(out *profile.Group, parts []part) {
	for _, figure := range figuresOf(series.Host) {
		valueOf := func(p part) *float64 { return series.Get(p.Group, figure) }
		switch figure.Merge {
		case series.Sum:
			series.Set(out, figure, sum(parts, valueOf))
		case series.Highest:
			series.Set(out, figure, highest(parts, valueOf))
		case series.Omit, series.Same:
		}
	}
	if out.CPU.Seconds != nil {
		out.CPU.Estimated = slices.ContainsFunc(parts, func(p part) bool { return p.CPU.Estimated })
	}
	if out.Memory.RSSPeakBytes != nil {
		exact := !slices.ContainsFunc(parts, func(p part) bool {
			return p.Memory.RSSPeakExact == nil || !*p.Memory.RSSPeakExact
		})
		out.Memory.RSSPeakExact = &exact
	}
}

func figuresOf(subject series.Subject) (all []series.Figure) {
	for _, row := range series.All() {
		if row.Of == subject {
			all = append(all, row.Figures...)
		}
	}
	return all
}

// highest is absent only if no rank has the figure.
func highest[P any](parts []P, of func(P) *float64) (most *float64) {
	for _, p := range parts {
		most = figures.Highest(most, of(p))
	}
	return most
}

// A sighting is one rank's readings of a card.
type sighting struct {
	part
	card profile.GPU
}

// cards returns the figures of each card that some rank read.
func (m *merger) cards(parts []part, tokens *int64) (out []profile.GPU) {
	seen := map[string][]sighting{}
	for _, p := range parts {
		if p.Tokens != nil && len(p.GPUs) == 0 {
			tokens = nil // Some were made with energy that is not known.
		}
		for _, card := range p.GPUs {
			seen[card.UUID] = append(seen[card.UUID], sighting{p, card})
		}
	}
	for _, d := range m.Devices {
		if len(seen[d.UUID]) == 0 {
			continue
		}
		card, timed := m.card(seen[d.UUID])
		card.JoulesPerToken = nil
		if tokens != nil && timed {
			card.JoulesPerToken = over(card.EnergyJ, float64(*tokens))
		}
		out = append(out, card)
	}
	return out
}

// card counts a card once: each rank read all of it. timed reports whether some
// rank read it for long enough to give energy for each token.
func (m *merger) card(seen []sighting) (out profile.GPU, timed bool) {
	var times []profile.Stretch
	var walls float64
	longest := seen[0]
	for _, s := range seen {
		times = append(times, s.times...)
		walls += s.WallS
		if s.WallS > longest.WallS {
			longest = s
		}
		timed = timed || s.card.JoulesPerToken != nil
	}
	wall, _ := interval.Union(times)
	switch {
	case longest.WallS >= 0.95*seconds(wall):
		// One rank watched the card for nearly all of the time.
		out = longest.card
	case walls <= 1.02*seconds(wall):
		// They took turns, so their energies add up.
		out.EnergyJ = sum(seen, func(s sighting) *float64 { return s.card.EnergyJ })
	default:
		m.note("ranks shared a card for part of their time, so only its peaks are given")
	}
	out.UUID = longest.card.UUID
	for _, figure := range figuresOf(series.GPU) {
		valueOf := func(s sighting) *float64 { return series.Get(&s.card, figure) }
		switch figure.Merge {
		case series.Omit:
			series.Set(&out, figure, nil)
		case series.Sum:
			series.Set(&out, figure, sum(seen, valueOf))
		case series.Highest:
			series.Set(&out, figure, highest(seen, valueOf))
		case series.Same: // The switch above has chosen it.
		}
	}
	return out, timed
}
