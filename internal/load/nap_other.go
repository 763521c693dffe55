//go:build !linux

package load

import "time"

const timerSlack = 0

func nap(time.Time) {}
