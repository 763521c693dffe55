package sampler

import (
	"fmt"
	"runtime"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/phase"
	"github.com/scope/scope/profile"
)

func constant(v float64) func() float64 { return func() float64 { return v } }

func wantGauge(t *testing.T, run *profile.Run, name string, peak float64) {
	t.Helper()
	if g := run.Total.Gauges[name]; g == nil || g.Peak != peak {
		t.Errorf("gauge %q is %v, want a peak of %g; notes: %q", name, g, peak, run.Notes)
	}
}

func timeOf(f func()) time.Duration {
	start := time.Now()
	f()
	return time.Since(start)
}

func TestGaugeThatEndsFreesItsPlaceAndGoroutine(t *testing.T) {
	for name, use := range map[string]func(s *Sampler, name string){
		"removed": func(s *Sampler, name string) {
			s.Gauge(name, constant(1))
			synctest.Wait()
			s.Gauge(name, nil)
		},
		"panics": func(s *Sampler, name string) { s.Gauge(name, func() float64 { panic("oh") }) },
		"exits": func(s *Sampler, name string) {
			s.Gauge(name, func() float64 {
				runtime.Goexit()
				return 0
			})
		},
	} {
		t.Run(name, func(t *testing.T) {
			run := sample(t, Config{}, func(s *Sampler, _ *phase.Recorder) {
				synctest.Wait()
				before := runtime.NumGoroutine()
				for i := range 3 * maxGauges {
					use(s, fmt.Sprint("g", i))
					time.Sleep(time.Millisecond)
				}
				// The runtime's own goroutines, and those of earlier tests, can come and go.
				if grown := runtime.NumGoroutine() - before; grown > 4 {
					t.Errorf("%d goroutines are left over", grown)
				}
				s.Gauge("last", constant(7))
				synctest.Wait()
			})
			wantGauge(t, run, "last", 7)
		})
	}
}

func TestGaugesPastTheCapAreRefused(t *testing.T) {
	run := sample(t, Config{}, func(s *Sampler, _ *phase.Recorder) {
		for i := range maxGauges + 1 {
			s.Gauge(fmt.Sprint("g", i), constant(1))
		}
		synctest.Wait()
	})
	testenv.Mentions(t, run.Notes, "gauges past the first 32")
	if len(run.Total.Gauges) != maxGauges {
		t.Errorf("got %d gauges", len(run.Total.Gauges))
	}
}

func TestRemovalWaitsForACallUnderWay(t *testing.T) {
	sample(t, Config{}, func(s *Sampler, _ *phase.Recorder) {
		var calls atomic.Int64
		s.Gauge("slow", func() float64 {
			calls.Add(1)
			time.Sleep(400 * time.Millisecond)
			return 1
		})
		time.Sleep(100 * time.Millisecond)
		if took := timeOf(func() { s.Gauge("slow", nil) }); took != 300*time.Millisecond {
			t.Errorf("the removal took %v", took)
		}
		time.Sleep(time.Second)
		if calls.Load() != 1 {
			t.Errorf("it was called %d times", calls.Load())
		}
	})
}

func TestStuckGaugeHoldsUpNothing(t *testing.T) {
	run := sample(t, Config{}, func(s *Sampler, _ *phase.Recorder) {
		hang := make(chan struct{})
		defer close(hang)
		stuck := func() float64 {
			<-hang
			return 0
		}
		s.Gauge("replaced", stuck)
		s.Gauge("left", stuck)
		s.Gauge("fine", constant(7))
		time.Sleep(2 * time.Second)
		if took := timeOf(func() { s.Gauge("replaced", constant(5)) }); took != 0 {
			t.Errorf("the replacement took %v", took)
		}
		synctest.Wait()
		if took := timeOf(s.Stop); took != 0 {
			t.Errorf("Stop took %v", took)
		}
	})
	wantGauge(t, run, "fine", 7)
	wantGauge(t, run, "replaced", 5)
	testenv.Mentions(t, run.Notes, `gauge "left" had not returned`)
	testenv.Mentions(t, run.Notes, `gauge "replaced" had been stuck`)
	testenv.Near(t, "rate", run.Sampler.HzAchieved, 50, 0.01)
}

func TestStuckGoroutinesAreCapped(t *testing.T) {
	var stuck atomic.Int64
	run := sample(t, Config{}, func(s *Sampler, _ *phase.Recorder) {
		hang := make(chan struct{})
		defer close(hang)
		for range maxGauges + 5 {
			s.Gauge("g", func() float64 {
				stuck.Add(1)
				<-hang
				return 0
			})
			synctest.Wait()
		}
	})
	testenv.Mentions(t, run.Notes, "earlier ones are stuck")
	if stuck.Load() != maxGauges {
		t.Errorf("%d goroutines were stuck", stuck.Load())
	}
}
