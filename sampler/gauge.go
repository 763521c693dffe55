package sampler

import (
	"fmt"
	"math"
	"slices"
	"sync"
	"time"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

const (
	// maxGauges caps the gauges that are sampled at one time. It also caps the
	// goroutines that are stuck in gauges which have been removed.
	maxGauges    = 32
	maxGaugeName = 128
	// maxGauge keeps time-weighted sums finite.
	maxGauge = 1e100
	// gaugeWait is how long a call of a gauge may take before it counts as stuck.
	gaugeWait = time.Second
)

// A gaugeSet holds the program's own gauges. Their functions are the program's
// code, so each has a lane to itself and is called with no lock held.
type gaugeSet struct {
	s *Sampler

	mu     sync.Mutex // guards the gauges' fields too
	byName map[string]*gauge
	stuck  []*gaugeCall
}

type gauge struct {
	name string
	read func() float64
	lane *lane
	call *gaugeCall // the latest, or nil
}

// A gaugeCall is one call of a gauge's function.
type gaugeCall struct {
	began time.Time
	done  chan struct{}
	// superseded says that the gauge was given another function meanwhile.
	superseded bool
}

// Gauge samples read under name, at a fifth of the fast rate or at the slow
// rate if that is higher. It replaces an earlier gauge of that name; a nil
// read only removes it, which frees its place and its goroutine.
//
// It waits up to a second for a call of the earlier function that is under way,
// so that the program can then free what that reads. It does not wait for a
// call that has been stuck for a second already.
func (s *Sampler) Gauge(name string, read func() float64) {
	g, call := s.gauges.set(text.Clip(name, maxGaugeName), read)
	if call == nil || guard.Closed(call.done) {
		return
	}
	if time.Since(call.began) < gaugeWait && guard.Wait(gaugeWait, call.done) {
		return
	}
	s.note(fmt.Sprintf("gauge %q had been stuck for a second when it was removed or replaced", g.name))
	s.gauges.abandon(g, call)
}

// set adds, replaces or removes a gauge. If there was one of that name, it
// returns that and its latest call.
func (gs *gaugeSet) set(name string, read func() float64) (*gauge, *gaugeCall) {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	g := gs.byName[name]
	switch {
	case g == nil && read != nil:
		gs.add(name, read)
		return nil, nil
	case g == nil:
		return nil, nil
	case read == nil:
		gs.remove(g)
	default:
		g.read = read
	}
	if g.call != nil {
		g.call.superseded = true
	}
	return g, g.call
}

// add starts a gauge's lane. It needs mu.
func (gs *gaugeSet) add(name string, read func() float64) {
	s := gs.s
	gs.stuck = slices.DeleteFunc(gs.stuck, func(c *gaugeCall) bool { return guard.Closed(c.done) })
	switch {
	case guard.Closed(s.stop):
		return
	case len(gs.byName) >= maxGauges:
		s.note(fmt.Sprintf("gauges past the first %d are not sampled, until some are removed", maxGauges))
		return
	case len(gs.stuck) >= maxGauges:
		s.note(fmt.Sprintf("new gauges are not sampled while %d earlier ones are stuck", maxGauges))
		return
	}
	g := &gauge{name: name, read: read}
	g.lane = &lane{
		name:  fmt.Sprintf("gauge %q", name),
		every: period(max(s.cfg.FastHz/5, s.cfg.SlowHz)),
		read:  func() { gs.sample(g) },
		quit:  make(chan struct{}),
	}
	if gs.byName == nil {
		gs.byName = map[string]*gauge{}
	}
	gs.byName[name] = g
	// Stop does not wait for this goroutine, but only for a call that is not stuck.
	s.addLane(g.lane)
	guard.Go(g.lane.name, s.note, func() { s.serve(g.lane, make(chan struct{})) })
}

// remove ends a gauge's lane, and reports whether it was still there. It needs mu.
func (gs *gaugeSet) remove(g *gauge) bool {
	if gs.byName[g.name] != g {
		return false
	}
	delete(gs.byName, g.name)
	gs.s.removeLane(g.lane)
	close(g.lane.quit)
	return true
}

// abandon gives up on a lane whose call has not returned, or never will. If the
// gauge has been given another function, that gets a new lane.
func (gs *gaugeSet) abandon(g *gauge, call *gaugeCall) {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	if !slices.Contains(gs.stuck, call) {
		gs.stuck = append(gs.stuck, call)
	}
	wasThere := gs.remove(g)
	if wasThere && call.superseded {
		gs.add(g.name, g.read)
	}
}

// begin returns the function to call, or nil if the gauge must not be read any more.
func (gs *gaugeSet) begin(g *gauge) (func() float64, *gaugeCall) {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	if gs.byName[g.name] != g || guard.Closed(gs.s.stop) {
		return nil, nil
	}
	g.call = &gaugeCall{began: time.Now(), done: make(chan struct{})}
	return g.read, g.call
}

// sample reads a gauge once, on its lane.
func (gs *gaugeSet) sample(g *gauge) {
	s := gs.s
	read, call := gs.begin(g)
	if read == nil {
		return
	}
	defer close(call.done)
	// The function can also end its goroutine, as t.Fatal does, which nothing recovers from.
	failure := "call of runtime.Goexit"
	defer func() {
		if failure != "" {
			// It may have left a lock held, so it is not called again.
			s.note(fmt.Sprintf("gauge %q was dropped after a %s", g.name, failure))
			gs.abandon(g, call)
		}
	}()
	var value float64
	if err := guard.Call(func() { value = read() }); err != nil {
		failure = err.Error()
		return
	}
	failure = ""

	if math.IsNaN(value) || math.Abs(value) >= maxGauge {
		s.note(fmt.Sprintf("gauge %q returned NaN or a value out of range; those readings are left out", g.name))
		return
	}
	s.sink.Sample(series.GaugeSource, call.began, profile.Values{{Name: g.name, V: value}})
}

// recentCalls returns a channel for each call that began within the last limit.
// An older call that has not returned is not worth waiting for.
func (gs *gaugeSet) recentCalls(limit time.Duration) (done []<-chan struct{}) {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	for _, g := range gs.byName {
		if g.call != nil && time.Since(g.call.began) < limit {
			done = append(done, g.call.done)
		}
	}
	return done
}

// noteUnfinished names the gauges that are still being read.
func (gs *gaugeSet) noteUnfinished() {
	gs.mu.Lock()
	defer gs.mu.Unlock()
	for _, g := range gs.byName {
		if g.call != nil && !guard.Closed(g.call.done) {
			gs.s.noteHung(g.lane)
		}
	}
}
