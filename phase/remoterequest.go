package phase

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/scope/scope/internal/format/marker"
	"github.com/scope/scope/internal/format/reply"
	"github.com/scope/scope/internal/mask"
)

// beginRequest opens a request that began in another process.
func (m *Remote) beginRequest(e *marker.Event, at int64) {
	t := m.r.newTimerAt(at, e.Warmup)
	describeRequest(t, e)
	m.open[e.ID] = &remoteItem{timer: t, start: at, from: e.From, status: e.Status}
}

// requestEvent applies an event to an open request.
func (m *Remote) requestEvent(item *remoteItem, e *marker.Event, at int64) error {
	if e.Event == marker.Add {
		return errors.New(`its id is a request's, which takes "token" and not "add"`)
	}
	t := item.timer
	at = max(at, item.start)
	item.status = cmp.Or(e.Status, item.status)
	describeRequest(t, e)

	switch e.Event {
	case marker.Token, marker.Reasoning:
		m.noteIfLate(at)
		addTokens(t, e, at)
	case marker.Admit:
		t.admitAt(at)
	case marker.Label:
		t.SetLabel(e.Name)
	case marker.End, marker.Fail, marker.Cancel, marker.Discard:
		item.endRequest(e, at)
		delete(m.open, e.ID)
	}
	return nil
}

func addTokens(t *Timer, e *marker.Event, at int64) {
	if e.Chunk != nil {
		t.chunkAt(at, *e.Chunk)
	} else if e.Tokens > 0 {
		t.add(at, int64(e.Tokens), e.Event == marker.Token)
	}
}

func (item *remoteItem) endRequest(e *marker.Event, at int64) {
	const firstErrorStatus = 400
	switch {
	case e.Event == marker.Discard:
		item.timer.discard()
	case e.Event == marker.Cancel:
		item.timer.endAt(at, cancelled, "")
	case e.Event == marker.Fail || e.Error != "" || e.ErrorKind != "":
		item.timer.endAt(at, failed, mask.Text(cmp.Or(e.Error, e.Name)))
	case item.status >= firstErrorStatus:
		item.timer.endAt(at, failed, fmt.Sprint("status ", item.status))
	default:
		item.timer.endAt(at, ended, "")
	}
}

// describeRequest applies the fields that any event of a request may carry.
func describeRequest(t *Timer, e *marker.Event) {
	t.SetID(e.RequestID)
	t.SetLabel(e.Label)
	for _, key := range slices.Sorted(maps.Keys(e.Attrs)) {
		t.SetAttr(key, e.Attrs[key])
	}
	if facts := factsOf(e); facts != (reply.Facts{}) {
		t.report(facts)
	}
	if e.Facts != nil {
		t.report(*e.Facts)
	}
}

// factsOf gathers the counts and the status that an event gives.
func factsOf(e *marker.Event) reply.Facts {
	facts := reply.Facts{
		Status:    e.Status,
		ErrorKind: e.ErrorKind,
		Prompt:    e.Prompt,
		Output:    e.Output,
		Reasoning: e.ReasoningTokens,
	}
	if e.Cached != nil {
		facts.Cached = *e.Cached
		facts.HasCached = true
	}
	switch e.Event {
	case marker.Usage, marker.End, marker.Fail, marker.Cancel:
		facts.Output = cmp.Or(e.Output, e.Tokens)
	case marker.Request:
		// An id that a person chose is the natural name for the request. Those of
		// the Go and Python clients, which number their lines, mean nothing to anyone.
		if e.From == "" {
			facts.ID = e.ID
		}
	}
	return facts
}
