package merge

import (
	"math"

	"github.com/scope/scope/internal/series/interval"
	"github.com/scope/scope/profile"
)

// The functions here say when something went on in a rank, on the merged run's clock.
// Package interval then finds for how long it went on in any of the ranks.

func seconds(ns int64) float64 { return float64(ns) / 1e9 }
func nanos(s float64) int64    { return int64(math.Round(s * 1e9)) }

// anyTime returns the interval of something that went on for that long, at unknown
// times in the rank's run.
func (r *rank) anyTime(covered int64) profile.Stretch {
	return profile.Stretch{From: r.offset, To: r.offset + max(nanos(r.DurationS), covered), Covered: covered}
}

// openTimes returns when a group was open. That is exact if all its phases were listed.
func (r *rank) openTimes(name string) []profile.Stretch {
	var listed []profile.Stretch
	for _, p := range r.Phases {
		if p.Group == name {
			listed = append(listed, interval.Solid(r.offset+nanos(p.StartS), r.offset+nanos(p.EndS)))
		}
	}
	g := r.Group(name)
	if int64(len(listed)) == g.Count && name != profile.TotalName {
		return listed
	}
	s := r.anyTime(nanos(g.WallS))
	if len(listed) > 0 {
		// The group was not open before its first phase.
		s.From = min(listed[0].From, s.To-s.Covered)
	}
	return []profile.Stretch{s}
}

// busyTimes returns when some of the rank's requests, open for wall in all, can have been open.
func (r *rank) busyTimes(wall int64) (times []profile.Stretch) {
	busy := r.Sums.Busy
	var all int64
	for _, s := range busy {
		all += s.Covered
	}
	if all <= 0 {
		return []profile.Stretch{r.anyTime(wall)}
	}
	share := float64(wall) / float64(all)
	if share < 0.98 {
		// These are a part of the requests, and nothing says which intervals were theirs.
		return []profile.Stretch{{From: busy[0].From + r.offset, To: busy[len(busy)-1].To + r.offset, Covered: wall}}
	}
	for _, s := range busy {
		times = append(times, profile.Stretch{From: s.From + r.offset, To: s.To + r.offset, Covered: int64(float64(s.Covered) * share)})
	}
	return times
}
