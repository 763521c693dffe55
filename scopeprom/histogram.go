package scopeprom

import (
	"math"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/scope/scope/profile"
)

// gapsIndex is the place in histogramKinds of the gaps, of which a request has many.
const gapsIndex = 3

// histogramKinds are the histograms of requests. Each can be fed from one request,
// which may have no value for it, and from a tally of many.
var histogramKinds = [...]struct {
	name, help string
	bounds     []float64
	ofRequest  func(*profile.Request) (ns int64, ok bool)
	ofTally    func(*profile.Tally) *profile.Sketch
}{
	{
		name: "gen_ai_server_request_duration_seconds", help: "From a successful request's start to its end.",
		bounds:    durationBounds,
		ofRequest: func(r *profile.Request) (int64, bool) { return int64(r.Latency()), succeeded(r) },
		ofTally:   func(t *profile.Tally) *profile.Sketch { return &t.Latency },
	},
	{
		name: "gen_ai_server_time_to_first_token_seconds", help: "From a successful request's start to its first token.",
		bounds: firstTokenBounds,
		ofRequest: func(r *profile.Request) (int64, bool) {
			ttft, ok := r.TTFT()
			return int64(ttft), ok && succeeded(r)
		},
		ofTally: func(t *profile.Tally) *profile.Sketch { return &t.TTFT },
	},
	{
		name: "gen_ai_server_time_per_output_token_seconds", help: "A successful request's time for each token after its first chunk.",
		bounds:    perTokenBounds,
		ofRequest: func(r *profile.Request) (int64, bool) { return r.TPOT, r.TPOT > 0 && succeeded(r) },
		ofTally:   func(t *profile.Tally) *profile.Sketch { return &t.TPOT },
	},
	gapsIndex: {
		name: "scope_inter_token_latency_seconds", help: "Every gap between two chunks of a successful request.",
		bounds:    perTokenBounds,
		ofRequest: func(*profile.Request) (int64, bool) { return 0, false },
		ofTally:   func(t *profile.Tally) *profile.Sketch { return &t.ITL },
	},
	{
		name: "scope_abandoned_wait_seconds", help: "How long those who gave up on a request had waited.",
		bounds:    durationBounds,
		ofRequest: func(r *profile.Request) (int64, bool) { return int64(r.Latency()), abandoned(r) },
		ofTally:   func(t *profile.Tally) *profile.Sketch { return &t.Abandoned },
	},
}

func succeeded(r *profile.Request) bool { return r.Outcome == profile.OutcomeOK }

// abandoned reports whether the caller gave up, or its deadline passed.
func abandoned(r *profile.Request) bool {
	return r.Outcome == profile.OutcomeCancelled || r.ErrorKind == "timeout"
}

// A histogram counts durations as Prometheus does: each bucket has all those up to its bound.
type histogram struct {
	bounds  []float64 // in seconds
	buckets []int64
	count   int64
	sum     float64 // in nanoseconds
}

func newHistogram(bounds []float64) histogram {
	return histogram{bounds: bounds, buckets: make([]int64, len(bounds))}
}

func nanoseconds(seconds float64) int64 { return int64(math.Round(seconds * 1e9)) }

func (h *histogram) add(ns int64) {
	h.count++
	h.sum += float64(max(ns, 0))
	for i, bound := range h.bounds {
		if ns <= nanoseconds(bound) {
			h.buckets[i]++
		}
	}
}

// addSketch adds durations or, with a sign of -1, takes away some that were added.
// That is exact, since a duration is on the same side of a bound in every sketch.
func (h *histogram) addSketch(s *profile.Sketch, sign int64) {
	d := s.Dist()
	if d == nil {
		return
	}
	h.count += sign * d.Count
	h.sum = max(h.sum+math.Round(float64(sign*d.Count)*d.Mean*1e6), 0)
	for i, bound := range h.bounds {
		h.buckets[i] += sign * s.AtMost(nanoseconds(bound))
	}
}

func (h *histogram) metric(desc *prometheus.Desc, labels []string) (prometheus.Metric, error) {
	buckets := make(map[float64]uint64, len(h.bounds))
	for i, bound := range h.bounds {
		buckets[bound] = uint64(h.buckets[i])
	}
	return prometheus.NewConstHistogram(desc, uint64(h.count), h.sum/1e9, buckets, labels...)
}
