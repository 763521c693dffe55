package phase

import (
	"fmt"
	"sync/atomic"
	"time"

	"github.com/scope/scope/profile"
)

// timerSide is the part of a Recorder that follows requests. The rest of the
// Recorder reaches it only through the methods in this file. It calls them
// without Recorder.mu, so they may add notes with Recorder.Add.
type timerSide struct {
	requests  requests
	window    *window
	observers atomic.Pointer[[]*Observer]
}

// SetLimits gives the TTFT and TPOT that a request must meet to count as
// goodput. Zero is no limit.
func (r *Recorder) SetLimits(ttft, tpot time.Duration) {
	r.requests.mu.Lock()
	defer r.requests.mu.Unlock()
	r.requests.ttftLimit = int64(max(ttft, 0))
	r.requests.tpotLimit = int64(max(tpot, 0))
}

// countersForTick appends the requests' counters to a regular tick.
func (r *Recorder) countersForTick(dst profile.Values, now int64) profile.Values {
	return r.requests.appendCounters(dst, now, maxTracked)
}

// countersForEdge appends the requests' counters to the tick at a group's edge.
// It runs on the caller's goroutine, so it leaves them out when a server has too
// many open timers to visit quickly.
func (r *Recorder) countersForEdge(dst profile.Values, now int64) profile.Values {
	const fewTimers = 32
	return r.requests.appendCounters(dst, now, fewTimers)
}

// failTimers tells the timer side that the run has failed.
func (r *Recorder) failTimers(why string) { r.window.fail(why) }

// stopTimers ends the count of requests.
func (r *Recorder) stopTimers(now int64) {
	untracked := r.requests.stop(now)
	r.window.stop()
	if untracked > 0 {
		r.addNote(fmt.Sprintf("the tokens of %d open requests are missing: only %d are followed before they end", untracked, maxTracked))
	}
}

// drainTimers moves what has changed since the last drain into batch, and
// returns any records that stand on their own.
func (r *Recorder) drainTimers(now int64, batch *profile.Batch) []profile.Record {
	r.requests.drain(now, batch)
	if batch.Labels[overflowName] != nil {
		r.addNote(fmt.Sprintf("there were more than %d labels; the rest are folded into %q", maxLabels, overflowName))
	}
	return r.window.appendRecords(nil)
}
