package loadgen

import (
	"time"

	"golang.org/x/sys/unix"
)

const timerSlack = 1200 * time.Microsecond

func nap(until time.Time) {
	for left := time.Until(until); left > 0; left = time.Until(until) {
		spec := unix.NsecToTimespec(int64(left))
		_ = unix.Nanosleep(&spec, nil) // a signal cuts it short, hence the loop
	}
}
