package sampler

import (
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

const (
	maxGauges    = 32
	maxGaugeName = 128
	// maxGauge keeps time-weighted sums finite.
	maxGauge = 1e100
	// gaugeWait is bounded because the caller may hold a lock that the gauge needs.
	gaugeWait = time.Second
)

type gauge struct {
	read atomic.Pointer[func() float64]
	turn chan struct{} // full while read is being called
}

// Gauge samples read under name, at a fifth of the fast rate or at the slow
// rate if that is higher. It replaces an earlier gauge of that name; a nil
// read only removes it. It waits for a call of the earlier one that is under
// way, so that the program can then free what that reads.
func (s *Sampler) Gauge(name string, read func() float64) {
	name = text.Clip(name, maxGaugeName)
	s.mu.Lock()
	g, known := s.gauges[name]
	if !known && read != nil && len(s.gauges) < maxGauges {
		g = &gauge{turn: make(chan struct{}, 1)}
		s.gauges[name] = g
	}
	s.mu.Unlock()
	if g == nil {
		if read != nil {
			s.note(fmt.Sprintf("gauges past the first %d are not sampled", maxGauges))
		}
		return
	}
	g.read.Store(&read)
	if known {
		timer := time.NewTimer(gaugeWait)
		defer timer.Stop()
		select {
		case g.turn <- struct{}{}:
			<-g.turn
		case <-timer.C:
			s.note(fmt.Sprintf("gauge %q was still being read a second after it was replaced", name))
		}
	} else {
		s.startLane(&lane{
			name:  fmt.Sprintf("gauge %q", name),
			every: period(max(s.cfg.FastHz/5, s.cfg.SlowHz)),
			read:  func() { s.readGauge(name, g) },
		})
	}
}

func (s *Sampler) readGauge(name string, g *gauge) {
	g.turn <- struct{}{}
	defer func() { <-g.turn }()
	read := g.read.Load()
	if *read == nil {
		return
	}
	from := time.Now()
	var v float64
	if err := guard.Call(func() { v = (*read)() }); err != nil {
		// It may have left a lock held, so it is not called again.
		g.read.CompareAndSwap(read, new(func() float64))
		s.note(fmt.Sprintf("gauge %q was dropped after a %v", name, err))
	} else if math.Abs(v) < maxGauge {
		s.sink.Sample(series.GaugeSource, from, profile.Values{{Name: name, V: v}})
	} else {
		s.note(fmt.Sprintf("gauge %q returned NaN or a value out of range; those readings are left out", name))
	}
}
