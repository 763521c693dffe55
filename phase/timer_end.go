package phase

import (
	"cmp"
	"context"
	"errors"
	"io"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/mask"
	"github.com/scope/scope/internal/series/tallies"
	"github.com/scope/scope/profile"
)

// otherError is the kind of a failure of which nothing more is known.
const otherError = "error"

// An ending is how and when a request ended.
type ending struct {
	at      int64
	how     outcome
	failure string // the masked message
	kind    string
}

// End ends the request, as a failure if err is not nil. Only the first call counts.
func (t *Timer) End(err error) {
	if t == nil {
		return
	}
	e := ending{at: t.clock.now(), how: ended}
	if err != nil {
		t.confirm()
		e.describe(t.openContext(), err)
	}
	t.end(e)
}

func (t *Timer) endAt(at int64, how outcome, failure string) {
	t.end(ending{at: at, how: how, failure: failure})
}

// discard ends the timer without a record. The tokens and the time that the run
// has already counted for it stay.
func (t *Timer) discard() { t.end(ending{at: t.clock.now(), how: discarded}) }

// lose discards a timer some of whose tokens may never have been heard of.
func (t *Timer) lose() {
	t.update(func() { t.facts.Unread = true })
	t.discard()
}

// openContext returns the context of a request that has not ended, or nil.
func (t *Timer) openContext() (ctx context.Context) {
	t.update(func() { ctx = t.ctx })
	return ctx
}

// describe sets how a request ended from its error, and from its context if it has one.
func (e *ending) describe(ctx context.Context, err error) {
	e.how = failed
	// The error's own methods can panic, as on a nil pointer. It is still a failure.
	_ = guard.Call(func() {
		code := grpcCode(err)
		// A gRPC server that sends to a client who has left can get any code.
		clientLeft := code != "" && ctx != nil && errors.Is(ctx.Err(), context.Canceled)
		switch {
		case errors.Is(err, context.Canceled), code == "Canceled", clientLeft:
			e.how = cancelled
		case code == "DeadlineExceeded":
			e.kind = tallies.Timeout
		default:
			e.kind = cmp.Or(kindOf(err), cleanKind(code))
		}
	})
	if e.how == failed {
		e.failure = mask.Error(err)
	}
}

// grpcCode returns the name of the code in a gRPC status error, or "" for any other
// error. It goes by the text, so that scope need not import gRPC.
func grpcCode(err error) string {
	_, rest, isStatus := strings.Cut(err.Error(), "rpc error: code = ")
	if !isStatus {
		return ""
	}
	code, _, _ := strings.Cut(rest, " ")
	return code
}

// kindOf names the errors that every program can meet, and returns "" for others.
func kindOf(err error) string {
	var timed interface{ Timeout() bool }
	switch {
	case errors.Is(err, context.DeadlineExceeded), errors.As(err, &timed) && timed.Timeout():
		return tallies.Timeout
	case errors.Is(err, syscall.ECONNREFUSED), errors.Is(err, syscall.ECONNRESET), errors.Is(err, syscall.EPIPE):
		return "connection"
	case errors.Is(err, io.ErrUnexpectedEOF):
		return "cut_short"
	}
	return ""
}

func (t *Timer) end(e ending) {
	t.mu.Lock()
	was := t.state
	if was == tentative {
		e.how = discarded
	}
	if was.isOpen() {
		t.close(e)
	}
	t.mu.Unlock()
	if !was.isOpen() {
		return
	}

	if t.calls != nil {
		t.releaseCalls()
	}
	switch {
	case t.r == nil || was == tentative:
	case t.r.forward != nil:
		t.forwardEnd(e)
	case e.how == discarded:
		t.r.forget(t)
	case t.parent != nil:
		t.r.finishCall(t, true)
	default:
		t.r.finish(t)
		t.r.notify(t)
	}
}

// close completes the record. From here on, nothing that the program calls changes
// the timer. It needs mu.
func (t *Timer) close(e ending) {
	t.state = e.how
	if !t.facts.EndedAt.IsZero() {
		e.at = min(e.at, t.momentOf(t.facts.EndedAt))
	}
	t.rate = t.fill(&t.record, e.at)
	if e.how == failed {
		t.record.Error = e.failure
		t.record.ErrorKind = t.errorKind(e.kind)
	}
	t.learnFromCalls()
	if t.r != nil && t.r.forward == nil {
		t.ensureID()
		t.record.StartedAt = t.r.Origin().Add(time.Duration(t.record.Start))
	}
}

// errorKind prefers the status, then what the response said, then what the error says.
func (t *Timer) errorKind(ofError string) string {
	const firstErrorStatus = 400
	if t.facts.Status >= firstErrorStatus {
		return strconv.Itoa(t.facts.Status)
	}
	return cmp.Or(t.facts.ErrorKind, ofError, otherError)
}

// fill writes the request's counts and times into r, as of the moment end, and
// returns its rate. It needs mu.
func (t *Timer) fill(r *profile.Request, end int64) rate {
	s, f := &t.stream, &t.facts
	s.settle()
	r.End = max(end, r.Start, s.last)
	r.Status = f.Status
	r.PromptTokens = int64(f.Prompt)
	r.HasCached = f.HasCached
	r.CachedTokens = int64(f.Cached)
	if f.Prompt > 0 {
		r.CachedTokens = min(r.CachedTokens, r.PromptTokens)
	}
	r.OutputTokens, r.ReasoningTokens = s.output(f)
	r.Uncounted = f.Unread && r.OutputTokens == 0
	r.Outcome = t.outcomeName(r.OutputTokens)

	if s.total.chunks > 0 && !f.Untimed {
		r.Chunks = s.followed.all.chunks
		r.First = s.followed.first
		r.Last = s.last
		r.WorstGap = s.gaps.longest
	}
	if !r.HasQueue && f.QueueTime > 0 {
		r.HasQueue = true
		r.Queue = int64(f.QueueTime)
	}
	// A request cannot have been in the queue after its first token, or after its end.
	if waited, streamed := r.TTFT(); r.Queue > int64(r.Latency()) || (streamed && r.Queue > int64(waited)) {
		r.HasQueue = false
		r.Queue = 0
	}

	rate := s.rate(f, r)
	r.TPOT = rate.tpot()
	return rate
}

func (t *Timer) outcomeName(output int64) string {
	switch {
	case t.warmup:
		return profile.OutcomeWarmup
	case t.state == failed:
		return profile.OutcomeFailed
	case t.state == cancelled:
		return profile.OutcomeCancelled
	case output == 0 && !t.facts.Unread:
		return profile.OutcomeEmpty
	case t.stream.total.chunks == 0 && output > 0 && output <= int64(t.facts.Closing):
		// The model made nothing but the token that ends a reply.
		return profile.OutcomeEmpty
	}
	return profile.OutcomeOK
}

// finish counts a request that has ended.
func (r *Recorder) finish(t *Timer) {
	r.requests.end(t)
	switch {
	case !t.account.inWindow:
	case t.state == ended:
		r.window.end(t.record.End, t.record.OutputTokens)
	default:
		r.window.fail("a request in it failed: " + cmp.Or(t.record.Error, "it was cancelled"))
	}
}

// forget takes a discarded timer out of the open requests.
func (r *Recorder) forget(t *Timer) {
	r.requests.forget(t)
	if t.account.inWindow {
		r.window.fail("a request in it could not be followed to its end")
	}
}
