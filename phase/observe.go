package phase

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/profile"
)

// An Observer hears of each request on the goroutine that ends it. The
// request's times count from origin.
type Observer func(ctx context.Context, origin time.Time, request profile.Request)

// Observe adds an observer, until remove is called or the Recorder stops.
func (r *Recorder) Observe(o Observer) (remove func()) {
	change := func(edit func([]*Observer) []*Observer) {
		r.mu.Lock()
		defer r.mu.Unlock()
		list := edit(slices.Clone(*cmp.Or(r.observers.Load(), new([]*Observer))))
		r.observers.Store(&list)
	}
	change(func(list []*Observer) []*Observer { return append(list, &o) })
	return func() {
		change(func(list []*Observer) []*Observer {
			return slices.DeleteFunc(list, func(other *Observer) bool { return other == &o })
		})
	}
}

// finish takes in a timer that has ended, and so no longer changes.
func (r *Recorder) finish(t *Timer) {
	if !r.requests.end(t) {
		return
	}
	if t.measured && t.outcome == ended {
		r.window.end(t.end, t.stream.tokens())
	} else if t.measured {
		r.window.fail("a request in it failed: " + cmp.Or(t.failure, "it was cancelled"))
	}
	observers := r.observers.Load()
	if observers == nil {
		return
	}
	ctx, origin := t.ctx, time.Now().Add(-time.Duration(r.now()))
	if t.ctx = nil; ctx == nil {
		ctx = context.Background()
	}
	for _, o := range *observers {
		if err := guard.Call(func() { (*o)(ctx, origin, t.request()) }); err != nil {
			r.Add(profile.Record{Note: "a request was not exported after a " + err.Error()})
		}
	}
}

// request describes a timer that has ended.
func (t *Timer) request() profile.Request {
	s := &t.stream
	out := profile.Request{
		Start: s.start, First: s.first, Last: s.last, End: t.end, Chunks: s.chunks,
		PromptTokens: s.prompt, OutputTokens: s.tokens(), Label: t.label, Upstream: t.inner,
		Outcome: [...]string{ended: "ok", failed: "failed", cancelled: "cancelled"}[t.outcome],
	}
	if tpot, ok := s.tpot(); ok {
		out.TPOT = tpot
	}
	if t.warmup {
		out.Outcome = "warmup"
	} else if t.outcome == ended && out.OutputTokens == 0 {
		out.Outcome = "empty"
	}
	return out
}
