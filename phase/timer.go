package phase

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/mask"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// A TimerOption describes a request.
type TimerOption struct {
	warmup bool
	parent *Timer
	since  time.Time
}

// Warmup keeps the request out of every figure but the count of warm-ups.
func Warmup() TimerOption { return TimerOption{warmup: true} }

// Upstream makes the request a gateway's call on behalf of parent.
func Upstream(parent *Timer) TimerOption { return TimerOption{parent: parent} }

// Since starts the request's clock at an earlier time.
func Since(start time.Time) TimerOption { return TimerOption{since: start} }

// A Timer times the tokens of one request. A nil Timer does nothing. Its
// methods are safe for concurrent use.
type Timer struct {
	clock clock
	inbox inbox

	mu       sync.Mutex
	stream   stream
	outcome  outcome
	end      int64
	failure  string
	label    string
	upstream *Timer // its latest call

	r      *Recorder
	warmup bool
	inner  bool // it is another timer's upstream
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
		if !o.since.IsZero() {
			t.stream.start = t.clock.now() - int64(max(time.Since(o.since), 0))
		}
	}
	if parent != nil {
		t.inner, t.warmup = true, t.warmup || parent.warmup
		parent.update(func() { parent.upstream = t })
	}
	if r != nil && !t.inner {
		r.requests.begin(t)
	}
	return t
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
	t.update(func() {
		if !t.stream.wasAdmitted {
			t.stream.wasAdmitted, t.stream.admitted = true, t.clock.now()
		}
	})
}

// SetLabel gives the request figures apart, with others of that label. The
// first label that is not empty stays.
func (t *Timer) SetLabel(label string) {
	t.update(func() {
		if t.label == "" {
			t.label = text.Clip(label, maxName)
		}
	})
}

// Token records that one token arrived.
func (t *Timer) Token() {
	if t == nil {
		return
	}
	hint, old, ok := t.inbox.next()
	now := nanotime() - t.clock.base // clock.now, which is too large to inline
	if t.clock.fake != nil {
		now = t.clock.now()
	}
	if !ok || !t.inbox.put(hint, old, now) {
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

	t.mu.Lock()
	first := t.outcome == stillOpen
	if first {
		t.collect()
		t.outcome, t.failure, t.end = how, failure, max(now, t.stream.last)
	}
	t.mu.Unlock()
	if first && t.r != nil {
		t.r.requests.end(t)
	}
}

// progress returns the output so far, and the worst stall since it was last asked.
func (t *Timer) progress() (tokens int64, worst profile.Gap) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.collect()
	worst, t.stream.worst = t.stream.worst, profile.Gap{}
	return t.stream.tokens(), worst
}

// ttft returns the time to the first token, if there has been one.
func (t *Timer) ttft() (int64, bool) {
	if t == nil {
		return 0, false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.collect()
	return t.stream.first - t.stream.start, t.stream.chunks > 0
}

// Summary returns this request's own figures, so far or in the end. Unlike a
// run's, they keep the timings of a request that did not succeed.
func (t *Timer) Summary() profile.Throughput {
	var tally profile.Tally
	if t == nil {
		return tally.Throughput()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.collect()
	end := t.end
	if t.outcome == stillOpen {
		end = t.clock.now()
	} else {
		tally.Latency.Add(end - t.stream.start)
	}
	t.countOutcome(&tally)
	t.stream.addUsage(&tally)
	t.stream.addTimings(&tally)
	tally.Wall, tally.OutputTokens = end-t.stream.start, t.stream.tokens()
	return tally.Throughput()
}

// countOutcome counts the request by how it ended, and reports whether it
// succeeded.
func (t *Timer) countOutcome(tally *profile.Tally) (ok bool) {
	switch n := &tally.Requests; {
	case t.outcome == stillOpen:
		n.Open++
	case t.warmup:
		n.Warmup++
	case t.outcome == cancelled:
		n.Cancelled++
	case t.outcome == failed:
		n.Failed++
		if tally.FirstError == "" {
			tally.FirstError = t.failure
		}
	case t.stream.tokens() == 0:
		n.Empty++
	default:
		n.OK++
		return true
	}
	return false
}
