package scopeprom_test

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/scope/scope"
	"github.com/scope/scope/scopeprom"
)

var seeds = flag.Uint64("seeds", 3, "how many random workloads TestNothingEverFalls runs")

// A watcher scrapes one collector, and remembers the value of each counter and bucket.
type watcher struct {
	registry *prometheus.Registry
	last     map[string]float64
}

func watch(c prometheus.Collector) *watcher {
	w := &watcher{registry: prometheus.NewRegistry()}
	w.registry.MustRegister(c)
	return w
}

// scrape checks that nothing has fallen or gone, and that each histogram makes
// sense. It returns the sum of scope_requests_total.
func (w *watcher) scrape(t *testing.T) (requests float64) {
	t.Helper()
	now := map[string]float64{}
	for _, family := range must(w.registry.Gather()) {
		for _, m := range family.GetMetric() {
			name := family.GetName()
			for _, label := range m.GetLabel() {
				name += " " + label.GetValue()
			}
			if counter := m.GetCounter(); counter != nil {
				now[name] = counter.GetValue()
			}
			if family.GetName() == "scope_requests_total" {
				requests += now[name]
			}
			h := m.GetHistogram()
			if h == nil {
				continue
			}
			now[name+" count"] = float64(h.GetSampleCount())
			now[name+" sum"] = h.GetSampleSum()
			var below uint64
			for _, bucket := range h.GetBucket() {
				n := bucket.GetCumulativeCount()
				if n < below || n > h.GetSampleCount() {
					t.Fatalf("%s has %d up to %v, after %d and out of %d", name, n, bucket.GetUpperBound(), below, h.GetSampleCount())
				}
				now[fmt.Sprint(name, " le ", bucket.GetUpperBound())] = float64(n)
				below = n
			}
		}
	}
	for name, before := range w.last {
		if after, ok := now[name]; !ok || after < before || before < 0 {
			t.Fatalf("%s went from %v to %v (present: %v)", name, before, after, ok)
		}
	}
	w.last = now
	return requests
}

// A workload makes random requests in one profile.
type workload struct {
	*rand.Rand
	profile *scope.Profile
	open    []*scope.TokenTimer
	ended   int
	// era changes the values that are heavy, and comes back to earlier ones.
	era int
}

func (w *workload) value() string {
	switch w.IntN(4) {
	case 0:
		return ""
	case 1:
		return fmt.Sprint("heavy-", w.era%3)
	}
	return fmt.Sprint(w.IntN(400))
}

// pause lasts within 1% of a bucket's bound, where a sketch is least sure.
func (w *workload) pause() {
	bound := []float64{0.01, 0.025, 0.04, 0.1}[w.IntN(4)]
	time.Sleep(time.Duration(bound * (0.99 + 0.02*w.Float64()) * 1e9))
}

func (w *workload) begin() {
	var opts []scope.TimerOption
	if w.IntN(20) == 0 {
		opts = append(opts, scope.Warmup())
	}
	timer := w.profile.NewTokenTimer(opts...)
	timer.SetLabel(w.value())
	timer.SetAttr("tenant", w.value())
	defer w.profile.Phase(fmt.Sprint("group-", w.IntN(3)), scope.Tokens(w.IntN(3))).End()
	for range w.IntN(4) {
		w.pause()
		timer.Add(1 + w.IntN(50))
	}
	w.open = append(w.open, timer)
}

func (w *workload) end() {
	i := w.IntN(len(w.open))
	if w.IntN(2) == 0 {
		// The engine's count is mostly below that of the chunks, and takes some back.
		w.open[i].Usage(w.IntN(9), w.IntN(9))
		w.open[i].Cached(w.IntN(9))
	}
	endings := []error{nil, nil, nil, errors.New("no"), context.Canceled, context.DeadlineExceeded}
	w.open[i].Fail(endings[w.IntN(len(endings))])
	w.open = slices.Delete(w.open, i, i+1)
	w.ended++
}

// step either opens a few requests, or ends the open ones, or does many whole ones.
func (w *workload) step() {
	switch w.IntN(3) {
	case 0:
		for range 10 {
			w.begin()
		}
	case 1:
		for len(w.open) > 0 {
			w.end()
		}
	default:
		w.era++
		for range 100 {
			w.begin()
			w.end()
		}
	}
}

func TestNothingEverFalls(t *testing.T) {
	for seed := range *seeds {
		withProfile(t, func(t *testing.T, p *scope.Profile) {
			w := &workload{Rand: rand.New(rand.NewPCG(seed, 14)), profile: p}
			watchers := []*watcher{watch(must(scopeprom.NewCollectorBy(p, "tenant")))}
			for step := range 16 {
				w.step()
				switch step {
				case 8: // this one starts from the report, whose labels have overflowed
					watchers = append(watchers, watch(scopeprom.NewCollector(p)))
				case 10: // a newer profile becomes the current one
					defer scope.Start(t.TempDir(), scope.WithGPUs("none"), scope.WithRates(0.1, 0.1)).Stop()
					request("elsewhere", 0, nil)
				}
				for _, watcher := range watchers {
					if got := watcher.scrape(t); got != float64(w.ended) {
						t.Fatalf("seed %d: the series add up to %v requests, want %d", seed, got, w.ended)
					}
				}
			}
			if err := p.Stop(); err != nil {
				t.Error(err)
			}
			for _, watcher := range watchers {
				watcher.scrape(t)
			}
		})
	}
}
