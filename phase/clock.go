package phase

import (
	"time"

	"github.com/scope/scope/internal/format/marker"
)

// A clock gives monotonic nanoseconds since it was made. Every time in this package
// is a reading of such a clock.
//
// It reads the same system clock as markers do, so their times convert exactly.
// That is also cheaper than time.Since, and reading it is most of a token's cost.
type clock struct {
	base int64 // the system clock's reading when it was made
	// fake is set inside a testing/synctest bubble, whose time the system clock ignores.
	fake *time.Time
}

func newClock() clock {
	c := clock{base: marker.Now()}
	if now := time.Now(); !hasMonotonicReading(now) {
		c.fake = new(time.Time)
		*c.fake = now
	}
	return c
}

// hasMonotonicReading is true of every result of time.Now, except in a bubble.
func hasMonotonicReading(t time.Time) bool {
	return t != t.Round(0) // Round strips that reading, and only != sees it.
}

func (c *clock) now() int64 {
	if c.fake != nil {
		return int64(time.Since(*c.fake))
	}
	return marker.Now() - c.base
}
