package phase

import (
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/scope/scope/profile"
)

// A window measures a fixed number of steps, after skipping some to warm up. Steps
// take their places in the order in which they begin. A nil window does nothing.
// Its lock is taken after any other.
type window struct {
	mu sync.Mutex
	profile.Window
	begun int64 // steps, warm-ups included
	// The measured steps that have ended made tokens between from and to.
	tokens   int64
	from, to int64
	changed  bool // since the last drain
	err      error
	over     chan struct{} // closed once it is whole or has failed
}

// SetWindow measures steps after skipping some: phases of group, or requests if
// that is empty. It must come before the first of them.
func (r *Recorder) SetWindow(group string, skip, measure int) {
	w := &window{
		Window:  profile.Window{Skip: int64(skip), Measure: int64(measure), Status: profile.StatusRunning},
		from:    math.MaxInt64,
		changed: true,
		over:    make(chan struct{}),
	}
	r.window = w
	if group != "" {
		g := r.spans.group(group)
		g.window = w
		w.Group = g.Group
	}
	if skip < 0 || measure < 1 {
		w.fail(fmt.Sprintf("it cannot skip %d steps and measure %d", skip, measure))
	}
}

// WindowOver returns a channel that is closed once the window is whole or has
// failed. Without a window it is nil.
func (r *Recorder) WindowOver() <-chan struct{} {
	if r == nil || r.window == nil {
		return nil
	}
	return r.window.over
}

// WindowErr returns why the window failed, or nil.
func (r *Recorder) WindowErr() error {
	w := r.window
	if w == nil {
		return nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.err
}

// update changes a window that is still open, under its lock.
func (w *window) update(change func()) {
	if w == nil {
		return
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.Status != profile.StatusRunning {
		return
	}
	change()
	w.changed = true
	if w.Status != profile.StatusRunning {
		close(w.over)
	}
}

// begin gives a step its place. A step after the window is neither kind.
func (w *window) begin(now int64) (warmup, measured bool) {
	w.update(func() {
		w.begun++
		warmup = w.begun <= w.Skip
		measured = !warmup && w.begun-w.Skip <= w.Measure
		if measured {
			w.from = min(w.from, now)
		}
	})
	return warmup, measured
}

// end counts a measured step that has succeeded.
func (w *window) end(now, tokens int64) {
	w.update(func() {
		w.to = max(w.to, now)
		w.tokens += tokens
		w.Steps++
		if w.Steps == w.Measure {
			w.complete()
		}
	})
}

// complete works out the figures once every step has ended. It needs mu.
func (w *window) complete() {
	if w.to <= w.from {
		w.setFailed("its steps took no time that the clock could see")
		return
	}
	start := seconds(w.from)
	wall := seconds(w.to - w.from)
	stepsPerS := float64(w.Steps) / wall
	w.Status = profile.StatusOK
	w.StartS = &start
	w.WallS = &wall
	w.StepsPerS = &stepsPerS
	if tokens := w.tokens; tokens > 0 {
		tokensPerS := float64(tokens) / wall
		w.Tokens = &tokens
		w.TokensPerS = &tokensPerS
	}
}

// setFailed needs mu.
func (w *window) setFailed(why string) {
	w.Status = profile.StatusFailed
	w.Error = why
	w.err = errors.New("the window was not measured: " + why)
}

func (w *window) fail(why string) {
	w.update(func() { w.setFailed(why) })
}

// stop fails a window that is still open when the run ends.
func (w *window) stop() {
	w.update(func() {
		if w.begun < w.Skip {
			w.setFailed(fmt.Sprintf("the run ended after %d of the %d steps that warm it up", w.begun, w.Skip))
			return
		}
		w.setFailed(fmt.Sprintf("the run ended after %d of its %d steps", w.Steps, w.Measure))
	})
}

// appendRecords adds the window to dst, if it has changed since the last call.
func (w *window) appendRecords(dst []profile.Record) []profile.Record {
	if w == nil {
		return dst
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if !w.changed {
		return dst
	}
	w.changed = false
	snapshot := w.Window
	dst = append(dst, profile.Record{Window: &snapshot})
	if w.err != nil {
		dst = append(dst, profile.Record{Failure: w.err.Error()})
	}
	return dst
}
