package analyze

import (
	"cmp"
	"slices"
)

// maxPoints is enough for a few seconds in full. Older points are thinned out.
const maxPoints = 512

// A timeline is the recent past of a counter, oldest first. Stalls are explained
// from timelines, because they are reported up to a second after they happened.
type timeline []point

// A point is a counter's value V at time T.
type point struct {
	T int64   `json:"t"`
	V float64 `json:"v"`
}

func (l timeline) add(t int64, v float64) timeline {
	n := len(l)
	if n >= 2 && l[n-1].V == v && l[n-2].V == v {
		l[n-1].T = t // A flat line needs only its ends.
		return l
	}
	if n >= maxPoints {
		// Keep every second point of the older half.
		for i := range n / 4 {
			l[i] = l[2*i]
		}
		l = slices.Delete(l, n/4, n/2)
	}
	return append(l, point{t, v})
}

// after returns the position of the first point at t or later.
func (l timeline) after(t int64) int {
	i, _ := slices.BinarySearchFunc(l, t, func(p point, t int64) int { return cmp.Compare(p.T, t) })
	return i
}

// at returns the value at t, on the straight line between the points around it.
func (l timeline) at(t int64) float64 {
	i := l.after(t)
	switch i {
	case 0:
		return l[0].V
	case len(l):
		return l[len(l)-1].V
	}
	a, b := l[i-1], l[i]
	along := float64(t-a.T) / float64(max(b.T-a.T, 1))
	return a.V + float64((b.V-a.V)*along)
}

// reachesBack reports whether the timeline has two points, and began by from. It
// may not have, in a Fold that was started from a summary.
func (l timeline) reachesBack(from, to int64) bool {
	// The first reading comes a moment after the start, which does no harm.
	return len(l) >= 2 && l[0].T <= from+(to-from)/10
}

// within returns the counter's rise from from to to, taking it as steady between points.
func (l timeline) within(from, to int64) *float64 {
	if !l.reachesBack(from, to) {
		return nil
	}
	return ptr(max(l.at(to)-l.at(from), 0))
}

// around returns the counter's rise between the points that enclose that time.
func (l timeline) around(from, to int64) *float64 {
	if !l.reachesBack(from, to) || l[len(l)-1].T < to {
		return nil
	}
	first := l[max(l.after(from+1)-1, 0)]
	last := l[l.after(to)]
	return ptr(max(last.V-first.V, 0))
}
