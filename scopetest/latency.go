package scopetest

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// MaxErrors fails the test if more than share of the ended requests, from 0 to 1,
// have failed or ended with no output. It also fails if no request has ended.
//
// The other assertions on requests fail at the first such request. A test that
// expects some calls MaxErrors first, and they then allow the same share.
func (p *Profile) MaxErrors(share float64) {
	p.t.Helper()
	if !(share >= 0 && share <= 1) {
		p.t.Errorf("the share of errors must be from 0 to 1, such as 0.01 for 1%%, not %v", share)
		return
	}
	p.allowedErrors = share
	run := p.settledReport()
	if run.Throughput == nil || ended(run.Throughput.Requests) == 0 {
		p.t.Errorf("no request has ended, so errors cannot be counted%s", p.parallelHint())
		return
	}
	if errorShare(run.Throughput.Requests) > share {
		p.t.Errorf("over the limit of %s%%, %s", text.Number(share*100), describeErrors(run.Throughput))
	}
}

// requireSuccess fails the test if there are more errors than it has allowed, and
// reports whether there are few enough. Timings leave failures out, so a server that
// refuses most of its requests looks fast.
func (p *Profile) requireSuccess(run *profile.Run, what string) bool {
	p.t.Helper()
	if run.Throughput == nil || errorShare(run.Throughput.Requests) <= p.allowedErrors {
		return true
	}
	p.t.Errorf("%s cannot be judged, since %s\n  if the test expects that, allow it first with p.MaxErrors",
		what, describeErrors(run.Throughput))
	return false
}

// ended counts the requests that have ended, warm-ups apart.
func ended(n profile.Requests) int64 { return n.OK + n.Failed + n.Empty + n.Cancelled }

func errorShare(n profile.Requests) float64 {
	return float64(n.Failed+n.Empty) / float64(max(ended(n), 1))
}

func describeErrors(t *profile.Throughput) string {
	var kinds []string
	for _, kind := range slices.Sorted(maps.Keys(t.Errors)) {
		kinds = append(kinds, fmt.Sprintf("%s: %d", kind, t.Errors[kind]))
	}
	if t.Requests.Empty > 0 {
		kinds = append(kinds, fmt.Sprintf("no output: %d", t.Requests.Empty))
	}
	out := fmt.Sprintf("%d of %s failed", t.Requests.Failed+t.Requests.Empty, text.Count(ended(t.Requests), "request"))
	if kinds != nil {
		out += " (" + strings.Join(kinds, ", ") + ")"
	}
	if t.FirstError != "" {
		out += "\n  the first error: " + text.Printable(t.FirstError)
	}
	return out
}

// settledReport gives open requests about 100 ms to end. A server's handler often
// returns just after its client has read the last token.
func (p *Profile) settledReport() *profile.Run {
	run := p.family.report()
	for wait := time.Millisecond; wait < 100*time.Millisecond && openRequests(run) > 0; wait *= 2 {
		time.Sleep(wait)
		run = p.family.report()
	}
	return run
}

func openRequests(run *profile.Run) int64 {
	if run.Throughput == nil {
		return 0
	}
	return run.Throughput.Requests.Open
}

// waits holds what the run's distributions leave out: how long the requests that
// did not succeed, or were not streamed, kept their callers waiting.
type waits struct {
	// first has each one's wait for its first token, or for its end if none came.
	first profile.Sketch
	// gap has each one's longest wait for a later token, or for its end.
	gap profile.Sketch
}

func (w *waits) add(r profile.Request) {
	ttft, streamed := r.TTFT()
	switch {
	case !streamed:
		w.first.Add(int64(r.Latency()))
	case r.Outcome != profile.OutcomeOK:
		w.first.Add(int64(ttft))
		w.gap.Add(max(r.WorstGap, r.End-r.Last))
	}
}

// MaxTTFT fails the test if a percentile of the time to the first token is over
// limit. The percentile is 50, 90, 95, 99 or 100.
//
// It also fails if requests have failed: see [Profile.MaxErrors]. A request that
// was given up after waiting longer than limit, or is still open, counts as over it.
func (p *Profile) MaxTTFT(percentile int, limit time.Duration) {
	p.t.Helper()
	p.maxLatency("TTFT", percentile, limit, func(t *profile.Tally, w *waits) (_, _ *profile.Sketch) { return &t.TTFT, &w.first })
}

// MaxITL is [Profile.MaxTTFT] for the gaps between tokens.
func (p *Profile) MaxITL(percentile int, limit time.Duration) {
	p.t.Helper()
	p.maxLatency("ITL", percentile, limit, func(t *profile.Tally, w *waits) (_, _ *profile.Sketch) { return &t.ITL, &w.gap })
}

// A chooser picks one kind of wait: that of the successful requests, and that of the others.
type chooser func(*profile.Tally, *waits) (measured, others *profile.Sketch)

func (p *Profile) maxLatency(what string, percentile int, limit time.Duration, choose chooser) {
	p.t.Helper()
	if _, ok := percentileOf(&profile.Dist{}, percentile); !ok {
		p.t.Errorf("percentile %d is not kept: use 50, 90, 95, 99 or 100", percentile)
		return
	}
	run := p.settledReport()
	if !p.requireSuccess(run, what) {
		return
	}
	tally := &profile.Tally{}
	if run.Sums != nil && run.Sums.Requests != nil {
		tally = run.Sums.Requests
	}
	var samples, others profile.Sketch
	p.family.locked(func() {
		measured, waited := choose(tally, &p.family.waits)
		samples.Merge(measured)
		others.Merge(waited)
	})
	if samples.IsZero() {
		p.t.Errorf("there is no %s: it comes from timers that got tokens and have ended without an error%s", what, p.parallelHint())
		return
	}

	broken := func() (ms float64, over bool) {
		ms, _ = percentileOf(samples.Dist(), percentile)
		return ms, ms > float64(limit)/1e6
	}
	if ms, over := broken(); over {
		p.t.Errorf("p%d of %s is %s, over the limit of %v (%s)", percentile, what, text.Seconds(ms/1e3), limit, text.Count(samples.Count(), "sample"))
		return
	}

	// The successful requests pass. Now count those that may have been slower.
	succeeded := samples.Count()
	late := countOver(&others, limit)
	open := openRequests(run)
	for range late + open {
		samples.Add(int64(forever))
	}
	if _, over := broken(); over {
		p.t.Errorf("p%d of %s is over the limit of %v: beside %s, %s waited longer and did not stream to the end, and %d had not ended",
			percentile, what, limit, text.Count(succeeded, "sample"), text.Count(late, "request"), open)
	}
}

// forever is a wait that is over any limit.
const forever = 100 * 365 * 24 * time.Hour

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
