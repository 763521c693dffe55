package analyze

import (
	"cmp"
	"slices"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/profile"
)

// markSlack is how far the kernel's high-water mark may stand above a peak
// that still counts as exact. The kernel's own counts are this loose.
const markSlack = 1 << 20

// minEdgeTime is the mean length of phase, in nanoseconds, below which the cost
// of reading its edges shows in its CPU time.
const minEdgeTime = 100e3

// figures turns a group's sums into its entry in run.json.
func (f *Fold) figures(g *group, tokens int64) profile.Group {
	v := view{f: f, g: g}
	out := profile.Group{
		Count:      g.Count,
		Open:       g.Open,
		WallS:      float64(g.Wall) / 1e9,
		BusyS:      g.Busy / 1e9,
		DurationMS: g.Durations.Dist(),
		Gauges:     f.gauges(g),
		Hotspots:   slices.Clone(f.Hotspots[g.Name]),
	}
	fill(v, series.Host, &out)
	v.deriveMemory(&out.Memory)
	v.deriveCPU(&out.CPU)
	v.deriveDisk(&out.Disk)
	if g.Wall > 0 {
		out.OverlapShare = min(float64(g.Overlap)/float64(g.Wall), 1)
	}
	if tokens > 0 {
		out.Tokens, out.TokensPerS = &tokens, over(ptr(float64(tokens)), &out.WallS)
	}
	if timed := whole(v.amount(series.Tokens)); timed != nil && *timed > 0 && g != f.Groups[0] {
		out.TimedTokens = timed
	}
	out.GPUs = f.gpus(g, cmp.Or(out.Tokens, out.TimedTokens))
	return out
}

// fill sets the figures that the table of readings describes in full. The holder
// is a group for the host's readings, and a card for a GPU's.
func fill[H series.Holder](v view, of series.Subject, holder H) {
	for _, row := range series.All() {
		if row.Of != of {
			continue
		}
		for _, figure := range row.Figures {
			if figure.Stat != series.Derived {
				series.Set(holder, figure, v.stat(row, figure.Stat))
			}
		}
	}
}

func (v view) stat(row *series.Reading, stat series.Stat) *float64 {
	switch stat {
	case series.Peak:
		return v.peak(row.Name)
	case series.Mean:
		return v.mean(row.Name)
	case series.Last:
		return v.last(row.Name)
	case series.Growth:
		return v.growth(row.Name)
	case series.Amount:
		return over(v.amount(row.Name), &row.Unit.Divisor)
	case series.Rate:
		return v.rate(row.Name)
	case series.Share:
		return share(v.rate(row.Name))
	default:
		return nil
	}
}

// deriveDisk adds the children's traffic to the process's own. For another
// process the kernel has added them already.
func (v view) deriveDisk(d *profile.DiskIO) {
	read := v.tree(v.amount(series.Read), series.ReapedRead, series.ChildrenRead)
	d.ReadBytes = whole(cmp.Or(v.amount(series.TreeRead), read))
	written := v.tree(v.amount(series.Written), series.ReapedWritten, series.ChildrenWritten)
	d.WriteBytes = whole(cmp.Or(v.amount(series.TreeWritten), written))
}

// deriveMemory adds the children's faults, and what the kernel's high-water mark says of the peak.
func (v view) deriveMemory(m *profile.Memory) {
	m.MinorFaults = whole(v.tree(v.amount(series.MinorFaults), series.ReapedMinor, series.ChildrenMinor))
	m.MajorFaults = whole(v.tree(v.amount(series.MajorFaults), series.ReapedMajor, series.ChildrenMajor))
	if reached := whole(v.peak(series.RSSReached)); reached != nil && (m.RSSPeakBytes == nil || *reached > *m.RSSPeakBytes) {
		m.RSSPeakBytes = reached
	}
	if m.RSSPeakBytes != nil {
		// The mark is the main process's, and says nothing of time after its last reading.
		bound := v.cell(series.RSSBound)
		m.RSSPeakExact = ptr(bound.Seen && v.g.Wall-bound.Mark < 1e6 && !v.hadChildren() &&
			bound.Peak <= float64(*m.RSSPeakBytes+markSlack))
	}
}

// deriveCPU adds up the CPU time of the whole tree.
func (v view) deriveCPU(c *profile.CPU) {
	c.ThrottledPeriodShare = share(over(v.rate(series.ThrottledPeriods), v.rate(series.Periods)))
	c.Seconds = seconds(v.tree(v.estimate(series.CPU), series.ReapedCPU, series.ChildrenCPU))
	if c.Seconds == nil {
		return
	}
	own := v.cell(series.CPU)
	c.Estimated = !v.sharp(series.CPU) || v.g.Wall < minEdgeTime*v.g.Count
	c.CoresMean = over(c.Seconds, ptr(own.covered()/1e9))
	if v.hadChildren() {
		c.ChildrenS = seconds(v.children(series.ReapedCPU, series.ChildrenCPU))
	}
	// The kernel books other threads' time late, and it can land in a brief phase.
	if n := v.f.Host.CPUCount; n != nil && c.CoresMean != nil && *c.CoresMean > 1.1*float64(*n) {
		c.Seconds, c.SystemS, c.ChildrenS, c.CoresMean, c.Estimated = nil, nil, nil, nil, false
	}
}

func (f *Fold) gauges(g *group) (out map[string]*profile.Gauge) {
	v := view{f, g, series.GaugeSource}
	for _, s := range f.Series {
		if peak := v.peak(s.Name); s.Source == v.source && peak != nil {
			if out == nil {
				out = map[string]*profile.Gauge{}
			}
			out[s.Name] = &profile.Gauge{Peak: *peak, Mean: *v.mean(s.Name)}
		}
	}
	return out
}
