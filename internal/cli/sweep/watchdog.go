package sweep

import (
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/session"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

const (
	watchEvery = 200 * time.Millisecond
	// A server whose child has gone is given up after so many seconds with no work
	// done. One that is starting gets longer, since its helpers come and go.
	idleLoadedS   = 3
	idleStartingS = 10
	// idleCores is the use of CPU below which no work is being done.
	idleCores = 0.1
	// pssPatienceS is how long PSS has to show that processes are within their limit.
	pssPatienceS = 2
)

var (
	errMemory = errors.New("out of memory")
	errChild  = errors.New("a child process of the server ended, and the server has done nothing since")
)

// A watchdog ends a case that cannot succeed any more, though its process lives.
// That is one over its memory limit, or a server whose engine, a child process,
// has died: the server would leave each request open until its timeout.
type watchdog struct {
	*Case
	// loaded is set once the server is ready and its load has begun.
	loaded atomic.Bool

	lastAlive vitals
	// lastWithinS is when resident memory was last within the limit.
	lastWithinS float64
	// byPSS says that the limit is held against PSS, which counts a page once however
	// many processes share it.
	byPSS bool
}

// vitals are a server's signs of life at one moment of the run.
type vitals struct {
	atS, cpuS    float64
	tokens       float64
	openRequests float64
	// childBytes is the memory of its children. A dead child holds none, whether or
	// not its parent has noticed.
	childBytes float64
}

// start checks the session at intervals until stop, and gives end the reason to end it.
func (w *watchdog) start(s *session.Session, end func(error)) (stop func()) {
	return guard.Repeat("the sweep's watchdog", s.Note, watchEvery, func() {
		run := s.Snapshot()
		err := w.checkMemory(run)
		if err == nil && w.Server != nil && w.Window != nil { // A held server has no window.
			err = w.checkChild(w.vitals(s, run))
		}
		if err != nil {
			end(err)
		}
	})
}

func (w *watchdog) vitals(s *session.Session, run *profile.Run) vitals {
	now := vitals{atS: run.DurationS, cpuS: w.lastAlive.cpuS}
	if used := run.Total.CPU.Seconds; used != nil {
		now.cpuS = *used
	}
	now.tokens, _ = s.Latest(series.Tokens)
	now.openRequests, _ = s.Latest(series.OpenRequests)
	now.childBytes, _ = s.Latest(series.ChildrenRSS)
	return now
}

// checkChild fails once half of the children's memory has gone, and nothing has
// happened for a while.
func (w *watchdog) checkChild(now vitals) error {
	last := w.lastAlive
	loaded := w.loaded.Load()
	limitS := float64(idleStartingS)
	if loaded {
		limitS = idleLoadedS
	}
	serving := now.tokens > last.tokens || (loaded && now.openRequests == 0)
	childrenLive := now.childBytes >= last.childBytes/2
	working := now.cpuS-last.cpuS > idleCores*limitS
	switch {
	case serving: // Whatever has gone, the server manages without it.
		w.lastAlive = now
	case childrenLive || working:
		w.lastAlive = now
		w.lastAlive.childBytes = max(last.childBytes, now.childBytes)
	case now.atS-last.atS >= limitS:
		return errChild
	}
	return nil
}

// checkMemory fails if the case is over its limit. Resident memory counts a shared
// page once for each process, so with children PSS decides. But PSS is read seldom,
// and gets a while to catch up.
func (w *watchdog) checkMemory(run *profile.Run) error {
	m := &run.Total.Memory
	switch {
	case m.RSSEndBytes == nil || *m.RSSEndBytes <= w.MemoryLimit:
		w.lastWithinS = run.DurationS
	case m.ChildrenPeakBytes != nil && m.PSSPeakBytes != nil:
		if run.DurationS-w.lastWithinS < pssPatienceS && *m.PSSPeakBytes <= w.MemoryLimit {
			return nil
		}
		w.byPSS = true
	}
	return w.overLimit(run)
}

// overLimit returns an error if the run's peak so far is over the case's limit.
func (w *watchdog) overLimit(run *profile.Run) error {
	peak := run.Total.Memory.RSSPeakBytes
	if w.byPSS {
		peak = run.Total.Memory.PSSPeakBytes
	}
	if w.MemoryLimit > 0 && peak != nil && *peak > w.MemoryLimit {
		return fmt.Errorf("%w: %s is over the memory_limit of %s", errMemory, text.Bytes(*peak), text.Bytes(w.MemoryLimit))
	}
	return nil
}
