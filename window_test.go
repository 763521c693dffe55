package scope_test

import (
	"context"
	"errors"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

func TestWindowIsTotalTokensOverTotalTime(t *testing.T) {
	plan := []struct {
		took            time.Duration
		declared, added int
	}{{5 * time.Second, 999, 0}, {time.Second, 10, 0}, {9 * time.Second, 60, 40}}
	steps := 0
	run := simulate(t, func(p *scope.Profile) {
		for ; p.Measuring(); steps++ {
			step := plan[steps]
			span := scope.Phase("step", scope.Tokens(step.declared))
			time.Sleep(step.took)
			span.AddTokens(step.added)
			span.End()
		}
		scope.Phase("step", scope.Tokens(999)).End()
	}, scope.WithWindow("step", 1, 2), scope.WithRates(1, 1))
	if w := run.Window; steps != 3 || w.Status != profile.StatusOK || *w.StartS != 5 || *w.WallS != 10 || *w.TokensPerS != 11 {
		t.Errorf("after %d steps:\n%v", steps, run)
	}
}

func timed(took time.Duration, err error) {
	timer := scope.NewTokenTimer()
	time.Sleep(took)
	timer.Add(100)
	timer.Fail(err)
}

func TestWindowOfRequests(t *testing.T) {
	run := simulate(t, func(*scope.Profile) {
		timed(3*time.Second, errors.New("a warm-up may fail"))
		var both sync.WaitGroup
		for range 2 {
			both.Go(func() { timed(time.Second, nil) })
		}
		both.Wait()
	}, scope.WithWindow("", 1, 2))
	testenv.Near(t, "the rate", run.Window.TokensPerS, 200, 1e-9)
	if n := run.Throughput.Requests; n != (profile.Requests{OK: 2, Warmup: 1}) || run.Throughput.TTFTMS.Max != 1000 {
		t.Errorf("the warm-up was not kept apart:\n%v", run)
	}
}

func TestWindowFailsAndIsNotShortened(t *testing.T) {
	for why, work := range map[string]func(*scope.Profile){
		"after 1 of its 2 steps": func(*scope.Profile) {},
		"failed: no":             func(*scope.Profile) { timed(time.Second, errors.New("no")) },
		"cancelled":              func(*scope.Profile) { timed(time.Second, context.Canceled) },
		"out of memory": func(p *scope.Profile) {
			p.Fail(errors.New("out of memory"))
			timed(time.Second, nil)
		},
	} {
		synctest.Test(t, func(t *testing.T) {
			dir := t.TempDir()
			p := scope.Start(dir, scope.WithWindow("", 0, 2), scope.WithGPUs("none"))
			timed(time.Second, nil)
			work(p)
			err := p.Stop()
			run := load(t, dir)
			if err == nil || !strings.Contains(err.Error(), why) || p.Measuring() ||
				run.Status != profile.StatusFailed || run.Window.Status != profile.StatusFailed || run.Window.TokensPerS != nil {
				t.Errorf("%s: %v\n%v", why, err, run)
			}
		})
	}
}

func TestNothingToMeasure(t *testing.T) {
	for _, p := range []*scope.Profile{nil, scope.Start("", scope.WithWindow("", 1, 1)), scope.Start(t.TempDir()), scope.Start(t.TempDir(), scope.WithWindow("", 1, 0))} {
		if p.Measuring() {
			t.Error("a loop on Measuring would never end")
		}
		p.Stop()
	}
}
