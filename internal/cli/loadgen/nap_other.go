//go:build !linux

package loadgen

import "time"

// Elsewhere than on Linux, Go's timers do all the waiting.
const timerSlack = 0

func nap(time.Time) {}
