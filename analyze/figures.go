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

// lateQuota is the time, in nanoseconds, after which a first reading of throttling
// shows that the run began without a quota.
const lateQuota = 1e9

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
		out.Tokens = &tokens
		out.TokensPerS = over(ptr(float64(tokens)), &out.WallS)
	}
	// The whole run's timed tokens are its Tokens.
	isTotal := g == f.Groups[0]
	if timed := whole(v.amount(series.Tokens)); timed != nil && *timed > 0 && !isTotal {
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
	case series.PerSecond:
		return scaled(v.rate(row.Name), 1e9/row.Unit.Divisor)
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

	reached := whole(v.peak(series.RSSReached))
	if reached != nil && (m.RSSPeakBytes == nil || *reached > *m.RSSPeakBytes) {
		m.RSSPeakBytes = reached
	}
	if m.RSSPeakBytes == nil {
		return
	}
	bound := v.cell(series.RSSBound)
	noneHigher := bound.Seen && bound.Peak <= float64(*m.RSSPeakBytes+markSlack)
	// The mark says nothing of child processes, nor of the time after its last reading.
	m.RSSPeakExact = ptr(noneHigher && v.readAtTheEnd(series.RSSBound) && !v.hadChildren())
}

// deriveCPU adds up the CPU time of the whole tree.
func (v view) deriveCPU(c *profile.CPU) {
	c.ThrottledPeriodShare = share(over(v.rate(series.ThrottledPeriods), v.rate(series.Periods)))
	c.ThrottledCores = scaled(c.ThrottledCores, v.shareUnderQuota())

	used := seconds(v.tree(v.estimate(series.CPU), series.ReapedCPU, series.ChildrenCPU))
	if used == nil {
		return
	}
	cores := over(used, ptr(v.cell(series.CPU).covered()/1e9))
	// The kernel books other threads' time late, and it can land in a brief phase.
	everyCore := v.f.physicalLimit(v.source, series.CPU)
	if everyCore > 0 && cores != nil && *cores > series.ClockSkew*everyCore {
		c.SystemS = nil
		return
	}
	c.Seconds = used
	c.CoresMean = cores
	c.Estimated = !v.sharp(series.CPU) || v.g.Wall < minEdgeTime*v.g.Count
	if v.hadChildren() {
		c.ChildrenS = seconds(v.children(series.ReapedCPU, series.ChildrenCPU))
	}
}

// shareUnderQuota is the part of the group's time in which it could be throttled.
// Throttling is read only from when a quota is first set, and there was none before.
func (v view) shareUnderQuota() float64 {
	i, ok := v.f.seriesByName[seriesKey{v.source, series.Throttled}]
	wall := float64(v.g.Wall)
	covered := v.cell(series.Throttled).covered()
	if !ok || v.f.Series[i].FirstAt < lateQuota || covered >= minCoverage*wall {
		return 1
	}
	return covered / wall
}

// gauges sums up the program's own gauges. It returns nil if the group saw none.
func (f *Fold) gauges(g *group) map[string]*profile.Gauge {
	v := view{f, g, series.GaugeSource}
	found := map[string]*profile.Gauge{}
	for _, s := range f.Series {
		if s.Source != series.GaugeSource {
			continue
		}
		if peak := v.peak(s.Name); peak != nil {
			found[s.Name] = &profile.Gauge{Peak: *peak, Mean: *v.mean(s.Name)}
		}
	}
	if len(found) == 0 {
		return nil
	}
	return found
}
