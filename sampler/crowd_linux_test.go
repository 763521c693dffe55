package sampler

import (
	"fmt"
	"testing"
	"time"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/phase"
)

// withThreads makes the test's own process seem to have that many.
func withThreads(t *testing.T, n int) Config {
	return Config{Root: testenv.Tree(t.TempDir(), files{
		own("status"): fmt.Sprintf("VmHWM: 9000 kB\nVmRSS: 8000 kB\nThreads: %d\n", n),
		own("statm"):  "2000 2000 1",
		own("stat"):   fmt.Sprintf("1 (x) S 1 1 1 0 -1 0 0 0 0 0 0 0 0 0 20 0 %d 0 5 0 2000 0", n),
	})}
}

func TestEdgeInACrowdReadsNothingThatGrowsWithThreads(t *testing.T) {
	for threads, want := range map[int]bool{maxUncrowded: true, maxUncrowded + 1: false} {
		sample(t, withThreads(t, threads), func(s *Sampler, _ *phase.Recorder) {
			for _, closing := range []bool{false, true} {
				values := s.Edge(nil, closing)
				for _, name := range []string{series.CPU, series.ReapedCPU, series.MutexWait} {
					if _, got := values.Get(name); got != want {
						t.Errorf("with %d threads, an edge reads %s: %t", threads, name, got)
					}
				}
				if _, ok := values.Get(series.RSSReached); !ok {
					t.Errorf("with %d threads, an edge does not read the peak", threads)
				}
			}
		})
	}
}

func TestCrowdSlowsTheSamplerAndKeepsTheTotals(t *testing.T) {
	var used time.Duration
	run := sample(t, withThreads(t, 4000), func(*Sampler, *phase.Recorder) {
		before := testenv.ProcessCPU()
		time.Sleep(30 * time.Second)
		used = testenv.ProcessCPU() - before
	})
	testenv.Near(t, "the rate", run.Sampler.HzAchieved, 10, 0.1)
	testenv.Near(t, "the rate aimed for", run.Sampler.HzSlowedTo, 10, 0.01)
	testenv.Near(t, "CPU time", run.Total.CPU.Seconds, used.Seconds(), 0.02)
	testenv.Mentions(t, run.Notes, "slowed itself")
	testenv.Mentions(t, run.Notes, "CPU time slow to read")
}
