package scopetest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/scope/scope/internal/series/outcomes"
	"github.com/scope/scope/internal/series/tallies"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// MaxErrors fails the test if more than share of the ended requests, from 0 to 1,
// have failed or ended with no output. It also fails if no request has ended.
//
// The other assertions on requests take such a request for one that broke their
// limit, and fail if there are over a quarter. After MaxErrors they allow the same
// share as it does, and judge the rest.
func (p *Profile) MaxErrors(share float64) {
	p.t.Helper()
	if !(share >= 0 && share <= 1) {
		p.t.Errorf("the share of errors must be from 0 to 1, such as 0.01 for 1%%, not %v", share)
		return
	}
	p.allowedErrors = &share
	run := p.settledReport()
	if run.Throughput == nil || outcomes.Measured(run.Throughput.Requests) == 0 {
		p.t.Errorf("no request has ended, so errors cannot be counted%s", p.parallelHint())
		return
	}
	if errorShare(run.Throughput.Requests) > share {
		p.t.Errorf("over the limit of %s%%, %s", text.Number(share*100), describeErrors(run.Throughput))
	}
}

// toleratedErrors is the share of failures beyond which no timing means much, unless
// the test has said otherwise. It leaves room for a test that tries a bad request on purpose.
const toleratedErrors = 0.25

// requireSuccess fails the test if more than a share of the requests have failed, and
// reports whether there are few enough. A share given to MaxErrors takes its place.
// Timings leave failures out, so a server that refuses most of its requests looks fast.
func (p *Profile) requireSuccess(run *profile.Run, what string, share float64) bool {
	p.t.Helper()
	if p.allowedErrors != nil {
		share = *p.allowedErrors
	}
	if run.Throughput == nil || errorShare(run.Throughput.Requests) <= share {
		return true
	}
	p.t.Errorf("%s cannot be judged, since %s\n  if the test expects that, allow it first with p.MaxErrors",
		what, describeErrors(run.Throughput))
	return false
}

func errorShare(n profile.Requests) float64 {
	return float64(n.Failed+n.Empty) / float64(max(outcomes.Measured(n), 1))
}

func describeErrors(t *profile.Throughput) string {
	var kinds []string
	for _, kind := range slices.Sorted(maps.Keys(t.Errors)) {
		kinds = append(kinds, fmt.Sprintf("%s: %d", kind, t.Errors[kind]))
	}
	if t.Requests.Empty > 0 {
		kinds = append(kinds, fmt.Sprintf("no output: %d", t.Requests.Empty))
	}
	out := fmt.Sprintf("%d of %s failed", t.Requests.Failed+t.Requests.Empty, text.Count(outcomes.Measured(t.Requests), "request"))
	if kinds != nil {
		out += " (" + strings.Join(kinds, ", ") + ")"
	}
	if t.FirstError != "" {
		out += "\n  the first error: " + text.Printable(t.FirstError)
	}
	return out
}

// MaxTTFT fails the test if a percentile of the time to the first token is over
// limit. The percentile is 50, 90, 95, 99 or 100.
//
// A request counts as over the limit if it failed, unless [Profile.MaxErrors] has
// allowed that. So does one that waited longer than limit and was then given up, or is
// waiting still. To find that out, MaxTTFT may itself wait for up to limit, or 10 s.
func (p *Profile) MaxTTFT(percentile int, limit time.Duration) {
	p.t.Helper()
	p.maxLatency(firstToken, percentile, limit)
}

// MaxITL is [Profile.MaxTTFT] for the gaps between tokens.
func (p *Profile) MaxITL(percentile int, limit time.Duration) {
	p.t.Helper()
	p.maxLatency(nextToken, percentile, limit)
}

func (p *Profile) maxLatency(what waitKind, percentile int, limit time.Duration) {
	p.t.Helper()
	if _, ok := percentileOf(&profile.Dist{}, percentile); !ok {
		p.t.Errorf("percentile %d is not kept: use 50, 90, 95, 99 or 100", percentile)
		return
	}
	run, hung := p.watchOpenRequests(what, limit)
	abovePercentile := float64(100-percentile) / 100
	if !p.requireSuccess(run, string(what), min(abovePercentile, toleratedErrors)) {
		return
	}
	samples := what.samples(run)
	if samples.IsZero() {
		p.t.Errorf("there is no %s: it comes from timers that got tokens and have ended without an error%s", what, p.parallelHint())
		return
	}

	if ms, _ := percentileOf(samples.Dist(), percentile); ms > float64(limit)/1e6 {
		p.t.Errorf("p%d of %s is %s, over the limit of %v (%s)", percentile, what, text.Seconds(ms/1e3), limit, text.Count(samples.Count(), "sample"))
		return
	}

	// The successful requests pass. Now count those that were slower, or got nothing.
	succeeded := samples.Count()
	late, failed := p.lateAndFailed(run.Throughput, what, limit)
	others := late + failed + hung
	mayBeOver := (succeeded + others) * int64(100-percentile) / 100
	if others > 0 && countOver(samples, limit)+others > mayBeOver {
		p.t.Errorf("p%d of %s is over the limit of %v: beside %s, %s waited longer and did not stream to the end, %d failed, and %d had not ended",
			percentile, what, limit, text.Count(succeeded, "sample"), text.Count(late, "request"), failed, hung)
	}
}

// lateAndFailed counts the ended requests that left no sample, yet count as over the limit.
func (p *Profile) lateAndFailed(t *profile.Throughput, what waitKind, limit time.Duration) (late, failed int64) {
	p.family.locked(func() {
		w := &p.family.waits
		late = countOver(w.cancelled.of(what), limit)
		if p.allowedErrors == nil {
			failed = t.Requests.Failed + t.Requests.Empty
		} else {
			late += countOver(w.failed.of(what), limit)
		}
		if what == firstToken {
			// A reply that was asked for in one piece has no TTFT to break. One that
			// was meant to stream, and was held back, has.
			late += min(countOver(&w.unstreamed, limit), t.Unrated[tallies.Untimed])
		}
	})
	return late, failed
}

// countOver returns how many durations are longer than limit.
func countOver(s *profile.Sketch, limit time.Duration) int64 {
	// AtMost is only within 1%, and the maximum is exact.
	if s.IsZero() || s.Dist().Max <= float64(limit)/1e6 {
		return 0
	}
	return max(s.Count()-s.AtMost(int64(limit)), 1)
}

func percentileOf(d *profile.Dist, percentile int) (ms float64, ok bool) {
	ms, ok = map[int]float64{50: d.P50, 90: d.P90, 95: d.P95, 99: d.P99, 100: d.Max}[percentile]
	return ms, ok
}
