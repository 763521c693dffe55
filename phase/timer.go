package phase

import (
	"context"
	"sync"
	"time"

	"github.com/scope/scope/internal/format/reply"
	"github.com/scope/scope/profile"
)

// A TimerOption describes a request.
type TimerOption struct {
	warmup bool
	parent *Timer
	since  time.Time
	ctx    context.Context
	link   *reply.Link
}

// Warmup keeps the request out of every figure but those of the warm-ups.
func Warmup() TimerOption { return TimerOption{warmup: true} }

// Upstream makes the request a gateway's call on behalf of parent.
func Upstream(parent *Timer) TimerOption { return TimerOption{parent: parent} }

// Since starts the request's clock at an earlier time.
func Since(start time.Time) TimerOption { return TimerOption{since: start} }

// InContext gives observers the context that the request was made in.
func InContext(ctx context.Context) TimerOption { return TimerOption{ctx: ctx} }

// Link joins the timer to one of scope's own readers of responses, such as package
// scopehttp. Other programs have no use for it.
func Link(to *reply.Link) TimerOption { return TimerOption{link: to} }

// A Timer times the tokens of one request. A nil Timer does nothing. Its
// methods are safe for concurrent use.
type Timer struct {
	// These are set when the timer is made.
	r      *Recorder // nil for a timer that keeps only its own summary
	clock  clock
	serial int64  // its number within the run
	parent *Timer // the request that it is a call for, or nil

	// The lock of a call may be taken while its parent's is held, but not the other
	// way round. The Recorder's locks come after both.
	mu     sync.Mutex
	state  state
	ctx    context.Context // the one that it was made in, until it has ended
	calls  *calls          // its upstream calls, or nil
	id     string          // what a forwarder knows it by, or empty
	warmup bool
	// byProgram means that the program has counted tokens on it, and not only a
	// reader of its response.
	byProgram bool
	// record is filled in as the facts come, and is whole once the request has ended.
	record  profile.Request
	facts   reply.Facts // what the engine has said
	account account

	// These are worked out when it ends.
	rate     rate
	added    int64 // the delay that a gateway added, if hasAdded
	hasAdded bool

	// The stream is large and nearly free of pointers. In last place, it costs the
	// garbage collector nothing.
	stream stream
}

// A state is where a timer is in its life.
type state uint8

const (
	// A tentative timer may turn out not to be a request, and counts nowhere yet.
	tentative state = iota
	running
	// The next three are the ways in which a request ends.
	ended
	failed
	cancelled
	// A discarded timer has ended and leaves no record.
	discarded
)

// outcome is a state in which a timer has ended.
type outcome = state

func (s state) isOpen() bool { return s == tentative || s == running }

// NewTimer starts the clock of one request. On a nil Recorder the timer keeps
// only its own summary.
func (r *Recorder) NewTimer(opts ...TimerOption) *Timer {
	t := r.blankTimer()
	now := t.clock.now()
	t.record.Start = now
	isTentative := false
	for _, o := range opts {
		if o.warmup {
			t.warmup = true
		}
		if o.parent != nil {
			t.parent = o.parent
		}
		if !o.since.IsZero() {
			t.record.Start = t.momentOf(o.since)
		}
		if o.ctx != nil {
			t.ctx = o.ctx
		}
		if o.link != nil {
			o.link.Timer = (*linkedTimer)(t)
			isTentative = o.link.Tentative
		}
	}
	t.joinParent()
	if !isTentative {
		t.confirm()
	}
	return t
}

// newTimerAt starts the timer of a request that began at start, in another process.
func (r *Recorder) newTimerAt(start int64, warmup bool) *Timer {
	t := r.blankTimer()
	t.record.Start = start
	t.warmup = warmup
	t.confirm()
	return t
}

func (r *Recorder) blankTimer() *Timer {
	if r == nil {
		return &Timer{clock: newClock()}
	}
	return &Timer{r: r, clock: r.clock, serial: r.serials.Add(1)}
}

// momentOf turns a time into a reading of the timer's clock. A time in the future
// counts as now.
func (t *Timer) momentOf(at time.Time) int64 {
	// The limit keeps sums of such moments far from overflowing.
	const oldest = 365 * 24 * time.Hour
	now := t.clock.now()
	return now - int64(min(max(time.Since(at), 0), oldest))
}

// confirm makes a tentative timer a request.
func (t *Timer) confirm() {
	t.mu.Lock()
	wasTentative := t.state == tentative
	if wasTentative {
		t.begin()
	}
	hasCalls := t.calls != nil
	t.mu.Unlock()
	if wasTentative && hasCalls {
		t.releaseCalls()
	}
}

// begin starts to count the request. It needs mu.
func (t *Timer) begin() {
	t.state = running
	switch {
	case t.r == nil || t.parent != nil:
		// An upstream call counts only once it has ended.
	case t.r.forward != nil:
		t.forwardBegin()
	default:
		t.takeStep()
		t.r.requests.begin(t)
	}
}

// takeStep gives the request its place in a window of requests, if there is one.
func (t *Timer) takeStep() {
	if w := t.r.window; w != nil && w.Group == "" && !t.warmup {
		t.warmup, t.account.inWindow = w.begin(t.record.Start)
	}
}

// update changes a timer that has not ended, under its lock.
func (t *Timer) update(change func()) {
	if t == nil {
		return
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.state.isOpen() {
		change()
	}
}
