package sweep

import (
	"errors"
	"testing"

	"github.com/scope/scope/profile"
)

func TestWatchdogGivesUpOnlyOnAnIdleServerWithoutItsChild(t *testing.T) {
	const child = 1 << 30
	for _, c := range []struct {
		name   string
		loaded bool
		later  vitals
		want   error
	}{
		{"the child lives", true, vitals{atS: 60, openRequests: 1, childBytes: child}, nil},
		{"it has just gone", true, vitals{atS: 2, openRequests: 1}, nil},
		{"it has gone, and requests wait", true, vitals{atS: 3, openRequests: 1}, errChild},
		{"tokens still come", true, vitals{atS: 60, openRequests: 1, tokens: 1}, nil},
		{"the server still computes", true, vitals{atS: 60, openRequests: 1, cpuS: 1}, nil},
		{"nothing was asked of it", true, vitals{atS: 60}, nil},
		{"it is starting", false, vitals{atS: 9}, nil},
		{"it has long been starting", false, vitals{atS: 10}, errChild},
	} {
		dog := &watchdog{lastAlive: vitals{childBytes: child}}
		dog.loaded.Store(c.loaded)
		if got := dog.checkChild(c.later); !errors.Is(got, c.want) {
			t.Errorf("%s: got %v, want %v", c.name, got, c.want)
		}
	}
}

func TestSharedPagesCountOnceTowardTheLimit(t *testing.T) {
	forked := func(atS float64, rss, pss int64) *profile.Run {
		run := &profile.Run{DurationS: atS}
		m := &run.Total.Memory
		m.RSSEndBytes = &rss
		m.RSSPeakBytes = &rss
		m.ChildrenPeakBytes = &rss
		m.PSSPeakBytes = &pss
		return run
	}
	dog := &watchdog{Case: &Case{MemoryLimit: 100}}
	for _, run := range []*profile.Run{forked(1, 400, 90), forked(5, 400, 100)} {
		if err := dog.checkMemory(run); err != nil {
			t.Errorf("at %v s: %v", run.DurationS, err)
		}
	}
	if err := dog.checkMemory(forked(6, 400, 101)); !errors.Is(err, errMemory) {
		t.Errorf("over the limit by PSS too: %v", err)
	}
}
