package phase

import (
	"math"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// wave runs n requests side by side, each with a token every 20 ms for a second.
func wave(g *rig, n int, opts ...TimerOption) {
	timers := make([]*Timer, n)
	for i := range timers {
		timers[i] = g.NewTimer(opts...)
	}
	for step := range 50 {
		time.Sleep(20 * time.Millisecond)
		for _, timer := range timers {
			timer.Token()
		}
		g.requests.appendCounters(nil, g.now())
		if step == 25 {
			g.flush()
		}
	}
	for _, timer := range timers {
		timer.End(nil)
	}
}

func wantLevels(t *testing.T, run *profile.Run, want ...profile.Level) {
	t.Helper()
	got := run.Throughput.ByConcurrency
	if len(got) != len(want) {
		t.Fatalf("the levels are %+v, want %+v", got, want)
	}
	for i, w := range want {
		testenv.Near(t, "open requests", &got[i].Requests, w.Requests, 1e-6*w.Requests)
		testenv.Near(t, "the time", &got[i].WallS, w.WallS, 1e-6)
		testenv.Near(t, "the rate", &got[i].OutputTokensPerS, w.OutputTokensPerS, 0.02*w.OutputTokensPerS)
	}
}

func TestEachLevelHasItsOwnRateHoweverManyAreOpen(t *testing.T) {
	run, _ := onRig(t, func(g *rig) {
		wave(g, 1)
		wave(g, 4)
		time.Sleep(time.Hour)
		wave(g, 5000)
		wave(g, 1)
	})
	wantLevels(t, run,
		profile.Level{Requests: 1, WallS: 2, OutputTokensPerS: 50},
		profile.Level{Requests: 4, WallS: 1, OutputTokensPerS: 200},
		profile.Level{Requests: 5000, WallS: 1, OutputTokensPerS: 250_000})
}

func TestLevelsCountARequestFromItsEarlierStart(t *testing.T) {
	run, _ := onRig(t, func(g *rig) { wave(g, 8, Since(g.timeAt(-1000))) })
	wantLevels(t, run, profile.Level{Requests: 8, WallS: 2, OutputTokensPerS: 200})
}

// Four arrive together and are served in turn. Each gets its timer only as its turn comes.
func TestLevelsAreAmendedAfterTheyWereDrained(t *testing.T) {
	run, _ := onRig(t, func(g *rig) {
		for range 4 {
			wave(g, 1, Since(g.start))
			g.flush()
		}
	})
	var want []profile.Level
	for open := range 4 {
		want = append(want, profile.Level{Requests: float64(open + 1), WallS: 1, OutputTokensPerS: 50})
	}
	wantLevels(t, run, want...)
}

func TestTokensCountedAtTheEndAreSpreadOverTheRequest(t *testing.T) {
	run, _ := onRig(t, func(g *rig) {
		long, short := g.NewTimer(), g.NewTimer()
		g.at(1000)
		short.Usage(0, 100)
		short.End(nil)
		g.flush()
		g.at(4000)
		long.Usage(0, 400)
		long.End(nil)
	})
	wantLevels(t, run,
		profile.Level{Requests: 1, WallS: 3, OutputTokensPerS: 100},
		profile.Level{Requests: 2, WallS: 1, OutputTokensPerS: 200})
}

func TestRequestLongerThanTheSlicesKeepsItsTimeAndTokens(t *testing.T) {
	run, _ := onRig(t, func(g *rig) {
		timer := g.NewTimer()
		g.at(600_000)
		timer.Usage(0, 6000)
		timer.End(nil)
	})
	wantLevels(t, run, profile.Level{Requests: 1, WallS: 600, OutputTokensPerS: 10})

	run, _ = onRig(t, func(g *rig) { g.NewTimer(Since(g.timeAt(-600_000))).End(nil) })
	testenv.Near(t, "the time of one that began long ago", &run.Throughput.WallS, 600, 1e-9)
}

// The expected times come from marking every millisecond in which a request was open.
func TestBusyTimeAgainstCounting(t *testing.T) {
	for seed := range uint64(10) {
		var open [2][6000]int
		run, _ := onRig(t, func(g *rig) {
			random := rand.New(rand.NewPCG(seed, 0))
			var all sync.WaitGroup
			for i := range 100 {
				start, late, length := random.IntN(5500), random.IntN(2)*random.IntN(200), 1+random.IntN(60)
				for ms := range late + length {
					open[i%2][start+ms]++
				}
				all.Go(func() {
					g.at(float64(start + late))
					timer := g.NewTimer(Since(g.timeAt(float64(start))))
					timer.SetAttr("side", []string{"even", "odd"}[i%2])
					g.tokensAt(timer, float64(start+late+length))
					timer.End(nil)
				})
			}
			for range 6 {
				time.Sleep(time.Second)
				g.flush()
			}
			all.Wait()
		})
		var even, odd, either float64
		for ms := range open[0] {
			even += math.Min(float64(open[0][ms]), 1) / 1e3
			odd += math.Min(float64(open[1][ms]), 1) / 1e3
			either += math.Min(float64(open[0][ms]+open[1][ms]), 1) / 1e3
		}
		testenv.Near(t, "the run's time", &run.Throughput.WallS, either, 1e-9)
		testenv.Near(t, "one side's time", &run.Attrs["side"]["even"].WallS, even, 1e-9)
		testenv.Near(t, "the other's", &run.Attrs["side"]["odd"].WallS, odd, 1e-9)
	}
}

func TestLongRequestOverManyShortOnesCountsItsTimeOnce(t *testing.T) {
	run, _ := onRig(t, func(g *rig) {
		for i := range 4 * maxStretches {
			g.at(float64(2 * i))
			short := g.NewTimer()
			short.SetLabel("a")
			g.at(float64(2*i + 1))
			short.End(nil)
		}
		long := g.NewTimer(Since(g.start))
		long.SetLabel("a")
		long.End(nil)
	})
	const want = (8*maxStretches - 1) / 1e3
	testenv.Near(t, "the run's time", &run.Throughput.WallS, want, 1e-6)
	testenv.Near(t, "the label's", &run.Labels["a"].WallS, want, 1e-9)
}
