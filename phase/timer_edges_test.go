package phase

import (
	"context"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/scope/scope/internal/format/reply"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

func TestTimesOutOfOrderNeverRunBackward(t *testing.T) {
	_, listed := onRig(t, func(g *rig) {
		g.at(100)
		timer, reader := g.linked(reply.Link{})
		g.at(500)
		for _, ms := range []float64{50, 300, 200} {
			reader.Chunk(reply.Chunk{At: g.timeAt(ms), Answer: 1})
		}
		reader.Report(reply.Facts{EndedAt: g.timeAt(250)})
		timer.End(nil)
	})
	if r := listed[0]; r.First != 100e6 || r.Last != 300e6 || r.End != 300e6 {
		t.Errorf("got %+v", r)
	}
}

func TestCountsByEngineAndByChunksAreMixed(t *testing.T) {
	run, _ := onRig(t, func(g *rig) {
		for _, byEngine := range []int{0, 1} {
			timer := g.NewTimer()
			timer.Reasoning(1)
			timer.Usage(0, byEngine)
			timer.End(nil)
		}
	})
	if got := run.Throughput.TokenSource; got != "mixed" {
		t.Errorf("the source is %q", got)
	}
	testenv.Absent(t, "the TTFO of replies without an answer", run.Throughput.TTFOMS)
}

func TestReasoningIsCountedByChunksOnlyIfTheyAreSingleTokens(t *testing.T) {
	for output, want := range map[int]int64{100: 60, 125: 60, 126: 0} {
		_, record := playArrivals(t, join(repeat(60, 10, 10, thought), repeat(40, 610, 10, word)), reply.Facts{Output: output})
		if record.ReasoningTokens != want {
			t.Errorf("of %d tokens in 100 chunks, %d are reasoning; want %d", output, record.ReasoningTokens, want)
		}
	}
}

// A second request is open, and silent, for the first of two seconds.
func TestTokensGoToTheLevelAtWhichTheyWereMade(t *testing.T) {
	for name, c := range map[string]struct {
		first, second func(*rig, *Timer)
		together      float64
	}{
		"with no tick in between": {
			func(g *rig, timer *Timer) { g.tokensAt(timer, evenly(20, 25, 50)...) },
			func(g *rig, timer *Timer) { g.tokensAt(timer, evenly(100, 1005, 10)...) }, 20,
		},
		"by a running count": {
			func(g *rig, timer *Timer) {
				g.at(1000)
				timer.Usage(0, 20)
			},
			func(g *rig, timer *Timer) {
				g.at(2000)
				timer.Usage(0, 120)
			}, 20,
		},
		"in chunks that are sized only at the end": {
			func(*rig, *Timer) {},
			func(g *rig, timer *Timer) {
				g.tokensAt(timer, 1001, 2000)
				timer.Usage(0, 100)
			}, 0,
		},
	} {
		t.Run(name, func(t *testing.T) {
			run, _ := onRig(t, func(g *rig) {
				timer, silent := g.NewTimer(), g.NewTimer()
				c.first(g, timer)
				g.at(1000)
				silent.End(nil)
				c.second(g, timer)
				g.at(2000)
				timer.End(nil)
			})
			want := []profile.Level{{Requests: 1, WallS: 1, OutputTokensPerS: 100}}
			if c.together > 0 {
				want = append(want, profile.Level{Requests: 2, WallS: 1, OutputTokensPerS: c.together})
			}
			wantLevels(t, run, want...)
		})
	}
}

func TestSlowCallsDoNotCrowdOutAFloodsSlowestRequests(t *testing.T) {
	var kept keptRequests
	for i := range int64(3 * maxKept) {
		kept.add(&profile.Request{ID: fmt.Sprint(i), End: i, Upstream: i > 100 && i%2 == 0, Outcome: outcomeAbove(i, 100)})
	}
	listed, _ := kept.list()
	for end := int64(81); end <= 100; end++ {
		if !slices.ContainsFunc(listed, func(r profile.Request) bool { return r.End == end }) {
			t.Errorf("the request that took %d is missing", end)
		}
	}
}

// outcomeAbove makes warm-ups of the odd requests above a number.
func outcomeAbove(i, last int64) string {
	if i > last && i%2 == 1 {
		return profile.OutcomeWarmup
	}
	return profile.OutcomeOK
}

func TestWindowEndsWithItsLatestStep(t *testing.T) {
	run, _ := onRig(t, func(g *rig) {
		g.SetWindow("", 0, 2)
		early, reader := g.linked(reply.Link{})
		g.step(2000, 10, nil)
		reader.Report(reply.Facts{EndedAt: g.timeAt(1000)})
		early.End(nil)
	})
	testenv.Near(t, "the window's time", run.Window.WallS, 2, 0)
}

func TestCallsThatAreNotRequestsAreIgnored(t *testing.T) {
	run, _ := onRig(t, func(g *rig) {
		request := g.NewTimer()
		g.linked(reply.Link{Tentative: true}, Upstream(request))
		_, redirected := g.linked(reply.Link{}, Upstream(request))
		g.at(100)
		redirected.Discard()
		g.tokensAt(g.NewTimer(Upstream(request)), 300)
		request.Token()
		request.End(nil)
	})
	wantOne(t, "added_ms", run.Throughput.AddedMS, 100)
}

func TestLikeRequestsAreCountedUnderEachOfTheirNames(t *testing.T) {
	for _, n := range []int64{largeKinship - 1, largeKinship, maxWaiting + largeKinship} {
		run, _ := onRig(t, func(g *rig) {
			for range n {
				serveTenant(g, "acme")
			}
		})
		for _, got := range []*profile.Throughput{run.Labels["acme"], run.Attrs["tenant"]["acme"]} {
			if got.Requests.OK != n || got.OutputTokens != n || got.TTFTMS.Count != n || got.WallS != float64(n)/1e3 {
				t.Errorf("%d requests gave %+v", n, got)
			}
		}
	}
}

func TestObserversHearNothingAfterStop(t *testing.T) {
	onRig(t, func(g *rig) {
		g.Observe(func(_ context.Context, _ time.Time, r profile.Request) { t.Errorf("heard of %+v", r) })
		timer := g.NewTimer()
		g.Stop()
		timer.End(nil)
	})
}
