package scopeprom

import (
	"maps"
	"slices"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/scope/scope/profile"
)

// A scrape sends the metrics of one report.
type scrape struct {
	to      chan<- prometheus.Metric
	highest map[*prometheus.Desc]float64
}

// rising keeps a sum from falling, which Prometheus would take for a restart.
func (s scrape) rising(desc *prometheus.Desc, v float64) float64 {
	s.highest[desc] = max(s.highest[desc], v)
	return s.highest[desc]
}

// send drops a metric whose label is not valid: it must not fail the program's other metrics.
func (s scrape) send(m prometheus.Metric, err error) {
	if err == nil {
		s.to <- m
	}
}

func (s scrape) gauge(desc *prometheus.Desc, v *int64, labels ...string) {
	if v != nil {
		s.send(prometheus.NewConstMetric(desc, prometheus.GaugeValue, float64(*v), labels...))
	}
}

func (s scrape) counter(desc *prometheus.Desc, v *int64, labels ...string) {
	if v != nil {
		s.send(prometheus.NewConstMetric(desc, prometheus.CounterValue, float64(*v), labels...))
	}
}

// requests gives the empty label what the others leave of the whole, so that a
// sum over labels counts each request once.
func (s scrape) requests(sums *profile.Sums) {
	for label, tally := range sums.Labels {
		s.subset(label, tally, nil)
	}
	s.subset("", sums.Requests, slices.Collect(maps.Values(sums.Labels)))
}

func (s scrape) subset(label string, tally *profile.Tally, less []*profile.Tally) {
	counts := outcomes(tally)
	for _, other := range less {
		for outcome, n := range outcomes(other) {
			counts[outcome] -= n
		}
	}
	for outcome, n := range counts {
		s.counter(requests, &n, label, outcome)
	}
	for _, h := range histograms {
		var count int64
		var sum float64
		buckets := map[float64]uint64{}
		add := func(sketch *profile.Sketch, sign int64) {
			if d := sketch.Dist(); d != nil {
				count, sum = count+sign*d.Count, sum+float64(sign*d.Count)*d.Mean/1e3
			}
			for _, bound := range h.bounds {
				buckets[bound] += uint64(sign * sketch.AtMost(int64(bound*1e9)))
			}
		}
		add(h.of(tally), 1)
		for _, other := range less {
			add(h.of(other), -1)
		}
		if count > 0 && label == "" { // a difference of sums is rounded anew each time
			sum = s.rising(h.desc, sum)
		}
		if count > 0 {
			s.send(prometheus.NewConstHistogram(h.desc, uint64(count), sum, buckets, label))
		}
	}
}

func outcomes(t *profile.Tally) map[string]int64 {
	n := t.Requests
	return map[string]int64{"ok": n.OK, "failed": n.Failed, "cancelled": n.Cancelled, "empty": n.Empty, "warmup": n.Warmup}
}
