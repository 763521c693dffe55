package merge

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/store/replay"
	"github.com/scope/scope/internal/testkit/fakerun"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// ranks runs work for each of n ranks at once, on a fake clock, and merges them.
func ranks(t *testing.T, n int, work func(rank int, p *scope.Profile)) *profile.Run {
	return ranksFrom(t, make([]time.Duration, n), work)
}

// ranksFrom is ranks for profiles that each start after a delay.
func ranksFrom(t *testing.T, delays []time.Duration, work func(rank int, p *scope.Profile)) *profile.Run {
	dir := t.TempDir()
	synctest.Test(t, func(*testing.T) {
		var all sync.WaitGroup
		for i, delay := range delays {
			all.Go(func() {
				time.Sleep(delay)
				p := scope.Start(filepath.Join(dir, fmt.Sprint("r", i)), scope.WithGPUs("none"), scope.WithRates(10, 0.1))
				defer p.Stop()
				work(i, p)
			})
		}
		all.Wait()
	})
	return testenv.Must(Paths(testenv.Must(store.Find(dir))))
}

// stream makes one request, within a phase, with a token after each gap.
func stream(p *scope.Profile, gaps ...time.Duration) {
	defer p.Phase("decode", scope.Tokens(len(gaps))).End()
	timer := p.NewTokenTimer()
	defer timer.End()
	for _, gap := range gaps {
		time.Sleep(gap)
		timer.Token()
	}
}

func TestPercentilesAreThoseOfThePool(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	gaps := make([][]time.Duration, 4)
	var pool []time.Duration
	var longest time.Duration
	for i := range gaps {
		var sum time.Duration
		for range 300 * (i + 1) {
			gap := time.Duration(math.Exp(random.NormFloat64()) * float64(4-i) * 1e6)
			gaps[i] = append(gaps[i], gap)
			sum += gap
		}
		pool = append(pool, gaps[i][1:]...)
		longest = max(longest, sum)
	}
	slices.Sort(pool)
	run := ranks(t, 4, func(i int, p *scope.Profile) { stream(p, gaps[i]...) })
	itl := run.Throughput.ITLMS
	for percent, got := range map[int]float64{50: itl.P50, 90: itl.P90, 95: itl.P95, 99: itl.P99, 100: itl.Max} {
		want := pool[(len(pool)*percent+99)/100-1].Seconds() * 1e3
		testenv.Near(t, fmt.Sprint("p", percent), &got, want, 0.01*want)
	}
	testenv.Near(t, "the rate", run.Throughput.OutputTokensPerS, 3000/longest.Seconds(), 0.01)
	testenv.Near(t, "the group's rate", run.Groups["decode"].TokensPerS, 3000/longest.Seconds(), 0.01)
	if !run.Ranks[0].Slowest || !strings.Contains(run.String(), "the slowest is r0") || run.Ranks[3].RSSPeakBytes == nil {
		t.Errorf("rank 0 has the longest gaps:\n%v", run)
	}
}

func TestRanksThatTakeTurnsDoNotAddTheirRates(t *testing.T) {
	run := ranks(t, 2, func(i int, p *scope.Profile) {
		time.Sleep(time.Duration(i) * 3 * time.Second)
		stream(p, slices.Repeat([]time.Duration{100 * time.Millisecond}, 10)...)
		time.Sleep(time.Duration(1-i) * 3 * time.Second)
	})
	testenv.Near(t, "the rate", run.Throughput.OutputTokensPerS, 10, 0.01)
	testenv.Near(t, "the group's rate", run.Groups["decode"].TokensPerS, 10, 0.01)
}

func TestARateThatCannotBeToldIsAbsent(t *testing.T) {
	run := ranks(t, 2, func(_ int, p *scope.Profile) {
		for range 1200 {
			stream(p, time.Millisecond)
			time.Sleep(3 * time.Millisecond)
		}
	})
	testenv.Absent(t, "the rate", run.Throughput.OutputTokensPerS)
	testenv.Mentions(t, run.Notes, "no joint rate for: requests, decode")
}

func TestASharedCardCountsOnce(t *testing.T) {
	r := fakerun.Run{Seconds: 10, Cards: 2}
	run := testenv.Must(Paths([]string{r.Write(t), r.Write(t), r.Write(t)}))
	if len(run.Devices) != 2 || len(run.Total.GPUs) != 2 {
		t.Fatalf("%d devices and %d cards, want 2", len(run.Devices), len(run.Total.GPUs))
	}
	testenv.Near(t, "energy", run.Total.GPUs[0].EnergyJ, 10*fakerun.Watts, 1e-6)
	testenv.Near(t, "energy a token", run.Total.GPUs[0].JoulesPerToken, fakerun.Watts/(3*45.0), 1e-6)
	testenv.Near(t, "the peak", run.Total.Memory.RSSPeakBytes, fakerun.Spike, 0)
	testenv.Near(t, "cores", run.Total.CPU.CoresMean, 3*1.9, 1e-6)
}

func TestRefusals(t *testing.T) {
	good := fakerun.Run{Seconds: 1}.Write(t)
	copied := filepath.Join(t.TempDir(), "copy")
	testenv.Check(os.CopyFS(copied, os.DirFS(good)))
	newer := testenv.Tree(t.TempDir(), map[string]string{"run.json": `{"schema":"scope.run/2"}`})
	stretch := testenv.Tree(t.TempDir(), map[string]string{"run.json": `{"schema":"scope.run/1","status":"ok","stretch":{}}`})
	for bad, why := range map[string]string{good: "same run", copied: "same run", newer: "newer scope", stretch: "a stretch"} {
		if _, err := Paths([]string{good, bad}); err == nil || !strings.Contains(err.Error(), bad) || !strings.Contains(err.Error(), why) {
			t.Errorf("%s: %v", why, err)
		}
	}
}

func BenchmarkThousandRuns(b *testing.B) {
	run, _, err := replay.Load(fakerun.Run{Seconds: 60, Cards: 8, Groups: 4}.Write(b))
	testenv.Check(err)
	dir := b.TempDir()
	for i := range 1000 {
		run.ID = fmt.Sprint(i)
		run.StartedAt = run.StartedAt.Add(time.Millisecond)
		testenv.Tree(dir, map[string]string{run.ID + "/run.json": string(testenv.Must(store.Marshal(run)))})
	}
	for b.Loop() {
		testenv.Must(Paths(testenv.Must(store.Find(dir))))
	}
}

func TestEnergyATokenNeedsEveryRanksCards(t *testing.T) {
	run := testenv.Must(Paths([]string{fakerun.Run{Seconds: 5, Cards: 1}.Write(t), fakerun.Run{Seconds: 5}.Write(t)}))
	testenv.Absent(t, "energy a token", run.Total.GPUs[0].JoulesPerToken)
}

func TestProcessesKeepTheirRanks(t *testing.T) {
	job := func(ranks, processes int) *profile.Run {
		var all []*rank
		for i := range ranks {
			run := &profile.Run{WorldSize: ranks, Sums: &profile.Sums{}}
			for j := range processes {
				peak := int64(i*processes + j)
				run.Processes = append(run.Processes, profile.Process{PID: j, RSSPeakBytes: &peak})
			}
			all = append(all, &rank{Run: run, path: filepath.Join("out", fmt.Sprint("rank-", i))})
		}
		return join(all)
	}
	few := job(2, 2).Processes
	if len(few) != 4 || *few[1].Rank != 0 || *few[2].Rank != 1 {
		t.Errorf("got %+v", few)
	}
	many := job(2, 100)
	if len(many.Processes) != 128 || *many.Processes[0].RSSPeakBytes != 199 || *many.Processes[127].RSSPeakBytes != 72 {
		t.Errorf("got %d processes, want those with 199 down to 72 bytes", len(many.Processes))
	}
	testenv.Mentions(t, many.Notes, "of 200 processes")
}
