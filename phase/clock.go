package phase

import (
	"time"
	_ "unsafe" // for go:linkname
)

// nanotime is the clock beneath time.Since, at five sixths of the cost. The
// runtime keeps it for outside use: see go.dev/issue/67401.
//
//go:linkname nanotime runtime.nanotime
func nanotime() int64

// A clock gives monotonic nanoseconds since it was made.
type clock struct {
	base int64
	fake *time.Time // set inside a testing/synctest bubble, which nanotime ignores
}

func newClock() clock {
	// Only a bubble's times lack a monotonic reading for Round to strip.
	if now := time.Now(); now == now.Round(0) { //nolint:staticcheck // == is meant: it sees that reading
		fake := now
		return clock{fake: &fake}
	}
	return clock{base: nanotime()}
}

func (c *clock) now() int64 {
	if c.fake != nil {
		return int64(time.Since(*c.fake))
	}
	return nanotime() - c.base
}
