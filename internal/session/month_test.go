package session

import (
	"flag"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/phase"
)

// traffic starts 100 requests a second. Each has 10 tokens, gap apart.
func traffic(r *phase.Recorder, seconds int, gap time.Duration) {
	for range seconds {
		second := time.Now().Add(time.Second)
		var timers [100]*phase.Timer
		for i := range timers {
			timers[i] = r.NewTimer()
			timers[i].SetLabel(fmt.Sprint("model ", i%4))
		}
		decode := r.Begin("decode", phase.Tokens(1000))
		for range 10 {
			time.Sleep(gap)
			for _, timer := range timers {
				timer.Token()
			}
		}
		for _, timer := range timers {
			timer.End(nil)
		}
		decode.End()
		time.Sleep(time.Until(second))
	}
}

var days = flag.Int("days", 6, "how many days TestManyDays lasts; 4 or more")

// Days pass on a fake clock, thinned out: one second of traffic and one
// flush in every five minutes, and a tick every 100 s. The last five minutes
// have traffic throughout, at a third of the speed.
func TestManyDays(t *testing.T) {
	testenv.Slow(t)
	testenv.NoRace(t)
	synctest.Test(t, func(t *testing.T) {
		const limit, bursts = 4 << 20, 24 * 12
		before := float64(testenv.LiveHeap())
		cfg := NewConfig(t.TempDir())
		cfg.DiskLimit = limit
		cfg.FlushEvery = 5 * time.Minute
		cfg.Sampler.FastHz = MinHz
		cfg.Sampler.SlowHz = MinHz
		cfg.Sampler.GPUs = []string{"none"}
		s := Start(cfg)
		var heap []float64
		var most int64
		for range *days {
			for range bursts {
				traffic(s.Recorder, 1, 20*time.Millisecond)
				time.Sleep(299 * time.Second)
			}
			synctest.Wait()
			heap = append(heap, float64(testenv.LiveHeap())-before)
			most = max(most, sizeOf(cfg.Dir))
		}
		s.Report()
		traffic(s.Recorder, 300, 60*time.Millisecond)
		checkReplay(t, s, float64(100*(*days*bursts+300)))

		run := s.Report()
		atEnd := heap[len(heap)-1]
		t.Logf("heap: %.0f bytes on day 3 and %.0f at the end; files: at most %d bytes\n%v", heap[2], atEnd, most, run)
		if slices.Max(heap) > 16<<20 || atEnd > heap[2]+1<<20 || most > limit {
			t.Error("the heap or the files grew")
		}
		testenv.Near(t, "the recent gap", &run.Recent.Throughput.ITLMS.P50, 60, 0.6)
		testenv.Near(t, "the whole run's", &run.Throughput.ITLMS.P50, 20, 0.2)
		if !strings.Contains(run.String(), "warning: recent_slowdown") {
			t.Error("the report does not show the slowdown")
		}
	})
}
