package scopetest_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/scopetest"
)

const ms = time.Millisecond

var noGPUs = scope.WithGPUs("none")

// stream gives a timer a TTFT of 10 steps, then 9 gaps of one, and ends it.
func stream(timer *scope.TokenTimer, step time.Duration) {
	defer timer.End()
	time.Sleep(9 * step)
	defer scope.Phase("decode").End()
	for range 10 {
		time.Sleep(step)
		timer.Token()
	}
}

// generate is stream in the current profile.
func generate(step time.Duration) { stream(scope.NewTokenTimer(), step) }

// end makes n requests that get a token after each of gaps, and then end with err after wait.
func end(n int, err error, wait time.Duration, gaps ...time.Duration) {
	for range n {
		timer := scope.NewTokenTimer()
		for _, gap := range gaps {
			time.Sleep(gap)
			timer.Token()
		}
		time.Sleep(wait)
		timer.Fail(err)
	}
}

// A scenario runs after one good request with steps of 10 ms, on a fake clock.
type scenario struct {
	run func(testing.TB, *scopetest.Profile)
	// want is part of the failure, or empty for a pass.
	want string
}

func runScenarios(t *testing.T, scenarios map[string]scenario) {
	for name, s := range scenarios {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				fake := try(t, func(t testing.TB) {
					p := scopetest.Start(t, noGPUs)
					generate(10 * ms)
					s.run(t, p)
				})
				if s.want == "" {
					fake.expect()
				} else {
					fake.expect(s.want)
				}
			})
		})
	}
}

func TestAssertions(t *testing.T) {
	runScenarios(t, map[string]scenario{
		"all hold": {run: func(_ testing.TB, p *scopetest.Profile) {
			p.MinTokensPerS("decode", 100)
			p.MinTokensPerS("total", 52)
			p.MaxTTFT(99, 100*ms)
			p.MaxITL(50, 10*ms)
			p.MaxErrors(0)
			p.MaxPeak("decode", 100*scopetest.GiB)
		}},
		"the rate":         {func(_ testing.TB, p *scopetest.Profile) { p.MinTokensPerS("decode", 101) }, "ran at 100 tokens/s, under"},
		"TTFT":             {func(_ testing.TB, p *scopetest.Profile) { p.MaxTTFT(99, 99*ms) }, "p99 of TTFT is 100 ms, over the limit of 99ms"},
		"ITL":              {func(_ testing.TB, p *scopetest.Profile) { p.MaxITL(50, 9*ms) }, "p50 of ITL is 10.0 ms"},
		"a bad percentile": {func(_ testing.TB, p *scopetest.Profile) { p.MaxITL(75, time.Hour) }, "percentile 75 is not kept"},
		"a bad group":      {func(_ testing.TB, p *scopetest.Profile) { p.MaxPeak("decdoe", 1) }, `"decdoe" has run; those that have: ["decode"]`},
		"a percentage":     {func(_ testing.TB, p *scopetest.Profile) { p.MaxErrors(5) }, "from 0 to 1"},
	})
}

func TestRequestsThatDidNotSucceedCount(t *testing.T) {
	refused := errors.New("refused")
	runScenarios(t, map[string]scenario{
		"TTFT, with failures": {func(_ testing.TB, p *scopetest.Profile) {
			end(18, refused, ms)
			p.MaxTTFT(50, time.Second)
		}, "18 of 19 requests failed"},
		"ITL, with empty replies": {func(_ testing.TB, p *scopetest.Profile) {
			end(2, nil, ms)
			p.MaxITL(50, time.Second)
		}, "no output: 2"},
		"the rate, with failures": {func(_ testing.TB, p *scopetest.Profile) {
			end(1, refused, 0, ms, ms)
			p.MinTokensPerS("total", 1)
		}, "the first error: refused"},
		"failures that were allowed": {run: func(_ testing.TB, p *scopetest.Profile) {
			end(1, refused, ms)
			p.MaxErrors(0.5)
			p.MaxTTFT(99, 100*ms)
		}},
		"more than were allowed": {func(_ testing.TB, p *scopetest.Profile) {
			end(1, refused, ms)
			p.MaxErrors(0.49)
		}, "over the limit of 49.0%, 1 of 2 requests failed"},
		"clients that gave up": {func(_ testing.TB, p *scopetest.Profile) {
			end(2, context.Canceled, time.Second)
			p.MaxTTFT(50, 500*ms)
		}, "2 requests waited longer"},
		"too few gave up to move the median": {run: func(_ testing.TB, p *scopetest.Profile) {
			end(1, context.Canceled, time.Second)
			p.MaxTTFT(50, 500*ms)
		}},
		"a client that left after a late token": {func(_ testing.TB, p *scopetest.Profile) {
			end(1, context.Canceled, 0, time.Second)
			p.MaxTTFT(99, 500*ms)
		}, "1 request waited longer"},
		"a client that left a stalled stream": {func(_ testing.TB, p *scopetest.Profile) {
			end(1, context.Canceled, time.Second, ms, ms)
			p.MaxITL(99, 500*ms)
		}, "1 request waited longer"},
		"clients that left a healthy stream": {run: func(_ testing.TB, p *scopetest.Profile) {
			end(5, context.Canceled, 0, ms, ms)
			p.MaxTTFT(100, 100*ms)
			p.MaxITL(100, 10*ms)
		}},
		"a slow reply that was asked for in one piece": {run: func(_ testing.TB, p *scopetest.Profile) {
			timer := scope.NewTokenTimer()
			time.Sleep(time.Second)
			timer.Usage(5, 5)
			timer.End()
			p.MaxTTFT(99, 500*ms)
		}},
		"a request that hangs": {func(_ testing.TB, p *scopetest.Profile) {
			scope.NewTokenTimer()
			p.MaxTTFT(99, 500*ms)
		}, "1 had not ended"},
		"a handler that is about to return": {run: func(_ testing.TB, p *scopetest.Profile) {
			timer := scope.NewTokenTimer()
			timer.Token()
			time.AfterFunc(5*ms, timer.End)
			p.MaxTTFT(99, 500*ms)
		}},
		"a failed warm-up": {run: func(_ testing.TB, p *scopetest.Profile) {
			scope.NewTokenTimer(scope.Warmup()).Fail(refused)
			p.MaxTTFT(99, 100*ms)
		}},
	})
}

func TestAFewFailuresCountAsSlowRequests(t *testing.T) {
	oneInTen := func() {
		end(17, nil, 0, ms, ms)
		end(2, errors.New("a bad request"), 0)
	}
	runScenarios(t, map[string]scenario{
		"above the percentile": {run: func(_ testing.TB, p *scopetest.Profile) {
			oneInTen()
			p.MaxTTFT(50, 2*ms)
			p.MaxTTFT(90, 100*ms)
			p.MaxITL(50, 10*ms)
			p.MinTokensPerS("decode", 100)
		}},
		"reaching the percentile": {func(_ testing.TB, p *scopetest.Profile) {
			oneInTen()
			p.MaxTTFT(95, time.Second)
		}, "2 of 20 requests failed"},
		"together with a slow one": {func(_ testing.TB, p *scopetest.Profile) {
			oneInTen()
			p.MaxTTFT(90, 50*ms)
		}, "2 failed"},
	})
}

func TestAssertingWhileRequestsAreOpen(t *testing.T) {
	runScenarios(t, map[string]scenario{
		"a healthy stream": {run: func(_ testing.TB, p *scopetest.Profile) {
			var traffic sync.WaitGroup
			traffic.Go(func() { end(1, nil, 0, slices.Repeat([]time.Duration{10 * ms}, 300)...) })
			time.Sleep(50 * ms)
			p.MaxTTFT(100, 100*ms)
			p.MaxITL(100, 20*ms)
			traffic.Wait()
		}},
		"a first token that is still in time": {run: func(_ testing.TB, p *scopetest.Profile) {
			var traffic sync.WaitGroup
			traffic.Go(func() { end(1, nil, 0, time.Second) })
			synctest.Wait()
			p.MaxITL(100, 20*ms)
			p.MaxTTFT(100, 2*time.Second)
			traffic.Wait()
		}},
		"an end that is deferred": {run: func(_ testing.TB, p *scopetest.Profile) {
			timer := scope.NewTokenTimer()
			defer timer.End()
			timer.Token()
			p.MaxTTFT(100, 100*ms)
		}},
		"a stream that has stalled": {func(_ testing.TB, p *scopetest.Profile) {
			scope.NewTokenTimer().Token()
			p.MaxITL(99, 500*ms)
		}, "1 had not ended"},
	})
}

func TestNoRequestsIsNoPass(t *testing.T) {
	try(t, func(t testing.TB) { scopetest.Start(t, noGPUs).MaxErrors(1) }).expect("no request has ended")
	try(t, func(t testing.TB) { scopetest.Start(t, noGPUs).MaxTTFT(50, time.Hour) }).expect("there is no TTFT")
}

// subtest runs body under a profile of its own.
func subtest(t testing.TB, body func()) {
	try(t, func(t testing.TB) {
		scopetest.Start(t, noGPUs)
		body()
	})
}

func TestAParentSeesWhatOtherProfilesTook(t *testing.T) {
	runScenarios(t, map[string]scenario{
		"a slow request": {func(t testing.TB, p *scopetest.Profile) {
			subtest(t, func() { generate(100 * ms) })
			p.MaxTTFT(99, 500*ms)
		}, "p99 of TTFT is 1.00 s, over the limit of 500ms (2 samples)"},
		"two levels down": {func(t testing.TB, p *scopetest.Profile) {
			subtest(t, func() { subtest(t, func() { end(1, context.Canceled, time.Second) }) })
			p.MaxTTFT(99, 500*ms)
		}, "1 request waited longer"},
		"a failure": {func(t testing.TB, p *scopetest.Profile) {
			subtest(t, func() { end(1, errors.New("no"), 0) })
			subtest(t, func() {})
			p.MaxErrors(0)
		}, "1 of 2 requests failed"},
		// 20 tokens in 0.1 s and 0.3 s of decoding, within requests of 0.19 s and 0.57 s.
		"a group's rate": {func(t testing.TB, p *scopetest.Profile) {
			subtest(t, func() { generate(30 * ms) })
			p.MinTokensPerS("decode", 51)
		}, "ran at 50.0 tokens/s"},
		"the whole rate": {func(t testing.TB, p *scopetest.Profile) {
			subtest(t, func() { generate(30 * ms) })
			p.MinTokensPerS("total", 27)
		}, "ran at 26.3 tokens/s"},
		"a profile of the code under test, still open": {func(t testing.TB, p *scopetest.Profile) {
			defer scope.Start(t.TempDir(), noGPUs).Stop()
			generate(100 * ms)
			p.MaxITL(99, 50*ms)
		}, "p99 of ITL is 100 ms"},
	})
}

func TestLatenciesInParallelTests(t *testing.T) {
	// Both profiles are open before either test makes a request.
	var started, finished sync.WaitGroup
	t.Run("outer", func(t *testing.T) {
		t.Parallel()
		synctest.Test(t, func(t *testing.T) {
			started.Add(2)
			for step, want := range map[time.Duration][]string{10 * ms: nil, 100 * ms: {"p99 of TTFT is 1.00 s", "(1 sample)"}} {
				finished.Go(func() {
					try(t, func(t testing.TB) {
						p := scopetest.Start(t, noGPUs)
						started.Done()
						started.Wait()
						scope.NewTokenTimer().Fail(errors.New("of some other test"))
						stream(p.NewTokenTimer(), step)
						p.MaxTTFT(99, 100*ms)
					}).expect(want...)
				})
			}
			finished.Wait()
		})
	})
}

func TestAParallelTestIsToldToUseItsProfile(t *testing.T) {
	t.Parallel()
	try(t, func(t testing.TB) {
		p := scopetest.Start(t, noGPUs)
		generate(0)
		p.MaxTTFT(50, time.Hour)
	}).expect("must use p.NewTokenTimer")
}

func TestBaselines(t *testing.T) {
	baseline := filepath.Join(t.TempDir(), "testdata", "baseline.json")
	against := func(limits string, more func()) func(testing.TB, *scopetest.Profile) {
		return func(_ testing.TB, p *scopetest.Profile) {
			more()
			p.NoWorseThan(baseline, limits)
		}
	}
	nothing := func() {}
	failure := func() { end(1, errors.New("no"), 0) }

	t.Setenv("SCOPETEST_UPDATE", "")
	runScenarios(t, map[string]scenario{"none is stored": {against("5%", nothing), "SCOPETEST_UPDATE=1"}})
	t.Setenv("SCOPETEST_UPDATE", "1")
	runScenarios(t, map[string]scenario{
		"storing":         {run: against("5%", nothing)},
		"storing failure": {against("5%", failure), "1 of 2 requests failed"},
	})
	if stored := string(testenv.Must(os.ReadFile(baseline))); strings.Contains(stored, testenv.Must(os.Hostname())+`"`) {
		t.Errorf("the baseline names the machine:\n%s", stored)
	}
	t.Setenv("SCOPETEST_UPDATE", "")
	runScenarios(t, map[string]scenario{
		"the same":      {run: against("ttft_p99=0%,tokens_per_s=0%,errors=0%", nothing)},
		"a slower tail": {against("ttft_p99=10%", func() { generate(20 * ms) }), "ttft_p99_ms of total changed by +100.0%"},
		"errors":        {against("ttft_p99=10%", failure), "errors rose from 0% to 50.0%"},
		"a failed run": {func(_ testing.TB, p *scopetest.Profile) {
			p.Fail(errors.New("no model"))
			p.NoWorseThan(baseline, "ttft_p99=10%")
		}, "the run has failed"},
		"absent":   {against("queue_p50=10%", nothing), "not measured in either side"},
		"misspelt": {against("tftt_p99=10%", nothing), `no figure "tftt_p99"`},
	})
}
