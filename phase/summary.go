package phase

import (
	"github.com/scope/scope/internal/series/tallies"
	"github.com/scope/scope/profile"
)

// Summary returns this request's own figures, so far or in the end. Unlike a
// run's, they keep the timings of a request that did not succeed.
func (t *Timer) Summary() profile.Throughput {
	var tally profile.Tally
	if t == nil {
		return tally.Throughput()
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	record, rate := t.record, t.rate
	if t.state.isOpen() {
		rate = t.fill(&record, t.clock.now())
		tally.Requests.Open = 1
	} else {
		tallies.CountOutcome(&tally, &record)
		tally.Latency.Add(record.End - record.Start)
	}
	tallies.CountUsage(&tally, &record)
	tallies.CountTimings(&tally, &record)
	t.countSource(&tally)
	t.countStream(&tally, &record, &rate)
	tally.Wall = record.End - record.Start
	tally.OutputTokens = record.OutputTokens
	return tally.Throughput()
}

// count adds a request that has ended to a tally, but for its output and wall time.
func (t *Timer) count(tally *profile.Tally) {
	tallies.Count(tally, &t.record)
	if t.record.Outcome != profile.OutcomeWarmup {
		t.countSource(tally)
	}
	if t.record.Outcome == profile.OutcomeOK {
		t.countStream(tally, &t.record, &t.rate)
	}
}

// countSource notes who counted the request's output.
func (t *Timer) countSource(tally *profile.Tally) {
	switch {
	case t.facts.Output > 0 && !t.stream.countsOneChoice(&t.facts):
		tally.ByEngine++
	case t.stream.total.tokens > 0:
		tally.ByChunks++
	}
}

// countStream adds the timings that the record does not hold.
func (t *Timer) countStream(tally *profile.Tally, r *profile.Request, rate *rate) {
	s := &t.stream
	if rate.unknown != "" {
		tally.Unrated.Add(rate.unknown, 1)
	}
	if r.Chunks == 0 {
		return
	}
	if s.answered {
		tally.TTFO.Add(s.firstAnswer - r.Start)
	}
	if t.hasAdded {
		tally.Added.Add(t.added)
	}
	s.gaps.addTo(&tally.ITL)
	tally.Stalls += s.gaps.stalls
	tally.StallTime += float64(s.gaps.stalled)
	tally.DecodeTokens += rate.tokens
	tally.DecodeTime += float64(rate.took)
	if rate.streamed > 0 {
		tally.Chunks += r.Chunks
		tally.ChunkTokens += rate.streamed
	}
	if !rate.plain {
		return
	}
	tally.GapFit.Merge(s.gaps.trend.fit())
	if r.PromptTokens > 0 {
		uncached := r.PromptTokens - r.CachedTokens
		tally.TTFTFit.Merge(profile.Fit{Points: 1, Weight: 1, MeanX: float64(uncached), MeanY: float64(r.First - r.Start)})
	}
}
