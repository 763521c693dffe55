// Package scopeotel gives a profile's requests to OpenTelemetry, as metrics and
// spans under version 1.41 of the semantic conventions for generative AI.
//
//	stop, err := scopeotel.Export(p)
//
// The exporter hears of each request from the call that ends its timer, and makes
// the span then, with the request's own start and end. So use a batching span
// processor: one that sends at once would delay the program. The span joins the
// trace of [scope.InContext], which package scopehttp passes by itself. Warm-up
// requests are left out.
//
// A span has every fact of its request. Facts that the conventions have no name
// for, such as the request's own attributes, have names that begin with "scope.".
// Metrics have only the few attributes whose number of values is bounded.
package scopeotel

import (
	"cmp"

	"go.opentelemetry.io/otel"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"
	"go.opentelemetry.io/otel/trace"

	"github.com/scope/scope"
)

const (
	library   = "github.com/scope/scope/scopeotel"
	schemaURL = "https://opentelemetry.io/schemas/1.41.0"
)

// An Option configures [Export].
type Option struct{ apply func(*config) }

// config is what the options set.
type config struct {
	meters     metric.MeterProvider
	tracers    trace.TracerProvider
	attributes []attribute.KeyValue
	labelKey   attribute.Key
	client     bool
}

// WithMeterProvider sends the metrics to p, and not to the global provider.
func WithMeterProvider(p metric.MeterProvider) Option {
	return Option{func(c *config) { c.meters = p }}
}

// WithTracerProvider sends the spans to p, and not to the global provider.
func WithTracerProvider(p trace.TracerProvider) Option {
	return Option{func(c *config) { c.tracers = p }}
}

// WithAttributes adds to those of every request. The conventions require
// gen_ai.operation.name and gen_ai.provider.name, which scope cannot know: they
// are "chat" and "unknown" unless given here.
func WithAttributes(attributes ...attribute.KeyValue) Option {
	return Option{func(c *config) { c.attributes = append(c.attributes, attributes...) }}
}

// WithLabelKey names the attribute that takes a request's label. Without it, the
// label stands for gen_ai.request.model in a request that has no attribute "model".
func WithLabelKey(key attribute.Key) Option { return Option{func(c *config) { c.labelKey = key }} }

// AsClient records requests as gen_ai.client.* and not gen_ai.server.*. A
// gateway's upstream calls always are.
func AsClient() Option { return Option{func(c *config) { c.client = true }} }

// Export records each of p's requests from now on, until stop is called or p
// stops. stop is never nil. If p is switched off, nothing is recorded.
func Export(p *scope.Profile, opts ...Option) (stop func(), err error) {
	c := config{labelKey: modelKey, attributes: []attribute.KeyValue{operationKey.String("chat"), providerKey.String("unknown")}}
	for _, o := range opts {
		if o.apply != nil {
			o.apply(&c)
		}
	}
	meter := cmp.Or(c.meters, otel.GetMeterProvider()).Meter(library, metric.WithSchemaURL(schemaURL))
	instruments, err := newInstruments(meter)
	if err != nil {
		return func() {}, err
	}
	e := &exporter{
		config:      c,
		instruments: instruments,
		tracer:      cmp.Or(c.tracers, otel.GetTracerProvider()).Tracer(library, trace.WithSchemaURL(schemaURL)),
	}
	return p.Observe(e.record), nil
}
