package scopeotel

import (
	"context"
	"errors"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/scope/scope/profile"
)

const tokenTypeKey attribute.Key = "gen_ai.token.type"

// instruments are the histograms of the conventions.
type instruments struct {
	serverDuration, firstToken, perToken metric.Float64Histogram
	clientDuration, firstChunk           metric.Float64Histogram
	usage                                metric.Int64Histogram
}

func newInstruments(m metric.Meter) (*instruments, error) {
	var errs []error
	inSeconds := func(name, about string, bounds []float64) metric.Float64Histogram {
		h, err := m.Float64Histogram(name,
			metric.WithUnit("s"), metric.WithDescription(about), metric.WithExplicitBucketBoundaries(bounds...))
		errs = append(errs, err)
		return h
	}
	usage, err := m.Int64Histogram("gen_ai.client.token.usage",
		metric.WithUnit("{token}"), metric.WithDescription("A call's input and output tokens."), metric.WithExplicitBucketBoundaries(tokenBounds...))
	all := &instruments{
		serverDuration: inSeconds("gen_ai.server.request.duration", "From a request's start to its end.", durationBounds),
		firstToken:     inSeconds("gen_ai.server.time_to_first_token", "From a successful request's start to its first token.", firstTokenBounds),
		perToken:       inSeconds("gen_ai.server.time_per_output_token", "A successful request's time for each token after its first chunk.", perTokenBounds),
		clientDuration: inSeconds("gen_ai.client.operation.duration", "From a call's start to its end.", durationBounds),
		firstChunk:     inSeconds("gen_ai.client.operation.time_to_first_chunk", "From a call's start to its first chunk with a token.", durationBounds),
		usage:          usage,
	}
	return all, errors.Join(append(errs, err)...)
}

// recordServer measures a request that was served. Only its duration takes error.type.
func (in *instruments) recordServer(ctx context.Context, r *profile.Request, common, withError []attribute.KeyValue) {
	in.serverDuration.Record(ctx, r.Latency().Seconds(), metric.WithAttributes(withError...))
	if r.Outcome != profile.OutcomeOK {
		return
	}
	if ttft, ok := r.TTFT(); ok {
		in.firstToken.Record(ctx, ttft.Seconds(), metric.WithAttributes(common...))
	}
	if r.TPOT > 0 {
		in.perToken.Record(ctx, seconds(r.TPOT), metric.WithAttributes(common...))
	}
}

// recordClient measures a call that was made. Its tokens count even if it failed,
// since a provider bills for them.
func (in *instruments) recordClient(ctx context.Context, r *profile.Request, common, withError []attribute.KeyValue) {
	in.clientDuration.Record(ctx, r.Latency().Seconds(), metric.WithAttributes(withError...))
	if ttft, ok := r.TTFT(); ok {
		in.firstChunk.Record(ctx, ttft.Seconds(), metric.WithAttributes(common...))
	}
	recordTokens := func(kind string, n int64) {
		if n > 0 {
			in.usage.Record(ctx, n, metric.WithAttributes(common...), metric.WithAttributes(tokenTypeKey.String(kind)))
		}
	}
	recordTokens("input", r.PromptTokens)
	recordTokens("output", r.OutputTokens)
}

func seconds(ns int64) float64 { return float64(ns) / 1e9 }
