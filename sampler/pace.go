package sampler

import (
	"math"
	"sync"
	"time"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/profile"
)

// pace is the fast lane.
//
// While Go code is idle, as when an engine works in C, a Go timer wakes about
// five threads for each tick and a timerfd one, which halves what scope costs.
// While Go code is busy, only a Go timer is on time. So it takes the timerfd
// once ticks have been punctual for a while, and leaves it at the first late one.
func (s *Sampler) pace() {
	const firstCalm, longestCalm = time.Second, time.Minute
	p := &pacer{s: s, start: time.Now(), every: period(s.cfg.FastHz)}
	p.read = p.readTick
	if s.cfg.Outside && paceByKernel(p.every, s.stop, func() bool { p.run(); return true }) {
		return
	}
	calm := firstCalm
	if p.start == p.start.Round(0) { //nolint:staticcheck // only the times of testing/synctest have no monotonic reading
		calm = math.MaxInt64
	}
	for p.byTicker(calm) {
		began := p.now
		if !p.byKernel() {
			calm = math.MaxInt64
		} else if calm = min(2*calm, longestCalm); p.now-began > 10*firstCalm {
			calm = firstCalm
		}
	}
}

// byTicker ticks until it has been punctual for calm, and reports false at Stop.
func (p *pacer) byTicker(calm time.Duration) bool {
	ticker := time.NewTicker(p.every)
	defer ticker.Stop()
	for since := p.now; guard.Open(p.s.stop); {
		select {
		case <-p.s.stop:
		case <-ticker.C:
			if p.run() > 5*time.Millisecond {
				since = p.now
			} else if p.now-since >= calm {
				return true
			}
		}
	}
	return false
}

// byKernel ticks until it falls behind, and reports false if it cannot begin. A
// saturated runtime can leave a descriptor's reader waiting for seconds, so that
// is another goroutine, which this one watches with a slow Go timer.
func (p *pacer) byKernel() bool {
	const watchEvery, tooLate = 250 * time.Millisecond, 8 * time.Millisecond
	var mu sync.Mutex // guards p and left
	var left, began bool
	done := guard.Go("the sampler's fast lane", p.s.note, func() {
		began = paceByKernel(p.every, p.s.stop, func() bool {
			mu.Lock()
			defer mu.Unlock()
			return !left && p.run() < tooLate
		})
	})
	for gone := false; !gone; {
		if guard.Wait(max(watchEvery, p.every), done) {
			return began
		}
		mu.Lock()
		left = time.Since(p.start)-p.now-p.every > tooLate
		gone = left
		mu.Unlock()
	}
	return true
}

// run ticks, and returns by how much the time since the last tick was over a period.
func (p *pacer) run() (late time.Duration) {
	last := p.now
	p.s.meter.Run(p.tick)
	return p.now - last - p.every
}

type pacer struct {
	s          *Sampler
	read       func(profile.Values) profile.Values
	start      time.Time
	every      time.Duration
	now        time.Duration
	peakDue    time.Duration
	hurried    time.Duration // how far ahead of its budget hurrying has run
	flushedRSS float64
	grew       bool
}

// Phase edges hurry the slow lanes and the recording, so that their intervals
// end near the edges. This is the budget for that.
const (
	hurrySpacing = 250 * time.Millisecond
	hurryBurst   = 20 * hurrySpacing
)

func (p *pacer) tick() {
	p.now = time.Since(p.start)
	edged := p.s.sink.Tick(p.read)
	hurry := (p.s.soon.Swap(false) || edged) && p.hurried-p.now < hurryBurst
	if hurry {
		p.hurried = max(p.hurried, p.now) + hurrySpacing
	}
	p.s.wakeLanes(p.now, hurry)
	if (hurry || p.grew) && p.s.cfg.Flush != nil {
		p.s.cfg.Flush()
	}
}

func (p *pacer) readTick(dst profile.Values) profile.Values {
	peak := p.now >= p.peakDue
	if peak {
		p.peakDue = p.now + period(p.s.cfg.SlowHz) - p.every/2
	}
	first := len(dst)
	dst = p.s.readFast(dst, peak, true)
	// A process that climbs toward an OOM kill must get its peak to the disk.
	rss, _ := dst[first:].Get(series.RSS)
	if p.grew = rss > p.flushedRSS*1.02+4<<20; p.grew {
		p.flushedRSS = rss
	}
	return dst
}
