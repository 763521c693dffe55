package sampler

import (
	"testing"
	"time"
)

func TestPaceByKernelEnds(t *testing.T) {
	for _, byStop := range []bool{false, true} {
		stop, ticks := make(chan struct{}), 0
		began := paceByKernel(time.Millisecond, stop, func() bool {
			if ticks++; ticks == 3 && byStop {
				close(stop)
			}
			return ticks < 3 || byStop
		})
		if !began || ticks < 3 || (!byStop && ticks > 3) {
			t.Errorf("by stop %t: began %t, with %d ticks", byStop, began, ticks)
		}
	}
}
