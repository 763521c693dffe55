// Package scopeprom exposes a profile to Prometheus.
//
//	prometheus.MustRegister(scopeprom.NewCollector(p))
//
// A collector has two sources. It hears of each request as that ends, and counts it
// in the series for its labels. At each scrape it also reads the profile's report,
// for phases, memory and the diagnosis.
//
// The histograms of requests have the names and buckets of OpenTelemetry's GenAI
// conventions. A figure that was not measured has no series. No counter or bucket
// of a collector ever falls, and no series of requests ever goes away.
package scopeprom

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/scope/scope"
)

// maxKeys is how many attributes a collector can take.
const maxKeys = 8

// NewCollector returns a collector of p's figures. The series of requests carry
// their label, by default the model, as "label".
//
// The collector counts requests until p stops, so make one for each profile, before
// the program begins to serve.
func NewCollector(p *scope.Profile) prometheus.Collector { return newCollector(p, nil, nil) }

// NewCollectorBy is [NewCollector] with a label for each of up to 8 attributes of
// the requests, such as "tenant" or "route". In a label's name, an underscore takes
// the place of each character that is not a letter or a digit.
//
// The first 64 values of an attribute get series of their own. So do up to 64 later
// ones, each from when it makes up a tenth of the traffic. The rest are "(other)".
func NewCollectorBy(p *scope.Profile, keys ...string) (prometheus.Collector, error) {
	if len(keys) > maxKeys {
		return nil, fmt.Errorf("scopeprom: %d attributes are more than the %d that can be labels", len(keys), maxKeys)
	}
	taken := []string{"label", "outcome", "kind", "le"}
	var names []string
	for _, key := range keys {
		name := notInName.ReplaceAllString(key, "_")
		if name == "" || strings.HasPrefix(name, "__") || (name[0] >= '0' && name[0] <= '9') {
			return nil, fmt.Errorf("scopeprom: the attribute %q cannot be a label: it must begin with a letter", key)
		}
		if slices.Contains(taken, name) || slices.Contains(names, name) {
			return nil, fmt.Errorf("scopeprom: the attribute %q cannot be a label: the name %q is in use", key, name)
		}
		names = append(names, name)
	}
	return newCollector(p, slices.Clone(keys), names), nil
}

// notInName matches what older servers do not accept in the name of a label.
var notInName = regexp.MustCompile(`[^a-zA-Z0-9_]`)

type collector struct {
	report   *reportMetrics
	requests *requestMetrics
}

// newCollector takes the keys of the attributes, and the name of the label for each.
func newCollector(p *scope.Profile, keys, names []string) *collector {
	c := &collector{report: newReportMetrics(p), requests: newRequestMetrics(keys, names)}
	c.requests.addEarlier(p.Report().Sums)
	p.Observe(c.requests.observe)
	return c
}

// Describe implements [prometheus.Collector].
func (c *collector) Describe(to chan<- *prometheus.Desc) {
	for _, desc := range slices.Concat(reportDescs, c.requests.descs()) {
		to <- desc
	}
}

// Collect implements [prometheus.Collector]. It holds no lock while it sends, so a
// slow scrape cannot delay a request.
func (c *collector) Collect(to chan<- prometheus.Metric) {
	var out scrape
	c.report.collect(&out)
	c.requests.collect(&out)
	for _, m := range out {
		to <- m
	}
}

// A scrape is the metrics of one collection.
type scrape []prometheus.Metric

// add drops a metric whose label is not valid, which must not fail the program's other metrics.
func (s *scrape) add(m prometheus.Metric, err error) {
	if err == nil {
		*s = append(*s, m)
	}
}

func (s *scrape) counter(desc *prometheus.Desc, value float64, labels ...string) {
	s.add(prometheus.NewConstMetric(desc, prometheus.CounterValue, value, labels...))
}

// gauge adds nothing for a figure that is absent.
func (s *scrape) gauge(desc *prometheus.Desc, value *int64, labels ...string) {
	if value != nil {
		s.add(prometheus.NewConstMetric(desc, prometheus.GaugeValue, float64(*value), labels...))
	}
}

func describe(name, help string, labels ...string) *prometheus.Desc {
	return prometheus.NewDesc(name, help, labels, nil)
}
