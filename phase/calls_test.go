package phase

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/scope/scope/internal/format/reply"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

var errBusy = errors.New("busy")

// Each gateway sends its client the first token at 500 ms.
func TestAddedIsTheGatewaysOwnDelay(t *testing.T) {
	const absent = -1
	for name, c := range map[string]struct {
		calls func(g *rig, call func(ms float64) *Timer)
		added float64
	}{
		"one call": {func(g *rig, call func(float64) *Timer) { g.tokensAt(call(10), 480) }, 30},
		"tokens that the gateway held back": {func(g *rig, call func(float64) *Timer) {
			only := call(0)
			g.tokensAt(only, 100, 300)
			only.End(nil)
		}, 400},
		"a failed attempt, and a pause before the next": {func(g *rig, call func(float64) *Timer) {
			first := call(10)
			g.at(200)
			first.End(errBusy)
			g.tokensAt(call(400), 495)
		}, 15},
		"an attempt that failed in its stream": {func(g *rig, call func(float64) *Timer) {
			first := call(10)
			g.tokensAt(first, 50)
			g.at(300)
			first.End(errBusy)
			g.tokensAt(call(300), 495)
		}, 15},
		"a check by another model first": {func(g *rig, call func(float64) *Timer) {
			check := call(0)
			g.at(100)
			check.Usage(5, 1)
			check.End(nil)
			g.tokensAt(call(120), 500)
		}, 20},
		"a race that the first call wins": {func(g *rig, call func(float64) *Timer) {
			winner := call(10)
			call(100)
			g.tokensAt(winner, 450)
		}, 60},
		"a call that is not streamed": {func(g *rig, call func(float64) *Timer) {
			only := call(10)
			g.at(490)
			only.End(nil)
		}, 20},
		"a call that has not answered": {func(_ *rig, call func(float64) *Timer) { call(10) }, absent},
		"no call":                      {func(*rig, func(float64) *Timer) {}, absent},
		"more calls than are remembered": {func(g *rig, call func(float64) *Timer) {
			for i := range maxCalls {
				call(float64(i)).End(errBusy)
			}
			g.tokensAt(call(100), 490)
		}, absent},
	} {
		t.Run(name, func(t *testing.T) {
			run, _ := onRig(t, func(g *rig) {
				request := g.NewTimer()
				c.calls(g, func(ms float64) *Timer {
					g.at(ms)
					return g.NewTimer(Upstream(request))
				})
				g.tokensAt(request, 500)
				request.End(nil)
			})
			if c.added == absent {
				testenv.Absent(t, "added_ms", run.Throughput.AddedMS)
			} else {
				wantOne(t, "added_ms", run.Throughput.AddedMS, c.added)
			}
			if got := run.Throughput; got.OutputTokens != 1 || got.Requests != (profile.Requests{OK: 1}) {
				t.Errorf("the calls were counted as requests: %+v", got)
			}
		})
	}
}

func TestCallsNameTheRequestThatTheyServed(t *testing.T) {
	run, listed := onRig(t, func(g *rig) {
		request := g.NewTimer()
		request.SetID("abc")
		request.SetAttr("model", "asked")
		for _, backend := range []string{"down", "up"} {
			call := g.NewTimer(Upstream(request))
			call.SetAttr("backend", backend)
			call.SetAttr("model", "served")
			time.Sleep(100 * time.Millisecond)
			if backend == "down" {
				call.End(errBusy)
				continue
			}
			call.Add(2)
			request.Add(2)
			call.End(nil)
		}
		request.End(nil)
	})
	for _, call := range listed[:2] {
		if !call.Upstream || call.ParentID != "abc" {
			t.Errorf("a call is %+v", call)
		}
	}
	if r := listed[2]; r.Upstream || r.ParentID != "" || r.Attrs.String() != "backend=up model=asked" {
		t.Errorf("the request is %+v", r)
	}
	if got := run.Upstream; got.Requests != (profile.Requests{OK: 1, Failed: 1}) || got.OutputTokens != 2 || got.WallS != 0.2 {
		t.Errorf("upstream is %+v", got)
	}
	if len(run.Attrs["backend"]) != 1 || len(run.Slowest) != 1 {
		t.Errorf("the calls are among the requests: %v, %v", run.Attrs, run.Slowest)
	}
}

func TestRequestWithoutAnIDStaysTiedToItsCalls(t *testing.T) {
	for name, c := range map[string]struct {
		err    error
		wantID string
	}{
		"it takes a good reply's":  {nil, "reply"},
		"it is given one for good": {errBusy, "scope-1"},
	} {
		_, listed := onRig(t, func(g *rig) {
			request, reader := g.linked(reply.Link{})
			call, callReader := g.linked(reply.Link{}, Upstream(request))
			callReader.Report(reply.Facts{ID: "reply"})
			call.End(c.err)
			reader.Report(reply.Facts{ID: "too late"})
			request.End(nil)
		})
		for _, r := range listed {
			if (r.Upstream && r.ParentID != c.wantID) || (!r.Upstream && r.ID != c.wantID) {
				t.Errorf("%s: got %+v", name, r)
			}
		}
	}
}

func TestCallOfAWarmupIsOne(t *testing.T) {
	run, _ := onRig(t, func(g *rig) { g.NewTimer(Upstream(g.NewTimer(Warmup()))).End(nil) })
	if got := run.Upstream.Requests; got != (profile.Requests{Warmup: 1}) {
		t.Errorf("got %+v", got)
	}
}

func TestWhatConfirmsATentativeTimer(t *testing.T) {
	for name, c := range map[string]struct {
		do        func(*Timer, reply.Timer)
		confirmed bool
	}{
		"its names": {func(t *Timer, _ reply.Timer) {
			t.SetID("a")
			t.SetAttr("a", "b")
		}, false},
		"its status": {func(_ *Timer, r reply.Timer) { r.Report(reply.Facts{Status: 200}) }, false},
		"a token":    {func(t *Timer, _ reply.Timer) { t.Token() }, true},
		"a chunk":    {func(_ *Timer, r reply.Timer) { r.Chunk(word) }, true},
		"a count":    {func(t *Timer, _ reply.Timer) { t.Usage(3, 0) }, true},
		"admission":  {func(t *Timer, _ reply.Timer) { t.Admit() }, true},
		"an error":   {func(t *Timer, _ reply.Timer) { t.End(errBusy) }, true},
		"its reader": {func(_ *Timer, r reply.Timer) { r.Confirm() }, true},
	} {
		run, listed := onRig(t, func(g *rig) {
			timer, reader := g.linked(reply.Link{Tentative: true})
			g.at(100)
			c.do(timer, reader)
			timer.End(nil)
			if reader.Confirmed() != c.confirmed {
				t.Errorf("%s: Confirmed is %v", name, reader.Confirmed())
			}
		})
		switch {
		case !c.confirmed && (run.Throughput != nil || len(listed) > 0):
			t.Errorf("%s made it a request: %+v", name, run.Throughput)
		case c.confirmed && (len(listed) != 1 || run.Throughput.WallS != 0.1):
			t.Errorf("%s did not make it a request of 100 ms: %+v", name, listed)
		}
	}
}

// A handler on a route of its own makes a call, which ends at 100 ms.
func TestCallsOfATentativeTimerCountOnce(t *testing.T) {
	for name, c := range map[string]struct {
		then     func(g *rig, handler *Timer, reader reply.Timer)
		upstream bool
	}{
		"the handler streams the reply": {func(g *rig, handler *Timer, _ reply.Timer) {
			g.at(130)
			handler.Add(3)
			handler.End(nil)
		}, true},
		"the handler sends no tokens": {func(_ *rig, handler *Timer, _ reply.Timer) { handler.End(nil) }, false},
		"the handler is discarded":    {func(_ *rig, _ *Timer, reader reply.Timer) { reader.Discard() }, false},
		"the handler goes on":         {func(*rig, *Timer, reply.Timer) { time.Sleep(holdLimit + time.Second) }, false},
	} {
		t.Run(name, func(t *testing.T) {
			observed := 0
			run, listed := onRig(t, func(g *rig) {
				g.Observe(func(_ context.Context, _ time.Time, r profile.Request) {
					if !r.Upstream {
						observed++
					}
				})
				handler, reader := g.linked(reply.Link{Tentative: true})
				call := g.NewTimer(Upstream(handler))
				g.at(100)
				call.Add(3)
				call.End(nil)
				c.then(g, handler, reader)
				if got := g.snapshot().Throughput; got == nil || got.Requests.OK != 1 {
					t.Errorf("before Stop the run has %+v", got)
				}
			})
			got := run.Throughput
			if got.Requests != (profile.Requests{OK: 1}) || got.OutputTokens != 3 || listed[0].Upstream != c.upstream || observed != 1 {
				t.Errorf("got %+v from %+v, and %d were observed", got, listed, observed)
			}
			if c.upstream {
				wantOne(t, "added_ms", got.AddedMS, 30)
			} else {
				testenv.Near(t, "the rate", got.OutputTokensPerS, 30, 1e-9)
			}
		})
	}
}

func TestHeldCallsCountAtStop(t *testing.T) {
	run, _ := onRig(t, func(g *rig) {
		handler, _ := g.linked(reply.Link{Tentative: true})
		for range maxHeld + 1 {
			g.NewTimer(Upstream(handler)).End(nil)
		}
		if got := g.snapshot().Throughput.Requests.Empty; got != 1 {
			t.Errorf("%d calls found no room to be held, want 1", got)
		}
	})
	if got := run.Throughput.Requests; got != (profile.Requests{Empty: maxHeld + 1}) {
		t.Errorf("got %+v", got)
	}
}

func TestDiscardedRequestLeavesNoRecord(t *testing.T) {
	run, listed := onRig(t, func(g *rig) {
		timer, reader := g.linked(reply.Link{})
		g.tokensAt(timer, 50, 100)
		reader.Discard()
		g.at(1000)
		timer.End(nil)
	})
	if got := run.Throughput; got.Requests != (profile.Requests{}) || got.TTFTMS != nil || got.WallS != 0.1 || len(listed) > 0 {
		t.Errorf("got %+v and %+v", got, listed)
	}
}
