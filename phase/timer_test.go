package phase

import (
	"context"
	"errors"
	"math"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scope/scope/internal/format/reply"
	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

func TestOneRequestsRecordAndFigures(t *testing.T) {
	run, listed := onRig(t, func(g *rig) {
		g.at(1000)
		timer := g.NewTimer()
		timer.SetID("first")
		timer.SetID("abc")
		timer.SetID("")
		timer.SetLabel("")
		timer.SetLabel("llama")
		timer.SetLabel("later")
		timer.SetAttr("tenant", "nobody")
		g.at(1030)
		timer.Admit()
		g.at(1100)
		timer.Admit()
		timer.Reasoning(1)
		g.tokensAt(timer, 1120, 1130)
		g.at(1175)
		timer.Add(3)
		timer.SetAttr("tenant", "acme")
		timer.Usage(50, 6)
		timer.Usage(0, -1)
		timer.Cached(20)
		timer.Cached(-1)
		g.at(1200)
		timer.End(nil)

		g.at(1300)
		timer.Token()
		timer.SetID("late")
		timer.End(errors.New("late"))
	})
	wantJSON(t, "the record", listed, `[{"id":"abc","started_at":"2000-01-01T00:00:01Z","start_s":1,"outcome":"ok","label":"llama",`+
		`"attrs":{"tenant":"acme"},"prompt_tokens":50,"cached_tokens":20,"output_tokens":6,"reasoning_tokens":1,"chunks":4,`+
		`"queue_ms":30,"ttft_ms":100,"tpot_ms":15,"worst_gap_ms":45,"last_token_ms":175,"latency_ms":200}]`)

	for name, got := range map[string]*profile.Throughput{"run": run.Throughput, "label": run.Labels["llama"], "tenant": run.Attrs["tenant"]["acme"]} {
		t.Run(name, func(t *testing.T) {
			wantOne(t, "the queue", got.QueueMS, 30)
			wantOne(t, "prefill", got.PrefillMS, 70)
			wantOne(t, "TTFT", got.TTFTMS, 100)
			wantOne(t, "TTFO", got.TTFOMS, 120)
			wantOne(t, "TPOT", got.TPOTMS, 15)
			wantOne(t, "latency", got.LatencyMS, 200)
			if d := got.ITLMS; d.Count != 3 || d.Min != 10 || d.Mean != 25 || d.Max != 45 {
				t.Errorf("the gaps are %+v, want 20, 10 and 45", d)
			}
			testenv.Near(t, "the output rate", got.OutputTokensPerS, 6/0.2, 1e-9)
			testenv.Near(t, "the decode rate", got.DecodeTokensPerS, 5/0.075, 1e-9)
			testenv.Near(t, "tokens a chunk", got.TokensPerChunk, 1.5, 1e-9)
			testenv.Near(t, "the prompt", got.PromptTokens, 50, 0)
			testenv.Near(t, "cached tokens", got.CachedTokens, 20, 0)
			testenv.Near(t, "reasoning tokens", got.ReasoningTokens, 1, 0)
			if got.TokenSource != "engine" || got.Requests != (profile.Requests{OK: 1}) {
				t.Errorf("got %+v, counted by %q", got.Requests, got.TokenSource)
			}
		})
	}
}

func TestWhatWasNotMeasuredIsAbsentAndZeroIsNot(t *testing.T) {
	run, listed := onRig(t, func(g *rig) {
		bare := g.NewTimer()
		bare.Add(0)
		bare.Reasoning(-1)
		g.at(5)
		bare.End(nil)

		zeros := g.NewTimer()
		zeros.Admit()
		zeros.Cached(0)
		g.tokensAt(zeros, 10)
		zeros.End(nil)

		unread, reader := g.linked(reply.Link{})
		reader.Report(reply.Facts{Status: 200, Unread: true})
		unread.End(nil)
	})
	for i := range listed {
		listed[i].StartedAt = time.Time{}
	}
	wantJSON(t, "the records", listed, `[{"id":"scope-1","start_s":0,"outcome":"empty","output_tokens":0,"latency_ms":5},`+
		`{"id":"scope-2","start_s":0.005,"outcome":"ok","cached_tokens":0,"output_tokens":1,"chunks":1,"queue_ms":0,"ttft_ms":5,"last_token_ms":5,"latency_ms":5},`+
		`{"id":"scope-3","start_s":0.01,"outcome":"ok","status":200,"latency_ms":0}]`)
	got := run.Throughput
	testenv.Near(t, "cached tokens", got.CachedTokens, 0, 0)
	testenv.Absent(t, "reasoning tokens", got.ReasoningTokens)
	testenv.Absent(t, "TPOT", got.TPOTMS)
	if got.TokenSource != "chunks" || got.Unrated != nil {
		t.Errorf("the source is %q, and %v are unrated", got.TokenSource, got.Unrated)
	}
}

func TestImpossibleFiguresAreNotKept(t *testing.T) {
	_, listed := onRig(t, func(g *rig) {
		timer := g.NewTimer(Since(g.timeAt(5000)))
		g.tokensAt(timer, 10)
		g.at(20)
		timer.Admit()
		timer.Add(math.MaxInt)
		timer.Usage(10, 0)
		timer.Cached(99)
		g.at(30)
		timer.End(nil)
	})
	if r := listed[0]; r.Start != 0 || r.HasQueue || r.CachedTokens != 10 || r.OutputTokens != 1+mostTokens {
		t.Errorf("got %+v", r)
	}
}

func TestEnginesOwnTimesAreUsed(t *testing.T) {
	_, listed := onRig(t, func(g *rig) {
		timer, reader := g.linked(reply.Link{})
		g.at(100)
		reader.Chunk(reply.Chunk{At: g.timeAt(40), Answer: 1})
		reader.Chunk(reply.Chunk{})
		reader.Report(reply.Facts{ID: "reply", QueueTime: 15 * time.Millisecond, EndedAt: g.timeAt(60)})
		reader.Report(reply.Facts{})
		timer.End(nil)
	})
	if r := listed[0]; r.ID != "reply" || r.Chunks != 1 || r.First != 40e6 || r.End != 60e6 || r.Queue != 15e6 || !r.HasQueue {
		t.Errorf("got %+v", r)
	}
}

func TestSummaryNeedsNoRecorder(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		timer := (*Recorder)(nil).NewTimer()
		timer.SetAttr("a", "b")
		for _, wait := range []time.Duration{100, 20, 40} {
			time.Sleep(wait * time.Millisecond)
			timer.Token()
		}
		time.Sleep(40 * time.Millisecond)
		open := timer.Summary()
		timer.End(errors.New("no"))
		time.Sleep(time.Second)
		ended := timer.Summary()

		for _, got := range []profile.Throughput{open, ended} {
			wantOne(t, "TTFT", got.TTFTMS, 100)
			wantOne(t, "TPOT", got.TPOTMS, 30)
			testenv.Near(t, "the rate", got.OutputTokensPerS, 3/0.2, 1e-9)
		}
		testenv.Absent(t, "an open request's latency", open.LatencyMS)
		wantOne(t, "latency", ended.LatencyMS, 200)
		if open.Requests != (profile.Requests{Open: 1}) || ended.Requests != (profile.Requests{Failed: 1}) {
			t.Errorf("got %+v and then %+v", open.Requests, ended.Requests)
		}
	})
}

func TestNilTimerDoesNothing(t *testing.T) {
	var timer *Timer
	timer.SetID("a")
	timer.SetLabel("a")
	timer.SetAttr("a", "b")
	timer.Admit()
	timer.Token()
	timer.Add(2)
	timer.Reasoning(2)
	timer.Usage(1, 2)
	timer.Cached(1)
	timer.End(errors.New("no"))
	if got := timer.Summary(); got.OutputTokens != 0 || got.Requests != (profile.Requests{}) {
		t.Errorf("got %+v", got)
	}
}

func TestOpenRequestsCountAsTheyGo(t *testing.T) {
	run, _ := onRig(t, func(g *rig) {
		streamed, counted := g.NewTimer(), g.NewTimer()
		g.tokensAt(streamed, evenly(10, 10, 10)...)
		counted.Usage(0, 5)
		if got := g.snapshot().Throughput; got.OutputTokens != 15 || got.Requests.Open != 2 || got.WallS != 0.1 {
			t.Errorf("the snapshot has %+v", got)
		}
		// The engine's count takes three tokens back, but a tick's counter never falls.
		streamed.Usage(0, 7)
		streamed.End(nil)
		want := map[string]float64{series.Tokens: 15, series.Requests: 1, series.OpenRequests: 1, series.RequestWall: 100e6}
		values := g.requests.appendCounters(nil, g.now())
		for name, value := range want {
			if got, _ := values.Get(name); got != value {
				t.Errorf("%s is %v, want %v", name, got, value)
			}
		}
		g.Stop()
		g.at(500)
		counted.Token()
		counted.Usage(0, 50)
		counted.End(nil)
		g.NewTimer().End(nil)
	})
	if got := run.Throughput; got.OutputTokens != 12 || got.Requests != (profile.Requests{OK: 1, Open: 1}) || got.WallS != 0.1 {
		t.Errorf("the run has %+v", got)
	}
}

func TestSharedTimerLosesNoToken(t *testing.T) {
	const goroutines, each = 8, 5000
	run, _ := onRig(t, func(g *rig) {
		timer := g.NewTimer()
		var all sync.WaitGroup
		for range goroutines {
			all.Go(func() {
				for i := range each {
					timer.Token()
					if i%500 == 0 {
						time.Sleep(time.Millisecond)
						timer.Summary()
						g.requests.appendCounters(nil, g.now())
					}
				}
			})
		}
		all.Wait()
		timer.End(nil)
	})
	if got := run.Throughput; got.OutputTokens != goroutines*each || got.ITLMS.Count != goroutines*each-1 {
		t.Errorf("%d tokens and %d gaps, want %d and one fewer", got.OutputTokens, got.ITLMS.Count, goroutines*each)
	}
}

func TestTokenAllocatesNothing(t *testing.T) {
	timer := NewRecorder(nil).NewTimer()
	allocations := testing.AllocsPerRun(1000, func() {
		timer.Token()
		timer.Add(2)
		timer.Reasoning(1)
	})
	if allocations != 0 {
		t.Errorf("%v allocations", allocations)
	}
}

func TestObserversGetEveryFact(t *testing.T) {
	type key struct{}
	var seen []profile.Request
	run, listed := onRig(t, func(g *rig) {
		g.Observe(func(context.Context, time.Time, profile.Request) { panic("no") })
		remove := g.Observe(func(ctx context.Context, origin time.Time, r profile.Request) {
			if !origin.Equal(g.start) || (ctx.Value(key{}) != nil) != (r.ID == "a") {
				t.Errorf("%s came with the origin %v and the context %v", r.ID, origin, ctx)
			}
			seen = append(seen, r)
		})
		timer := g.NewTimer(InContext(context.WithValue(context.Background(), key{}, true)))
		timer.SetID("a")
		g.tokensAt(timer, evenly(40, 10, 10)...)
		timer.End(nil)
		failing := g.NewTimer()
		g.tokensAt(failing, 500, 510)
		failing.End(errors.New("no"))
		remove()
		g.at(600)
		g.NewTimer().End(nil)
	})
	if len(seen) != 2 || seen[0].Gaps.Count() != 39 || seen[1].Gaps != nil {
		t.Fatalf("the observer saw %+v", seen)
	}
	seen[0].Gaps = nil
	if seen[0] != listed[0] || seen[1] != listed[1] {
		t.Errorf("the observer saw %+v, and the batch has %+v", seen, listed)
	}
	testenv.Mentions(t, run.Notes, "not exported after a panic")
}
