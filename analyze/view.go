package analyze

import (
	"math"

	"github.com/scope/scope/internal/series"
)

// Times are in nanoseconds.
const (
	// minCoverage is how much of a group's time a counter must have been read
	// for, before its rise stands as the group's.
	minCoverage = 0.75
	// minRateTime is how long a group must last to be given a rate.
	minRateTime = 100e6
	// manyPhases is how many brief phases make a fair sample of the time around them.
	manyPhases = 10
	// atTheEnd is how near to a group's end a reading must be to count as taken there.
	atTheEnd = 1e6
)

// A counter's amount is given only if its blur is within this share of the group's time.
const (
	edgeTolerance = 0.01 // for one that is read at the group's edges
	slowTolerance = 0.1  // for the others, whose intervals end up to a tick late
)

// A view reads one group's figures from one source. Each is nil if the
// readings do not support it.
type view struct {
	f      *Fold
	g      *group
	source string
}

// cell returns an empty cell for a series that the group has no share of.
func (v view) cell(name string) *cell {
	if i, ok := v.f.seriesByName[seriesKey{v.source, name}]; ok && i < len(v.g.Cells) {
		return &v.g.Cells[i]
	}
	return &cell{}
}

// stream returns a series' first and last readings in the whole run.
func (v view) stream(name string) (first, last *float64) {
	if i, ok := v.f.seriesByName[seriesKey{v.source, name}]; ok {
		return ptr(v.f.Series[i].First), ptr(v.f.Series[i].Last)
	}
	return nil, nil
}

func (v view) peak(name string) *float64 {
	if c := v.cell(name); c.Seen {
		return ptr(c.Peak)
	}
	return nil
}

func (v view) last(name string) *float64 {
	if c := v.cell(name); c.Seen {
		return ptr(c.Last)
	}
	return nil
}

func (v view) mean(name string) *float64 {
	if c := v.cell(name); c.Time > 0 {
		// The first interval can lean on a higher reading from before the group.
		return ptr(min(c.Sum/c.Time, c.Peak))
	}
	return v.last(name)
}

// settled is the mean of a series that its device averages.
func (v view) settled(name string) *float64 {
	if v.cell(name).Time < settle {
		return nil
	}
	return v.mean(name)
}

// estimate is the rise of a counter that moves steadily while a group is open,
// as CPU time and energy do.
func (v view) estimate(name string) *float64 {
	c := v.cell(name)
	rise, own := c.rise()
	wellCovered := c.covered() > 0 && c.covered() >= minCoverage*float64(v.g.Wall)
	// In a short stretch of a run, a slow lane's first interval can reach far back before it.
	reachesBack := c.covered() > float64(v.g.Wall)/minCoverage
	if !own || !wellCovered || reachesBack {
		return nil
	}
	return &rise
}

// amount is a counter's rise, unless too much of it may have been other work's.
// One that moves in bursts cannot be estimated.
func (v view) amount(name string) *float64 {
	if !v.sharp(name) {
		return nil
	}
	return v.estimate(name)
}

// sharp reports whether a counter's intervals line up with the group's edges.
func (v view) sharp(name string) bool {
	tolerance := slowTolerance
	if row := series.Find(v.source, name); row != nil && row.AtEdges {
		tolerance = edgeTolerance
	}
	c := v.cell(name)
	return c.Blur <= tolerance*c.covered()
}

// rate is a counter's rise for each nanosecond. It describes the conditions
// around a group, which need not be the group's own doing.
func (v view) rate(name string) *float64 {
	c := v.cell(name)
	rise, own := c.rise()
	if c.covered() < minRateTime || (!own && v.g.Count < manyPhases) {
		return nil
	}
	rate := rise / c.covered()
	// A counter moves in steps, which can carry a short group a little past what is possible.
	if most := v.f.physicalLimit(v.source, name); most > 0 {
		rate = min(rate, most)
	}
	return &rate
}

// readAtTheEnd reports whether a series was read as the group last closed, or since.
func (v view) readAtTheEnd(name string) bool {
	return v.g.Wall-v.cell(name).Mark < atTheEnd
}

// growth is a level's net change, if it was read at each of the group's edges.
func (v view) growth(name string) *float64 {
	if c := v.cell(name); c.Time > 0 && c.Time >= 0.99*float64(c.Mark) {
		return ptr(c.Sum)
	}
	return nil
}

// children is what child processes used: exactly, if none was alive at the
// group's edges, and otherwise by the slow lane's walks.
func (v view) children(reaped, walked string) *float64 {
	if c := v.cell(reaped); c.Blur == 0 && c.covered() > 0 && v.readAtTheEnd(reaped) {
		return v.estimate(reaped)
	}
	return v.amount(walked)
}

// tree adds what children used to the main process's own.
func (v view) tree(mine *float64, reaped, walked string) *float64 {
	if mine == nil {
		return nil
	}
	if theirs := v.children(reaped, walked); theirs != nil {
		return ptr(*mine + *theirs)
	}
	if v.cell(walked).mayHaveRisen() {
		return nil // They used some, and how much is not known.
	}
	return mine
}

// hadChildren reports whether child processes were about while the group was open.
func (v view) hadChildren() bool {
	if v.cell(series.ChildrenRSS).Seen {
		return true
	}
	if used := v.children(series.ReapedCPU, series.ChildrenCPU); used != nil {
		return *used > 0
	}
	return v.cell(series.ChildrenCPU).mayHaveRisen()
}

// The functions below do arithmetic on figures. An absent figure stays absent.

func ptr[T any](v T) *T { return &v }

func whole(v *float64) *int64 {
	if v == nil {
		return nil
	}
	return ptr(int64(math.Round(*v)))
}

func scaled(v *float64, by float64) *float64 {
	if v == nil {
		return nil
	}
	return ptr(*v * by)
}

func seconds(ns *float64) *float64 { return over(ns, ptr(1e9)) }

// over is a/b, where both are known and b is positive.
func over(a, b *float64) *float64 {
	if a == nil || b == nil || *b < 1e-12 {
		return nil
	}
	return ptr(*a / *b)
}

// share keeps a share within 1, which coarse counters can overshoot.
func share(v *float64) *float64 {
	if v == nil {
		return nil
	}
	return ptr(min(*v, 1))
}
