package merge

import (
	"cmp"
	"math"
	"slices"

	"github.com/scope/scope/profile"
)

func seconds(ns int64) float64 { return float64(ns) / 1e9 }
func nanos(s float64) int64    { return int64(math.Round(s * 1e9)) }

// union returns the time for which any of the stretches was covered. Where one
// has gaps, their places are not known: least takes those of all to line up, and
// sure reports that it would be within 2% of that if they did not.
func union(stretches []profile.Stretch) (least int64, sure bool) {
	stretches = joinSolid(stretches)
	var edges []int64
	for _, s := range stretches {
		edges = append(edges, s.From, s.To)
	}
	slices.Sort(edges)
	var low, high float64
	var open []profile.Stretch
	for i := 1; i < len(edges); i++ {
		from, span := edges[i-1], float64(edges[i]-edges[i-1])
		for ; len(stretches) > 0 && stretches[0].From <= from; stretches = stretches[1:] {
			open = append(open, stretches[0])
		}
		open = slices.DeleteFunc(open, func(s profile.Stretch) bool { return s.To <= from })
		var densest, sum float64
		for _, s := range open {
			density := float64(s.Covered) / float64(s.To-s.From)
			densest, sum = max(densest, density), sum+density
		}
		low, high = low+span*densest, high+span*min(sum, max(densest, 1))
	}
	return int64(math.Round(low)), high <= 1.02*low
}

// joinSolid sorts stretches, and makes one of those that overlap and have no gaps.
func joinSolid(stretches []profile.Stretch) (out []profile.Stretch) {
	slices.SortFunc(stretches, func(a, b profile.Stretch) int { return cmp.Compare(a.From, b.From) })
	last := -1
	for _, s := range stretches {
		switch {
		case s.Covered != s.To-s.From:
			out = append(out, s)
		case last >= 0 && s.From <= out[last].To:
			out[last].To = max(out[last].To, s.To)
			out[last].Covered = out[last].To - out[last].From
		default:
			last, out = len(out), append(out, s)
		}
	}
	return out
}

// whole is something that went on for that long, at some time in the rank's run.
func (r *rank) whole(covered int64) profile.Stretch {
	return profile.Stretch{From: r.offset, To: r.offset + max(nanos(r.DurationS), covered), Covered: covered}
}

// openTimes returns when a group was open: exactly, if its phases were all listed.
func (r *rank) openTimes(name string) (times []profile.Stretch) {
	g := r.Group(name)
	for _, p := range r.Phases {
		if from, to := r.offset+nanos(p.StartS), r.offset+nanos(p.EndS); p.Group == name {
			times = append(times, profile.Stretch{From: from, To: to, Covered: to - from})
		}
	}
	if int64(len(times)) == g.Count && name != profile.TotalName {
		return times
	}
	s := r.whole(nanos(g.WallS))
	if len(times) > 0 {
		s.From = min(times[0].From, s.To-s.Covered)
	}
	return []profile.Stretch{s}
}
