package sampler

import (
	"sync/atomic"
	"time"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/system/cputime"
)

// A lane is a goroutine that reads when the fast lane wakes it.
type lane struct {
	name  string
	every time.Duration
	// spacing is the least time between reads, however it is hurried.
	spacing time.Duration
	// duty, if set, spaces reads so that they take at most that share of the time.
	duty float64
	read func()
	// last is whether it reads once more at Stop, as counters need.
	last bool
	// atEdges is whether an edge in another process wakes it at once.
	atEdges bool
	// close, if set, runs on the lane's goroutine after its last read.
	close func()

	wake    chan struct{}
	done    <-chan struct{}
	due     time.Duration // belongs to the fast lane
	rest    time.Time     // it may not read before then
	reading atomic.Bool
}

// startLane starts l. The channel is closed after its first read.
func (s *Sampler) startLane(l *lane) <-chan struct{} {
	l.wake = make(chan struct{}, 1)
	first := make(chan struct{})
	s.mu.Lock()
	s.lanes = append(s.lanes, l)
	s.mu.Unlock()
	l.done = s.spawn(l.name, func() {
		if l.close != nil {
			defer l.close()
		}
		l.run()
		close(first)
		for {
			select {
			case <-l.wake:
				if !time.Now().Before(l.rest) && guard.Open(s.stop) {
					l.run()
				}
			case <-s.stop:
				if l.last {
					l.run()
				}
				return
			}
		}
	})
	if l.done == nil {
		close(first)
		l.done = first
	}
	return first
}

func (l *lane) run() {
	start := time.Now()
	l.reading.Store(true)
	defer l.reading.Store(false)
	if l.duty == 0 {
		l.read()
		return
	}
	// On a busy machine a read also waits for a core, which costs no one anything.
	var meter cputime.Meter
	meter.Run(l.read)
	took := time.Since(start)
	if ns, ok := meter.Total(); ok {
		took = min(took, time.Duration(ns))
	}
	// Unused time is saved up, to a point; and a read may have been slow by chance.
	const saved, longestRest = 10 * time.Second, time.Minute
	if earliest := start.Add(-saved); l.rest.Before(earliest) {
		l.rest = earliest
	}
	l.rest = l.rest.Add(min(time.Duration(float64(took)/l.duty), longestRest))
}

func (s *Sampler) wakeLanes(now time.Duration, hurry bool) {
	early := period(s.cfg.FastHz) / 2 // ticks jitter
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.lanes {
		if l.due == 0 {
			l.due = l.every
		}
		if now+early < l.due && (!hurry || now < l.due-l.every+l.spacing) {
			continue
		}
		l.due = now + l.every
		l.nudge()
	}
}

func (s *Sampler) wakeSlow() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.lanes {
		if l.atEdges {
			l.nudge()
		}
	}
}

func (l *lane) nudge() {
	select {
	case l.wake <- struct{}{}:
	default: // it is still busy with the read before
	}
}

func (s *Sampler) noteHungLanes() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, l := range s.lanes {
		if l.reading.Load() {
			s.note(l.name + " had not returned when the run ended; its later readings are absent")
		}
	}
}
