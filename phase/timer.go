package phase

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/scope/scope/internal/format/marker"
	"github.com/scope/scope/internal/format/reply"
	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/mask"
	"github.com/scope/scope/internal/text"
)

// A TimerOption describes a request.
type TimerOption struct {
	warmup bool
	parent *Timer
	since  time.Time
	ctx    context.Context
	link   *reply.Link
}

// Warmup keeps the request out of every figure but the count of warm-ups.
func Warmup() TimerOption { return TimerOption{warmup: true} }

// Upstream makes the request a gateway's call on behalf of parent.
func Upstream(parent *Timer) TimerOption { return TimerOption{parent: parent} }

// Since starts the request's clock at an earlier time.
func Since(start time.Time) TimerOption { return TimerOption{since: start} }

// InContext gives observers the context that the request was made in.
func InContext(ctx context.Context) TimerOption { return TimerOption{ctx: ctx} }

// Link is for scope's own readers of responses. It sets *to to the side of the
// new timer that takes what a response says. A switched-off profile leaves *to alone.
func Link(to *reply.Link) TimerOption { return TimerOption{link: to} }

type linked struct{ t *Timer }

func (l linked) Chunk(c reply.Chunk) {
	if n := c.Tokens(); n > 0 {
		l.t.add(l.t.clock.now(), int64(n), c.Answer > 0)
	}
}

func (l linked) Report(f reply.Facts) { l.t.Usage(f.Prompt, f.Output) }

func (l linked) DefaultAttr(_, _ string) {}
func (l linked) CountedByProgram() bool  { return false }
func (l linked) Confirm()                {}
func (l linked) Discard()                {}

// SetID names the request.
func (t *Timer) SetID(string) {}

// SetAttr gives the request an attribute.
func (t *Timer) SetAttr(_, _ string) {}

// Cached gives the part of the prompt that the engine did not compute.
func (t *Timer) Cached(int) {}

// Origin returns the time of day at which the Recorder's clock began.
func (r *Recorder) Origin() time.Time { return time.Now().Add(-time.Duration(r.now())).UTC() }

// A Timer times the tokens of one request. A nil Timer does nothing. Its
// methods are safe for concurrent use.
type Timer struct {
	clock clock
	plain bool // its clock is real, and it has no forwarder
	inbox inbox
	id    string // with a forwarder

	mu       sync.Mutex
	stream   stream
	outcome  outcome
	end      int64
	failure  string
	label    string
	upstream *Timer // its latest call

	r        *Recorder
	ctx      context.Context // kept only for observers
	warmup   bool
	measured bool // it is in the window
	inner    bool // it is another timer's upstream
	// These belong to requests.mu.
	first    bool  // the profile's first, warm-ups apart
	tracked  int   // position in requests.open, or -1
	reported int64 // tokens already counted in the totals
}

type outcome uint8

const (
	stillOpen outcome = iota
	ended
	failed
	cancelled
)

// NewTimer starts the clock of one request. On a nil Recorder the timer keeps
// only its own summary.
func (r *Recorder) NewTimer(opts ...TimerOption) *Timer {
	t := &Timer{r: r, tracked: -1}
	if r == nil {
		t.clock = newClock()
	} else {
		t.clock, t.stream.start = r.clock, r.now()
	}
	var parent *Timer
	for _, o := range opts {
		t.warmup, parent = t.warmup || o.warmup, cmp.Or(o.parent, parent)
		if o.ctx != nil && r != nil && r.observers.Load() != nil {
			t.ctx = o.ctx
		}
		if o.link != nil {
			o.link.Timer = linked{t}
		}
		if !o.since.IsZero() {
			t.stream.start = t.clock.now() - int64(max(time.Since(o.since), 0))
		}
	}
	if parent != nil {
		t.inner, t.warmup = true, t.warmup || parent.warmup
		parent.update(func() { parent.upstream = t })
	}
	switch {
	case r == nil:
	case r.forward == nil && !t.inner:
		r.enlist(t)
	case r.forward != nil && !t.inner:
		t.id = r.forward.newID()
		r.forward.emit(marker.Event{Event: marker.Request, ID: t.id, Warmup: t.warmup}, t.clock.now()-t.stream.start)
	}
	t.plain = t.clock.fake == nil && t.id == ""
	return t
}

// enlist counts a new timer in the window and the totals.
func (r *Recorder) enlist(t *Timer) {
	if w := r.window; w != nil && w.Group == "" && !t.warmup {
		t.warmup, t.measured = w.begin(t.stream.start)
	}
	r.requests.begin(t)
}

// update changes a timer that has not ended.
func (t *Timer) update(change func()) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.outcome == stillOpen {
		change()
	}
}

// Admit records that the request has left the queue. Only the first call counts.
func (t *Timer) Admit() {
	if t != nil {
		t.admitAt(t.clock.now())
	}
}

func (t *Timer) admitAt(now int64) {
	t.update(func() {
		if !t.stream.wasAdmitted {
			t.stream.wasAdmitted, t.stream.admitted = true, now
			t.tell(marker.Event{Event: marker.Admit})
		}
	})
}

// SetLabel gives the request figures apart, with others of that label. The
// first label that is not empty stays.
func (t *Timer) SetLabel(label string) {
	t.update(func() {
		if t.label == "" {
			if t.label = text.Clip(label, maxName); label != "" {
				t.tell(marker.Event{Event: marker.Label, Name: t.label})
			}
		}
	})
}

// Token records that one token arrived.
func (t *Timer) Token() {
	if t == nil {
		return
	}
	if !t.plain {
		t.add(t.clock.now(), 1, true)
		return
	}
	hint, old, ok := t.inbox.next()
	// This is clock.now, which is too large to inline.
	if now := nanotime() - t.clock.base; !ok || !t.inbox.put(hint, old, now) {
		t.add(now, 1, true)
	}
}

// Add records that n answer tokens arrived together.
func (t *Timer) Add(n int) {
	if n == 1 {
		t.Token()
	} else if t != nil && n > 0 {
		t.add(t.clock.now(), int64(n), true)
	}
}

// Reasoning is Add for tokens that are not part of the answer.
func (t *Timer) Reasoning(n int) {
	if t != nil && n > 0 {
		t.add(t.clock.now(), int64(n), false)
	}
}

func (t *Timer) add(now, n int64, answer bool) {
	t.mu.Lock()
	t.collect()
	if t.outcome == stillOpen {
		t.stream.chunk(now, n, answer)
		if t.id != "" {
			t.tell(marker.Event{Event: map[bool]string{true: marker.Token, false: marker.Reasoning}[answer], Tokens: int(n)})
		}
	}
	t.mu.Unlock()
}

// collect moves the inbox into the stream. It needs mu.
func (t *Timer) collect() {
	var buf [inboxSize]int64
	if times := t.inbox.take(&buf); t.outcome == stillOpen {
		t.stream.singles(times)
	}
}

// Usage gives the engine's own counts, which win over those of Token and Add.
// A count of zero or less leaves that figure as it was.
func (t *Timer) Usage(prompt, output int) {
	t.update(func() {
		t.tell(marker.Event{Event: marker.Usage, Prompt: prompt, Tokens: max(output, 0)})
		if prompt > 0 {
			t.stream.prompt = int64(prompt)
		}
		if output > 0 {
			t.stream.engineTokens = int64(output)
		}
	})
}

// End ends the request, as a failure if err is not nil. Only the first call counts.
func (t *Timer) End(err error) {
	if t == nil {
		return
	}
	now, how, failure := t.clock.now(), ended, ""
	if err != nil {
		how, failure = failed, mask.Error(err)
		// A nil pointer in an error can panic in its Unwrap; it is still a failure.
		_ = guard.Call(func() {
			if errors.Is(err, context.Canceled) {
				how, failure = cancelled, ""
			}
		})
	}
	t.endAt(now, how, failure)
}

func (t *Timer) endAt(now int64, how outcome, failure string) {
	t.mu.Lock()
	first := t.outcome == stillOpen
	if first {
		t.collect()
		t.outcome, t.failure, t.end = how, failure, max(now, t.stream.last)
	}
	t.mu.Unlock()
	switch {
	case !first || t.r == nil:
	case t.r.forward == nil:
		t.r.finish(t)
	default:
		t.tell(marker.Event{Event: [...]string{ended: marker.End, failed: marker.Fail, cancelled: marker.Cancel}[how], Name: failure})
	}
}
