package scopetest_test

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/scopetest"
)

// generate has a TTFT of 10 steps, then 9 gaps of one.
func generate(step time.Duration) {
	timer := scope.NewTokenTimer()
	defer timer.End()
	time.Sleep(9 * step)
	defer scope.Phase("decode").End()
	for range 10 {
		time.Sleep(step)
		timer.Token()
	}
}

func TestAssertions(t *testing.T) {
	const ms = time.Millisecond
	for want, assert := range map[string]func(*scopetest.Profile){
		"": func(p *scopetest.Profile) {
			p.MinTokensPerS("decode", 100)
			p.MinTokensPerS("total", 52)
			p.MaxTTFT(99, 100*ms)
			p.MaxITL(50, 10*ms)
			p.MaxPeak("decode", 100*scopetest.GiB)
		},
		"ran at 100 tokens/s, under":                    func(p *scopetest.Profile) { p.MinTokensPerS("decode", 101) },
		"p99 of TTFT is 100 ms, over the limit of 99ms": func(p *scopetest.Profile) { p.MaxTTFT(99, 99*ms) },
		"p50 of ITL is 10.0 ms":                         func(p *scopetest.Profile) { p.MaxITL(50, 9*ms) },
		"percentile 75 is not kept":                     func(p *scopetest.Profile) { p.MaxITL(75, time.Hour) },
		`"decdoe" has run; those that have: ["decode"]`: func(p *scopetest.Profile) { p.MaxPeak("decdoe", 1) },
	} {
		synctest.Test(t, func(t *testing.T) {
			fake := try(t, func(t testing.TB) {
				p := scopetest.Start(t, scope.WithGPUs("none"))
				generate(10 * ms)
				assert(p)
			})
			if want == "" {
				fake.expect()
			} else {
				fake.expect(want)
			}
		})
	}
}

func BenchmarkGenerate(b *testing.B) {
	scopetest.Benchmark(b)
	for b.Loop() {
		generate(time.Millisecond)
	}
}

func TestBenchmarkReportsMetrics(t *testing.T) {
	extra := testing.Benchmark(BenchmarkGenerate).Extra
	// A sleep is never short, so these bounds hold on any machine.
	if extra["ttft-p50-ns"] < 9.9e6 || extra["itl-p50-ns"] < 0.99e6 || extra["peak-rss-B"] < scopetest.MiB || extra["tokens/s"] <= 0 || extra["tokens/s"] > 10/0.019 {
		t.Errorf("metrics = %v", extra)
	}
}
