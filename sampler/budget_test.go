package sampler

import (
	"testing"
	"time"
)

func TestBudgetHoldsALaneToItsShare(t *testing.T) {
	const run = 10 * time.Minute
	for _, crowded := range []bool{false, true} {
		for _, cost := range []time.Duration{300 * time.Microsecond, 5 * time.Millisecond, 80 * time.Millisecond} {
			b := budget{share: 0.005}
			start := time.Now()
			var spent time.Duration
			for now := start; now.Sub(start) < run; now = now.Add(20 * time.Millisecond) {
				if b.allows(now) {
					b.spend(now, cost, crowded)
					spent += cost
				}
			}
			want := 0.005
			if crowded {
				want = 0.0025
			}
			if got := spent.Seconds() / run.Seconds(); got < 0.95*want || got > 1.05*want {
				t.Errorf("reads of %v, crowded %t: took %.4f of a core, want %.4f", cost, crowded, got, want)
			}
		}
	}
}

func TestOneSlowReadCostsAtMostAMinute(t *testing.T) {
	b := budget{share: 0.002}
	if rest := b.spend(time.Now(), 10*time.Second, false); rest > time.Minute {
		t.Errorf("it rests for %v", rest)
	}
}

func TestSlowLanesFirstReadIsFree(t *testing.T) {
	b := New(Config{SlowHz: defaultSlowHz}).slowLaneBudget()
	first := b.spend(time.Now(), time.Second, false)
	second := b.spend(time.Now(), time.Second, false)
	if first != 0 || second == 0 {
		t.Errorf("it rested for %v, and then for %v", first, second)
	}
}
