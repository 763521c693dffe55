package phase

import (
	"sync"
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
	observers observers
	held      heldCalls
	attrMemo  attrMemo
	serials   atomic.Int64 // how many timers have been made

	originOnce sync.Once
	origin     time.Time
}

// Origin returns the time of day at which the Recorder's clock began, in UTC. It is
// the same at every call, even if the wall clock steps.
func (r *Recorder) Origin() time.Time {
	r.originOnce.Do(func() { r.origin = time.Now().Add(-time.Duration(r.now())).UTC() })
	return r.origin
}

// SetLimits gives the TTFT and TPOT that a request must meet to count as
// goodput. Zero is no limit.
func (r *Recorder) SetLimits(ttft, tpot time.Duration) {
	r.requests.mu.Lock()
	defer r.requests.mu.Unlock()
	r.requests.limits = limits{ttft: int64(max(ttft, 0)), tpot: int64(max(tpot, 0))}
}

// countersForTick appends the requests' counters to a tick.
func (r *Recorder) countersForTick(dst profile.Values, now int64) profile.Values {
	return r.requests.appendCounters(dst, now)
}

// failTimers tells the timer side that the run has failed.
func (r *Recorder) failTimers(why string) { r.window.fail(why) }

// stopTimers ends the count of requests.
func (r *Recorder) stopTimers(now int64) {
	// Observers are not told of these calls, since the Recorder holds locks here.
	for _, call := range r.held.releaseAll() {
		r.countCall(call)
	}
	r.requests.stop(now)
	r.window.stop()
}

// drainTimers moves what has changed since the last drain into batch, and
// returns any records that stand on their own.
func (r *Recorder) drainTimers(now int64, batch *profile.Batch) []profile.Record {
	for _, note := range r.requests.drain(now, batch) {
		r.addNote(note)
	}
	return r.window.appendRecords(nil)
}
