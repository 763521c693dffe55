package phase

import (
	"github.com/scope/scope/internal/format/marker"
	"github.com/scope/scope/internal/text"
)

// A forwarder passes spans and timers to a profile in another process.
type forwarder struct{ sender *marker.Sender }

// NewForwarder returns a Recorder that keeps nothing, and appends its spans and
// timers to the file of markers at path.
func NewForwarder(path string) (*Recorder, error) {
	sender, err := marker.NewSender(path)
	if err != nil {
		return nil, err
	}
	return &Recorder{clock: newClock(), forward: &forwarder{sender: sender}, notes: map[string]bool{}}, nil
}

func (f *forwarder) newID() string { return f.sender.NewID() }

// emit queues an event that happened age nanoseconds ago. It does not touch the
// file, so it may be called under a lock.
func (f *forwarder) emit(e marker.Event, age int64) {
	e.T = marker.Now() - age
	f.sender.Send(e)
}

// flush gets the queued events into the file. The program has no Stop at which to
// do that, and may exit at any time, so it follows each beginning or end of a phase
// and each end of a request. It must not be called under a lock.
func (f *forwarder) flush() { f.sender.Flush() }

// begin forwards the beginning of a span, or a mark.
func (f *forwarder) begin(kind, id, name string, opts []Option) {
	described := describe(name, opts)
	clipped := text.Clip(name, maxName)
	e := marker.Event{Event: kind, ID: id, Phase: &clipped}
	if name != "" {
		e.Tokens = int(described.tokens)
		if described.group != name {
			e.Group = text.Clip(described.group, maxName)
		}
		var notes []string
		e.Meta, notes = encodeAllMeta(opts)
		for _, note := range notes {
			f.emit(marker.Event{Event: marker.Note, Name: note}, 0)
		}
	}
	f.emit(e, 0)
	f.flush()
}

// end forwards the end of a span, the first time that it is called for it.
func (f *forwarder) end(span Span) {
	r := span.slot.r
	r.mu.Lock()
	ended := span.ended()
	span.slot.generation++
	r.mu.Unlock()
	if !ended {
		f.emit(marker.Event{Event: marker.End, ID: span.slot.id}, 0)
		f.flush()
	}
}

// tell forwards an event of a timer, if it has a forwarder. Like emit, it may be
// called under a lock.
func (t *Timer) tell(e marker.Event) {
	if t != nil && t.id != "" {
		e.ID = t.id
		t.r.forward.emit(e, 0)
	}
}
