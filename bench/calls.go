package main

import (
	"context"
	"fmt"
	"io"
	"runtime/trace"
	"time"

	"github.com/DataDog/sketches-go/ddsketch"
	"github.com/prometheus/client_golang/prometheus"
	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/scope/scope"
)

// A loop makes one call n times.
type loop func(n int)

// A call is something that a program does over and over.
type call struct {
	name string
	// start turns on what the call needs. It returns a function that makes one
	// goroutine's loop, and one that turns everything off again.
	start func() (newLoop func(goroutine int) loop, stop func())
}

// The calls that the goals compare.
var (
	token = call{"`Token`", profiled(func(int) loop { return tokens(scope.NewTokenTimer()) })}

	histogram = call{"a Prometheus histogram", plain(func(int) loop {
		return gaps(prometheus.NewHistogram(prometheus.HistogramOpts{Name: "h"}).Observe)
	})}

	phase = call{"`Phase` and `End`", profiled(func(int) loop { return phases("decode") })}

	region = call{"a runtime/trace region", func() (func(int) loop, func()) {
		check(trace.Start(io.Discard))
		return func(int) loop { return regions }, trace.Stop
	}}

	span = call{"an OpenTelemetry span", traced(emptySpans)}

	request = call{"a whole request", profiled(func(int) loop { return requests })}

	requestSpan = call{"an OpenTelemetry span with the same facts", traced(requestSpans)}
)

// calls are the rows of the table of calls.
var calls = []call{
	token,
	histogram,
	{"a native Prometheus histogram", plain(func(int) loop {
		return gaps(prometheus.NewHistogram(prometheus.HistogramOpts{Name: "h", NativeHistogramBucketFactor: 1.02}).Observe)
	})},
	{"a DDSketch", plain(func(int) loop {
		sketch := must(ddsketch.NewDefaultDDSketch(0.01))
		return gaps(func(seconds float64) { check(sketch.Add(seconds)) })
	})},
	phase,
	{"`Phase` and `End`, with a group for each goroutine", profiled(func(i int) loop { return phases(fmt.Sprint("decode-", i)) })},
	region,
	span,
	request,
	requestSpan,
	{"`Phase` and `End`, with no profile", plain(func(int) loop { return phases("decode") })},
	{"`Token`, of a profile that is switched off", plain(func(int) loop { return tokens(scope.Start("").NewTokenTimer()) })},
	{"`Token`, with no profile, timing for its own `Summary`", plain(func(int) loop { return tokens(scope.NewTokenTimer()) })},
}

// plain starts a call that needs nothing.
func plain(newLoop func(int) loop) func() (func(int) loop, func()) {
	return func() (func(int) loop, func()) { return newLoop, func() {} }
}

// profiled starts a call under a profile, with its sampler and its recording.
func profiled(newLoop func(int) loop) func() (func(int) loop, func()) {
	return func() (func(int) loop, func()) { return newLoop, startProfile() }
}

// traced starts a call under OpenTelemetry's SDK. Its spans are batched and then
// dropped, so the cost of encoding and sending them is not counted.
func traced(newLoop func(*sdktrace.TracerProvider) loop) func() (func(int) loop, func()) {
	return func() (func(int) loop, func()) {
		provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(tracetest.NewNoopExporter()))
		stop := func() { check(provider.Shutdown(context.Background())) }
		return func(int) loop { return newLoop(provider) }, stop
	}
}

func startProfile() (stop func()) {
	dir, remove := tempDir()
	p := scope.Start(dir)
	return func() {
		check(p.Stop())
		remove()
	}
}

func tokens(timer *scope.TokenTimer) loop {
	return func(n int) {
		for range n {
			timer.Token()
		}
	}
}

// gaps gives observe the time between tokens, which takes one read of the clock each.
func gaps(observe func(seconds float64)) loop {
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

func phases(name string) loop {
	return func(n int) {
		for range n {
			scope.Phase(name).End()
		}
	}
}

func regions(n int) {
	for range n {
		trace.StartRegion(context.Background(), "decode").End()
	}
}

func emptySpans(provider *sdktrace.TracerProvider) loop {
	tracer := provider.Tracer("bench")
	return func(n int) {
		for range n {
			_, span := tracer.Start(context.Background(), "decode")
			span.End()
		}
	}
}

// The facts of one request.
const (
	requestID     = "4bf92f3577b34da6a3ce929d0e0e4736"
	model, tenant = "llama-3-8b", "acme"
	promptTokens  = 512
	outputTokens  = 2 // Further tokens cost what the row of Token says.
)

func requests(n int) {
	for range n {
		timer := scope.NewTokenTimer()
		timer.SetID(requestID)
		timer.SetAttr("model", model)
		timer.SetAttr("tenant", tenant)
		for range outputTokens {
			timer.Token()
		}
		timer.Usage(promptTokens, outputTokens)
		timer.End()
	}
}

func requestSpans(provider *sdktrace.TracerProvider) loop {
	tracer := provider.Tracer("bench")
	return func(n int) {
		for range n {
			_, span := tracer.Start(context.Background(), "chat")
			span.SetAttributes(
				attribute.String("id", requestID),
				attribute.String("model", model),
				attribute.String("tenant", tenant),
				attribute.Int("prompt_tokens", promptTokens),
				attribute.Int("output_tokens", outputTokens),
			)
			span.End()
		}
	}
}
