package scope_test

import (
	"fmt"
	"sync"
	"testing"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/diagnose"
	"github.com/scope/scope/internal/testkit/testenv"
)

// TTFT is 30 ms and 0.1 ms a prompt token. Gaps are 10 ms and 0.02 ms a position,
// and 5 ms more in every other request, which must not bend the slope.
func TestFits(t *testing.T) {
	run := simulate(t, func(*scope.Profile) {
		for i := range 6 {
			timer, prompt := scope.NewTokenTimer(), 100*(i+1)
			timer.Usage(prompt, 0)
			time.Sleep(30*time.Millisecond + time.Duration(prompt)*100*time.Microsecond)
			for position := range 100 + 100*(i%2) {
				timer.Token()
				time.Sleep(time.Duration(10000+5000*(i%2)+20*position) * time.Microsecond)
			}
			timer.End()
		}
	}, scope.WithRates(5, 1))
	g := run.Throughput
	testenv.Near(t, "gap slope", &g.GapByPosition.MSPer1000Tokens, 20, 0.01)
	testenv.Near(t, "TTFT slope", &g.TTFTByPrompt.MSPer1000Tokens, 100, 1e-6)
	testenv.Near(t, "fixed TTFT", g.TTFTByPrompt.FixedMS, 30, 1e-6)
	testenv.Near(t, "first TTFT", g.FirstTTFTMS, 40, 0)
}

func TestThroughputByConcurrency(t *testing.T) {
	run := simulate(t, func(*scope.Profile) {
		for _, streams := range []int{1, 4, 12} {
			var wg sync.WaitGroup
			for range streams {
				wg.Go(func() { request(steady(200, 2000)) })
			}
			wg.Wait()
		}
	})
	for i, streams := range []float64{1, 4, 12} {
		level := run.Throughput.ByConcurrency[i]
		testenv.Near(t, "requests", &level.Requests, streams, 0.01*streams)
		testenv.Near(t, "rate", &level.OutputTokensPerS, 100*streams, 2*streams)
	}
}

func TestWhichPhaseFilledAStall(t *testing.T) {
	for name, want := range map[string]string{"prefill": "prefill", "step": ""} {
		run := simulate(t, func(*scope.Profile) {
			step := func(name string, ms time.Duration) {
				defer scope.Phase(name).End()
				time.Sleep(ms * time.Millisecond)
			}
			defer scope.Phase("decode").End()
			timers := []*scope.TokenTimer{scope.NewTokenTimer(), scope.NewTokenTimer()}
			for i := range 40 {
				if i == 20 {
					step(name, 300)
				}
				step("step", 10)
				timers[0].Token()
				timers[1].Token()
			}
			timers[0].End()
			timers[1].End()
		})
		stalls := run.Diagnosis.Stalls
		if len(stalls) != 1 || run.Throughput.Stalls != 2 || stalls[0].GapMS != 310 || stalls[0].UsualMS != 10 || stalls[0].During.Phase != want {
			t.Errorf("a long %s gave %+v", name, stalls)
		}
	}
}

func TestLoadingLayerByLayerIsNotRepeatedWork(t *testing.T) {
	run := simulate(t, func(*scope.Profile) {
		for i := range 35 {
			span := scope.Phase([]string{"load", "decode"}[i/32], scope.Tokens(i/32))
			time.Sleep(50 * time.Millisecond)
			span.End()
		}
	})
	testenv.Absent(t, "growth", run.Growth)
}

func TestBurstsAreNotStalls(t *testing.T) {
	run := simulate(t, func(*scope.Profile) {
		request(func(timer *scope.TokenTimer, at func(int)) {
			for i := range 90 {
				at(i / 3 * 90)
				timer.Token()
			}
		})
	})
	if run.Throughput.Stalls > 0 {
		t.Errorf("got %+v", run.Diagnosis.Stalls)
	}
}

func TestRulesCanBeSilencedAndMayPanic(t *testing.T) {
	fail := func(*scope.Profile) { scope.NewTokenTimer().Fail(fmt.Errorf("no")) }
	run := measure(t, fail, scope.WithoutRules("failed_requests", "misspelt"))
	if len(run.Diagnosis.Findings) > 0 {
		t.Errorf("findings = %+v", run.Diagnosis.Findings)
	}
	testenv.Mentions(t, run.Notes, `no rule "misspelt"`)

	p := scope.Start(t.TempDir(), scope.WithRules(diagnose.Rule{ID: "bad", Check: func(*diagnose.Subject) *diagnose.Match { panic("bang") }}))
	testenv.Check(p.Stop())
	testenv.Mentions(t, p.Report().Notes, `rule "bad" was skipped`)
}

func TestDamagedModelGivesANote(t *testing.T) {
	path := testenv.Tree(t.TempDir(), map[string]string{"m.gguf": "GGUF\x03\x00\x00\x00\xff\xff\xff\xff\xff\xff\xff\x7f\x01\x00\x00\x00\x00\x00\x00\x00"}) + "/m.gguf"
	run := measure(t, func(*scope.Profile) { scope.Phase("load").End() }, scope.WithModel(path))
	testenv.Mentions(t, run.Notes, "its header claims")
	testenv.Near(t, "size", &run.Model.SizeBytes, 24, 0)
	testenv.Absent(t, "bytes per token", run.Model.BytesPerToken)
}
