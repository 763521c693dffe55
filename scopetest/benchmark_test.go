package scopetest_test

import (
	"errors"
	"flag"
	"sync"
	"testing"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/scopetest"
)

func BenchmarkGenerate(b *testing.B) {
	scopetest.Benchmark(b, noGPUs)
	for b.Loop() {
		generate(ms)
	}
}

// metricsOf runs a benchmark for three iterations, and returns its own metrics.
func metricsOf(t *testing.T, benchmark func(*testing.B)) map[string]float64 {
	length := flag.Lookup("test.benchtime").Value
	before := length.String()
	t.Cleanup(func() { testenv.Check(length.Set(before)) })
	testenv.Check(length.Set("3x"))
	return testing.Benchmark(benchmark).Extra
}

func TestBenchmarkReportsMetrics(t *testing.T) {
	got := metricsOf(t, BenchmarkGenerate)
	// A sleep is never short, so these bounds hold on any machine.
	if got["ttft-p50-ns"] < 9.9e6 || got["itl-p50-ns"] < 0.99e6 || got["peak-rss-B"] < scopetest.MiB || got["tokens/s"] <= 0 || got["tokens/s"] > 10/0.019 {
		t.Errorf("metrics = %v", got)
	}
}

// Here the set-up's requests fail and the timed ones do not, so the share of
// errors tells them apart however slow the machine is.
func TestBenchmarkFollowsTheTimer(t *testing.T) {
	setUp := func() { end(1, errors.New("cold"), 20*time.Millisecond) }
	elsewhere := func(f func()) {
		var wg sync.WaitGroup
		wg.Go(f)
		wg.Wait()
	}
	for name, body := range map[string]func(*testing.B){
		"ResetTimer": func(b *testing.B) {
			setUp()
			b.ResetTimer()
			for range b.N {
				generate(ms)
			}
		},
		"Loop": func(b *testing.B) {
			setUp()
			for b.Loop() {
				generate(ms)
			}
			setUp()
		},
		"StopTimer": func(b *testing.B) {
			for b.Loop() {
				generate(ms)
				b.StopTimer()
				setUp()
				b.StartTimer()
			}
		},
		"other goroutines": func(b *testing.B) {
			elsewhere(setUp)
			time.Sleep(100 * ms)
			for b.Loop() {
				elsewhere(func() { generate(ms) })
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			got := metricsOf(t, func(b *testing.B) {
				scopetest.Benchmark(b, noGPUs)
				body(b)
			})
			if share, ok := got["errors/request"]; !ok || share != 0 || got["ttft-p50-ns"] < 9.9e6 {
				t.Errorf("metrics = %v", got)
			}
		})
	}
}

func TestBenchmarkReportsErrors(t *testing.T) {
	got := metricsOf(t, func(b *testing.B) {
		scopetest.Benchmark(b, noGPUs)
		for b.Loop() {
			end(1, errors.New("no"), ms)
			end(3, nil, 0, ms)
		}
	})
	if got["errors/request"] != 0.25 {
		t.Errorf("metrics = %v", got)
	}
}

// What Benchmark adds to each request is the difference between these two.
func BenchmarkOverhead(b *testing.B) {
	requests := func(b *testing.B) {
		b.ReportAllocs()
		for b.Loop() {
			end(1, nil, 0, 0, 0)
		}
	}
	b.Run("scope.Start", func(b *testing.B) {
		defer scope.Start(b.TempDir(), noGPUs).Stop()
		requests(b)
	})
	b.Run("scopetest.Benchmark", func(b *testing.B) {
		scopetest.Benchmark(b, noGPUs)
		requests(b)
	})
}
