package phase

import (
	"cmp"
	"slices"

	"github.com/scope/scope/internal/series/interval"
	"github.com/scope/scope/profile"
)

// maxCalls is how many of its upstream calls a request remembers.
const maxCalls = 16

// calls are the upstream calls that a gateway has made for one request.
type calls struct {
	// list holds the latest, oldest first.
	list []*Timer
	// forgotten is when the newest call that has left the list began, if any has.
	forgotten    int64
	hasForgotten bool
}

// joinParent ties a new timer to the request that it is a call for.
func (t *Timer) joinParent() {
	// A forwarder cannot hold a call back until its parent is settled. So there the
	// call counts as the request at once.
	if p := t.parent; p != nil && t.r != nil && t.r.forward != nil && p.currentState() == tentative {
		p.discard()
	}
	t.parent = t.served()
	p := t.parent
	if p == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	t.warmup = t.warmup || p.warmup
	// Times on the clocks of two profiles cannot be compared.
	if !p.state.isOpen() || p.r != t.r || t.r == nil {
		return
	}
	if p.calls == nil {
		p.calls = &calls{}
	}
	p.calls.add(t)
}

func (c *calls) add(t *Timer) {
	if len(c.list) == maxCalls {
		c.forgotten = c.list[0].record.Start
		c.hasForgotten = true
		c.list = slices.Delete(c.list, 0, 1)
	}
	c.list = append(c.list, t)
}

func (t *Timer) currentState() state {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.state
}

// served returns the nearest timer above a call that has not been discarded, or nil.
func (t *Timer) served() *Timer {
	p := t.parent
	for p != nil && p.currentState() == discarded {
		p = p.parent
	}
	return p
}

// nameFor returns the ID by which a call names this request. A request that has
// none yet takes the call's, which is the reply's own, so that the two stay tied.
func (t *Timer) nameFor(call *Timer) string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.state.isOpen() {
		return t.record.ID
	}
	if call.state == ended {
		t.facts.ID = cmp.Or(t.facts.ID, call.facts.ID)
	}
	return t.ensureID()
}

// A callView is what a request needs to know of one of its calls.
type callView struct {
	state             state
	start, first, end int64
	streamed, untimed bool
	attrs             profile.Attrs
}

func (t *Timer) viewAsCall() callView {
	t.mu.Lock()
	defer t.mu.Unlock()
	return callView{
		state:    t.state,
		start:    t.record.Start,
		first:    t.stream.followed.first,
		end:      t.record.End,
		streamed: t.stream.total.chunks > 0,
		untimed:  t.facts.Untimed,
		attrs:    t.record.Attrs,
	}
}

// learnFromCalls gives a request that has just ended the attributes of the call
// that served it, and the delay that the gateway added. It needs mu.
func (t *Timer) learnFromCalls() {
	if t.calls == nil {
		return
	}
	var views []callView
	for _, call := range t.calls.list {
		if v := call.viewAsCall(); v.state != tentative && v.state != discarded {
			views = append(views, v)
		}
	}
	if len(views) == 0 {
		return
	}
	r := &t.record
	answeredAt := r.End
	if r.Chunks > 0 {
		answeredAt = r.First
	}
	serving := servingCall(views, answeredAt)
	for key, value := range views[serving].attrs.All() {
		if r.Attrs.Get(key) == "" {
			t.putAttr(key, value)
		}
	}

	lostSome := t.calls.hasForgotten && t.calls.forgotten < r.First
	if r.Chunks == 0 || lostSome || views[serving].start > r.First {
		return
	}
	if waited, known := upstreamWait(views, serving, r.Start, r.First); known {
		t.added = r.First - r.Start - waited
		t.hasAdded = true
	}
}

// servingCall returns the position of the call whose reply the request passed on.
// That is the latest one that had answered by then, or else the latest of all.
func servingCall(views []callView, answeredAt int64) int {
	for i, v := range slices.Backward(views) {
		if (v.streamed && v.first <= answeredAt) || (v.state == ended && v.end <= answeredAt) {
			return i
		}
	}
	return len(views) - 1
}

// upstreamWait returns how much of the time from from to to a request spent waiting
// for its calls. The call that served it counts until its first token, so that a
// gateway that holds tokens back is seen to. A call that failed counts until the
// next began, since the pause before a retry is the upstream's doing too.
func upstreamWait(views []callView, serving int, from, to int64) (waited int64, known bool) {
	var waits interval.Set
	for i, v := range views {
		until := v.end
		switch {
		case i == serving && (v.untimed || (!v.streamed && v.state == running)):
			return 0, false
		case i == serving && v.streamed:
			until = v.first
		case v.state == running && views[serving].streamed:
			// It lost a race, and nobody waited for it once the winner had answered.
			until = views[serving].first
		case v.state == running:
			until = views[serving].end
		case v.state == failed && i+1 < len(views):
			until = max(v.end, views[i+1].start)
		}
		waited += waits.Cover(max(v.start, from), min(until, to))
	}
	return waited, true
}
