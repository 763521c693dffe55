package scope

import (
	"context"
	"time"

	"github.com/scope/scope/internal/session"
	"github.com/scope/scope/phase"
	"github.com/scope/scope/profile"
)

// A TokenTimer times one request: its first token, the gaps between tokens, and
// its end. A nil or zero TokenTimer does nothing.
type TokenTimer struct{ timer *phase.Timer }

// A TimerOption describes a request.
type TimerOption = phase.TimerOption

// Warmup marks a request as a warm-up. It is counted, and adds to no other figure.
func Warmup() TimerOption { return phase.Warmup() }

// Since starts a request's clock at an earlier time, such as when it arrived
// or was due to be sent.
func Since(start time.Time) TimerOption { return phase.Since(start) }

// Upstream marks a request as a gateway's call to an engine on behalf of parent.
// Its figures are kept apart, so that tokens count once, and the difference
// between the two first tokens is the delay that the gateway adds.
func Upstream(parent *TokenTimer) TimerOption { return phase.Upstream(parent.get()) }

// InContext names the context that a request is made in, so that its
// OpenTelemetry span joins the trace there. It does not cancel the timer.
func InContext(ctx context.Context) TimerOption { return phase.InContext(ctx) }

// NewTokenTimer starts the clock of one request in the current profile. With
// no profile it still times the request, for [TokenTimer.Summary].
func NewTokenTimer(opts ...TimerOption) *TokenTimer {
	return &TokenTimer{session.Recorder.Load().NewTimer(opts...)}
}

// NewTokenTimer starts the clock of one request in p. If p is switched off, so
// is the timer: it reads no clock, and its summary is empty.
func (p *Profile) NewTokenTimer(opts ...TimerOption) *TokenTimer {
	if !p.active() {
		return &TokenTimer{}
	}
	return &TokenTimer{p.recorder().NewTimer(opts...)}
}

func (t *TokenTimer) get() *phase.Timer {
	if t == nil {
		return nil
	}
	return t.timer
}

// Admit records that the engine has taken the request from its queue, which
// splits the time to the first token into queueing and prefill.
func (t *TokenTimer) Admit() { t.get().Admit() }

// SetLabel also counts the request under a label, such as its model or tenant.
// The first label given stays. A profile keeps apart the 64 labels with the most
// requests. For more than one such name, use [TokenTimer.SetAttr].
func (t *TokenTimer) SetLabel(label string) { t.get().SetLabel(label) }

// SetID names the request, so that it can be found again with "scope requests --id"
// and matched with the program's logs. The last ID that is not empty stays. Set it
// before the request makes upstream calls, since each names it as it ends.
//
// An ID is cut to 128 bytes, and credentials in it are masked.
func (t *TokenTimer) SetID(id string) { t.get().SetID(id) }

// SetAttr gives the request an attribute, such as its tenant or route. It can be
// called at any time before the end, and the last value for a key stays. An empty
// value removes the key.
//
// A profile gives figures for 8 keys, and for the 64 values of each that have the
// most requests. Keys are cut to 64 bytes and values to 128, and credentials are masked.
func (t *TokenTimer) SetAttr(key, value string) { t.get().SetAttr(key, value) }

// Cached gives the part of the prompt that the engine took from its cache and did
// not compute. The prompt given to [TokenTimer.Usage] includes it. Zero means that
// nothing was cached.
func (t *TokenTimer) Cached(promptTokens int) { t.get().Cached(promptTokens) }

// Token records that one token arrived.
func (t *TokenTimer) Token() {
	// The check is repeated here so that a timer that is switched off costs no call.
	if t != nil && t.timer != nil {
		t.timer.Token()
	}
}

// Add records that n tokens arrived together.
func (t *TokenTimer) Add(n int) { t.get().Add(n) }

// Reasoning is Add for tokens that are not part of the answer: reasoning, or a
// tool call. They count toward everything but the time to the first answer token,
// and are reported as reasoning_tokens.
func (t *TokenTimer) Reasoning(n int) { t.get().Reasoning(n) }

// Usage gives the engine's own counts, which win over those of Token and Add.
// Pass 0 for one that is not known. If output is far above the tokens that were
// timed, and the rest could have been made before the first of them, the request
// gets no TPOT and the run gets a note.
func (t *TokenTimer) Usage(prompt, output int) { t.get().Usage(prompt, output) }

// End ends the request. Only the first End or Fail counts, so End can be deferred.
func (t *TokenTimer) End() { t.get().End(nil) }

// Fail ends the request as failed or, if err is context.Canceled, as cancelled.
// So it does for gRPC's Canceled status. Either way the request stays out of the
// profile's latencies. A nil err is the same as End.
func (t *TokenTimer) Fail(err error) { t.get().End(err) }

// Summary returns the figures of this request alone, so far or in the end.
func (t *TokenTimer) Summary() profile.Throughput { return t.get().Summary() }
