package sampler

import (
	"sync"
	"time"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/profile"
)

// The fast lane has two ways to keep time. While Go code is idle, as when an
// engine works in C, a Go timer wakes about five threads for each tick. A kernel
// timer wakes one, which halves what scope costs. But while Go code is busy, only
// a Go timer is on time. So the lane takes the kernel's timer once its ticks have
// been punctual for a while, which is called calm, and leaves it at the first late one.

const fastLaneName = "the sampler's fast lane"

const (
	// Each time that the kernel's timer fails quickly, the next try needs twice the calm.
	firstCalm   = time.Second
	longestCalm = time.Minute
	// goodSpell is how long the kernel's timer must have served for that to start over.
	goodSpell = 10 * time.Second
	// A tick that is later than this ends the calm, or the use of the kernel's timer.
	lateByGo     = 5 * time.Millisecond
	lateByKernel = 8 * time.Millisecond
	// watchEvery is how often a Go timer checks that the kernel's is being heard.
	watchEvery = 250 * time.Millisecond
	// never is a calm that is never reached.
	never = time.Duration(1<<63 - 1)
)

// Edges hurry the slow lanes and the recording, so that their intervals end near
// the edges. They may do so once in hurrySpacing, after a first hurryBurst times.
const (
	hurrySpacing = 250 * time.Millisecond
	hurryBurst   = 20
)

// A pacer is the state of the fast lane. Its times are since start.
type pacer struct {
	s     *Sampler
	start time.Time
	// every is the time between two ticks. hasSlowed says that it has been longer than was asked for.
	every     time.Duration
	hasSlowed bool
	// read is readTick, bound once so that a tick allocates nothing.
	read func(profile.Values) profile.Values

	now     time.Duration // of the last tick
	peakDue time.Duration
	// hurriedUntil is when the hurrying so far will have been paid for.
	hurriedUntil time.Duration
	// rss is resident memory at the last tick, and flushedRSS at the last early flush.
	rss, flushedRSS float64
}

// pace runs the fast lane until Stop.
func (s *Sampler) pace() {
	p := &pacer{s: s, start: time.Now(), every: period(s.cfg.FastHz)}
	p.read = p.readTick
	if isFakeClock(p.start) {
		p.byTicker(never)
		return
	}
	if s.cfg.Outside && p.byKernelAlone() {
		return
	}
	calm := firstCalm
	for p.byTicker(calm) {
		switchedAt := p.now
		began := p.byKernel()
		switch {
		case !began:
			calm = never
		case p.now-switchedAt > goodSpell:
			calm = firstCalm
		default:
			calm = min(2*calm, longestCalm)
		}
	}
}

// byKernelAlone ticks until Stop, and reports false if it cannot. It is for
// scope's own process, where Go code is never busy for long.
func (p *pacer) byKernelAlone() bool {
	for !guard.Closed(p.s.stop) {
		every := p.every
		began := paceByKernel(every, p.s.stop, func() bool {
			p.run()
			return p.every == every
		})
		if !began {
			return false
		}
	}
	return true
}

// isFakeClock reports whether now comes from testing/synctest, whose clock the
// kernel's timer does not follow. Only its times have no monotonic reading.
func isFakeClock(now time.Time) bool {
	return now == now.Round(0) //nolint:staticcheck // Equal would ignore the monotonic reading.
}

// byTicker ticks until it has been punctual for calm. It reports false at Stop.
func (p *pacer) byTicker(calm time.Duration) bool {
	ticker := time.NewTicker(p.every)
	defer ticker.Stop()
	punctualSince := p.now
	for !guard.Closed(p.s.stop) {
		select {
		case <-p.s.stop:
		case <-ticker.C:
			every := p.every
			late := p.run()
			if p.every != every {
				ticker.Reset(p.every)
			}
			if late > lateByGo {
				punctualSince = p.now
			}
			if p.now-punctualSince >= calm {
				return true
			}
		}
	}
	return false
}

// byKernel ticks until it falls behind or its rate changes. It reports false if it cannot begin.
//
// A saturated runtime can leave a descriptor's reader waiting for seconds. So the
// reader is another goroutine, which this one watches with a slow Go timer.
func (p *pacer) byKernel() (began bool) {
	var mu sync.Mutex // It guards p and givenUp.
	var givenUp bool
	every := p.every
	tick := func() (goOn bool) {
		mu.Lock()
		defer mu.Unlock()
		if givenUp {
			return false
		}
		late := p.run()
		return late < lateByKernel && p.every == every
	}
	giveUpIfLate := func() bool {
		mu.Lock()
		defer mu.Unlock()
		givenUp = time.Since(p.start)-p.now-p.every > lateByKernel
		return givenUp
	}

	var readerBegan bool
	done := guard.Go(fastLaneName, p.s.note, func() { readerBegan = paceByKernel(every, p.s.stop, tick) })
	for !guard.Wait(max(watchEvery, every), done) {
		if giveUpIfLate() {
			return true
		}
	}
	return readerBegan
}

// run ticks, and returns by how much the time since the last tick was over a period.
func (p *pacer) run() (late time.Duration) {
	due := p.now + p.every
	p.s.meter.Run(p.tick)
	return p.now - due
}

func (p *pacer) tick() {
	p.now = time.Since(p.start)
	p.adjustRate()
	edged := p.s.sink.Tick(p.read)
	asked := p.s.soon.Swap(false)

	hurry := (edged || asked) && p.hurriedUntil-p.now < hurryBurst*hurrySpacing
	if hurry {
		// A lane that has slowed itself also hurries the others less often.
		p.hurriedUntil = max(p.hurriedUntil, p.now) + hurrySpacing*(p.every/period(p.s.cfg.FastHz))
	}
	p.s.wakeLanes(p.now, p.every, hurry)

	// A process that climbs toward an OOM kill must get its peak to the disk in time.
	grew := p.rss > p.flushedRSS*1.02+4<<20
	if grew {
		p.flushedRSS = p.rss
	}
	if (hurry || grew) && p.s.cfg.Flush != nil {
		p.s.cfg.Flush()
	}
}

// adjustRate sets the time until the next tick.
func (p *pacer) adjustRate() {
	every := p.s.fastPeriod()
	if every > p.every {
		p.hasSlowed = true
		p.s.note("the process tree had hundreds of threads or more, so the sampler slowed itself to stay under 2% of a core; see sampler.hz_slowed_to")
	}
	p.every = every
}

func (p *pacer) readTick(dst profile.Values) profile.Values {
	when := plainTick
	if p.now >= p.peakDue {
		when = peakTick
		p.peakDue = p.now + period(p.s.cfg.SlowHz) - p.every/2
	}
	first := len(dst)
	dst = p.s.readFast(dst, when)
	p.rss, _ = dst[first:].Get(series.RSS)
	if p.hasSlowed {
		dst = append(dst, profile.Value{Name: series.TickRate, V: 1 / p.every.Seconds()})
	}
	return dst
}
