// Package interval merges intervals of time, to find for how long anything was
// going on.
//
// The recorder, the fold and "scope merge" all use it for the time in which some
// request was open, which is what rates are taken over. An interval is a
// [profile.Stretch]. It is solid if something went on for all of it. Otherwise
// it has gaps, whose total is known but whose places are not.
package interval

import (
	"slices"

	"github.com/scope/scope/profile"
)

// A Set is a list of intervals that do not overlap, oldest first.
type Set []profile.Stretch

// Solid returns the interval that is covered all the way from from to to.
func Solid(from, to int64) profile.Stretch {
	return profile.Stretch{From: from, To: to, Covered: to - from}
}

func isSolid(s profile.Stretch) bool { return s.Covered == s.To-s.From }

// density is the share of an interval that is covered.
func density(s profile.Stretch) float64 { return float64(s.Covered) / float64(s.To-s.From) }

// Cover adds the time from from to to, and returns how much of it was not
// covered before. It is quickest for times near the end of the set.
func (s *Set) Cover(from, to int64) (added int64) {
	if to <= from {
		return 0
	}
	list := *s
	// The intervals in list[first:end] touch the new one.
	end := len(list)
	for end > 0 && list[end-1].From > to {
		end--
	}
	first := end
	for first > 0 && list[first-1].To >= from {
		first--
	}

	joined := Solid(from, to)
	added = to - from
	var pieces [3]profile.Stretch
	var before, after profile.Stretch
	for _, old := range list[first:end] {
		head := part(old, old.From, from)
		tail := part(old, to, old.To)
		added -= old.Covered - head.Covered - tail.Covered
		if isSolid(old) {
			joined = Solid(min(joined.From, old.From), max(joined.To, old.To))
			continue
		}
		if head.To > head.From {
			before = head
		}
		if tail.To > tail.From {
			after = tail
		}
	}
	replacement := pieces[:0]
	for _, piece := range []profile.Stretch{before, joined, after} {
		if piece.To > piece.From {
			replacement = append(replacement, piece)
		}
	}
	*s = slices.Replace(list, first, end, replacement...)
	return added
}

// part returns the piece of s from from to to, taking its gaps to be evenly spread.
func part(s profile.Stretch, from, to int64) profile.Stretch {
	switch {
	case to <= from:
		return profile.Stretch{}
	case isSolid(s):
		return Solid(from, to)
	}
	return profile.Stretch{From: from, To: to, Covered: int64(density(s) * float64(to-from))}
}

// Append adds an interval that begins after all the others. If it begins less
// than slack after the last one, the two become one.
func (s *Set) Append(next profile.Stretch, slack int64) {
	*s = append(*s, next)
	last := len(*s) - 1
	if last > 0 && s.gapBefore(last) < slack {
		s.joinToPrevious(last)
	}
}

// JoinOldest joins the oldest intervals until at most limit are left.
func (s *Set) JoinOldest(limit int) {
	for len(*s) > max(limit, 1) {
		s.joinToPrevious(1)
	}
}

// JoinClosest joins the neighbours with the least time between them, until at
// most limit intervals are left.
func (s *Set) JoinClosest(limit int) {
	for len(*s) > max(limit, 1) {
		closest := 1
		for i := 2; i < len(*s); i++ {
			if s.gapBefore(i) < s.gapBefore(closest) {
				closest = i
			}
		}
		s.joinToPrevious(closest)
	}
}

func (s *Set) gapBefore(i int) int64 { return (*s)[i].From - (*s)[i-1].To }

func (s *Set) joinToPrevious(i int) {
	list := *s
	list[i-1].To = list[i].To
	list[i-1].Covered += list[i].Covered
	*s = slices.Delete(list, i, i+1)
}
