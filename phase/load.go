package phase

import (
	"iter"

	"github.com/scope/scope/internal/series/tallies"
	"github.com/scope/scope/profile"
)

const (
	// sliceLength is in nanoseconds. The slices cover the last 205 seconds.
	sliceLength = 50e6
	numSlices   = 4096
)

// load sorts the run's time and tokens by how many requests were open.
//
// Both can be learnt late. A request may be given a start in the past, and an
// engine may count its tokens only at the end. So the recent past is kept as slices
// of time that can still be amended. A drain reports how the sums of each level
// have changed, and a slice that has moved to another level is taken from the old one.
type load struct {
	// ring holds the slices up to number newest. It is made on first use.
	ring   *[numSlices]timeSlice
	newest int64
	// The slices before number unsettled are counted in changes, or were in an
	// earlier drain. The others are counted at the next drain.
	unsettled int64
	changes   [tallies.NumLevels]profile.Load
}

// A timeSlice is what happened in sliceLength of time.
type timeSlice struct {
	wall   int64   // the time with any request open
	busy   float64 // the sum of every request's time in it
	tokens float64
}

// sliceOf returns the number of the slice that holds a moment. Slice 0 lies a whole
// ring before the start of the run, since a request can have begun before that.
func sliceOf(at int64) int64 { return (at + numSlices*sliceLength) / sliceLength }

func startOfSlice(number int64) int64 { return (number - numSlices) * sliceLength }

// oldest returns the moment from which on there are slices.
func (l *load) oldest() int64 { return startOfSlice(max(l.newest-numSlices+1, 0)) }

// A piece is the part of some stretch of time that lies in one slice.
type piece struct {
	slice    *timeSlice
	from, to int64
}

func (p piece) length() int64 { return p.to - p.from }

// pieces yields the pieces of a stretch of time, oldest first, so that their slices
// can be changed. It leaves out what is older than every slice.
func (l *load) pieces(from, to int64) iter.Seq[piece] {
	return func(yield func(piece) bool) {
		for at := max(from, l.oldest()); at < to; {
			number := sliceOf(at)
			end := min(startOfSlice(number+1), to)
			if !yield(piece{l.open(number), at, end}) {
				return
			}
			at = end
		}
	}
}

// open returns a slice that is about to change.
func (l *load) open(number int64) *timeSlice {
	if l.ring == nil {
		l.ring = new([numSlices]timeSlice)
	}
	if number > l.newest {
		l.extendTo(number)
	}
	for l.unsettled > number {
		l.unsettled--
		l.count(l.unsettled, -1)
	}
	return &l.ring[number%numSlices]
}

// extendTo makes room for the slices up to number, by dropping the oldest.
func (l *load) extendTo(number int64) {
	firstKept := number - numSlices + 1
	l.settle(firstKept)
	l.unsettled = max(l.unsettled, firstKept)
	for n := max(l.newest+1, firstKept); n <= number; n++ {
		l.ring[n%numSlices] = timeSlice{}
	}
	l.newest = number
}

// settle counts the unsettled slices before number.
func (l *load) settle(number int64) {
	for l.unsettled < min(number, l.newest+1) {
		l.count(l.unsettled, +1)
		l.unsettled++
	}
}

// count adds a slice to its level, or takes it away if sign is -1.
func (l *load) count(number int64, sign float64) {
	s := &l.ring[number%numSlices]
	if s.wall == 0 {
		return
	}
	sum := &l.changes[tallies.Level(s.busy/float64(s.wall))]
	sum.Wall += sign * float64(s.wall)
	sum.Busy += sign * s.busy
	sum.Tokens += sign * s.tokens
}

// addTokens spreads n tokens evenly over the time from from to to in which requests
// were open. Tokens that are older than every slice go to those that are left.
func (l *load) addTokens(n, from, to int64) {
	// A token at the very start of a slice was made in the one before.
	from = min(from, to-1)
	weight := func(p piece) float64 { return float64(p.length()) * float64(p.slice.wall) }
	var total float64
	for p := range l.pieces(from, to) {
		total += weight(p)
	}
	if total == 0 {
		// No request has been open for any time yet, and the next slice will have some.
		l.open(max(sliceOf(to), sliceOf(l.oldest()))).tokens += float64(n)
		return
	}
	for p := range l.pieces(from, to) {
		p.slice.tokens += float64(n) * weight(p) / total
	}
}

// drain returns how the sums of the levels have changed since the last drain.
func (l *load) drain() []profile.Load {
	if l.ring == nil {
		return nil
	}
	l.settle(l.newest + 1)
	var changed []profile.Load
	for level, change := range l.changes {
		if change != (profile.Load{}) {
			change.Level = level
			changed = append(changed, change)
		}
	}
	clear(l.changes[:])
	return changed
}
