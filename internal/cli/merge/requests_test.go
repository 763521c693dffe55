package merge

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"testing"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// request takes that long, and has 10 tokens at its end.
func request(p *scope.Profile, tenant string, took time.Duration, err error, opts ...scope.TimerOption) {
	timer := p.NewTokenTimer(opts...)
	timer.SetAttr("tenant", tenant)
	time.Sleep(took)
	timer.Add(10)
	timer.Cached(3)
	timer.Fail(err)
}

func TestErrorsAndAttributesAddUp(t *testing.T) {
	run := ranks(t, 3, func(i int, p *scope.Profile) {
		request(p, "acme", time.Second, nil)
		request(p, fmt.Sprint("only-", i), time.Second, []error{context.DeadlineExceeded, context.DeadlineExceeded, errors.New("no")}[i])
	})
	if got := run.Throughput.Errors; !maps.Equal(got, map[string]int64{"timeout": 2, "error": 1}) {
		t.Errorf("errors are %v", got)
	}
	testenv.Near(t, "cached tokens", run.Throughput.CachedTokens, 18, 0)
	if got := run.Throughput.AbandonedMS; got == nil || got.Count != 2 {
		t.Errorf("abandoned: %+v", got)
	}
	tenants := run.Attrs["tenant"]
	if len(tenants) != 4 || tenants["acme"].Requests.OK != 3 || tenants["acme"].TTFTMS.Max != 1000 || tenants["only-2"].Errors["error"] != 1 {
		t.Fatalf("tenants are %v", tenants)
	}
	testenv.Near(t, "the rate of a tenant on one rank", tenants["only-0"].OutputTokensPerS, 10, 1e-6)
	// Each rank served it for half of the time, and the runs do not say which half.
	testenv.Absent(t, "the rate of a tenant on every rank", tenants["acme"].OutputTokensPerS)
	testenv.Mentions(t, run.Notes, "no joint rate for: tenant=acme")
}

func TestTheHeaviestValuesOfAllRanksStay(t *testing.T) {
	run := ranks(t, 3, func(i int, p *scope.Profile) {
		for j := range 50 {
			request(p, fmt.Sprint(i, "-", j), time.Millisecond, nil)
			if i == 2 {
				request(p, "z-large", time.Millisecond, nil)
			}
		}
	})
	var all int64
	for _, tenant := range run.Attrs["tenant"] {
		all += tenant.Requests.OK
	}
	large := run.Attrs["tenant"]["z-large"]
	if len(run.Attrs["tenant"]) != 65 || all != 200 || large == nil || large.Requests.OK != 50 {
		t.Errorf("%d tenants have %d requests, and the large one %+v", len(run.Attrs["tenant"]), all, large)
	}
	testenv.Absent(t, "the rate of the rest", run.Attrs["tenant"][profile.Other].OutputTokensPerS)
}

func TestTheSlowestAreOnTheMergedClock(t *testing.T) {
	// Rank 1 starts 5 s late. Its requests take 2, 4, … 30 ms, and those of rank 0 take 1, 3, … 29.
	run := ranksFrom(t, []time.Duration{0, 5 * time.Second}, func(i int, p *scope.Profile) {
		for j := range 15 {
			request(p, "acme", time.Duration(2*j+1+i)*time.Millisecond, nil)
		}
	})
	if len(run.Slowest) != 20 {
		t.Fatalf("%d are listed", len(run.Slowest))
	}
	for place, r := range run.Slowest {
		want := time.Duration(30-place) * time.Millisecond
		ttft, _ := r.TTFT()
		if r.Latency() != want || ttft != want || r.Attrs.Get("rank") != fmt.Sprint("r", 1-place%2) {
			t.Errorf("place %d has %+v, want %v", place, r, want)
		}
		if !r.StartedAt.Equal(run.StartedAt.Add(time.Duration(r.Start))) {
			t.Errorf("place %d began at %v, which is not %v into the run", place, r.StartedAt, time.Duration(r.Start))
		}
	}
}

func TestWarmUpsStayOutOfRates(t *testing.T) {
	run := ranks(t, 2, func(_ int, p *scope.Profile) {
		request(p, "", 3*time.Second, nil, scope.Warmup())
		request(p, "", time.Second, nil)
	})
	testenv.Near(t, "the rate of requests", run.Throughput.OutputTokensPerS, 20, 1e-6)
	testenv.Absent(t, "the total's rate", run.Total.TokensPerS)
	testenv.Absent(t, "the time spent warming up", run.Throughput.WarmupS)
}
