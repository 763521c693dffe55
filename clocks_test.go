package scope_test

import (
	"slices"
	"testing"
	"time"
)

const batch = 20000

// inClockReads benchmarks work(n), which does n operations. It adds the metric
// "clocks/op": the median ratio of a batch of work to a batch of time.Since
// right before it, which holds steady on a machine whose speed does not.
func inClockReads(b *testing.B, work func(n int)) {
	b.Helper()
	b.ReportAllocs()
	ratios := make([]float64, 0, b.N/batch+1)
	var total time.Duration
	b.ResetTimer()
	for done := 0; done < b.N; done += batch {
		n := min(batch, b.N-done)
		start := time.Now()
		var clocks time.Duration
		for range n {
			clocks = time.Since(start)
		}
		work(n)
		took := time.Since(start) - clocks
		total += took
		ratios = append(ratios, float64(took)/float64(max(clocks, 1)))
	}
	slices.Sort(ratios)
	b.ReportMetric(float64(total)/float64(b.N), "ns/op")
	b.ReportMetric(ratios[len(ratios)/2], "clocks/op")
}
