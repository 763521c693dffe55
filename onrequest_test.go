package scope_test

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"sync"
	"testing"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

func TestOnRequestHearsOfEachRequestInOrder(t *testing.T) {
	var heard []profile.Request
	slowHook := scope.OnRequest(func(r profile.Request) {
		time.Sleep(100 * time.Millisecond)
		heard = append(heard, r)
	})
	run := simulate(t, func(*scope.Profile) {
		for i := range 10 {
			request(func(timer *scope.TokenTimer, at func(int)) {
				timer.SetID(fmt.Sprint(i))
				timer.SetAttr("tenant", "acme")
				timer.Cached(3)
				steady(2, 20-2*i)(timer, at)
			})
		}
	}, slowHook, scope.OnRequest(nil))
	if len(heard) != 10 {
		t.Fatalf("the hook heard of %d requests", len(heard))
	}
	for i, r := range heard {
		if r != run.Slowest[i] || r.ID != fmt.Sprint(i) || r.Attrs.Get("tenant") != "acme" || r.CachedTokens != 3 {
			t.Errorf("the hook got %+v, and run.json has %+v", r, run.Slowest[i])
		}
	}
	testenv.Near(t, "the time that the requests took", &run.Throughput.WallS, 0.11, 1e-9)
}

func TestBrokenHookHoldsUpNothing(t *testing.T) {
	const requests = 17000
	heard := 0
	run := simulate(t, func(p *scope.Profile) {
		for range requests {
			scope.NewTokenTimer().End()
			runtime.Gosched()
		}
		testenv.Check(p.Stop())
		// The hook that blocks must end before the fake clock does.
		time.Sleep(time.Hour)
	},
		scope.OnRequest(func(profile.Request) { time.Sleep(time.Minute) }),
		scope.OnRequest(func(profile.Request) { panic("no") }),
		scope.OnRequest(func(profile.Request) { heard++ }),
		scope.OnRequest(func(profile.Request) { runtime.Goexit() }),
	)
	if got := run.Throughput.Requests.Empty; got != requests || heard != requests || run.DurationS > 0 {
		t.Errorf("the run counted %d in %v s, and the sound hook %d", got, run.DurationS, heard)
	}
	testenv.Mentions(t, run.Notes, "16384 requests behind")
	testenv.Mentions(t, run.Notes, "was too slow, and missed 17000 of 17000 requests")
	testenv.Mentions(t, run.Notes, "called runtime.Goexit")
	testenv.Mentions(t, run.Notes, "lost a request to a panic: no")
	testenv.Mentions(t, run.Notes, "panicked on 17000 of 17000 requests")
}

func TestClientsWhoGaveUpAreAFinding(t *testing.T) {
	run := simulate(t, func(*scope.Profile) {
		var all sync.WaitGroup
		for i := range 20 {
			all.Go(func() {
				request(func(timer *scope.TokenTimer, at func(int)) {
					timer.SetAttr("model", "m")
					timer.SetAttr("backend", []string{"sound", "stalled"}[i%2])
					if i%2 == 0 {
						steady(2, 10)(timer, at)
						return
					}
					at(1000)
					timer.Fail(context.Canceled)
				})
			})
		}
		all.Wait()
	})
	testenv.Near(t, "their wait", &run.Throughput.AbandonedMS.P50, 1000, 0)
	var summaries []string
	for _, finding := range run.Diagnosis.Findings {
		summaries = append(summaries, finding.Rule+": "+finding.Summary)
	}
	testenv.Mentions(t, summaries, "clients_gave_up: 10 of 20 clients gave up before their first token, after waiting 1")
	testenv.Mentions(t, summaries, "10 of them had backend=stalled")
}

func ExampleOnRequest() {
	dir, _ := os.MkdirTemp("", "scope")
	defer os.RemoveAll(dir)

	p := scope.Start(dir, scope.OnRequest(func(r profile.Request) {
		slog.Info("served", "request", r) // This logs every figure.
		fmt.Println(r.ID, r.Outcome, r.Attrs, r.OutputTokens)
	}))
	timer := scope.NewTokenTimer()
	timer.SetID("abc")
	timer.SetAttr("tenant", "acme")
	timer.Add(3)
	timer.End()
	p.Stop()
	// Output: abc ok tenant=acme 3
}
