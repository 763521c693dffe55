package highwater

import (
	"sync/atomic"
	"time"
)

// A reading waits this long for its reset. After that, bounds are unknown until
// the reset has happened.
const briefWait, longWait = 5 * time.Millisecond, time.Minute

var insisting atomic.Int32

// Insist makes every reset in the process be waited for, until release is
// called. A test wants exact peaks more than it wants speed.
func Insist() (release func()) {
	insisting.Add(1)
	return func() { insisting.Add(-1) }
}

func patience() time.Duration {
	if insisting.Load() > 0 {
		return longWait
	}
	return briefWait
}
