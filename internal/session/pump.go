package session

import (
	"time"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/profile"
)

const (
	// refreshEvery is how often run.json is written while the profile is open.
	refreshEvery = 10 * time.Second
	// settleWait is how long a caller waits for the disk, where an exit may follow at once.
	settleWait = 100 * time.Millisecond
	// maxUnflushed bounds the records that wait, however often Report is called.
	maxUnflushed = 2000
	// minClockStep is the least jump of the wall clock that is recorded.
	minClockStep = 250 * time.Millisecond
)

// pump moves records from the recorder to the folds and the journal, until Stop.
func (s *Session) pump() {
	next := time.NewTimer(s.untilFlush())
	defer next.Stop()
	for {
		select {
		case <-s.stop:
			return
		case <-s.flush:
		case <-next.C:
			next.Reset(s.untilFlush())
		}
		s.background("recording", s.flushNow)
	}
}

// untilFlush returns the time until the wall clock reaches a multiple of the flush
// interval. A summary ends at a flush, so this makes it end on the minute.
func (s *Session) untilFlush() time.Duration {
	now := time.Now().Round(0)
	return now.Truncate(s.cfg.FlushEvery).Add(s.cfg.FlushEvery).Sub(now)
}

// refresh keeps run.json up to date, until Stop. It has a goroutine of its own,
// because a diagnosis runs the program's rules.
func (s *Session) refresh() {
	ticker := time.NewTicker(max(refreshEvery, s.cfg.FlushEvery))
	defer ticker.Stop()
	for {
		select {
		case <-s.stop:
			return
		case <-ticker.C:
			s.background("refreshing run.json", s.refreshNow)
		}
	}
}

func (s *Session) refreshNow() {
	run := s.Snapshot()
	s.saveMu.Lock()
	defer s.saveMu.Unlock()
	// After Stop has begun, this run could land on top of the final one.
	if !guard.Closed(s.stop) {
		_ = s.save(run) // Stop reports what still fails then.
	}
}

// background runs one round of periodic work, and counts its CPU time as scope's
// own. A panic leaves a note, and the next round is still tried.
func (s *Session) background(what string, work func()) {
	s.Sampler.Charge(func() {
		if err := guard.Call(work); err != nil {
			s.warn(what + " failed, so some of the run may be missing: " + err.Error())
		}
	})
}

// flushSoon asks the pump for a flush ahead of its time. It does not block.
func (s *Session) flushSoon() {
	select {
	case s.flush <- struct{}{}:
	default:
	}
}

// flushToDisk is for moments after which a program often exits at once.
func (s *Session) flushToDisk() {
	s.flushNow()
	s.journal.Settle(settleWait)
}

func (s *Session) flushNow() {
	s.locked(func() {
		if !s.ended {
			s.drain()
			s.writer.Flush(false)
		}
	})
	s.logOnce(s.Err())
}

// drain takes in what the recorder holds. It needs mu.
func (s *Session) drain() {
	wall, stepped := s.clock.check()
	s.Recorder.Drain(s.add)
	if stepped {
		s.add(profile.Record{Clock: &profile.ClockStep{AtS: s.writer.Now().Seconds(), Wall: wall}})
	}
}

// add needs mu.
func (s *Session) add(rec profile.Record) {
	s.writer.Add(rec)
	s.chart.Add(rec)
	if rec.Tick != nil && rec.Tick.Paced {
		s.latest = append(s.latest[:0], rec.Tick.Values...)
	}
}

// A clockWatch notices when the wall clock jumps beside the monotonic one.
type clockWatch struct {
	// read returns the wall clock at a moment.
	read func(time.Time) time.Time
	// base is a moment with a monotonic reading, and baseWall the wall clock then.
	base, baseWall time.Time
}

func newClockWatch() *clockWatch {
	now := time.Now()
	read := func(t time.Time) time.Time { return t.Round(0).UTC() }
	return &clockWatch{read: read, base: now, baseWall: read(now)}
}

// check returns the wall clock, and whether it has jumped since it last did.
func (c *clockWatch) check() (wall time.Time, stepped bool) {
	now := time.Now()
	wall = c.read(now)
	if jump := wall.Sub(c.baseWall) - now.Sub(c.base); jump.Abs() < minClockStep {
		return wall, false
	}
	c.base = now
	c.baseWall = wall
	return wall, true
}
