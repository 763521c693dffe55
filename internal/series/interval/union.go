package interval

import (
	"cmp"
	"math"
	"slices"

	"github.com/scope/scope/profile"
)

// Union returns the time for which any of the intervals was covered. They may
// overlap, and come in any order.
//
// Where intervals with gaps overlap, the answer depends on where the gaps were.
// least takes the gaps to line up, and sure reports that the answer would be
// within 2% of that if they did not.
func Union(intervals []profile.Stretch) (least int64, sure bool) {
	waiting := joinSolid(intervals)
	var edges []int64
	for _, s := range waiting {
		edges = append(edges, s.From, s.To)
	}
	slices.Sort(edges)

	// Between two neighbouring edges, the same intervals are open throughout.
	var low, high float64
	var open []profile.Stretch
	for i := 1; i < len(edges); i++ {
		from := edges[i-1]
		for len(waiting) > 0 && waiting[0].From <= from {
			open = append(open, waiting[0])
			waiting = waiting[1:]
		}
		open = slices.DeleteFunc(open, func(s profile.Stretch) bool { return s.To <= from })
		var densest, sum float64
		for _, s := range open {
			densest = max(densest, density(s))
			sum += density(s)
		}
		span := float64(edges[i] - from)
		low += span * densest
		high += span * min(sum, max(densest, 1))
	}
	return int64(math.Round(low)), high <= 1.02*low
}

// joinSolid makes one of the solid intervals that overlap, so that few are open
// at once. It returns them with the others, in the order of their starts.
func joinSolid(intervals []profile.Stretch) []profile.Stretch {
	byStart := func(a, b profile.Stretch) int { return cmp.Compare(a.From, b.From) }
	var solid Set
	var withGaps []profile.Stretch
	for _, s := range slices.SortedFunc(slices.Values(intervals), byStart) {
		if isSolid(s) {
			solid.Cover(s.From, s.To)
		} else {
			withGaps = append(withGaps, s)
		}
	}
	all := slices.Concat(withGaps, solid)
	slices.SortFunc(all, byStart)
	return all
}
