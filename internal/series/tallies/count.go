// Package tallies adds the records of requests to tallies.
//
// The recorder counts each request with it as the request ends. When a stretch of
// time begins or ends inside a batch, the same code counts the batch's records
// again, once for each side of the cut.
package tallies

import "github.com/scope/scope/profile"

// Timeout is the kind of error of a request that ran past its caller's deadline.
const Timeout = "timeout"

// Count adds what a request's record says to a tally. It leaves out the output
// tokens and the wall time, which the run's tally gets while the request is open.
// A request is judged by the limits that the tally holds.
func Count(t *profile.Tally, r *profile.Request) {
	CountOutcome(t, r)
	if r.Outcome == profile.OutcomeWarmup {
		t.WarmupTokens += r.OutputTokens
		return
	}
	CountUsage(t, r)
	if r.Outcome == profile.OutcomeCancelled && !meetsLimits(t, r) {
		t.CancelledLate++
	}
	if r.Outcome != profile.OutcomeOK {
		return
	}
	CountTimings(t, r)
	t.Latency.Add(r.End - r.Start)
	if meetsLimits(t, r) {
		t.Good++
	}
}

// CountOutcome counts a request by how it ended.
func CountOutcome(t *profile.Tally, r *profile.Request) {
	switch r.Outcome {
	case profile.OutcomeOK:
		t.Requests.OK++
	case profile.OutcomeEmpty:
		t.Requests.Empty++
	case profile.OutcomeWarmup:
		t.Requests.Warmup++
	case profile.OutcomeCancelled:
		t.Requests.Cancelled++
		countAbandoned(t, r)
	case profile.OutcomeFailed:
		t.Requests.Failed++
		t.Errors.Add(r.ErrorKind, 1)
		if t.FirstError == "" {
			t.FirstError = r.Error
		}
		if r.ErrorKind == Timeout {
			countAbandoned(t, r)
		}
	}
}

func countAbandoned(t *profile.Tally, r *profile.Request) {
	t.Abandoned.Add(r.End - r.Start)
	if r.OutputTokens == 0 {
		t.Unanswered++
		t.UnansweredTime += float64(r.End - r.Start)
	}
}

// CountUsage adds a request's prompt, cached and reasoning tokens.
func CountUsage(t *profile.Tally, r *profile.Request) {
	t.PromptTokens += r.PromptTokens
	t.ReasoningTokens += r.ReasoningTokens
	if r.Uncounted && r.Outcome == profile.OutcomeOK {
		t.Uncounted++
	}
	if r.HasCached {
		t.CachedTokens += r.CachedTokens
		t.CacheReports++
	}
}

// CountTimings adds a request's queue time, TTFT and TPOT. A reply that was not
// streamed has no TTFT, because when its first token was ready is not known.
func CountTimings(t *profile.Tally, r *profile.Request) {
	if r.HasQueue {
		t.Queue.Add(r.Queue)
	}
	if r.Chunks == 0 {
		return
	}
	t.TTFT.Add(r.First - r.Start)
	if r.HasQueue {
		t.Prefill.Add(r.First - r.Start - r.Queue)
	}
	if r.TPOT > 0 {
		t.TPOT.Add(r.TPOT)
	}
}

// meetsLimits reports whether a request kept within the limits for as long as it ran.
func meetsLimits(t *profile.Tally, r *profile.Request) bool {
	waited, streamed := r.TTFT()
	if !streamed {
		waited = r.Latency()
	}
	startedInTime := t.TTFTLimit == 0 || int64(waited) <= t.TTFTLimit
	keptPace := t.TPOTLimit == 0 || r.TPOT <= t.TPOTLimit
	return startedInTime && keptPace
}
