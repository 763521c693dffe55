package scopeotel_test

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/semconv/v1.41.0/genaiconv"
	"go.opentelemetry.io/otel/trace"

	"github.com/scope/scope"
	"github.com/scope/scope/scopeotel"
)

func ExampleExport() {
	dir, _ := os.MkdirTemp("", "scope")
	defer os.RemoveAll(dir)
	p := scope.Start(dir)
	defer p.Stop()

	spans := tracetest.NewSpanRecorder()
	stop, err := scopeotel.Export(p,
		scopeotel.WithTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))),
		scopeotel.WithAttributes(attribute.String("gen_ai.provider.name", "llama.cpp")))
	defer stop()

	timer := scope.NewTokenTimer()
	timer.SetLabel("smol")
	timer.Token()
	timer.End()
	fmt.Println(spans.Ended()[0].Name(), err)
	// Output: chat smol <nil>
}

// export runs f on a fake clock, and returns what the SDK got.
func export(t *testing.T, f func(context.Context), opts ...scopeotel.Option) (map[string]metricdata.Metrics, []sdktrace.ReadOnlySpan) {
	reader := sdkmetric.NewManualReader()
	spans := tracetest.NewSpanRecorder()
	tracers := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans))
	opts = append(opts, scopeotel.WithMeterProvider(sdkmetric.NewMeterProvider(sdkmetric.WithReader(reader))), scopeotel.WithTracerProvider(tracers))
	synctest.Test(t, func(t *testing.T) {
		p := scope.Start(t.TempDir(), scope.WithGPUs("none"))
		defer p.Stop()
		stop, err := scopeotel.Export(p, opts...)
		if err != nil {
			t.Fatal(err)
		}
		ctx, parent := tracers.Tracer("test").Start(t.Context(), "parent")
		f(ctx)
		stop()
		request(nil)
		parent.End()
	})
	var data metricdata.ResourceMetrics
	if err := reader.Collect(t.Context(), &data); err != nil {
		t.Fatal(err)
	}
	metrics := map[string]metricdata.Metrics{}
	for _, m := range data.ScopeMetrics[0].Metrics {
		metrics[m.Name] = m
	}
	return metrics, spans.Ended()
}

// request has its first token after 90 ms, then 4 more 30 ms apart.
func request(err error, opts ...scope.TimerOption) {
	timer := scope.NewTokenTimer(opts...)
	timer.SetLabel("smol")
	time.Sleep(60 * time.Millisecond)
	for range 5 {
		time.Sleep(30 * time.Millisecond)
		timer.Token()
	}
	timer.Usage(7, 5)
	timer.Fail(err)
}

// An instrument is one of the SDK's, which are generated from the specification.
type instrument interface {
	Name() string
	Unit() string
}

// point checks a histogram's name, unit, number of bounds, attributes and sum.
func point(t *testing.T, metrics map[string]metricdata.Metrics, want instrument, bounds int, sum float64) {
	t.Helper()
	m := metrics[want.Name()]
	h, _ := m.Data.(metricdata.Histogram[float64])
	if m.Unit != want.Unit() || len(h.DataPoints) == 0 {
		t.Fatalf("%s is %+v, among %q", want.Name(), m, slices.Collect(maps.Keys(metrics)))
	}
	var got float64
	for _, p := range h.DataPoints {
		got += p.Sum
		model, _ := p.Attributes.Value(semconv.GenAIRequestModelKey)
		if len(p.Bounds) != bounds || model.AsString() != "smol" || !p.Attributes.HasValue(semconv.GenAIOperationNameKey) || !p.Attributes.HasValue(semconv.GenAIProviderNameKey) {
			t.Errorf("%s has bounds %v and attributes %v", m.Name, p.Bounds, p.Attributes.ToSlice())
		}
	}
	if math.Abs(got-sum) > 1e-9 {
		t.Errorf("%s adds up to %v, want %v", m.Name, got, sum)
	}
}

func TestServer(t *testing.T) {
	metrics, spans := export(t, func(ctx context.Context) {
		request(nil, scope.Warmup())
		request(nil, scope.InContext(ctx))
		request(errors.New("no"))
	})
	point(t, metrics, genaiconv.ServerRequestDuration{}, 14, 2*0.21)
	point(t, metrics, genaiconv.ServerTimeToFirstToken{}, 16, 0.09)
	point(t, metrics, genaiconv.ServerTimePerOutputToken{}, 13, 0.03)
	if len(metrics) != 3 || len(spans) != 3 {
		t.Fatalf("%d metrics and %d spans, want 3 of each", len(metrics), len(spans))
	}
	ok, failed, parent := spans[0], spans[1], spans[2]
	if ok.Name() != "chat smol" || ok.Parent().SpanID() != parent.SpanContext().SpanID() ||
		ok.StartTime().Sub(parent.StartTime()) != 210*time.Millisecond || ok.EndTime().Sub(ok.StartTime()) != 210*time.Millisecond {
		t.Errorf("the span is %q, from %v to %v, under %v", ok.Name(), ok.StartTime(), ok.EndTime(), ok.Parent())
	}
	for _, want := range []attribute.KeyValue{semconv.GenAIUsageInputTokens(7), semconv.GenAIUsageOutputTokens(5), semconv.GenAIResponseTimeToFirstChunk(0.09)} {
		if !slices.Contains(ok.Attributes(), want) {
			t.Errorf("%v is not in %v", want, ok.Attributes())
		}
	}
	if failed.Status().Code != codes.Error || !slices.Contains(failed.Attributes(), semconv.ErrorTypeKey.String("failed")) {
		t.Errorf("the failed span has %v and %v", failed.Status(), failed.Attributes())
	}
}

func TestClient(t *testing.T) {
	metrics, spans := export(t, func(context.Context) { request(nil) }, scopeotel.AsClient())
	point(t, metrics, genaiconv.ClientOperationDuration{}, 14, 0.21)
	point(t, metrics, genaiconv.ClientOperationTimeToFirstChunk{}, 14, 0.09)
	usage := metrics[genaiconv.ClientTokenUsage{}.Name()]
	got := map[string]int64{}
	for _, p := range usage.Data.(metricdata.Histogram[int64]).DataPoints {
		kind, _ := p.Attributes.Value(semconv.GenAITokenTypeKey)
		got[kind.AsString()] = p.Sum
	}
	if !maps.Equal(got, map[string]int64{"input": 7, "output": 5}) || usage.Unit != (genaiconv.ClientTokenUsage{}).Unit() || spans[0].SpanKind() != trace.SpanKindClient {
		t.Errorf("usage is %v in %q, and the span's kind %v", got, usage.Unit, spans[0].SpanKind())
	}
}

func TestLabelsAreBounded(t *testing.T) {
	metrics, spans := export(t, func(context.Context) {
		for i := range 500 {
			timer := scope.NewTokenTimer()
			timer.SetLabel(fmt.Sprint(i))
			timer.End()
		}
	})
	if n := len(metrics["gen_ai.server.request.duration"].Data.(metricdata.Histogram[float64]).DataPoints); n != 65 {
		t.Errorf("%d series, want 64 and one for the rest", n)
	}
	// A span is no series, so it keeps the true value.
	hasAll(t, spans[499], semconv.GenAIRequestModel("499"))
}

func TestSwitchedOff(t *testing.T) {
	for _, p := range []*scope.Profile{nil, scope.Start("")} {
		stop, err := scopeotel.Export(p)
		stop()
		if err != nil {
			t.Error(err)
		}
	}
}

func hasAll(t *testing.T, span sdktrace.ReadOnlySpan, want ...attribute.KeyValue) {
	t.Helper()
	for _, kv := range want {
		if !slices.Contains(span.Attributes(), kv) {
			t.Errorf("%s=%s is not in %v", kv.Key, kv.Value.String(), span.Attributes())
		}
	}
}

func TestASpanHasTheRequestsFacts(t *testing.T) {
	_, spans := export(t, func(context.Context) {
		timer := scope.NewTokenTimer()
		timer.SetID("abc")
		timer.SetLabel("gold")
		timer.SetAttr("model", "smol")
		timer.SetAttr("tenant", "acme")
		timer.SetAttr("backend", "[::1]:8080")
		time.Sleep(250 * time.Millisecond)
		timer.Admit()
		time.Sleep(250 * time.Millisecond)
		timer.Reasoning(1)
		for _, gap := range []time.Duration{125, 375} {
			time.Sleep(gap * time.Millisecond)
			timer.Token()
		}
		timer.Usage(10, 3)
		timer.Cached(0)
		timer.End()

		scope.NewTokenTimer().End()
	})
	if spans[0].Name() != "chat smol" {
		t.Errorf("the span is named %q", spans[0].Name())
	}
	hasAll(t, spans[0],
		semconv.GenAIRequestModel("smol"), semconv.ServerAddress("::1"), semconv.ServerPort(8080),
		semconv.GenAIUsageCacheReadInputTokens(0), semconv.GenAIUsageReasoningOutputTokens(1),
		attribute.String("scope.request.id", "abc"), attribute.String("scope.label", "gold"),
		attribute.String("scope.attr.tenant", "acme"), attribute.Float64("scope.request.queue_time", 0.25),
		attribute.Float64("scope.request.time_per_output_token", 0.25), attribute.Float64("scope.request.worst_gap", 0.375))
	// Nothing was measured of the second, so it has an operation, a provider, an ID and an outcome.
	if got := spans[1].Attributes(); len(got) != 4 {
		t.Errorf("an empty request has %v", got)
	}
}

func TestALabelWithAKeyOfItsOwn(t *testing.T) {
	_, spans := export(t, func(context.Context) {
		timer := scope.NewTokenTimer()
		timer.SetLabel("gold")
		timer.SetAttr("model", "smol")
		timer.End()
	}, scopeotel.WithLabelKey("plan"))
	hasAll(t, spans[0], attribute.String("plan", "gold"), semconv.GenAIRequestModel("smol"))
}

func TestErrorsHaveTheirKind(t *testing.T) {
	metrics, spans := export(t, func(context.Context) {
		request(errors.New("the engine is gone"))
		request(context.DeadlineExceeded)
		request(context.Canceled)
	})
	hasAll(t, spans[1], semconv.ErrorTypeKey.String("timeout"))
	if got := spans[0].Status().Description; got != "the engine is gone" {
		t.Errorf("the span's status says %q", got)
	}
	var kinds []string
	for _, p := range metrics["gen_ai.server.request.duration"].Data.(metricdata.Histogram[float64]).DataPoints {
		kind, _ := p.Attributes.Value(semconv.ErrorTypeKey)
		kinds = append(kinds, kind.AsString())
	}
	slices.Sort(kinds)
	if !slices.Equal(kinds, []string{"cancelled", "failed", "timeout"}) || len(metrics) != 1 {
		t.Errorf("error.type is %q, in %d metrics", kinds, len(metrics))
	}
}
