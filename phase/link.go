package phase

import "github.com/scope/scope/internal/format/reply"

// A linkedTimer is a Timer as a reader of its response sees it. It is a type of
// its own so that these methods stay out of the public API.
type linkedTimer Timer

func (l *linkedTimer) timer() *Timer { return (*Timer)(l) }

// Chunk records one arrival for one choice.
func (l *linkedTimer) Chunk(c reply.Chunk) {
	t := l.timer()
	if c.At.IsZero() {
		t.chunkAt(t.clock.now(), c)
		return
	}
	t.chunkAt(t.momentOf(c.At), c)
}

// Report records what the response has said so far.
func (l *linkedTimer) Report(f reply.Facts) { l.timer().report(f) }

// DefaultAttr sets an attribute, unless the request has that key already.
func (l *linkedTimer) DefaultAttr(key, value string) {
	if key == "" || value == "" {
		return
	}
	t := l.timer()
	t.update(func() {
		if t.record.Attrs.Get(key) == "" {
			t.putAttr(key, value)
		}
	})
}

// CountedByProgram reports whether the program has given the timer tokens itself.
func (l *linkedTimer) CountedByProgram() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.byProgram
}

// Confirm makes a tentative timer a request.
func (l *linkedTimer) Confirm() { l.timer().confirm() }

// Confirmed reports whether the timer is a request, or was one when it ended.
func (l *linkedTimer) Confirmed() bool {
	state := l.timer().currentState()
	return state != tentative && state != discarded
}

// Discard ends the timer without a record.
func (l *linkedTimer) Discard() { l.timer().discard() }
