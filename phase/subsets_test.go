package phase

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// serveTenant plays a request of one token and one millisecond.
func serveTenant(g *rig, tenant string) {
	timer := g.NewTimer()
	timer.SetAttr("tenant", tenant)
	timer.SetLabel(tenant)
	time.Sleep(time.Millisecond)
	timer.Token()
	timer.End(nil)
}

func TestLateHeavyValueIsKeptApart(t *testing.T) {
	for _, perBatch := range []int{1, 20, 5000} {
		truth := map[string]int64{}
		run, _ := onRig(t, func(g *rig) {
			random := rand.New(rand.NewPCG(1, 0))
			for i := range 1500 {
				tenant := fmt.Sprint("small-", random.IntN(300))
				if i >= 500 && random.IntN(4) > 0 {
					tenant = "late"
				}
				truth[tenant]++
				serveTenant(g, tenant)
				if i%perBatch == 0 {
					g.flush()
				}
			}
		})
		for _, table := range []map[string]*profile.Throughput{run.Labels, run.Attrs["tenant"]} {
			if late := table["late"]; late == nil || late.Requests.OK < truth["late"]-2 || len(table) != 65 {
				t.Fatalf("%d a batch: of %d values, the late one has %+v; want %d requests", perBatch, len(table), late, truth["late"])
			}
			var sum int64
			for tenant, got := range table {
				sum += got.Requests.OK
				if tenant == profile.Other {
					testenv.Absent(t, "the rate of the rest", got.OutputTokensPerS)
					continue
				}
				if missed := truth[tenant] - got.Requests.OK; missed < 0 || missed > got.MissedAtMost {
					t.Errorf("%d a batch: %s has %d of its %d requests, and admits to missing %d", perBatch, tenant, got.Requests.OK, truth[tenant], got.MissedAtMost)
				}
				testenv.Near(t, tenant+"'s rate", got.OutputTokensPerS, 1000, 1e-6)
			}
			if sum != 1500 {
				t.Errorf("%d a batch: the values add up to %d", perBatch, sum)
			}
		}
		testenv.Mentions(t, run.Notes, `more than 64 values of "tenant"`)
	}
}

func TestValuesThatNeverRepeatTakeBoundedMemory(t *testing.T) {
	onRig(t, func(g *rig) {
		for i := range 5000 {
			serveTenant(g, fmt.Sprint(i))
		}
		if table := &g.requests.subsets.labels; len(table.busy) > 2*maxRemembered || len(table.tallies) > 81 {
			t.Errorf("%d values are remembered, and %d have tallies", len(table.busy), len(table.tallies))
		}
	})
}

func TestEveryRequestIsListedShortOfAFlood(t *testing.T) {
	run, listed := onRig(t, func(g *rig) {
		for i := range maxKept + 100 {
			timer := g.NewTimer()
			time.Sleep(time.Microsecond)
			if i%50 == 0 {
				timer.End(errors.New("no"))
			}
			timer.End(nil)
		}
	})
	inOrder := slices.IsSortedFunc(listed, func(a, b profile.Request) int { return int(a.End - b.End) })
	if len(listed) != maxKept+100 || !inOrder || len(run.Slowest) != 20 {
		t.Errorf("%d are listed (in order: %v), and %d as the slowest", len(listed), inOrder, len(run.Slowest))
	}
}

func TestEveryRequestIsListedAgainOnceAFloodIsOver(t *testing.T) {
	var kept keptRequests
	for _, c := range []struct{ ended, listed int }{{maxKept + 1, floodSample}, {maxKeptInFlood, maxKeptInFlood}, {maxKept, maxKept}} {
		for range c.ended {
			kept.add(&profile.Request{})
		}
		if listed, unlisted := kept.list(); len(listed) != c.listed || unlisted != int64(c.ended-c.listed) {
			t.Errorf("of %d requests, %d are listed and %d are not; want %d listed", c.ended, len(listed), unlisted, c.listed)
		}
		kept = kept.next()
	}
}

func TestFloodKeepsTheFailedTheSlowestAndAUniformSample(t *testing.T) {
	const n = 50_000
	run, listed := onRig(t, func(g *rig) {
		for i := range n {
			var waited time.Duration
			if i%2500 == 7 {
				waited = time.Duration(i) * time.Millisecond
			}
			timer := g.NewTimer(Since(time.Now().Add(-waited)))
			timer.SetID(fmt.Sprint(i))
			timer.SetAttr("tenant", fmt.Sprint(i%5))
			time.Sleep(10 * time.Microsecond)
			timer.Token()
			if i == 12345 {
				time.Sleep(time.Millisecond)
				timer.Token()
			}
			if i%100 == 0 {
				timer.End(errors.New("no"))
			}
			timer.End(nil)
		}
	})
	got := run.Throughput
	if got.Requests != (profile.Requests{OK: n - n/100, Failed: n / 100}) || got.OutputTokens != n+1 || run.Attrs["tenant"]["1"].Requests.OK != n/5 {
		t.Errorf("the totals are %+v", got)
	}
	for i, r := range run.Slowest {
		if want := fmt.Sprint((19-i)*2500 + 7); r.ID != want {
			t.Errorf("the slowest but %d is %s, want %s", i, r.ID, want)
		}
	}
	var failed int
	var byQuarter [4]int
	ids := map[string]bool{}
	for _, r := range listed {
		ids[r.ID] = true
		if r.Outcome == profile.OutcomeFailed {
			failed++
		} else {
			byQuarter[min(r.End/(n/4*10_000), 3)]++
		}
	}
	if failed != n/100 || len(ids) != len(listed) || !ids["12345"] {
		t.Errorf("%d failed requests and %d IDs in %d records; the worst gap is there: %v", failed, len(ids), len(listed), ids["12345"])
	}
	// A quarter has 250 of the sample, with a standard deviation of 14, and a few of the slowest.
	if slices.Min(byQuarter[:]) < 160 || slices.Max(byQuarter[:]) > 360 {
		t.Errorf("the sample's quarters hold %v", byQuarter)
	}
	testenv.Mentions(t, run.Notes, fmt.Sprintf("%d requests left no record", n-len(listed)))
}
