package heaviest

import (
	"cmp"
	"slices"

	"github.com/scope/scope/profile"
)

const (
	// MaxSlowest is how many requests a run lists as its slowest.
	MaxSlowest = 20
	// MaxGaps is how many stalls a run lists.
	MaxGaps = 8
)

// A Measure is a time by which requests are ranked. It is 0 for one that lacks it.
type Measure func(*profile.Request) int64

// Latency is the Measure of a request's whole time.
func Latency(r *profile.Request) int64 { return r.End - r.Start }

// TTFT is the Measure of the time to a request's first token.
func TTFT(r *profile.Request) int64 {
	ttft, _ := r.TTFT()
	return int64(ttft)
}

// WorstGap is the Measure of the longest time between two of a request's chunks.
func WorstGap(r *profile.Request) int64 { return r.WorstGap }

// KeepSlowest offers r to a list of the MaxSlowest slowest requests, slowest first,
// and returns the list. Of two that are equal, the one offered first stays ahead.
func KeepSlowest(list []profile.Request, r *profile.Request, by Measure) []profile.Request {
	took := by(r)
	i := len(list)
	for i > 0 && by(&list[i-1]) < took {
		i--
	}
	if i >= MaxSlowest {
		return list
	}
	return slices.Insert(list[:min(len(list), MaxSlowest-1)], i, *r)
}

// KeepGap offers next to a list of the MaxGaps longest gaps, longest first, and
// returns the list. One pause stalls every open stream, so of gaps that overlap
// only the longest is kept.
func KeepGap[T any](list []T, next T, gapOf func(T) profile.Gap) []T {
	length := func(entry T) int64 { return gapOf(entry).To - gapOf(entry).From }
	overlaps := func(entry T) bool {
		return gapOf(entry).From < gapOf(next).To && gapOf(next).From < gapOf(entry).To
	}
	outdoes := func(entry T) bool { return overlaps(entry) && length(entry) >= length(next) }
	if length(next) <= 0 || slices.ContainsFunc(list, outdoes) {
		return list
	}
	list = append(slices.DeleteFunc(list, overlaps), next)
	slices.SortStableFunc(list, func(a, b T) int { return cmp.Compare(length(b), length(a)) })
	return list[:min(len(list), MaxGaps)]
}
