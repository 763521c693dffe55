package scopeprom

import (
	"slices"
	"sync"

	"github.com/scope/scope/profile"
)

// tokenKinds are the counters of tokens. Each can be read from one request, and
// from a tally of many.
var tokenKinds = [...]struct {
	name, help string
	ofRequest  func(*profile.Request) int64
	ofTally    func(*profile.Tally) int64
}{
	outputIndex: {
		"scope_request_output_tokens_total", "Output tokens of the requests that have ended.",
		func(r *profile.Request) int64 { return r.OutputTokens }, func(t *profile.Tally) int64 { return t.OutputTokens },
	},
	{
		"scope_request_reasoning_tokens_total", "The part of their output that was reasoning.",
		func(r *profile.Request) int64 { return r.ReasoningTokens }, func(t *profile.Tally) int64 { return t.ReasoningTokens },
	},
	{
		"scope_request_prompt_tokens_total", "Prompt tokens of the requests that have ended.",
		func(r *profile.Request) int64 { return r.PromptTokens }, func(t *profile.Tally) int64 { return t.PromptTokens },
	},
	cachedIndex: {
		"scope_request_cached_tokens_total", "The part of their prompts that the engine did not compute.",
		func(r *profile.Request) int64 { return r.CachedTokens }, func(t *profile.Tally) int64 { return t.CachedTokens },
	},
}

// These are places in tokenKinds.
const (
	outputIndex = 0
	cachedIndex = 3
)

// A series holds the counts of the requests that share a set of labels.
type series struct {
	labels []string

	mu         sync.Mutex
	outcomes   map[string]int64
	errors     map[string]int64
	tokens     [len(tokenKinds)]int64
	histograms [len(histogramKinds)]histogram
	// cacheReports counts the requests whose engine said how much was cached, even if that was none.
	cacheReports int64
	// gaps are those that have not been sorted into their histogram's buckets yet.
	gaps profile.Sketch
}

func newSeries(labels []string) *series {
	s := &series{labels: slices.Clone(labels), errors: map[string]int64{}}
	// Each outcome starts at zero, so that a rate over it sees the first failure.
	s.outcomes = outcomesOf(profile.Requests{})
	for i, kind := range histogramKinds {
		s.histograms[i] = newHistogram(kind.bounds)
	}
	return s
}

func outcomesOf(n profile.Requests) map[string]int64 {
	return map[string]int64{
		profile.OutcomeOK: n.OK, profile.OutcomeFailed: n.Failed, profile.OutcomeCancelled: n.Cancelled,
		profile.OutcomeEmpty: n.Empty, profile.OutcomeWarmup: n.Warmup,
	}
}

func (s *series) addRequest(r *profile.Request) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outcomes[r.Outcome]++
	if r.Outcome == profile.OutcomeWarmup {
		return
	}
	if r.Outcome == profile.OutcomeFailed {
		s.errors[r.ErrorKind]++
	}
	for i, kind := range tokenKinds {
		s.tokens[i] += max(kind.ofRequest(r), 0)
	}
	if r.HasCached {
		s.cacheReports++
	}
	for i, kind := range histogramKinds {
		if ns, ok := kind.ofRequest(r); ok {
			s.histograms[i].add(ns)
		}
	}
	if r.Gaps != nil {
		s.gaps.Merge(r.Gaps)
	}
}

// addTally adds many requests or, with a sign of -1, takes them away. It is for a
// series that no other goroutine has yet.
func (s *series) addTally(t *profile.Tally, sign int64, boundedKind func(string) string) {
	for outcome, n := range outcomesOf(t.Requests) {
		s.outcomes[outcome] += sign * n
	}
	for kind, n := range t.Errors.Map() {
		s.errors[boundedKind(kind)] += sign * n
	}
	for i, kind := range tokenKinds {
		s.tokens[i] += sign * kind.ofTally(t)
	}
	s.cacheReports += sign * t.CacheReports
	for i, kind := range histogramKinds {
		s.histograms[i].addSketch(kind.ofTally(t), sign)
	}
}

// collect adds the series' metrics, under the descriptions in m.
func (s *series) collect(out *scrape, m *requestMetrics) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.histograms[gapsIndex].addSketch(&s.gaps, 1)
	s.gaps = profile.Sketch{}

	for outcome, n := range s.outcomes {
		out.counter(m.outcomes, float64(n), slices.Concat(s.labels, []string{outcome})...)
	}
	for kind, n := range s.errors {
		if n > 0 {
			out.counter(m.errors, float64(n), slices.Concat(s.labels, []string{kind})...)
		}
	}
	for i, n := range s.tokens {
		if n > 0 || (i == cachedIndex && s.cacheReports > 0) {
			out.counter(m.tokens[i], float64(n), s.labels...)
		}
	}
	for i, h := range s.histograms {
		if h.count > 0 {
			out.add(h.metric(m.histograms[i], s.labels))
		}
	}
}
