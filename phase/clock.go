package phase

import "time"

// A clock gives monotonic nanoseconds since it was made. Every time in this package
// is a reading of such a clock.
type clock struct{ began time.Time }

func newClock() clock { return clock{began: time.Now()} }

func (c *clock) now() int64 { return int64(time.Since(c.began)) }
