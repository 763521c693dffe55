package main

import (
	"context"
	"fmt"
	"io"
	"runtime"
	"runtime/trace"
	"sync"
	"time"

	"github.com/DataDog/sketches-go/ddsketch"
	"github.com/prometheus/client_golang/prometheus"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/scope/scope"
)

// many goroutines share the cores in the second column.
const many = 64

// A call is something that a hot loop does. start turns it on for one
// measurement; loop returns what a goroutine does n times.
type call struct {
	name  string
	start func() (stop func())
	loop  func(goroutine int) func(n int)
}

var calls = []call{
	{"**`Token`**", profiling, func(int) func(int) { return tokens(scope.NewTokenTimer()) }},
	{"DDSketch, one for each goroutine", nothing, func(int) func(int) {
		sketch := must(ddsketch.NewDefaultDDSketch(0.01))
		return gaps(func(s float64) { check(sketch.Add(s)) })
	}},
	{"Prometheus histogram, one for each goroutine", nothing, func(int) func(int) { return gaps(prometheus.NewHistogram(prometheus.HistogramOpts{Name: "h"}).Observe) }},
	{"the same, native", nothing, func(int) func(int) {
		return gaps(prometheus.NewHistogram(prometheus.HistogramOpts{Name: "h", NativeHistogramBucketFactor: 1.02}).Observe)
	}},
	{"**`Phase` and `End`**, one group", profiling, func(int) func(int) { return phases("decode") }},
	{"**the same**, a group for each goroutine", profiling, func(i int) func(int) { return phases(fmt.Sprint("decode-", i)) }},
	{"runtime/trace region, while tracing", tracing, func(int) func(int) {
		return func(n int) {
			for range n {
				trace.StartRegion(context.Background(), "decode").End()
			}
		}
	}},
	{"OpenTelemetry SDK span, batched and then dropped", exporting, func(int) func(int) {
		tracer := tracers.Tracer("bench")
		return func(n int) {
			for range n {
				_, span := tracer.Start(context.Background(), "decode")
				span.End()
			}
		}
	}},
	{"**`Phase` and `End`**, no profile", nothing, func(int) func(int) { return phases("decode") }},
	{"**`Token`**, of a profile that is switched off", nothing, func(int) func(int) { return tokens(scope.Start("").NewTokenTimer()) }},
	{"**`Token`**, no profile, timing for its own `Summary`", nothing, func(int) func(int) { return tokens(scope.NewTokenTimer()) }},
}

func nothing() func() { return func() {} }

func profiling() func() {
	dir, remove := tempDir()
	p := scope.Start(dir)
	return func() {
		check(p.Stop())
		remove()
	}
}

func tracing() func() {
	check(trace.Start(io.Discard))
	return trace.Stop
}

var tracers *sdktrace.TracerProvider

func exporting() func() {
	tracers = sdktrace.NewTracerProvider(sdktrace.WithBatcher(tracetest.NewNoopExporter()))
	return func() { check(tracers.Shutdown(context.Background())) }
}

func tokens(timer *scope.TokenTimer) func(int) {
	return func(n int) {
		for range n {
			timer.Token()
		}
	}
}

func phases(name string) func(int) {
	return func(n int) {
		for range n {
			scope.Phase(name).End()
		}
	}
}

// gaps gives observe the time between tokens, for one clock read each.
func gaps(observe func(seconds float64)) func(int) {
	start := time.Now()
	var last time.Duration
	return func(n int) {
		for range n {
			now := time.Since(start)
			observe(float64(now-last) * 1e-9)
			last = now
		}
	}
}

func clockReads(int) func(int) {
	start := time.Now()
	return func(n int) {
		for range n {
			_ = time.Since(start)
		}
	}
}

// spend returns the CPU time of n calls, shared among the loops.
func spend(loops []func(int), n int) float64 {
	var all sync.WaitGroup
	start := cpuTime()
	for _, loop := range loops {
		all.Go(func() { loop(n / len(loops)) })
	}
	all.Wait()
	return float64(cpuTime()-start) / float64(n)
}

// cost takes turns with clock reads, since a shared machine's speed drifts.
func (c call) cost(goroutines int) (clocks, allocations, clock float64) {
	defer c.start()()
	var work, floor []func(int)
	for i := range goroutines {
		work, floor = append(work, c.loop(i)), append(floor, clockReads(i))
	}
	const turn, probe = 100e6, many << 10 // a turn takes in several of the sampler's ticks
	spend(work, probe)
	n := min(int(turn/spend(work, probe)), 1<<24) / many * many
	var ratios, floors []float64
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	for range 2 * *rounds {
		floors = append(floors, spend(floor, 1<<20))
		ratios = append(ratios, spend(work, n)/floors[len(floors)-1])
	}
	runtime.ReadMemStats(&after)
	return median(ratios), float64(after.Mallocs-before.Mallocs) / float64(n*len(ratios)), median(floors)
}

func printCalls() {
	fmt.Printf("| CPU time of a call, in clock reads | 1 goroutine | %d goroutines | allocations |\n|---|---|---|---|\n", many)
	var clocks []float64
	for _, c := range calls {
		one, allocations, clock := c.cost(1)
		all, more, _ := c.cost(many)
		clocks = append(clocks, clock)
		fmt.Printf("| %s | %.2f | %.2f | %.0f |\n", c.name, one, all, max(allocations, more))
	}
	fmt.Printf("\nA clock read took %.0f ns.\n", median(clocks))
}
