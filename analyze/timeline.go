package analyze

import (
	"cmp"
	"slices"
)

// maxPoints covers a few seconds in full; before that, points thin out.
const maxPoints = 512

// A timeline is the recent past of a counter.
type timeline []point

type point struct {
	T int64   `json:"t"`
	V float64 `json:"v"`
}

func (l timeline) add(t int64, v float64) timeline {
	n := len(l)
	if n >= 2 && l[n-1].V == v && l[n-2].V == v { // a flat stretch needs only its ends
		l[n-1].T = t
		return l
	}
	if n >= maxPoints {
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

func (l timeline) at(t int64) float64 {
	i := l.after(t)
	if i == 0 || i == len(l) {
		return l[min(i, len(l)-1)].V
	}
	a, b := l[i-1], l[i]
	return a.V + float64((b.V-a.V)*(float64(t-a.T)/float64(max(b.T-a.T, 1))))
}

// within is the counter's rise from from to to, taking it as steady between points.
func (l timeline) within(from, to int64) *float64 {
	if len(l) < 2 {
		return nil
	}
	return ptr(max(l.at(to)-l.at(from), 0))
}

// around is its rise between the points that enclose that time.
func (l timeline) around(from, to int64) *float64 {
	if len(l) < 2 || l[len(l)-1].T < to {
		return nil
	}
	return ptr(max(l[min(l.after(to), len(l)-1)].V-l[max(l.after(from+1)-1, 0)].V, 0))
}
