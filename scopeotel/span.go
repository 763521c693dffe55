package scopeotel

import (
	"cmp"
	"context"
	"net/url"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/trace"

	"github.com/scope/scope/profile"
)

// recordSpan makes the request's span, and returns a context that holds it. common
// has the attributes of the request's metrics.
func (e *exporter) recordSpan(ctx context.Context, origin time.Time, r *profile.Request, common attribute.Set) context.Context {
	// Backends group spans by name, so the name takes the bounded value of the model.
	operation, _ := common.Value(operationKey)
	model, _ := common.Value(modelKey)
	name := strings.TrimSpace(operation.AsString() + " " + model.AsString())
	kind := trace.SpanKindInternal
	if e.isClient(r) {
		kind = trace.SpanKindClient
	}

	// The facts are given at the start, where a sampler can see them.
	all := facts(common.ToSlice())
	all.addString(e.labelKey, e.labelOf(r))
	if r.Label != e.labelOf(r) {
		all.addString("scope.label", r.Label)
	}
	all.addOutcome(r)
	all.addAttrs(r.Attrs)
	all.addTokens(r)
	all.addTimes(r)

	ctx, span := e.tracer.Start(ctx, name,
		trace.WithSpanKind(kind), trace.WithTimestamp(origin.Add(time.Duration(r.Start))), trace.WithAttributes(all...))
	if errorType(r) != "" {
		span.SetStatus(codes.Error, cmp.Or(r.Error, r.Outcome))
	}
	span.End(trace.WithTimestamp(origin.Add(time.Duration(r.End))))
	return ctx
}

// facts are the attributes of a span. Of two with one key, the later wins. What
// was not measured is left out.
type facts []attribute.KeyValue

func (f *facts) add(kv attribute.KeyValue) { *f = append(*f, kv) }

func (f *facts) addString(key attribute.Key, value string) {
	if value != "" {
		f.add(key.String(value))
	}
}

func (f *facts) addPositive(key attribute.Key, n int64) {
	if n > 0 {
		f.add(key.Int64(n))
	}
}

func (f *facts) addOutcome(r *profile.Request) {
	// The ID is not gen_ai.response.id, since it may have come from the caller or the trace.
	f.addString("scope.request.id", r.ID)
	f.addString("scope.request.parent_id", r.ParentID)
	f.addString("scope.request.outcome", r.Outcome)
	f.addString(errorKey, errorType(r))
	f.addPositive("http.response.status_code", int64(r.Status))
}

func (f *facts) addAttrs(attrs profile.Attrs) {
	for key, value := range attrs.All() {
		switch key {
		case "model":
			f.add(modelKey.String(value))
		case "backend":
			f.addServer(value)
		default:
			f.add(attribute.String("scope.attr."+key, value))
		}
	}
}

// addServer takes a backend's host and port apart, as the conventions ask.
func (f *facts) addServer(backend string) {
	address := url.URL{Host: backend}
	f.addString("server.address", address.Hostname())
	if port, err := strconv.Atoi(address.Port()); err == nil {
		f.add(attribute.Int("server.port", port))
	}
}

func (f *facts) addTokens(r *profile.Request) {
	f.addPositive("gen_ai.usage.input_tokens", r.PromptTokens)
	f.addPositive("gen_ai.usage.output_tokens", r.OutputTokens)
	f.addPositive("gen_ai.usage.reasoning.output_tokens", r.ReasoningTokens)
	if r.HasCached {
		f.add(attribute.Int64("gen_ai.usage.cache_read.input_tokens", r.CachedTokens))
	}
}

// addTimes adds durations, in seconds.
func (f *facts) addTimes(r *profile.Request) {
	if ttft, ok := r.TTFT(); ok {
		f.add(attribute.Float64("gen_ai.response.time_to_first_chunk", ttft.Seconds()))
	}
	if r.HasQueue {
		f.add(attribute.Float64("scope.request.queue_time", seconds(r.Queue)))
	}
	if r.TPOT > 0 {
		f.add(attribute.Float64("scope.request.time_per_output_token", seconds(r.TPOT)))
	}
	if r.WorstGap > 0 {
		f.add(attribute.Float64("scope.request.worst_gap", seconds(r.WorstGap)))
	}
}
