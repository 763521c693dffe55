package loadgen

import (
	"time"

	"golang.org/x/sys/unix"
)

// timerSlack is how long before a request is due we stop relying on Go's timers.
const timerSlack = 1200 * time.Microsecond

// nap sleeps in the kernel, which wakes a thread more exactly than Go does.
func nap(until time.Time) {
	for left := time.Until(until); left > 0; left = time.Until(until) {
		spec := unix.NsecToTimespec(int64(left))
		_ = unix.Nanosleep(&spec, nil) // A signal cuts it short, hence the loop.
	}
}
