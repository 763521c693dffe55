package phase

import (
	"cmp"
	"maps"
	"time"

	"github.com/scope/scope/internal/format/marker"
	"github.com/scope/scope/internal/format/reply"
)

// Under "scope run", a program's timers pass their events to that command's profile.
// Tokens go as they come. What describes the request goes with its end, since only
// a request that has ended has a record.

// forwardBegin needs mu.
func (t *Timer) forwardBegin() {
	t.id = t.r.forward.newID()
	t.forwardAt(t.record.Start, marker.Event{Event: marker.Request, Warmup: t.warmup})
}

func (t *Timer) forwardAt(at int64, e marker.Event) {
	e.ID = t.id
	t.r.forward.emit(e, max(t.clock.now()-at, 0))
}

// forwardTokens passes on tokens that the program counted itself. It needs mu.
func (t *Timer) forwardTokens(c *chunk) {
	e := marker.Event{Event: marker.Reasoning, Tokens: int(c.tokens)}
	if c.answer {
		e.Event = marker.Token
	}
	t.tell(e)
}

// forwardChunk passes on a chunk of the response. It needs mu.
func (t *Timer) forwardChunk(c reply.Chunk, at int64) {
	c.At = time.Time{}
	t.forwardAt(at, marker.Event{Event: marker.Token, Tokens: c.Tokens(), Chunk: &c})
}

// forwardEnd passes on the end of a timer, which no longer changes.
func (t *Timer) forwardEnd(e ending) {
	if t.id == "" {
		return
	}
	event := marker.Event{
		RequestID: t.record.ID,
		Label:     t.record.Label,
		Attrs:     maps.Collect(t.record.Attrs.All()),
	}
	facts := t.facts
	facts.EndedAt = time.Time{}
	facts.ErrorKind = cmp.Or(facts.ErrorKind, e.kind)
	if facts != (reply.Facts{}) {
		event.Facts = &facts
	}
	switch e.how {
	case failed:
		event.Event = marker.Fail
		event.Name = e.failure
	case cancelled:
		event.Event = marker.Cancel
	case discarded:
		event = marker.Event{Event: marker.Discard}
	default:
		event.Event = marker.End
	}
	t.forwardAt(t.record.End, event)
	t.r.forward.flush()
}
