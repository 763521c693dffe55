package sampler

import (
	"slices"
	"sync/atomic"
	"time"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/system/cputime"
)

// A lane is a goroutine that reads once as it starts, and then whenever it is woken.
type lane struct {
	name string
	read func()
	// every is the time between two reads. Edges hurry the lane, which makes that shorter.
	every time.Duration
	// spacing is the least time between two reads when it is hurried.
	spacing time.Duration
	// budget, if set, makes it skip reads that would cost too much.
	budget *budget
	// atEdges says that an edge in another process wakes it at once, and not at the next tick.
	atEdges bool
	// last says that it reads once more at Stop, as counters need.
	last bool
	// close, if set, runs on the lane's goroutine after its last read.
	close func()
	// quit, if set, ends the lane before Stop when it is closed.
	quit chan struct{}

	// done is closed when the lane has ended.
	done <-chan struct{}

	wake    chan struct{}
	wokenAt time.Duration // on the fast lane's clock, which alone uses it
	reading atomic.Bool
}

// startLane starts a lane that Stop waits for. The channel is closed after its first read.
func (s *Sampler) startLane(l *lane) <-chan struct{} {
	firstRead := make(chan struct{})
	s.addLane(l)
	l.done = s.spawn(l.name, func() { s.serve(l, firstRead) })
	if l.done == nil {
		// The sampler has stopped already.
		close(firstRead)
		l.done = firstRead
	}
	return firstRead
}

// addLane has the fast lane wake l from now on.
func (s *Sampler) addLane(l *lane) {
	l.wake = make(chan struct{}, 1)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lanes = append(s.lanes, l)
}

func (s *Sampler) removeLane(l *lane) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.lanes = slices.DeleteFunc(s.lanes, func(other *lane) bool { return other == l })
}

// serve is the life of a lane's goroutine.
func (s *Sampler) serve(l *lane, firstRead chan<- struct{}) {
	if l.close != nil {
		defer l.close()
	}
	s.readLane(l)
	close(firstRead)
	for {
		select {
		case <-l.wake:
			affordable := l.budget == nil || l.budget.allows(time.Now())
			if affordable && !guard.Closed(s.stop) {
				s.readLane(l)
			}
		case <-l.quit:
			return
		case <-s.stop:
			if l.last {
				s.readLane(l)
			}
			return
		}
	}
}

// readLane reads once, and charges that to the lane's budget.
func (s *Sampler) readLane(l *lane) {
	l.reading.Store(true)
	defer l.reading.Store(false)
	if l.budget == nil {
		l.read()
		return
	}
	start := time.Now()
	var meter cputime.Meter
	meter.Run(l.read)
	cost := time.Since(start)
	// On a busy machine a read also waits for a core, which costs no one anything.
	if ns, ok := meter.Total(); ok {
		cost = min(cost, time.Duration(ns))
	}
	rest := l.budget.spend(start, cost, s.crowded.Load() || s.treeCrowded.Load())
	if rest > l.budget.noteAfter && l.budget.note != "" && !guard.Closed(s.stop) {
		s.note(l.budget.note)
	}
}

// wakeLanes wakes those that are due at now, or with hurry all that can be hurried.
func (s *Sampler) wakeLanes(now, tickPeriod time.Duration, hurry bool) {
	// Ticks jitter, so a lane that is due within half a tick is woken by this one.
	early := tickPeriod / 2
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.lanes {
		slept := now - l.wokenAt
		if slept+early >= l.every || (hurry && slept >= l.spacing) {
			l.wokenAt = now
			l.nudge()
		}
	}
}

func (s *Sampler) wakeAtEdge() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.lanes {
		if l.atEdges {
			l.nudge()
		}
	}
}

// nudge wakes the lane without waiting for it.
func (l *lane) nudge() {
	select {
	case l.wake <- struct{}{}:
	default: // It has not yet taken the wake before.
	}
}

// noteHungLanes follows the wait at Stop.
func (s *Sampler) noteHungLanes() {
	s.mu.Lock()
	lanes := slices.Clone(s.lanes)
	s.mu.Unlock()
	for _, l := range lanes {
		// Stop has not waited for a gauge's lane, so only its call can tell.
		if isGauge := l.quit != nil; !isGauge && l.reading.Load() {
			s.noteHung(l)
		}
	}
	s.gauges.noteUnfinished()
}

func (s *Sampler) noteHung(l *lane) {
	s.note(l.name + " had not returned when the run ended; its later readings are absent")
}
