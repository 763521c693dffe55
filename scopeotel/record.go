package scopeotel

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/scope/scope/profile"
)

// These attributes are on both spans and metrics.
const (
	operationKey attribute.Key = "gen_ai.operation.name"
	providerKey  attribute.Key = "gen_ai.provider.name"
	modelKey     attribute.Key = "gen_ai.request.model"
	errorKey     attribute.Key = "error.type"
)

// An exporter turns requests into spans and measurements.
type exporter struct {
	config
	instruments *instruments
	tracer      trace.Tracer
	// Each value of these is a set of series in the SDK, and clients can choose them.
	labels, errorTypes vocabulary
}

// record exports one request, on the goroutine that ends it.
func (e *exporter) record(ctx context.Context, origin time.Time, r profile.Request) {
	if r.Outcome == profile.OutcomeWarmup {
		return
	}
	// The request's context has often been cancelled by now, and the SDK may heed that.
	ctx = context.WithoutCancel(ctx)

	common := slices.Clone(e.attributes)
	if label := e.labelOf(&r); label != "" {
		common = append(common, e.labelKey.String(e.labels.bounded(label)))
	}
	// The span goes first, so that the metrics' exemplars can point to it.
	ctx = e.recordSpan(ctx, origin, &r, attribute.NewSet(common...))

	withError := slices.Clone(common)
	if kind := errorType(&r); kind != "" {
		withError = append(withError, errorKey.String(e.errorTypes.bounded(kind)))
	}
	if e.isClient(&r) {
		e.instruments.recordClient(ctx, &r, common, withError)
	} else {
		e.instruments.recordServer(ctx, &r, common, withError)
	}
}

func (e *exporter) isClient(r *profile.Request) bool { return e.client || r.Upstream }

// labelOf returns the value that goes under the label's key.
func (e *exporter) labelOf(r *profile.Request) string {
	if e.labelKey == modelKey {
		return cmp.Or(r.Attrs.Get("model"), r.Label)
	}
	return r.Label
}

// errorType returns the value of error.type, or "" for a request that ended normally.
func errorType(r *profile.Request) string {
	switch {
	case r.Outcome != profile.OutcomeFailed && r.Outcome != profile.OutcomeCancelled:
		return ""
	case r.ErrorKind == "" || r.ErrorKind == "error": // Nothing more is known.
		return r.Outcome
	}
	return r.ErrorKind
}

// maxValues is how many values a vocabulary keeps apart.
const maxValues = 64

// A vocabulary bounds the values of one attribute of the metrics.
type vocabulary struct {
	mu     sync.Mutex
	values []string
}

// bounded returns value if it is among the first maxValues, and "(other)" if not.
func (v *vocabulary) bounded(value string) string {
	v.mu.Lock()
	defer v.mu.Unlock()
	if slices.Contains(v.values, value) {
		return value
	}
	if len(v.values) == maxValues {
		return profile.Other
	}
	v.values = append(v.values, value)
	return value
}
