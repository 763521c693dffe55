package scopeprom

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/scope/scope/profile"
)

// These are the places in each roster.
const (
	maxValues       = 128 // of the label, and of each attribute
	maxCombinations = 512 // of those values
	maxErrorKinds   = 32
)

// A labelSet has a request's label, and then the value of each chosen attribute.
type labelSet [1 + maxKeys]string

// requestMetrics are the metrics that come from requests as they end.
//
// They are not taken from the report, which keeps only the labels that are heaviest
// at the moment. A label can leave it and come back, and a counter must not do that.
type requestMetrics struct {
	keys       []string
	outcomes   *prometheus.Desc
	errors     *prometheus.Desc
	tokens     [len(tokenKinds)]*prometheus.Desc
	histograms [len(histogramKinds)]*prometheus.Desc

	mu           sync.Mutex
	values       []*roster[string] // one for each place in a labelSet that is in use
	combinations *roster[labelSet]
	errorKinds   *roster[string]
	series       map[labelSet]*series
}

func newRequestMetrics(keys, names []string) *requestMetrics {
	labels := slices.Concat([]string{"label"}, names)
	m := &requestMetrics{
		keys:         keys,
		outcomes:     describe("scope_requests_total", "Requests that have ended, by outcome.", slices.Concat(labels, []string{"outcome"})...),
		errors:       describe("scope_request_errors_total", "Failed requests, by HTTP status or kind of error.", slices.Concat(labels, []string{"kind"})...),
		combinations: newRoster[labelSet](maxCombinations),
		errorKinds:   newRoster[string](maxErrorKinds),
		series:       map[labelSet]*series{},
	}
	for range labels {
		m.values = append(m.values, newRoster[string](maxValues))
	}
	for i, kind := range tokenKinds {
		m.tokens[i] = describe(kind.name, kind.help, labels...)
	}
	for i, kind := range histogramKinds {
		m.histograms[i] = describe(kind.name, kind.help, labels...)
	}
	return m
}

func (m *requestMetrics) descs() []*prometheus.Desc {
	return slices.Concat([]*prometheus.Desc{m.outcomes, m.errors}, m.tokens[:], m.histograms[:])
}

// observe counts a request, on the goroutine that ends it. A gateway's upstream
// calls are left out, or its requests would count twice.
func (m *requestMetrics) observe(_ context.Context, _ time.Time, r profile.Request) {
	if r.Upstream {
		return
	}
	labels := labelSet{r.Label}
	for i, key := range m.keys {
		labels[1+i] = r.Attrs.Get(key)
	}
	if r.Outcome == profile.OutcomeFailed {
		r.ErrorKind = m.boundedKind(r.ErrorKind)
	}
	m.seriesFor(labels).addRequest(&r)
}

// seriesFor returns the series that counts a request with those labels.
func (m *requestMetrics) seriesFor(labels labelSet) *series {
	m.mu.Lock()
	defer m.mu.Unlock()
	for i, values := range m.values {
		// These two stand for no value and for many, and so need no place.
		needsPlace := labels[i] != "" && labels[i] != profile.Other
		if needsPlace && !values.admit(labels[i]) {
			labels[i] = profile.Other
		}
	}
	if !m.combinations.admit(labels) {
		for i := range m.values {
			labels[i] = profile.Other
		}
	}
	if m.series[labels] == nil {
		m.series[labels] = newSeries(labels[:len(m.values)])
	}
	return m.series[labels]
}

func (m *requestMetrics) boundedKind(kind string) string {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.errorKinds.admit(kind) {
		return kind
	}
	return profile.Other
}

// addEarlier counts the requests that had ended before the collector was made. The
// report does not say which attributes went with which label, so theirs are "(other)".
func (m *requestMetrics) addEarlier(sums *profile.Sums) {
	if sums == nil || sums.Requests == nil {
		return
	}
	var labels labelSet
	for i := range m.keys {
		labels[1+i] = profile.Other
	}
	// The empty label gets what the others leave of the whole, so that a sum over
	// the labels counts each request once.
	unlabelled := m.seriesFor(labels)
	unlabelled.addTally(sums.Requests, 1, m.boundedKind)
	for _, label := range slices.Sorted(maps.Keys(sums.Labels)) {
		labels[0] = label
		m.seriesFor(labels).addTally(sums.Labels[label], 1, m.boundedKind)
		unlabelled.addTally(sums.Labels[label], -1, m.boundedKind)
	}
	if sums.Requests.Requests.Open > 0 {
		// The whole has tokens of open requests, which will count when those end.
		unlabelled.tokens[outputIndex] = 0
	}
}

func (m *requestMetrics) collect(out *scrape) {
	m.mu.Lock()
	all := slices.Collect(maps.Values(m.series))
	m.mu.Unlock()
	for _, s := range all {
		s.collect(out, m)
	}
}
