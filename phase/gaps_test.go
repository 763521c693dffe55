package phase

import (
	"math/rand/v2"
	"reflect"
	"testing"
	"time"

	"github.com/scope/scope/internal/format/reply"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// playGaps plays one request whose tokens are these milliseconds apart.
func playGaps(g *rig, gaps ...[]float64) {
	timer := g.NewTimer()
	timer.Token()
	for _, part := range gaps {
		for _, ms := range part {
			time.Sleep(time.Duration(ms * 1e6))
			timer.Token()
		}
	}
	timer.End(nil)
}

func sameGaps(n int, ms float64) []float64 { return evenly(n, ms, 0) }

func TestWhatCountsAsAStall(t *testing.T) {
	for name, c := range map[string]struct {
		gaps   [][]float64
		stalls int64
	}{
		"five times the usual gap":      {[][]float64{sameGaps(8, 20), {100}}, 1},
		"under five times":              {[][]float64{sameGaps(8, 20), {99}}, 0},
		"50 ms more":                    {[][]float64{sameGaps(8, 2), {52}}, 1},
		"under 50 ms more":              {[][]float64{sameGaps(8, 2), {51}}, 0},
		"before the usual gap is known": {[][]float64{sameGaps(7, 20), {500}}, 0},
		"after a very long one":         {[][]float64{sameGaps(8, 20), {10000, 20, 200}}, 2},
	} {
		run, _ := onRig(t, func(g *rig) { playGaps(g, c.gaps...) })
		if got := run.Throughput.Stalls; got != c.stalls || len(run.Diagnosis.Stalls) != int(c.stalls) {
			t.Errorf("%s: %d stalls, of which %d are listed; want %d", name, got, len(run.Diagnosis.Stalls), c.stalls)
		}
	}
}

func TestEarlyStallIsJudgedByEarlierRequests(t *testing.T) {
	run, listed := onRig(t, func(g *rig) {
		playGaps(g, sameGaps(10, 20))
		playGaps(g, []float64{20, 580})
	})
	if got := run.Diagnosis.Stalls; len(got) != 1 || got[0].AtS != 0.22 || got[0].GapMS != 580 || got[0].UsualMS != 20 {
		t.Errorf("got %+v", got)
	}
	if listed[0].WorstGap != 20e6 || listed[1].WorstGap != 580e6 {
		t.Errorf("got %+v", listed)
	}
	testenv.Near(t, "the stalled share", run.Throughput.StalledShare, 580.0/800, 1e-9)
}

// Each token takes 10 µs longer than the one before, in a fast and in a slow request.
func TestGapIsFittedAgainstPositionWithinARequest(t *testing.T) {
	run, _ := onRig(t, func(g *rig) {
		playGaps(g, evenly(100, 5, 0.01))
		playGaps(g, evenly(100, 50, 0.01))
	})
	line := run.Throughput.GapByPosition
	testenv.Near(t, "the slope", &line.MSPer1000Tokens, 10, 1e-3)
	testenv.Near(t, "its error", &line.ErrorMS, 0, 1e-3)
	testenv.Near(t, "the spread of 100 positions", &line.SpreadTokens, 28.866, 1e-3)
}

// Token puts its arithmetic off, and a reader's chunk does not.
func TestSingleTokensGiveTheSameFiguresAsChunks(t *testing.T) {
	for seed := range uint64(40) {
		play := func(byHand bool) (*profile.Run, []profile.Request) {
			random := rand.New(rand.NewPCG(seed, 0))
			return onRig(t, func(g *rig) {
				timer, reader := g.linked(reply.Link{})
				time.Sleep(3 * time.Second)
				reasoning := random.IntN(3)
				for i := range 2 + random.IntN(120) {
					scale := []int64{1e6, 1e6, 30e6, 200e6}[random.IntN(1+min(i/10, 3))]
					time.Sleep(time.Duration(shortestPoint + random.Int64N(scale)))
					switch {
					case i < reasoning:
						timer.Reasoning(1)
					case byHand:
						timer.Token()
					default:
						reader.Chunk(reply.Chunk{Answer: 1})
					}
				}
				reader.Report(reply.Facts{Reasoning: 50 * reasoning})
				timer.End(nil)
			})
		}
		got, gotListed := play(true)
		want, wantListed := play(false)
		if !reflect.DeepEqual(got.Throughput, want.Throughput) || gotListed[0] != wantListed[0] {
			t.Errorf("seed %d: by hand %+v, as chunks %+v", seed, gotListed, wantListed)
		}
	}
}
