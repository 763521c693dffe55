package phase

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/scope/scope/internal/format/marker"
	"github.com/scope/scope/internal/format/reply"
	"github.com/scope/scope/internal/mask"
)

// beginRequest makes the timer of a request in another process.
func (m *Remote) beginRequest(e *marker.Event, at int64) *Timer {
	t := m.r.NewTimer(Since(time.Now().Add(time.Duration(at-m.r.now()))), TimerOption{warmup: e.Warmup})
	describeRequest(t, e)
	return t
}

// requestEvent applies an event to an open request.
func (m *Remote) requestEvent(t *Timer, e *marker.Event, at int64) error {
	switch e.Event {
	case marker.Add:
		return errors.New(`its id is a request's, which takes "token" and not "add"`)
	case marker.Token, marker.Reasoning:
		if e.Tokens > 0 {
			t.add(at, int64(e.Tokens), e.Event == marker.Token)
		}
	case marker.Admit:
		t.admitAt(at)
	case marker.Label:
		t.SetLabel(e.Name)
	}
	describeRequest(t, e)

	failure := mask.Text(cmp.Or(e.Error, e.Name))
	switch {
	case e.Event == marker.Fail || (e.Event == marker.End && (e.Error != "" || e.ErrorKind != "")):
		t.endAt(at, failed, failure)
	case e.Event == marker.End:
		t.endAt(at, ended, "")
	case e.Event == marker.Cancel:
		t.endAt(at, cancelled, "")
	case e.Event == marker.Discard:
		discardRemote(t)
	default:
		return nil
	}
	delete(m.open, e.ID)
	return nil
}

func discardRemote(t *Timer) { t.endAt(t.clock.now(), cancelled, "") }

// describeRequest applies the fields that any event of a request may carry.
func describeRequest(t *Timer, e *marker.Event) {
	if e.RequestID != "" {
		t.SetID(e.RequestID)
	}
	if e.Label != "" {
		t.SetLabel(e.Label)
	}
	for _, key := range slices.Sorted(maps.Keys(e.Attrs)) {
		t.SetAttr(key, e.Attrs[key])
	}
	facts := factsOf(e)
	t.Usage(facts.Prompt, facts.Output)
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
