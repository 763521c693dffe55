package scopetest

import (
	"errors"
	"time"
)

// warmUpCalls come before the first measurement, so that what is set up on first
// use does not look like a leak.
const warmUpCalls = 8

// rounds are the numbers of calls between measurements. The first round without
// growth passes the check, so a cache may take 3,000 calls to fill. Each round
// more than doubles the total, or a buffer that grows by doubling could seem level.
var rounds = []int{32, 48, 96, 192, 384, 768, 1536, 3072}

// A check that is still growing ends early past either of these.
const (
	maxLeakTime   = 30 * time.Second
	maxLeakGrowth = 512 * MiB
)

// CheckLeak is [NoLeak] without a test: it returns the failure.
func CheckLeak(f func(), opts ...Option) error {
	if f == nil {
		return errors.New("scopetest: want a function, got nil")
	}
	f() // This call is made even where nothing can be measured.
	o := combine(opts)
	if !o.gpu {
		return findLeak(f, hostGauges())
	}
	c, err := openCards(o)
	if err != nil {
		return err
	}
	defer c.close()
	return findLeak(f, []*gauge{gpuGauge(c)})
}

// A leakSearch calls a function in rounds, and reads its gauges after each.
type leakSearch struct {
	f      func()
	gauges []*gauge
	calls  int
	// The budget is counted from these.
	started time.Time
	base    int64
}

// findLeak checks a function that has been called once.
func findLeak(f func(), gauges []*gauge) error {
	s := &leakSearch{f: f, gauges: gauges, calls: 1, started: time.Now()}
	s.base, _ = resident() // Where that cannot be read, only time limits the search.

	s.callUpTo(warmUpCalls-1, false)
	if _, err := s.measure(1); err != nil {
		return err
	}
	var leaking *gauge
	for i, planned := range rounds {
		// However slow the function is, it gets a whole first round.
		made, spent := s.callUpTo(planned, i > 0)
		var err error
		leaking, err = s.measure(made)
		if err != nil || leaking == nil {
			return err
		}
		if spent {
			break
		}
	}
	return leaking.explain(leaking.lastPerCall, s.calls)
}

// callUpTo makes n calls, or fewer if the budget is spent first. Time counts
// toward the budget only if timed is set.
func (s *leakSearch) callUpTo(n int, timed bool) (made int, spent bool) {
	for made < n && !spent {
		s.f()
		s.calls++
		made++
		// A round cut short must still be long enough to show a leak above the noise.
		tooLong := timed && made >= rounds[0] && time.Since(s.started) > maxLeakTime
		spent = tooLong || (made >= 2 && s.lostTooMuch())
	}
	return made, spent
}

// lostTooMuch reports whether going on might take all of the machine's memory.
func (s *leakSearch) lostTooMuch() bool {
	grown := func() bool {
		now, _ := resident()
		return now-s.base > maxLeakGrowth
	}
	if !grown() {
		return false
	}
	settle() // It may be only garbage.
	return grown()
}

// measure reads every gauge after a round, and returns the first that grew, or nil.
func (s *leakSearch) measure(calls int) (leaking *gauge, err error) {
	for _, g := range s.gauges {
		now, err := g.read(g.last)
		if err != nil {
			return nil, err
		}
		rise := float64(now - g.last)
		g.last = now
		g.lastPerCall = rise / float64(calls)
		if leaking == nil && rise > g.noise && g.lastPerCall > g.allowance {
			leaking = g
		}
	}
	return leaking, nil
}
