package scopetest_test

import (
	"testing"
	"time"

	"github.com/scope/scope/scopetest"
)

// These stand for the argument of a test, and of a benchmark.
var (
	t *testing.T
	b *testing.B
)

func ExampleStart() {
	p := scopetest.Start(t)
	for range 100 {
		generate(time.Millisecond) // times its tokens with scope.NewTokenTimer
	}
	p.MaxErrors(0.01)
	p.MaxTTFT(99, 500*time.Millisecond)
	p.MinTokensPerS("total", 20)
}

func ExampleStart_parallel() {
	t.Parallel()
	p := scopetest.Start(t)
	stream(p.NewTokenTimer(), time.Millisecond)
	p.MaxITL(99, 50*time.Millisecond)
}

// Store the baseline once, with SCOPETEST_UPDATE=1 go test.
func ExampleProfile_NoWorseThan() {
	p := scopetest.Start(t)
	generate(time.Millisecond)
	p.NoWorseThan("testdata/baseline.json", "ttft_p99=20%,tokens_per_s=10%")
}

func ExampleBenchmark() {
	scopetest.Benchmark(b)
	generate(time.Millisecond) // a warm-up, which the metrics leave out
	for b.Loop() {
		generate(time.Millisecond)
	}
}
