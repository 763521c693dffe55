package highwater

import (
	"sync/atomic"
	"time"
)

// A reading waits this long for its reset: briefWait as a rule, and longWait
// under [Insist]. After that, bounds are unknown until the reset has happened.
const (
	briefWait = 5 * time.Millisecond
	longWait  = time.Minute
)

// insisting counts the calls of Insist that have not been released.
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
