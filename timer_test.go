package scope_test

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// request plays one request; at waits until that many ms after its start.
func request(play func(timer *scope.TokenTimer, at func(ms int)), opts ...scope.TimerOption) *scope.TokenTimer {
	start := time.Now()
	timer := scope.NewTokenTimer(opts...)
	defer timer.End()
	play(timer, func(ms int) { time.Sleep(time.Until(start.Add(time.Duration(ms) * time.Millisecond))) })
	return timer
}

// steady plays n tokens, evenly spread over total ms.
func steady(n, total int) func(*scope.TokenTimer, func(int)) {
	return func(timer *scope.TokenTimer, at func(int)) {
		for i := range n {
			at((i + 1) * total / n)
			timer.Token()
		}
	}
}

// extremes returns the one or two values of a small distribution.
func extremes(d *profile.Dist) []float64 {
	if d == nil {
		return nil
	}
	return []float64{d.Min, d.Max}[:min(d.Count, 2)]
}

func TestKnownAnswers(t *testing.T) {
	type ms = []float64
	type answer struct {
		TTFT, TTFO, Gaps, TPOT ms
		Tokens                 int64
		Decode                 float64
		Source                 string
	}
	for name, c := range map[string]struct {
		play func(*scope.TokenTimer, func(int))
		want answer
	}{
		"reasoning, then the answer": {func(t *scope.TokenTimer, at func(int)) {
			at(5)
			t.Add(0)
			at(100)
			t.Reasoning(1)
			at(120)
			t.Token()
			at(180)
			t.Add(3)
			at(200)
			t.Usage(0, 5)
		}, answer{ms{100}, ms{120}, ms{20, 60}, ms{20}, 5, 50, "engine"}},
		"one token": {
			func(t *scope.TokenTimer, at func(int)) {
				at(2)
				t.Add(0)
				at(300)
				t.Token()
			},
			answer{ms{300}, ms{300}, nil, nil, 1, 0, "chunks"},
		},
		"a chunk of four": {
			func(t *scope.TokenTimer, at func(int)) {
				at(100)
				t.Token()
				at(140)
				t.Add(4)
			},
			answer{ms{100}, ms{100}, ms{40}, ms{10}, 5, 100, "chunks"},
		},
		"a large first chunk": {
			func(t *scope.TokenTimer, at func(int)) {
				at(100)
				t.Add(9)
				at(120)
				t.Token()
			},
			answer{ms{100}, ms{100}, ms{20}, ms{20}, 10, 50, "chunks"},
		},
		"late usage is no token": {
			func(t *scope.TokenTimer, at func(int)) {
				at(100)
				t.Token()
				at(120)
				t.Token()
				at(500)
				t.Usage(7, 2)
			},
			answer{ms{100}, ms{100}, ms{20}, ms{20}, 2, 50, "engine"},
		},
		"the engine counts fewer": {
			func(t *scope.TokenTimer, at func(int)) {
				at(100)
				t.Token()
				at(1600)
				t.Add(8)
				at(3000)
				t.Usage(0, 4)
			},
			answer{ms{100}, ms{100}, ms{1500}, ms{500}, 4, 2, "engine"},
		},
		"not streamed": {func(t *scope.TokenTimer, at func(int)) {
			at(80)
			t.Usage(3, 8)
		}, answer{Tokens: 8, Source: "engine"}},
		"empty": {func(_ *scope.TokenTimer, at func(int)) { at(50) }, answer{}},
	} {
		t.Run(name, func(t *testing.T) {
			var alone profile.Throughput
			synctest.Test(t, func(*testing.T) { alone = request(c.play).Summary() })
			profiled := simulate(t, func(*scope.Profile) { request(c.play) }).Throughput
			for where, g := range map[string]*profile.Throughput{"in a profile": profiled, "without one": &alone} {
				got := answer{extremes(g.TTFTMS), extremes(g.TTFOMS), extremes(g.ITLMS), extremes(g.TPOTMS), g.OutputTokens, 0, g.TokenSource}
				if g.DecodeTokensPerS != nil {
					got.Decode = *g.DecodeTokensPerS
				}
				if !reflect.DeepEqual(got, c.want) || (g.Requests.Empty == 1) != (c.want.Tokens == 0) {
					t.Errorf("%s: got %+v and %+v, want %+v", where, got, g.Requests, c.want)
				}
			}
		})
	}
}

func TestRateIsNotAMeanOfRates(t *testing.T) {
	run := simulate(t, func(*scope.Profile) {
		request(steady(10, 1000))
		time.Sleep(3 * time.Second) // idle time is not part of it either
		request(steady(100, 9000))
	})
	testenv.Near(t, "tokens/s", run.Throughput.OutputTokensPerS, 11, 1e-9)
	testenv.Mentions(t, run.Notes, "only the maximum for: ttft_ms, ttfo_ms, tpot_ms")
}

func TestTwoStreamsInOneSecond(t *testing.T) {
	run := simulate(t, func(*scope.Profile) {
		var wg sync.WaitGroup
		for range 2 {
			wg.Go(func() { request(steady(100, 1000)) })
		}
		wg.Wait()
	})
	testenv.Near(t, "the run's rate", run.Throughput.OutputTokensPerS, 200, 1e-9)
	testenv.Near(t, "a stream's rate", run.Throughput.DecodeTokensPerS, 100, 1e-9)
}

// Each lasts 1 s and starts 100 ms after the last: 1.7 s from first to last.
func TestEightOverlappingStreams(t *testing.T) {
	run := simulate(t, func(*scope.Profile) {
		var wg sync.WaitGroup
		for i := range 8 {
			span := scope.Phase(fmt.Sprint("request ", i), scope.Group("decode"))
			wg.Go(func() {
				defer span.End()
				request(steady(50, 1000))
				span.AddTokens(50)
			})
			time.Sleep(100 * time.Millisecond)
		}
		wg.Wait()
	})
	g := run.Groups["decode"]
	testenv.Near(t, "wall", &g.WallS, 1.7, 1e-9)
	testenv.Near(t, "busy", &g.BusyS, 8, 1e-9)
	testenv.Near(t, "the group's rate", g.TokensPerS, 400/1.7, 1e-9)
	testenv.Near(t, "the run's rate", run.Throughput.OutputTokensPerS, 400/1.7, 1e-9)
	testenv.Near(t, "ITL", &run.Throughput.ITLMS.P99, 20, 0)
}

func TestOnlySuccessesEnterTheLatencies(t *testing.T) {
	run := simulate(t, func(*scope.Profile) {
		request(steady(5, 5000), scope.Warmup())
		for _, err := range []error{errors.New("boom, key=abc"), fmt.Errorf("read: %w", context.Canceled)} {
			request(func(timer *scope.TokenTimer, at func(int)) {
				steady(2, 900)(timer, at)
				timer.Fail(err)
			})
		}
		request(steady(4, 200))
	})
	g := run.Throughput
	if want := (profile.Requests{OK: 1, Failed: 1, Cancelled: 1, Warmup: 1}); g.Requests != want || g.FirstError != "boom, key=***" {
		t.Errorf("got %+v and %q, want %+v", g.Requests, g.FirstError, want)
	}
	if g.ITLMS.Count != 3 || g.ITLMS.Max != 50 || g.TTFTMS.Max != 50 || g.LatencyMS.Max != 200 {
		t.Errorf("another request got in: ITL %+v, TTFT %+v, latency %+v", g.ITLMS, g.TTFTMS, g.LatencyMS)
	}
	testenv.Near(t, "rate without the warm-up", g.OutputTokensPerS, 8/2.0, 1e-9)
}

func TestOpenRequestCountsInASnapshot(t *testing.T) {
	simulate(t, func(p *scope.Profile) {
		request(func(timer *scope.TokenTimer, at func(int)) {
			steady(10, 100)(timer, at)
			run := p.Report()
			if g := run.Throughput; run.Status != profile.StatusRunning || g.OutputTokens != 10 || g.Requests.Open != 1 {
				t.Errorf("status %s with %+v", run.Status, g)
			}
		})
	})
}
