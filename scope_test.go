package scope_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"runtime/pprof"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// useEverything makes every call that a program can, with good and bad arguments.
func useEverything(p *scope.Profile) {
	var zero scope.PhaseOption
	for _, span := range []scope.Span{{}, p.Phase("a", zero, scope.Tokens(-1)), scope.Phase("", scope.Meta("k", 1))} {
		span.AddTokens(-5)
		span.End()
		span.End()
		span.AddTokens(1)
	}
	var nilError *os.PathError
	for _, timer := range []*scope.TokenTimer{nil, {}, p.NewTokenTimer(), scope.NewTokenTimer(scope.TimerOption{})} {
		timer.Token()
		timer.Add(-1)
		timer.Reasoning(2)
		timer.Usage(-1, -1)
		timer.Fail(nilError)
		timer.End()
		timer.Token()
		timer.Summary()
	}
	scope.Mark("total")
	scope.Mark("\xff\x1b[2J")
	scope.Do(context.Background(), "do", nil)
	scope.Gauge("nil", nil)
	p.Fail(nil)
	_ = p.Report().String()
}

func TestEveryCallIsSafeInEveryState(t *testing.T) {
	for _, off := range []*scope.Profile{nil, {}, scope.Start("")} {
		useEverything(off)
		if off.Stop() != nil || off.Err() == nil {
			t.Errorf("switched off: Stop = %v and Err = %v, want nil and a reason", off.Stop(), off.Err())
		}
	}

	var p *scope.Profile
	var span scope.Span
	run := measure(t, func(started *scope.Profile) {
		p, span = started, scope.Phase("outlives")
		useEverything(p)
	}, scope.Option{}, scope.WithRates(math.NaN(), -1))
	for _, note := range []string{"only the first End", "still open at Stop", "fast rate", "slow rate", `"total (phase)"`} {
		testenv.Mentions(t, run.Notes, note)
	}
	if strings.ContainsRune(run.String(), 0x1b) {
		t.Error("the summary holds an escape character")
	}

	span.End()
	useEverything(p)
	p.Fail(errors.New("late"))
	after := p.Report()
	if p.Stop() != nil || after.Status != profile.StatusOK || after.Groups["a"].Count != 1 || after.Groups["outlives"].Open != 1 {
		t.Errorf("calls after Stop changed the run:\n%v", after)
	}
	testenv.Mentions(t, after.Notes, "after Stop")
}

func TestStopRacesWithUse(t *testing.T) {
	for range 5 {
		p := scope.Start(t.TempDir(), scope.WithRates(1000, 500), scope.WithExactPeaks())
		var wg sync.WaitGroup
		for i := range 6 {
			wg.Go(func() {
				for j := range 5 {
					useEverything(p)
					if i < 2 && j == 2 && p.Stop() != nil {
						t.Error(p.Stop())
					}
				}
			})
		}
		wg.Wait()
	}
}

func TestUnwritableDirectory(t *testing.T) {
	file := filepath.Join(testenv.Tree(t.TempDir(), map[string]string{"file": ""}), "file")
	p := scope.Start(filepath.Join(file, "out"))
	scope.Phase("work").End()
	for _, err := range []error{p.Err(), p.Stop()} {
		if err == nil || !strings.Contains(err.Error(), file) {
			t.Errorf("error %v, want one that names %s", err, file)
		}
	}
	if p.Report().Groups["work"] == nil {
		t.Error("the report in memory was lost too")
	}
}

type explosive struct{}

func (explosive) MarshalJSON() ([]byte, error) { panic("bang") }

func TestBadMetaIsLeftOut(t *testing.T) {
	cyclic := map[string]any{}
	cyclic["self"] = cyclic
	bad := map[string]any{"nan": math.NaN(), "cyclic": cyclic, "huge": make([]byte, 1<<30), "func": t.Name, "panics": explosive{}}
	run := measure(t, func(*scope.Profile) {
		changing := []int{1}
		opts := []scope.PhaseOption{scope.Meta("good", changing), scope.Meta("api_key", "abc")}
		for key, value := range bad {
			opts = append(opts, scope.Meta(key, value))
		}
		defer scope.Phase("a", opts...).End()
		changing[0] = 2
	})
	if got := strings.Join(strings.Fields(fmt.Sprintf("%s", run.Phases[0].Meta)), ""); got != `map[api_key:"***"good:[1]]` {
		t.Errorf("meta = %s", got)
	}
	for key := range bad {
		testenv.Mentions(t, run.Notes, fmt.Sprintf("meta %q was left out", key))
	}
}

func TestGauges(t *testing.T) {
	run := simulate(t, func(*scope.Profile) {
		start := time.Now()
		scope.Gauge("ramp", func() float64 { return time.Since(start).Seconds() })
		scope.Gauge("panics", func() float64 { panic("bang") })
		scope.Gauge("exits", func() float64 { runtime.Goexit(); return 0 })
		scope.Gauge("nan", math.NaN)
		scope.Mark("early")
		time.Sleep(2 * time.Second)
		scope.Mark("late")
		time.Sleep(2 * time.Second)
	})
	early, late := run.Groups["early"].Gauges, run.Groups["late"].Gauges
	testenv.Near(t, "early peak", &early["ramp"].Peak, 2, 0.1)
	testenv.Near(t, "late mean", &late["ramp"].Mean, 3, 0.1)
	if len(late) != 1 || run.Groups["late"].Open != 0 {
		t.Errorf("gauges = %v with %d open; want the ramp alone, and Stop to end the mark", late, run.Groups["late"].Open)
	}
	testenv.Mentions(t, run.Notes, `"panics" was dropped after a panic: bang`)
	testenv.Mentions(t, run.Notes, `"nan" returned NaN`)
}

func TestPanicPassesThroughStop(t *testing.T) {
	dir, value := t.TempDir(), errors.New("the program's own")
	defer func() {
		if got := recover(); got != any(value) {
			t.Errorf("recovered %v, want the same panic", got)
		}
		if run := load(t, dir); run.Status != profile.StatusFailed || !run.Phases[0].Unfinished {
			t.Errorf("status %s with phases %+v", run.Status, run.Phases)
		}
	}()
	defer scope.Start(dir).Stop()
	scope.Phase("doomed")
	panic(value)
}

func TestFailKeepsTheFirstReason(t *testing.T) {
	run := measure(t, func(p *scope.Profile) { p.Fail(errors.New("first")); p.Fail(errors.New("second")) })
	if run.Status != profile.StatusFailed || run.Error != "first" {
		t.Errorf("status %s: %s", run.Status, run.Error)
	}
}

func TestDoSetsPprofLabels(t *testing.T) {
	var label string
	run := measure(t, func(*scope.Profile) {
		scope.Do(t.Context(), "prefill", func(ctx context.Context) { label, _ = pprof.Label(ctx, "phase") })
	})
	if label != "prefill" || run.Groups["prefill"].DurationMS.Count != 1 {
		t.Errorf("label %q with groups %v", label, run.Groups)
	}
}

func TestEarlierRunsAreKept(t *testing.T) {
	dir := t.TempDir()
	for _, label := range []string{"first", "second", "third", "fourth"} {
		testenv.Check(scope.Start(dir, scope.WithLabel(label)).Stop())
	}
	for sub, want := range map[string]string{".": "fourth", "previous": "third", "previous/2": "second", "previous/1": "first"} {
		if got := load(t, filepath.Join(dir, sub)).Label; got != want {
			t.Errorf("%s holds %q, want %q", sub, got, want)
		}
	}
}

func TestTwoProfilesAtOnce(t *testing.T) {
	dir := t.TempDir()
	outer, inner := scope.Start(dir), scope.Start(dir)
	scope.Phase("inner").End()
	testenv.Check(inner.Stop())
	scope.Phase("outer").End()
	if run := load(t, dir); run.Status != profile.StatusRunning {
		t.Errorf("an open profile reads as %s", run.Status)
	}
	testenv.Check(outer.Stop())

	sub := load(t, filepath.Join(dir, fmt.Sprint("pid-", os.Getpid())))
	testenv.Mentions(t, sub.Notes, "another profile was writing")
	if got := fmt.Sprint(load(t, dir).GroupNames(), sub.GroupNames()); got != "[outer] [inner]" {
		t.Errorf("groups = %s", got)
	}
}

func TestRemovingAGaugeWaitsForItsRead(t *testing.T) {
	simulate(t, func(*scope.Profile) {
		var reading atomic.Bool
		scope.Gauge("slow", func() float64 {
			reading.Store(true)
			defer reading.Store(false)
			time.Sleep(200 * time.Millisecond)
			return 1
		})
		time.Sleep(50 * time.Millisecond)
		scope.Gauge("slow", nil)
		if reading.Load() {
			t.Error("Gauge returned during a read")
		}
	})
}

func TestStopsOwnWaitingIsNotPartOfTheRun(t *testing.T) {
	run := simulate(t, func(*scope.Profile) {
		scope.Gauge("slow", func() float64 { time.Sleep(250 * time.Millisecond); return 1 })
		scope.Mark("decode", scope.Tokens(100))
		time.Sleep(50 * time.Millisecond)
	})
	testenv.Near(t, "the mark's rate", run.Groups["decode"].TokensPerS, 2000, 1e-9)
	testenv.Near(t, "duration", &run.DurationS, 0.05, 0)
}

func TestOpenPhaseKeepsItsTokensCurrent(t *testing.T) {
	run := measure(t, func(p *scope.Profile) {
		span := scope.Phase("decode")
		span.AddTokens(5)
		p.Report()
		span.AddTokens(95)
	})
	testenv.Near(t, "tokens", &run.Phases[0].Tokens, 100, 0)
}

func init() {
	programs["fatal"] = func(args []string) {
		p := scope.Start(args[0])
		scope.Phase("load")
		p.Fail(errors.New("no such model"))
	}
}

func TestFailThenExit(t *testing.T) {
	dir := t.TempDir()
	testenv.Check(testenv.Child(t, "fatal", dir).Run())
	if run := load(t, dir); run.Error != "no such model" || len(run.Phases) != 1 {
		t.Errorf("error %q with phases %v", run.Error, run.Phases)
	}
}

func TestRemovingAGaugeReachesAnOlderProfile(t *testing.T) {
	simulate(t, func(*scope.Profile) {
		var freed atomic.Bool
		scope.Gauge("g", func() float64 {
			if freed.Load() {
				t.Error("the gauge was read after its removal")
			}
			return 1
		})
		defer scope.Start(t.TempDir(), scope.WithGPUs("none")).Stop()
		scope.Gauge("g", nil)
		freed.Store(true)
		time.Sleep(time.Second)
	})
}

// The reader's limits must never refuse what a program is allowed to store.
func TestOddMetaIsReadBack(t *testing.T) {
	run := simulate(t, func(*scope.Profile) {
		sketchLike := map[string]string{"buckets": "1 2"}
		nested := func(n int) json.RawMessage { return []byte(strings.Repeat("[", n) + strings.Repeat("]", n)) }
		for range 1000 {
			scope.Phase(strings.Repeat("<\xff", 64), scope.Meta("a", []any{sketchLike, sketchLike, sketchLike, sketchLike}),
				scope.Meta("deep", nested(8)), scope.Meta("deeper", nested(9))).End()
		}
	})
	testenv.Mentions(t, run.Notes, "nests more than 8 deep")
	if len(run.Phases) != 1000 || len(run.Phases[0].Meta) != 2 {
		t.Errorf("%d phases were read back", len(run.Phases))
	}
}
