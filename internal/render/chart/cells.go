package chart

import (
	"math"
	"slices"
)

// A line is one series over time.
type line struct {
	spec
	order  int
	source string
	cells  cells

	// A counter is drawn as its rate between base and a later reading. counting
	// says that there is a base.
	counting bool
	base     reading
	latest   reading
}

// A reading is a counter's value at one time.
type reading struct {
	at    int64
	count float64
}

func (l *line) isRate() bool { return l.window > 0 }

// rateIsDue reports whether enough time has passed since base to take a rate.
//
// It waits a little longer for a reading at which the counter moves. A slow stream
// of tokens then gives its own steady rate, and not one token more or less by turns.
func (l *line) rateIsDue(now reading) bool {
	elapsed := now.at - l.base.at
	if elapsed < l.window {
		return false
	}
	movesNow := now.count != l.latest.count
	idle := now.count == l.base.count
	return movesNow || idle || elapsed >= 2*l.window
}

func (l *line) rateUntil(end reading) float64 {
	rise := max(end.count-l.base.count, 0)
	return rise / float64(end.at-l.base.at) * l.perNS
}

// A cell is one interval of a line. It has no reading while its weight is 0.
type cell struct {
	peak   float64
	mean   float32
	weight float32 // the time that the mean covers
}

func (c *cell) join(other cell) {
	switch {
	case c.weight == 0:
		*c = other
	case other.weight > 0:
		c.weight += other.weight
		c.peak = max(c.peak, other.peak)
		c.mean += (other.mean - c.mean) * (other.weight / c.weight)
	}
}

func (c cell) highest() float64 { return c.peak }

// average is capped, because rounding to a float32 could lift it above the peak.
func (c cell) average() float64 { return min(float64(c.mean), c.peak) }

// cells are the intervals of a line or a lane, oldest first.
type cells []cell

// paint gives a value to the time between from and until, counted from the first cell.
func (cs *cells) paint(from, until, width int64, value float64) {
	first := from / width
	last := max(until-1, from) / width
	for int64(len(*cs)) <= last {
		*cs = append(*cs, cell{})
	}
	for i := first; i <= last; i++ {
		overlap := min(until, (i+1)*width) - max(from, i*width)
		// A moment has no length, but must still weigh something.
		(*cs)[i].join(cell{peak: value, mean: float32(value), weight: float32(max(overlap, 1))})
	}
}

// halve joins each pair of cells into one.
func (cs *cells) halve() {
	for i, c := range *cs {
		if i%2 == 0 {
			(*cs)[i/2] = c
		} else {
			(*cs)[i/2].join(c)
		}
	}
	*cs = (*cs)[:(len(*cs)+1)/2]
}

// values returns one figure of each cell. A reading also stands for the empty
// cells after it, if the next reading is at most hold cells away.
func (cs cells) values(points int, figure func(cell) float64, hold int) Values {
	out := slices.Repeat(Values{math.NaN()}, points)
	previous := -1
	for i, c := range cs {
		if c.weight == 0 {
			continue
		}
		if previous >= 0 && i-previous <= hold {
			for j := previous + 1; j < i; j++ {
				out[j] = out[previous]
			}
		}
		out[i] = figure(c)
		previous = i
	}
	return out
}
