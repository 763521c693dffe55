//go:build !linux

package loadgen

import "time"

const timerSlack = 0

func nap(time.Time) {}
