package scopetest

import (
	"time"

	"github.com/scope/scope/internal/series/outcomes"
	"github.com/scope/scope/profile"
)

// A run's percentiles describe only the requests that streamed to their end. This
// file works out how long the others have kept their callers waiting.

const (
	// grace is how long open requests get to end. A server's handler often returns
	// just after its client has read the last token.
	grace = 100 * time.Millisecond
	// longestWatch bounds the time for which an assertion watches silent requests.
	longestWatch = 10 * time.Second
)

// A waitKind says what a caller waits for, by the name of its metric.
type waitKind string

const (
	firstToken waitKind = "TTFT"
	nextToken  waitKind = "ITL"
)

// samples returns a copy of the waits of the run's successful requests.
func (k waitKind) samples(run *profile.Run) *profile.Sketch {
	samples := &profile.Sketch{}
	if run.Sums == nil || run.Sums.Requests == nil {
		return samples
	}
	if k == firstToken {
		samples.Merge(&run.Sums.Requests.TTFT)
	} else {
		samples.Merge(&run.Sums.Requests.ITL)
	}
	return samples
}

// waits holds what the run's percentiles leave out about the requests that have ended.
type waits struct {
	cancelled, failed brokenOff
	// unstreamed has the latencies of the successful requests that have no TTFT.
	unstreamed profile.Sketch
	// tokens is the output of all the requests that have ended.
	tokens int64
}

func (w *waits) add(r profile.Request) {
	w.tokens += r.OutputTokens
	switch {
	case r.Outcome == profile.OutcomeCancelled:
		w.cancelled.add(r)
	case r.Outcome != profile.OutcomeOK:
		w.failed.add(r)
	case r.Chunks == 0:
		w.unstreamed.Add(int64(r.Latency()))
	}
}

// brokenOff holds the waits of requests that did not succeed.
type brokenOff struct {
	// first has each one's wait for its first token, or for its end if none came.
	first profile.Sketch
	// gap has each one's longest wait for a later token, or for its end.
	gap profile.Sketch
}

func (b *brokenOff) add(r profile.Request) {
	ttft, streamed := r.TTFT()
	if !streamed {
		b.first.Add(int64(r.Latency()))
		return
	}
	b.first.Add(int64(ttft))
	b.gap.Add(max(r.WorstGap, r.End-r.Last))
}

func (b *brokenOff) of(what waitKind) *profile.Sketch {
	if what == firstToken {
		return &b.first
	}
	return &b.gap
}

// settledReport returns the run so far, once its open requests have had their grace.
func (p *Profile) settledReport() *profile.Run {
	run := p.family.report()
	for wait := time.Millisecond; wait < grace && openRequests(run) > 0; wait *= 2 {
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

// watchOpenRequests returns the run so far, and how many of its open requests have
// certainly waited longer than limit.
//
// A run has only totals of its open requests. So each token that comes, and each request
// that ends, clears one of them of suspicion. A test may therefore assert while
// its traffic goes on.
func (p *Profile) watchOpenRequests(what waitKind, limit time.Duration) (run *profile.Run, hung int64) {
	run = p.settledReport()
	open := openRequests(run)
	if open == 0 {
		return run, 0
	}
	start := run.Throughput
	var answered int64 // This is the most open requests that can have had a token.
	p.family.locked(func() { answered = min(open, max(start.OutputTokens-p.family.waits.tokens, 0)) })
	suspects := answered
	if what == firstToken {
		suspects = open - answered
	}

	hung = suspects
	deadline := time.Now().Add(min(limit, longestWatch))
	for hung > 0 && time.Now().Before(deadline) {
		time.Sleep(min(grace, time.Until(deadline)))
		run = p.family.report()
		newTokens := max(run.Throughput.OutputTokens-start.OutputTokens, 0)
		newEnds := outcomes.Measured(run.Throughput.Requests) - outcomes.Measured(start.Requests)
		hung = min(suspects-newTokens-newEnds, openRequests(run))
	}
	return run, max(hung, 0)
}
