package phase

import "github.com/scope/scope/profile"

// progress returns the output so far, and the worst stall since it was last asked.
func (t *Timer) progress() (tokens int64, worst profile.Gap) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.collect()
	worst, t.stream.worst = t.stream.worst, profile.Gap{}
	return t.stream.tokens(), worst
}

// ttft returns the time to the first token, if there has been one.
func (t *Timer) ttft() (int64, bool) {
	if t == nil {
		return 0, false
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.collect()
	return t.stream.first - t.stream.start, t.stream.chunks > 0
}

// Summary returns this request's own figures, so far or in the end. Unlike a
// run's, they keep the timings of a request that did not succeed.
func (t *Timer) Summary() profile.Throughput {
	var tally profile.Tally
	if t == nil {
		return tally.Throughput()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.collect()
	end := t.end
	if t.outcome == stillOpen {
		end = t.clock.now()
	} else {
		tally.Latency.Add(end - t.stream.start)
	}
	t.countOutcome(&tally)
	t.stream.addUsage(&tally)
	t.stream.addTimings(&tally)
	tally.Wall, tally.OutputTokens = end-t.stream.start, t.stream.tokens()
	return tally.Throughput()
}

// countOutcome counts the request by how it ended, and reports whether it
// succeeded.
func (t *Timer) countOutcome(tally *profile.Tally) (ok bool) {
	switch n := &tally.Requests; {
	case t.outcome == stillOpen:
		n.Open++
	case t.warmup:
		n.Warmup++
	case t.outcome == cancelled:
		n.Cancelled++
	case t.outcome == failed:
		n.Failed++
		if tally.FirstError == "" {
			tally.FirstError = t.failure
		}
	case t.stream.tokens() == 0:
		n.Empty++
	default:
		n.OK++
		return true
	}
	return false
}
