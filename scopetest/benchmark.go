package scopetest

import (
	"context"
	"runtime"
	"testing"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/series/outcomes"
	"github.com/scope/scope/profile"
)

// Benchmark is [Start] for a benchmark. It adds to the result whichever were
// measured of tokens/s, TTFT, ITL, errors and peak memory, in units that benchstat reads.
//
// The figures of requests leave out those made before b.ResetTimer or the first
// b.Loop, and those made while the timer was stopped. Peak memory, and the
// profile's assertions, cover everything from this call on.
func Benchmark(b *testing.B, opts ...scope.Option) *Profile {
	b.Helper()
	p := Start(b, opts...)
	clock := &benchClock{b: b, root: rootFrame()}
	timed := newTimedRequests()
	p.family.locked(func() {
		p.family.listener = func(_ context.Context, origin time.Time, r profile.Request) {
			if clock.readable() {
				timed.add(origin, r, clock.read())
			} else {
				timed.postpone(origin, r)
			}
		}
	})
	b.Cleanup(func() {
		_ = p.Stop() // Start's cleanup reports the error.
		p.family.locked(func() {
			p.family.listener = nil
			timed.settle(clock.read())
		})
		reportRequests(b, &timed.kept)
		reportPeaks(b, &p.Report().Total)
	})
	b.ResetTimer()
	return p
}

// A benchClock reads a benchmark's timer.
type benchClock struct {
	b *testing.B
	// root is the outermost frame of the goroutine that runs the benchmark.
	root uintptr
}

// readable reports whether the caller is on the benchmark's goroutine. On any
// other, reading the timer would race with b.StopTimer and b.Loop.
func (c *benchClock) readable() bool { return c.root != 0 && rootFrame() == c.root }

func (c *benchClock) read() timerReading {
	reading := timerReading{before: time.Now(), elapsed: c.b.Elapsed()}
	// Package testing does not say whether the timer runs. So see whether it moves
	// in a time that the clock can tell from none.
	start := time.Now()
	for time.Since(start) == 0 {
		continue
	}
	reading.running = c.b.Elapsed() != reading.elapsed
	reading.after = time.Now()
	return reading
}

// rootFrame identifies the function that the calling goroutine was started with.
// It is 0 if the stack is too deep to tell.
func rootFrame() uintptr {
	var stack [128]uintptr
	n := runtime.Callers(0, stack[:])
	if n < 2 || n == len(stack) {
		return 0
	}
	return stack[n-2] // Every stack ends with runtime.goexit.
}

func reportRequests(b *testing.B, tally *profile.Tally) {
	if outcomes.Measured(tally.Requests) == 0 {
		return
	}
	t := tally.Throughput()
	b.ReportMetric(errorShare(t.Requests), "errors/request")
	if t.OutputTokensPerS != nil {
		b.ReportMetric(*t.OutputTokensPerS, "tokens/s")
	}
	for name, d := range map[string]*profile.Dist{"ttft": t.TTFTMS, "itl": t.ITLMS} {
		if d == nil {
			continue
		}
		b.ReportMetric(d.P50*1e6, name+"-p50-ns")
		if d.Count >= 100 { // Below that, p99 is only the maximum.
			b.ReportMetric(d.P99*1e6, name+"-p99-ns")
		}
	}
}

func reportPeaks(b *testing.B, total *profile.Group) {
	for unit, bytes := range map[string]*int64{"peak-rss-B": total.Memory.RSSPeakBytes, "peak-gpu-B": gpuPeak(total)} {
		if bytes != nil {
			b.ReportMetric(float64(*bytes), unit)
		}
	}
}
