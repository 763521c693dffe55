package phase

import (
	"reflect"
	"sync"

	"github.com/scope/scope/internal/system/pproflabel"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

const (
	maxNotes = 100  // different notes in one run
	maxNote  = 1024 // bytes in one note
)

// A Recorder holds the spans and timers of one profile, and orders readings
// against them. Its methods are safe for concurrent use.
//
// Its locks are taken in this order: drainMu, tickMu, then either mu or the
// locks of the timer side.
type Recorder struct {
	clock
	timerSide

	// forward, if set, sends every event to another process, and nothing is kept here.
	forward *forwarder
	// edge reads the counters at a group's edge. It may be nil.
	edge Probe
	// labelled is set if spans give their goroutines a pprof label.
	labelled bool

	// drainMu lets one Drain run at a time, and guards the queue that it empties.
	drainMu sync.Mutex
	spare   *tickQueue

	// tickMu makes a reading and its tick one step, so that counters stay in order.
	tickMu      sync.Mutex
	pending     *tickQueue
	edgeWasRead bool // since the last regular tick

	mu            sync.Mutex
	spans         spans
	others        []profile.Record // notes, failures and the like, until the next Drain
	notes         map[string]bool  // every note so far
	usedAfterStop bool
}

// NewRecorder returns a Recorder whose clock starts now. It calls edge,
// if not nil, as groups open and close.
func NewRecorder(edge Probe) *Recorder {
	return &Recorder{
		clock:   newClock(),
		edge:    edge,
		pending: newTickQueue(),
		spare:   newTickQueue(),
		spans:   newSpans(),
		notes:   map[string]bool{},
	}
}

// LabelGoroutines makes each span set the pprof label "phase" to its group, on
// the goroutine that begins it. It must come before the first span.
func (r *Recorder) LabelGoroutines() { r.labelled = true }

// Add queues a record that is not tied to a moment, such as a host or a note.
// A note that was added before is dropped.
func (r *Recorder) Add(rec profile.Record) {
	switch {
	case rec.Note != "":
		r.addNote(rec.Note)
	case rec.Failure != "":
		r.addFailure(rec)
	default:
		r.mu.Lock()
		defer r.mu.Unlock()
		r.others = append(r.others, rec)
	}
}

// addFailure queues a failure, unless the run has already stopped.
func (r *Recorder) addFailure(rec profile.Record) {
	r.mu.Lock()
	if r.spans.stopped {
		r.usedAfterStop = true
		r.mu.Unlock()
		return
	}
	r.others = append(r.others, rec)
	r.mu.Unlock()
	r.failTimers(rec.Failure)
}

// addNote queues a note, unless it was added before or there are too many.
func (r *Recorder) addNote(note string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.addNoteLocked(note)
}

// addNoteLocked is addNote for a caller that holds mu.
func (r *Recorder) addNoteLocked(note string) {
	note = text.Clip(note, maxNote)
	if r.notes[note] || len(r.notes) > maxNotes {
		return
	}
	r.notes[note] = true
	if len(r.notes) > maxNotes {
		note = "there were more notes than these; the rest were dropped"
	}
	r.others = append(r.others, profile.Record{Note: note})
}

// UsedAfterStop reports whether a span was begun or a failure added after Stop.
func (r *Recorder) UsedAfterStop() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.usedAfterStop
}

// Stop ends the last mark, takes a last reading and stops the clock. Samples
// and notes are still accepted, and dated at that moment, so that slow readers
// can finish.
func (r *Recorder) Stop() {
	r.Mark("")
	if r.labelled {
		pproflabel.Clear()
	}

	r.tickMu.Lock()
	defer r.tickMu.Unlock()
	firstValue := r.readEdge(closingEdge)
	now := r.now()
	r.stopTimers(now)

	r.mu.Lock()
	defer r.mu.Unlock()
	r.queueTick(profile.Tick{T: r.spans.advance(now)}, firstValue)
	r.spans.stopped = true
}

// Drain passes everything recorded since the last Drain to yield, which must
// not keep a tick after it returns.
func (r *Recorder) Drain(yield func(profile.Record)) {
	r.drainMu.Lock()
	defer r.drainMu.Unlock()
	queue, others, batch := r.take()
	r.spare = queue
	defer queue.reset()

	for _, rec := range others {
		yield(rec)
	}
	for i := range queue.ticks {
		yield(profile.Record{Tick: &queue.ticks[i]})
	}
	if !reflect.ValueOf(batch).Elem().IsZero() {
		yield(profile.Record{Batch: batch})
	}
}

// take removes all that waits for Drain. It ends the queue with a tick of its
// own, so that the batch and the ticks describe the same moment. It needs drainMu.
func (r *Recorder) take() (queue *tickQueue, others []profile.Record, batch *profile.Batch) {
	r.tickMu.Lock()
	defer r.tickMu.Unlock()
	now := r.now()
	batch = &profile.Batch{}
	fromTimers := r.drainTimers(now, batch)

	r.mu.Lock()
	defer r.mu.Unlock()
	r.queueTick(profile.Tick{T: r.spans.advance(now)}, len(r.pending.values))
	batch.Phases = r.spans.list.drain()
	batch.Durations = r.spans.drainDurations()
	for _, note := range r.spans.notes() {
		r.addNoteLocked(note)
	}

	queue = r.pending
	r.pending = r.spare
	others = r.others
	r.others = nil
	return queue, append(others, fromTimers...), batch
}
