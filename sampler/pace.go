package sampler

import (
	"time"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/profile"
)

// pace is the fast lane.
func (s *Sampler) pace() {
	p := pacer{s: s, start: time.Now()}
	p.read = p.readTick
	if s.cfg.Outside && paceByKernel(period(s.cfg.FastHz), s.stop, func() { s.meter.Run(p.tick) }) {
		return
	}
	ticker := time.NewTicker(period(s.cfg.FastHz))
	defer ticker.Stop()
	for {
		select {
		case <-s.stop:
			return
		case <-ticker.C:
			s.meter.Run(p.tick)
		}
	}
}

type pacer struct {
	s          *Sampler
	read       func(profile.Values) profile.Values
	start      time.Time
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
		p.peakDue = p.now + period(p.s.cfg.SlowHz) - period(p.s.cfg.FastHz)/2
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
