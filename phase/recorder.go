// Package phase is scope's hot path: spans and token timers.
//
// Both add up in place. A [Recorder] turns what changed into records, so a
// recording grows with time and not with traffic. Programs use this package
// through package scope.
package phase

import (
	"fmt"
	"reflect"
	"sync"
	"sync/atomic"
	"time"

	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

const (
	// maxPending bounds the ticks that wait for Drain. Past it readings are
	// skipped, and spans go on adding up until the next tick.
	maxPending = 8192
	maxNotes   = 100
	maxNote    = 1024
)

// A Probe appends the process's cheap counters to dst. It must not block. At
// a closing edge it should read CPU time first, and at an opening one last,
// to keep its own cost out of the phase.
type Probe func(dst profile.Values, closing bool) profile.Values

// A Recorder holds the spans and timers of one profile, and orders readings
// against them. Its methods are safe for concurrent use.
type Recorder struct {
	clock
	edge Probe
	// forward, if set, takes the place of everything below.
	forward   *forwarder
	labelled  bool // spans set pprof labels
	window    *window
	observers atomic.Pointer[[]*Observer]

	hot hotGroups

	// cutMu makes a reading and its tick one step, so that counters stay in
	// order. It is taken before mu, and before requests.mu.
	cutMu   sync.Mutex
	pending *queue
	edged   bool // a phase edge was read since the last paced tick

	mu       sync.Mutex
	late     bool // something came after Stop
	spans    spans
	others   []profile.Record
	notes    map[string]bool
	requests requests

	drainMu sync.Mutex
	spare   *queue
}

// A queue holds ticks until they are drained. Two take turns, and ticks point
// into their slices, so that a reading at a phase's edge allocates nothing.
type queue struct {
	ticks  []profile.Tick
	values profile.Values
	groups []profile.Activity
}

func newQueue() *queue {
	return &queue{
		ticks:  make([]profile.Tick, 0, 256),
		values: make(profile.Values, 0, 10000),
		groups: make([]profile.Activity, 0, 256),
	}
}

// NewRecorder returns a Recorder whose clock starts now. It calls edge,
// if not nil, as groups open and close.
func NewRecorder(edge Probe) *Recorder {
	r := &Recorder{clock: newClock(), edge: edge, pending: newQueue(), spare: newQueue(), notes: map[string]bool{}}
	r.spans.init()
	r.hot.init()
	return r
}

// SetLimits gives the TTFT and TPOT that a request must meet to count as
// goodput. Zero is no limit.
func (r *Recorder) SetLimits(ttft, tpot time.Duration) {
	r.requests.mu.Lock()
	defer r.requests.mu.Unlock()
	r.requests.ttftLimit, r.requests.tpotLimit = int64(max(ttft, 0)), int64(max(tpot, 0))
}

// Tick takes the fast lane's regular reading. It reports whether a phase's
// edge was read since the last one.
func (r *Recorder) Tick(read func(profile.Values) profile.Values) (edged bool) {
	r.cutMu.Lock()
	defer r.cutMu.Unlock()
	if len(r.pending.ticks) >= maxPending {
		return false
	}
	from, first := r.now(), len(r.pending.values)
	r.pending.values = r.requests.appendCounters(read(r.pending.values), from, maxTracked)
	r.cutSince(from, profile.Tick{Paced: true}, first)
	edged, r.edged = r.edged, false
	return edged
}

// Probe takes the reading that a phase's edge would, as a run begins or ends.
func (r *Recorder) Probe() {
	r.cutMu.Lock()
	defer r.cutMu.Unlock()
	from := r.now()
	r.cutSince(from, profile.Tick{}, r.readEdge(true))
}

// Sample records values from source, whose reading began at from.
func (r *Recorder) Sample(source string, from time.Time, values profile.Values) {
	r.cutMu.Lock()
	defer r.cutMu.Unlock()
	if len(values) == 0 || len(r.pending.ticks) >= maxPending {
		return
	}
	first := len(r.pending.values)
	r.pending.values = append(r.pending.values, values...)
	r.cutSince(r.now()-int64(time.Since(from)), profile.Tick{Source: source}, first)
}

// readEdge queues an edge's values and returns where they begin. It needs cutMu.
func (r *Recorder) readEdge(closing bool) (first int) {
	q := r.pending
	first = len(q.values)
	if r.edge != nil && len(q.ticks) < maxPending {
		// Visiting a server's many timers is too slow for the caller's goroutine.
		const fewTimers = 32
		q.values = r.requests.appendCounters(r.edge(q.values, closing), r.now(), fewTimers)
	}
	return first
}

func (r *Recorder) cutSince(from int64, t profile.Tick, first int) {
	r.lock()
	defer r.mu.Unlock()
	now := r.now()
	t.T = r.spans.advance(now)
	t.Took = max(t.T-from, 0)
	r.cut(t, first)
}

// cut queues t with the values from first on. It needs cutMu and mu.
func (r *Recorder) cut(t profile.Tick, first int) {
	q := r.pending
	if (r.spans.stopped && t.Paced) || len(q.ticks) >= maxPending {
		q.values = q.values[:first]
		return
	}
	firstGroup := len(q.groups)
	q.groups, t.Overlap = r.spans.drainActivity(q.groups)
	t.Values, t.Groups = q.values[first:], q.groups[firstGroup:]
	q.ticks = append(q.ticks, t)
}

// Add queues a record that is not tied to a moment, such as a host or a note.
// A note that was added before is dropped.
func (r *Recorder) Add(rec profile.Record) {
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.spans.stopped && rec.Failure != "":
		r.late = true
	case rec.Note != "":
		r.note(rec.Note)
	case rec.Failure != "":
		r.window.fail(rec.Failure)
		fallthrough
	default:
		r.others = append(r.others, rec)
	}
}

// note needs mu.
func (r *Recorder) note(note string) {
	if r.notes[note] || len(r.notes) > maxNotes {
		return
	}
	r.notes[note] = true
	if len(r.notes) > maxNotes {
		note = "there were more notes than these; the rest were dropped"
	}
	r.others = append(r.others, profile.Record{Note: text.Clip(note, maxNote)})
}

// UsedAfterStop reports whether a span was begun or a failure added after Stop.
func (r *Recorder) UsedAfterStop() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.late
}

// Stop ends the last mark, takes a last reading and stops the clock. Samples
// and notes are still taken, at that moment, so that the slow lanes can finish.
func (r *Recorder) Stop() {
	r.Mark("")
	r.cutMu.Lock()
	defer r.cutMu.Unlock()
	first := r.readEdge(true)
	now := r.now()
	untracked := r.requests.stop(now)
	r.lock()
	defer r.mu.Unlock()
	r.cut(profile.Tick{T: r.spans.advance(now)}, first)
	r.spans.stopped = true
	r.hot.until.Store(0)
	r.window.stop()
	if untracked > 0 {
		r.note(fmt.Sprintf("the tokens of %d open requests are missing: only %d are followed before they end", untracked, maxTracked))
	}
}

// Drain passes everything recorded since the last Drain to yield, which must
// not keep a tick after it returns.
func (r *Recorder) Drain(yield func(profile.Record)) {
	r.drainMu.Lock()
	defer r.drainMu.Unlock()
	q, others, batch := r.take()
	r.spare = q
	defer func() { q.ticks, q.values, q.groups = q.ticks[:0], q.values[:0], q.groups[:0] }()
	for _, rec := range others {
		yield(rec)
	}
	for i := range q.ticks {
		yield(profile.Record{Tick: &q.ticks[i]})
	}
	if !reflect.ValueOf(&batch).Elem().IsZero() {
		yield(profile.Record{Batch: &batch})
	}
}

// take ends the queue with a tick of its own, so that the batch and the ticks
// describe the same moment, and swaps in the spare queue.
func (r *Recorder) take() (q *queue, others []profile.Record, batch profile.Batch) {
	r.cutMu.Lock()
	defer r.cutMu.Unlock()
	now := r.now()
	r.requests.drain(now, &batch)

	r.lock()
	defer r.mu.Unlock()
	r.cut(profile.Tick{T: r.spans.advance(now)}, len(r.pending.values))
	batch.Phases, batch.Durations = r.spans.drainDetail()
	if r.noteLimits(); batch.Labels[overflowName] != nil {
		r.note(fmt.Sprintf("there were more than %d labels; the rest are folded into %q", maxLabels, overflowName))
	}
	q, r.pending = r.pending, r.spare
	others, r.others = r.window.appendRecords(r.others), nil
	return q, others, batch
}
