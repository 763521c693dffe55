package analyze

import (
	"math"

	"github.com/scope/scope/internal/series"
)

const (
	// minCoverage is how much of a group's time a counter must have been read
	// for, before its rise stands as the group's.
	minCoverage = 0.75
	// minRateTime is how long a group must last to be given a rate from
	// intervals that it did not fill.
	minRateTime = 100e6
)

// A view reads one group's figures from one source. Each is nil if the
// readings do not support it.
type view struct {
	f      *Fold
	g      *group
	source string
}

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
		return ptr(min(c.Sum/c.Time, c.Peak)) // a trapezoid can lean on a reading from before the group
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

// amount is a counter's rise.
func (v view) amount(name string) *float64 {
	c := v.cell(name)
	if rise, own := c.rise(); own && c.covered() > 0 && c.covered() >= minCoverage*float64(v.g.Wall) {
		return &rise
	}
	return nil
}

// rate is a counter's rise for each nanosecond. It describes the conditions
// around a group, which need not be the group's own doing.
func (v view) rate(name string) *float64 {
	c := v.cell(name)
	if c.covered() < minRateTime {
		return nil
	}
	rise, _ := c.rise()
	return ptr(rise / c.covered())
}

// growth is a level's net change, if it was read at each of the group's edges.
func (v view) growth(name string) *float64 {
	if c := v.cell(name); c.Time > 0 && c.Time >= 0.99*float64(c.Mark) {
		return ptr(c.Sum)
	}
	return nil
}

// tree is the amount of the main process and of its children. It is the main
// process's alone where the children's part cannot be told.
func (v view) tree(own, children string) *float64 {
	mine, theirs := v.amount(own), v.amount(children)
	if _, read := v.stream(own); read == nil {
		return theirs
	}
	if mine == nil || theirs == nil {
		return mine
	}
	return ptr(*mine + *theirs)
}

// hadChildren reports whether child processes were about while the group was open.
func (v view) hadChildren() bool {
	c := v.cell(series.ChildrenCPU)
	return v.cell(series.ChildrenRSS).Seen || c.Sum+c.MixedRise > 0
}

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
