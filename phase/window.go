package phase

import (
	"errors"
	"fmt"
	"math"
	"sync"

	"github.com/scope/scope/profile"
)

// A window sorts steps by the order in which they begin. A nil one does
// nothing. Its lock is taken last.
type window struct {
	mu sync.Mutex
	profile.Window
	begun, tokens int64
	from, to      int64
	changed       bool
	err           error
	over          chan struct{}
}

// SetWindow measures steps after skipping some: phases of group, or requests if
// that is empty. It must come before the first of them.
func (r *Recorder) SetWindow(group string, skip, measure int) {
	w := &window{
		Window: profile.Window{Skip: int64(skip), Measure: int64(measure), Status: profile.StatusRunning},
		from:   math.MaxInt64, changed: true, over: make(chan struct{}),
	}
	if r.window = w; group != "" {
		g := r.spans.group(group)
		g.window, w.Group = w, g.Group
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
func (r *Recorder) WindowErr() (err error) {
	r.window.locked(func(w *window) { err = w.err })
	return err
}

func (w *window) locked(f func(*window)) {
	if w != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		f(w)
	}
}

// update changes a window that is still open.
func (w *window) update(change func()) {
	w.locked(func(*window) {
		if w.Status != profile.StatusRunning {
			return
		}
		if change(); w.Error != "" {
			w.err = errors.New("the window was not measured: " + w.Error)
		}
		if w.changed = true; w.Status != profile.StatusRunning {
			close(w.over)
		}
	})
}

func (w *window) begin(now int64) (warmup, measured bool) {
	w.update(func() {
		w.begun++
		warmup = w.begun <= w.Skip
		if measured = !warmup && w.begun-w.Skip <= w.Measure; measured {
			w.from = min(w.from, now)
		}
	})
	return warmup, measured
}

func (w *window) end(now, tokens int64) {
	w.update(func() {
		w.to, w.tokens = max(w.to, now), w.tokens+tokens
		if w.Steps++; w.Steps < w.Measure {
			return
		}
		start, wall, total := seconds(w.from), seconds(w.to-w.from), w.tokens
		if wall <= 0 {
			w.Status, w.Error = profile.StatusFailed, "its steps took no time that the clock could see"
			return
		}
		steps, rate := float64(w.Steps)/wall, float64(total)/wall
		w.Status, w.StartS, w.WallS, w.StepsPerS = profile.StatusOK, &start, &wall, &steps
		if total > 0 {
			w.Tokens, w.TokensPerS = &total, &rate
		}
	})
}

func (w *window) fail(why string) {
	w.update(func() { w.Status, w.Error = profile.StatusFailed, why })
}

func (w *window) stop() {
	w.update(func() {
		w.Status = profile.StatusFailed
		if w.Error = fmt.Sprintf("the run ended after %d of its %d steps", w.Steps, w.Measure); w.begun < w.Skip {
			w.Error = fmt.Sprintf("the run ended after %d of the %d steps that warm it up", w.begun, w.Skip)
		}
	})
}

// appendRecords adds the window, if it has changed.
func (w *window) appendRecords(dst []profile.Record) []profile.Record {
	w.locked(func(*window) {
		if !w.changed {
			return
		}
		now := w.Window
		if dst, w.changed = append(dst, profile.Record{Window: &now}), false; w.err != nil {
			dst = append(dst, profile.Record{Failure: w.err.Error()})
		}
	})
	return dst
}
