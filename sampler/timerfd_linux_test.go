package sampler

import (
	"testing"
	"time"
)

func TestPaceByKernelEnds(t *testing.T) {
	for _, byStop := range []bool{false, true} {
		stop := make(chan struct{})
		ticks := 0
		began := paceByKernel(time.Millisecond, stop, func() bool {
			ticks++
			if ticks == 3 && byStop {
				close(stop)
			}
			return ticks < 3 || byStop
		})
		if !began || ticks < 3 || (!byStop && ticks > 3) {
			t.Errorf("by stop %t: began %t, with %d ticks", byStop, began, ticks)
		}
	}
}
