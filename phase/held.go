package phase

import (
	"cmp"
	"slices"
	"sync"
	"time"
)

// A call can end while its parent is still tentative. Whether it is an upstream call
// or a request in its own right is then not known, and it is held until that is settled.
const (
	maxHeld = 4096
	// holdLimit is how long a call is held before it counts as a request.
	holdLimit = 30 * time.Second
)

// heldCalls are the calls that wait for their parents, each with the timer of its limit.
type heldCalls struct {
	mu    sync.Mutex
	calls map[*Timer]*time.Timer
}

// hold reports whether there was room for the call.
func (h *heldCalls) hold(call *Timer, atLimit func()) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	if len(h.calls) >= maxHeld {
		return false
	}
	if h.calls == nil {
		h.calls = map[*Timer]*time.Timer{}
	}
	h.calls[call] = time.AfterFunc(holdLimit, atLimit)
	return true
}

// release reports whether the call was held. Only one caller gets true.
func (h *heldCalls) release(call *Timer) bool {
	h.mu.Lock()
	defer h.mu.Unlock()
	limit := h.calls[call]
	if limit == nil {
		return false
	}
	limit.Stop()
	delete(h.calls, call)
	return true
}

// releaseAll returns the calls that were held, in the order in which they began.
func (h *heldCalls) releaseAll() []*Timer {
	h.mu.Lock()
	defer h.mu.Unlock()
	var all []*Timer
	for call, limit := range h.calls {
		limit.Stop()
		all = append(all, call)
	}
	clear(h.calls)
	slices.SortFunc(all, func(a, b *Timer) int { return cmp.Compare(a.serial, b.serial) })
	return all
}

// finishCall counts a call that has ended, or holds it if it may.
func (r *Recorder) finishCall(call *Timer, mayHold bool) {
	parent := call.served()
	if mayHold && parent != nil && parent.currentState() == tentative && r.holdCall(call, parent) {
		return
	}
	r.countCall(call)
	r.notify(call)
}

func (r *Recorder) holdCall(call, parent *Timer) bool {
	held := r.held.hold(call, func() {
		if r.held.release(call) {
			r.finishCall(call, false)
		}
	})
	// The parent may have been settled just before the call was there to be released.
	if held && parent.currentState() != tentative && r.held.release(call) {
		r.finishCall(call, true)
	}
	return held
}

// countCall counts a call as an upstream call if it served a request, and otherwise
// as a request.
func (r *Recorder) countCall(call *Timer) {
	parent := call.served()
	parentID := ""
	isUpstream := parent != nil && parent.currentState() != tentative
	if isUpstream {
		parentID = parent.nameFor(call)
	}
	call.mu.Lock()
	call.record.Upstream = isUpstream
	call.record.ParentID = parentID
	if !isUpstream {
		call.takeStep()
		call.record.Outcome = call.outcomeName(call.record.OutputTokens)
	}
	call.mu.Unlock()
	r.finish(call)
}

// releaseCalls counts the calls that were held for a timer which has just been
// confirmed or has ended, and which has made calls.
func (t *Timer) releaseCalls() {
	t.mu.Lock()
	list := slices.Clone(t.calls.list)
	t.mu.Unlock()
	for _, call := range list {
		if t.r.held.release(call) {
			t.r.finishCall(call, true)
		}
	}
}
