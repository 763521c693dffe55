package scopeotel

import (
	"context"
	"slices"
	"strings"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/scope/scope/profile"
)

const (
	operationKey  attribute.Key = "gen_ai.operation.name"
	providerKey   attribute.Key = "gen_ai.provider.name"
	modelKey      attribute.Key = "gen_ai.request.model"
	tokenTypeKey  attribute.Key = "gen_ai.token.type"
	inputKey      attribute.Key = "gen_ai.usage.input_tokens"
	outputKey     attribute.Key = "gen_ai.usage.output_tokens"
	firstChunkKey attribute.Key = "gen_ai.response.time_to_first_chunk"
	errorKey      attribute.Key = "error.type"

	// maxLabels bounds the SDK's series, since a client can choose a label.
	maxLabels = 64
)

type exporter struct {
	config
	tracer                               trace.Tracer
	serverDuration, firstToken, perToken metric.Float64Histogram
	clientDuration, firstChunk           metric.Float64Histogram
	usage                                metric.Int64Histogram

	mu     sync.Mutex
	labels []string
}

func (e *exporter) makeInstruments(m metric.Meter) (errs []error) {
	seconds := func(name, about string, bounds []float64) metric.Float64Histogram {
		h, err := m.Float64Histogram(name, metric.WithUnit("s"), metric.WithDescription(about), metric.WithExplicitBucketBoundaries(bounds...))
		errs = append(errs, err)
		return h
	}
	e.serverDuration = seconds("gen_ai.server.request.duration", "From a request's start to its end.", durationBounds)
	e.firstToken = seconds("gen_ai.server.time_to_first_token", "From a successful request's start to its first token.", firstTokenBounds)
	e.perToken = seconds("gen_ai.server.time_per_output_token", "A successful request's time for each token after its first chunk.", perTokenBounds)
	e.clientDuration = seconds("gen_ai.client.operation.duration", "From a call's start to its end.", durationBounds)
	e.firstChunk = seconds("gen_ai.client.operation.time_to_first_chunk", "From a call's start to its first chunk with a token.", durationBounds)
	var err error
	e.usage, err = m.Int64Histogram("gen_ai.client.token.usage", metric.WithUnit("{token}"),
		metric.WithDescription("A call's input and output tokens."), metric.WithExplicitBucketBoundaries(tokenBounds...))
	return append(errs, err)
}

func (e *exporter) record(ctx context.Context, origin time.Time, r profile.Request) {
	if r.Outcome == "warmup" {
		return
	}
	attributes := slices.Clone(e.attributes)
	if r.Label != "" {
		attributes = append(attributes, e.labelKey.String(e.bounded(r.Label)))
	}
	plain := metric.WithAttributes(attributes...)
	failed := r.Outcome == "failed" || r.Outcome == "cancelled"
	if failed {
		attributes = append(attributes, errorKey.String(r.Outcome))
	}
	set, client := attribute.NewSet(attributes...), e.client || r.Upstream
	// The span goes first, so that exemplars can point to it.
	ctx = e.span(context.WithoutCancel(ctx), origin, r, set, client)

	if !client {
		e.serverDuration.Record(ctx, seconds(r.End-r.Start), metric.WithAttributeSet(set))
		if !failed && r.Chunks > 0 {
			e.firstToken.Record(ctx, seconds(r.First-r.Start), plain)
		}
		if !failed && r.TPOT > 0 {
			e.perToken.Record(ctx, seconds(r.TPOT), plain)
		}
		return
	}
	e.clientDuration.Record(ctx, seconds(r.End-r.Start), metric.WithAttributeSet(set))
	if r.Chunks > 0 {
		e.firstChunk.Record(ctx, seconds(r.First-r.Start), plain)
	}
	for kind, n := range map[string]int64{"input": r.PromptTokens, "output": r.OutputTokens} {
		if n > 0 {
			e.usage.Record(ctx, n, plain, metric.WithAttributes(tokenTypeKey.String(kind)))
		}
	}
}

func (e *exporter) span(ctx context.Context, origin time.Time, r profile.Request, set attribute.Set, client bool) context.Context {
	operation, _ := set.Value(operationKey)
	model, _ := set.Value(modelKey)
	kind := trace.SpanKindInternal
	if client {
		kind = trace.SpanKindClient
	}
	ctx, span := e.tracer.Start(ctx, strings.TrimSpace(operation.AsString()+" "+model.AsString()),
		trace.WithSpanKind(kind), trace.WithTimestamp(origin.Add(time.Duration(r.Start))), trace.WithAttributes(set.ToSlice()...))
	if r.PromptTokens > 0 {
		span.SetAttributes(inputKey.Int64(r.PromptTokens))
	}
	if r.OutputTokens > 0 {
		span.SetAttributes(outputKey.Int64(r.OutputTokens))
	}
	if r.Chunks > 0 {
		span.SetAttributes(firstChunkKey.Float64(seconds(r.First - r.Start)))
	}
	if set.HasValue(errorKey) {
		span.SetStatus(codes.Error, r.Outcome)
	}
	span.End(trace.WithTimestamp(origin.Add(time.Duration(r.End))))
	return ctx
}

func (e *exporter) bounded(label string) string {
	e.mu.Lock()
	defer e.mu.Unlock()
	if slices.Contains(e.labels, label) {
		return label
	}
	if len(e.labels) == maxLabels {
		return "(other)"
	}
	e.labels = append(e.labels, label)
	return label
}

func seconds(ns int64) float64 { return float64(ns) / 1e9 }
