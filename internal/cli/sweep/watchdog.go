package sweep

import (
	"cmp"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/session"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

const (
	watchEvery = 200 * time.Millisecond
	// A server whose child has gone is given up after so many seconds with no work
	// done. One that is starting gets longer: its helpers come and go.
	idleLoaded, idleStarting = 3, 10
	idleCores                = 0.1
)

var (
	errMemory = errors.New("out of memory")
	errChild  = errors.New("a child process of the server ended, and the server has done nothing since")
)

// A watchdog ends a case that cannot succeed any more, though its process lives.
type watchdog struct {
	*Case
	session *session.Session
	loaded  atomic.Bool

	children, cpu, at float64 // at the last sign of life
	tokens            float64
	lastUnder         float64 // when resident memory was last within the limit
	shared            bool    // it stayed over, and PSS did not
}

func (w *watchdog) check() error {
	run := w.session.Snapshot()
	if err := w.checkMemory(run); err != nil || w.Server == nil {
		return err
	}
	// A dead child holds no memory, whether or not its parent has noticed.
	children, _ := w.session.Latest(series.ChildrenRSS)
	tokens, _ := w.session.Latest(series.Tokens)
	open, _ := w.session.Latest(series.OpenRequests)
	cpu, idle := *cmp.Or(run.Total.CPU.Seconds, &w.cpu), run.DurationS-w.at
	limit := map[bool]float64{true: idleLoaded, false: idleStarting}[w.loaded.Load()]
	switch {
	case tokens > w.tokens, w.loaded.Load() && open == 0:
		w.children = children // it manages without
	case children >= w.children/2, cpu-w.cpu > idleCores*limit, w.Window == nil:
		w.children = max(w.children, children)
	case idle >= limit:
		return errChild
	default:
		return nil
	}
	w.cpu, w.at, w.tokens = cpu, run.DurationS, tokens
	return nil
}

// checkMemory gives PSS, which counts shared pages once but is read seldom, a
// while to show that a tree is within the limit after all.
func (w *watchdog) checkMemory(run *profile.Run) error {
	const patience = 2 // seconds
	m := &run.Total.Memory
	if m.RSSEndBytes == nil || *m.RSSEndBytes <= w.MemoryLimit {
		w.lastUnder = run.DurationS
	} else if m.ChildrenPeakBytes != nil && m.PSSPeakBytes != nil {
		if run.DurationS-w.lastUnder < patience && *m.PSSPeakBytes <= w.MemoryLimit {
			return nil
		}
		w.shared = true
	}
	return w.overLimit(run)
}

func (w *watchdog) overLimit(run *profile.Run) error {
	peak := run.Total.Memory.RSSPeakBytes
	if w.shared {
		peak = run.Total.Memory.PSSPeakBytes
	}
	if w.MemoryLimit > 0 && peak != nil && *peak > w.MemoryLimit {
		return fmt.Errorf("%w: %s is over the memory_limit of %s", errMemory, text.Bytes(*peak), text.Bytes(w.MemoryLimit))
	}
	return nil
}
