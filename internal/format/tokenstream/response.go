package tokenstream

import (
	"bytes"
	"slices"

	"github.com/scope/scope/internal/format/reply"
)

// maxChoices is how many choices are told apart. Any more count as the last.
const maxChoices = 256

// A Response is what a body has said so far.
type Response struct {
	// ID and Model are the first that the reply named.
	ID, Model string
	// Events were read, and Skipped were malformed.
	Events, Skipped int

	dialect  *dialect // nil until an event is recognised
	streamed bool
	ending   ending
	// suspect means that an event was of no dialect, yet looked like inference.
	suspect bool

	failed bool
	// failure is the error's type. Its message could quote the prompt.
	failure string

	figures figures
	choices []*choice // in the order in which they began
	// justFinished is the choice whose finish was the last delta, or nil.
	justFinished *choice
	// countsInChoices means that some choice came with a usage of its own.
	countsInChoices bool
	running         runningCount
	seen            streamedText

	event event // kept to reuse its memory
}

// An ending is how a body has ended, so far.
type ending uint8

const (
	// notEnded means that the body is, or stopped, between two events.
	notEnded ending = iota
	// endedCleanly means that the API's mark for the end of a reply was read.
	endedCleanly
	// endedInEvent means that the body stopped in the middle of an event.
	endedInEvent
)

// A choice is the state of one of the replies in a response.
type choice struct {
	index    int
	deltas   int
	finished bool
	// count is the last count of output that came with this choice alone.
	count int
	// countAfter is the count in a usage that came right after its finish, or 0.
	countAfter int
	// waiting holds the tokens that the timer has not been told of.
	waiting reply.Chunk
	// waitsWithSummary means that those are only events of a summary.
	waitsWithSummary bool
}

// Known reports whether the reply is in one of the dialects.
func (r *Response) Known() bool { return r.dialect != nil }

// Streamed reports whether the reply came as a series of events.
func (r *Response) Streamed() bool { return r.streamed }

// Over reports whether the reply has said that nothing more follows. Clients
// often stop reading there.
func (r *Response) Over() bool { return r.ending == endedCleanly }

// Suspect reports whether the reply is in no dialect, yet looks like inference.
func (r *Response) Suspect() bool { return r.suspect && !r.Known() }

// Waiting reports whether there are tokens that [Response.Tell] has not passed on.
func (r *Response) Waiting() bool {
	return slices.ContainsFunc(r.choices, func(c *choice) bool { return c.waiting.Tokens() > 0 })
}

// Tell gives timer the tokens that were read since the last call, as one chunk
// for each choice. A nil timer drops them.
func (r *Response) Tell(timer reply.Timer) {
	for _, c := range r.choices {
		if c.waiting.Tokens() > 0 && timer != nil {
			timer.Chunk(c.waiting)
		}
		c.waiting = reply.Chunk{}
	}
	r.seen.endChunk()
}

func (r *Response) fail(errorType []byte) {
	r.failed = true
	if r.failure == "" {
		r.failure = string(errorType)
	}
}

// take reads one event, which came in the framing how.
func (r *Response) take(found *values, how framing) {
	r.Events++
	if r.dialect == nil {
		r.dialect = dialectOf(found)
	}
	d := r.dialect
	if d == nil {
		d = &unknownDialect
		r.suspect = r.suspect || looksLikeInference(found)
	}
	e := &r.event
	e.read(found, d)

	if r.ID == "" {
		r.ID = string(e.id)
	}
	if r.Model == "" {
		r.Model = string(e.model)
	}
	if e.failed {
		r.fail(firstName(e.errorType, e.errorCode))
	}
	r.streamed = r.streamed || isStreamed(e, d, how)
	r.figures.update(&e.figures)
	r.seen.noteGaps(e)
	r.takeDeltas(e)

	isWholeReply := !r.streamed && how != jsonArray
	if e.last || isWholeReply || (e.lastOfChoice && r.allFinished()) {
		r.ending = endedCleanly
	}
}

// isStreamed reports whether an event is one of a series. A first value that is
// also the last is a whole reply.
func isStreamed(e *event, d *dialect, how framing) bool {
	switch how {
	case jsonArray:
		return d.streamsAs == jsonArray
	case bareJSON:
		return d.streamsAs == jsonLines && !e.endsReply()
	case jsonLines:
		return !e.endsReply()
	default:
		return true
	}
}

func (r *Response) takeDeltas(e *event) {
	if len(e.deltas) == 0 && r.justFinished != nil {
		// llama-server follows each choice's finish with that choice's own usage.
		r.justFinished.countAfter = max(r.justFinished.countAfter, e.figures.count(outputTokens))
	}
	// A count cannot be shared out between choices, so all must be known first.
	for i := range e.deltas {
		r.choiceAt(e.deltas[i].index)
	}
	for i := range e.deltas {
		d := &e.deltas[i]
		c := r.choiceAt(d.index)
		if d.hasMessage && d.finishes && c.deltas > 0 && r.seen.all().least > 0 {
			// Some servers repeat the whole reply when it ends.
			d.dropText()
		}
		r.takeTokens(e, d, c)
		c.deltas++
		r.countsInChoices = r.countsInChoices || d.count > 0
		r.justFinished = nil
		if d.finishes {
			c.finished = true
			r.justFinished = c
		}
		if isFailure(d.reason) {
			r.fail(d.reason)
		}
	}
}

// isFailure reports whether a reason to finish means that the server gave up.
func isFailure(reason []byte) bool {
	for _, failure := range []string{"abort", "error", "network_error", "insufficient_system_resource"} {
		if bytes.EqualFold(reason, []byte(failure)) {
			return true
		}
	}
	return false
}

func (r *Response) choiceAt(index int) *choice {
	for _, c := range r.choices {
		if c.index == index {
			return c
		}
	}
	if len(r.choices) < maxChoices {
		r.choices = append(r.choices, &choice{index: index})
	}
	return r.choices[len(r.choices)-1]
}

// takeTokens works out how many tokens a delta holds, and keeps them for Tell.
func (r *Response) takeTokens(e *event, d *delta, c *choice) {
	size := r.sizeOf(e, d, c)
	if size.tokens == 0 {
		r.seen.addBlank(d)
		return
	}
	r.seen.add(d, size)
	if !r.streamed {
		return
	}

	kind, _ := d.kind()
	chunk := &c.waiting
	if c.waitsWithSummary && kind != summary {
		// A summary that comes along with real tokens adds nothing to their chunk.
		*chunk = reply.Chunk{}
	}
	c.waitsWithSummary = kind == summary && chunk.Answer+chunk.Tool == 0
	isFirst := chunk.Tokens() == 0
	chunk.Choice = c.index
	chunk.Counted = size.counted && (isFirst || chunk.Counted)
	chunk.Unsized = chunk.Unsized || (d.calls > 0 && !size.counted)
	chunk.Bytes += d.allText().bytes
	switch kind {
	case answer:
		chunk.Answer += size.tokens
	case tool:
		chunk.Tool += size.tokens
	default:
		chunk.Reasoning += size.tokens
	}
	if chunk.Reasoning > 0 && chunk.Reasoning < chunk.Tokens() {
		r.seen.mixesKinds = true
	}
}

func (r *Response) allFinished() bool {
	return len(r.choices) > 0 && r.finishedChoices() == len(r.choices)
}

func (r *Response) finishedChoices() int {
	n := 0
	for _, c := range r.choices {
		if c.finished {
			n++
		}
	}
	return n
}
