package phase

import (
	"slices"

	"github.com/scope/scope/internal/series/interval"
	"github.com/scope/scope/profile"
)

// maxStretches is how many separate stretches of busy time are remembered one by
// one, for a request that turns out to overlap them.
const maxStretches = 256

// thin keeps a set within maxStretches. It joins the older half at once, which costs
// far less than joining two stretches at every request.
func thin(s *interval.Set) {
	list := *s
	if len(list) <= maxStretches {
		return
	}
	older := list[:len(list)/2]
	joined := profile.Stretch{From: older[0].From, To: older[len(older)-1].To}
	for _, stretch := range older {
		joined.Covered += stretch.Covered
	}
	*s = slices.Replace(list, 0, len(older), joined)
}

// busyTime follows when requests were open, and how many. Its times are nanoseconds
// on the Recorder's clock.
type busyTime struct {
	now int64
	// open counts the open requests, but for the warm-ups.
	open, warmups int64
	// since is when the present stretch with open requests began, and past holds
	// the stretches before it.
	since int64
	past  interval.Set
	load  load

	// wall is the time so far with a request open, and warmupWall that with only
	// warm-ups open. The other two are what they were at the last drain.
	wall, warmupWall               int64
	drainedWall, drainedWarmupWall int64
}

// advance moves the clock on to now, unless it is past that already.
func (b *busyTime) advance(now int64) {
	if now <= b.now {
		return
	}
	switch {
	case b.open > 0:
		b.wall += now - b.now
		for piece := range b.load.pieces(b.now, now) {
			piece.slice.wall += piece.length()
			piece.slice.busy += float64(piece.length()) * float64(b.open)
		}
	case b.warmups > 0:
		b.warmupWall += now - b.now
	}
	b.now = now
}

// begin counts a request that has been open since start, which is not after now.
func (b *busyTime) begin(start int64) {
	b.addPast(start, b.now)
	if b.open == 0 {
		b.since = b.now
	}
	b.open++
}

func (b *busyTime) end() {
	b.open--
	if b.open == 0 {
		b.remember(b.since, b.now)
	}
}

// addPast counts a request as open from from to to, in time that has already passed.
func (b *busyTime) addPast(from, to int64) {
	if to <= from {
		return
	}
	if b.open > 0 {
		b.remember(b.since, b.now)
	}
	for piece := range b.load.pieces(from, to) {
		added := b.remember(piece.from, piece.to)
		b.wall += added
		piece.slice.wall += added
		piece.slice.busy += float64(piece.length())
	}
	// The slices reach back only so far.
	b.wall += b.remember(from, min(to, b.load.oldest()))
}

// remember adds a stretch to the past, and returns how much of it is new.
func (b *busyTime) remember(from, to int64) int64 {
	added := b.past.Cover(from, to)
	thin(&b.past)
	return added
}

// drain returns the wall time of requests and of warm-ups since the last drain.
func (b *busyTime) drain() (wall, warmupWall int64) {
	wall = b.wall - b.drainedWall
	warmupWall = b.warmupWall - b.drainedWarmupWall
	b.drainedWall = b.wall
	b.drainedWarmupWall = b.warmupWall
	return wall, warmupWall
}
