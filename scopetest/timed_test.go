package scopetest

import (
	"testing"
	"time"

	"github.com/scope/scope/profile"
)

// A script plays a benchmark on a clock of its own. A timed request has one token,
// and one that belongs to the set-up has a million, so a sum shows which were kept.
type script struct {
	timed        *timedRequests
	now, elapsed time.Duration
	stopped      bool
	// elsewhere makes the requests end on another goroutine than the benchmark's.
	elsewhere bool
}

func (s *script) wait(d time.Duration) {
	s.now += d
	if !s.stopped {
		s.elapsed += d
	}
}

func (s *script) reading() timerReading {
	at := s.timed.began.Add(s.now)
	return timerReading{before: at, after: at, elapsed: s.elapsed, running: !s.stopped}
}

func (s *script) request(d time.Duration, tokens int64) {
	r := profile.Request{Start: int64(s.now), End: int64(s.now + d), OutputTokens: tokens, Outcome: profile.OutcomeOK}
	s.wait(d)
	if s.elsewhere {
		s.timed.postpone(s.timed.began, r)
	} else {
		s.timed.add(s.timed.began, r, s.reading())
	}
}

func (s *script) work(n int) {
	for range n {
		s.request(10*time.Millisecond, 1)
		s.wait(time.Microsecond)
	}
}

// aroundTimer makes a timed request, but stops the benchmark's timer before it ends.
func (s *script) aroundTimer() {
	const length = 10 * time.Millisecond
	r := profile.Request{Start: int64(s.now), End: int64(s.now + length), OutputTokens: 1, Outcome: profile.OutcomeOK}
	s.wait(length)
	s.paused(func() { s.timed.add(s.timed.began, r, s.reading()) })
}

func (s *script) setUp(d time.Duration) { s.request(d, 1e6) }
func (s *script) reset()                { s.elapsed = 0 }

// paused runs f with the timer stopped.
func (s *script) paused(f func()) {
	s.stopped = true
	f()
	s.stopped = false
}

func TestWhichRequestsWereTimed(t *testing.T) {
	const ms = time.Millisecond
	resetAfter := func(setUp, idle time.Duration, n int) func(*script) {
		return func(s *script) {
			s.setUp(setUp)
			s.reset()
			s.wait(idle)
			s.work(n)
		}
	}
	for name, c := range map[string]struct {
		play        func(*script)
		elsewhere   bool
		least, most int64
	}{
		"no set-up":            {play: func(s *script) { s.work(5) }, least: 5, most: 5},
		"a long set-up":        {play: resetAfter(time.Second, 0, 5), least: 5, most: 5},
		"a short set-up":       {play: resetAfter(ms, 0, 5), least: 5, most: 5},
		"work after the reset": {play: resetAfter(ms, 50*ms, 5), least: 5, most: 5},
		"nothing but set-up":   {play: resetAfter(time.Second, ms, 0)},
		"on a server":          {play: resetAfter(time.Second, 0, 5), elsewhere: true, least: 5, most: 5},
		"many on a server":     {play: resetAfter(ms, 0, 5000), elsewhere: true, least: 4900, most: 5000},
		"requests while paused": {play: func(s *script) {
			for range 20 {
				s.work(1)
				s.paused(func() { s.setUp(50 * ms) })
			}
		}, least: 20, most: 20},
		"paused requests as long as the timed ones": {play: func(s *script) {
			for range 20 {
				s.work(1)
				s.paused(func() { s.setUp(10 * ms) })
			}
		}, least: 18, most: 20},
		"a request around the whole loop": {play: func(s *script) {
			s.setUp(time.Second)
			s.reset()
			s.aroundTimer()
		}, least: 1, most: 1},
		"requests that end after each StopTimer": {play: func(s *script) {
			for range 20 {
				s.aroundTimer()
			}
		}, least: 20, most: 20},
		// The first few of these look just like work that a reset has followed.
		"long pauses": {play: func(s *script) {
			for range 20 {
				s.paused(func() { s.wait(50 * ms) })
				s.work(1)
			}
		}, least: 15, most: 20},
	} {
		t.Run(name, func(t *testing.T) {
			s := &script{timed: newTimedRequests(), elsewhere: c.elsewhere}
			c.play(s)
			s.stopped = true
			s.wait(time.Minute) // a slow teardown
			if len(s.timed.pending) > maxBatches {
				t.Errorf("%d batches are pending", len(s.timed.pending))
			}
			s.timed.settle(s.reading())
			kept := s.timed.kept
			if kept.OutputTokens < c.least || kept.OutputTokens > c.most || kept.Wall != kept.OutputTokens*int64(10*ms) {
				t.Errorf("kept %d tokens in %v, want %d to %d at 10 ms each", kept.OutputTokens, time.Duration(kept.Wall), c.least, c.most)
			}
		})
	}
}
