package scopetest

import (
	"time"

	"github.com/scope/scope/internal/series/interval"
	"github.com/scope/scope/internal/series/outcomes"
	"github.com/scope/scope/profile"
)

// Package testing does not announce b.ResetTimer or b.StopTimer. All that it gives
// is the time on the timer, so this file works out from that which requests were
// timed. Where that is in doubt it leaves requests out: a figure over some of the
// timed requests is still right, and one that includes the set-up is not.

// These bound the memory that a benchmark of many requests takes.
const (
	maxBatches   = 128
	maxIntervals = 256
)

// A timerReading is the state of a benchmark's timer at some moment between before and after.
type timerReading struct {
	before, after time.Time
	elapsed       time.Duration
	running       bool
}

// A batch is one or more requests that ended in a row.
type batch struct {
	// middle is halfway through the first of them.
	middle time.Time
	tally  profile.Tally
}

// timedRequests adds up the requests that a benchmark made while its timer ran.
type timedRequests struct {
	// kept has the requests that are known to have been timed.
	kept profile.Tally
	last timerReading

	// pending has the requests that have ended on other goroutines since the last
	// reading, in batches of up to batchSize. The latest ended at pendingEnd.
	pending    []*batch
	batchSize  int64
	pendingEnd time.Time

	// busy is when any request was open, counted from began.
	busy  interval.Set
	began time.Time
}

func newTimedRequests() *timedRequests {
	now := time.Now()
	return &timedRequests{last: timerReading{before: now}, batchSize: 1, began: now}
}

// add takes a request that has just ended on the benchmark's own goroutine,
// together with a reading of the timer.
func (t *timedRequests) add(origin time.Time, r profile.Request, now timerReading) {
	if !now.running {
		if t.ranThrough(r, now) {
			t.advance(now, now.before)
			t.count(&t.kept, origin, r)
		} else {
			t.settle(now)
		}
		return
	}
	timedFrom := t.advance(now, now.before)
	if !middleOf(origin, r).Before(timedFrom) {
		t.count(&t.kept, origin, r)
	}
}

// ranThrough reports whether a timer that is now stopped ran for just as long as a
// request did. That is so if a request spans a whole b.Loop, or is ended after b.StopTimer.
func (t *timedRequests) ranThrough(r profile.Request, now timerReading) bool {
	length := r.Latency()
	matches := func(d time.Duration) bool { return (d - length).Abs() < length/20 }
	gained := now.elapsed - t.last.elapsed
	// After a reset, all the time on the timer is new. But a timer that has hardly
	// moved may still show an earlier request of the same length.
	return matches(gained) || (matches(now.elapsed) && gained.Abs() >= length/20)
}

// postpone takes a request that ended where the timer cannot be read.
func (t *timedRequests) postpone(origin time.Time, r profile.Request) {
	if len(t.pending) == 0 || outcomes.Measured(t.pending[len(t.pending)-1].tally.Requests) >= t.batchSize {
		if len(t.pending) == maxBatches {
			t.joinPairs()
		}
		t.pending = append(t.pending, &batch{middle: middleOf(origin, r)})
	}
	t.count(&t.pending[len(t.pending)-1].tally, origin, r)
	t.pendingEnd = origin.Add(time.Duration(r.End))
}

// joinPairs halves the number of batches.
func (t *timedRequests) joinPairs() {
	for i := range maxBatches / 2 {
		first, second := t.pending[2*i], t.pending[2*i+1]
		first.tally.Merge(&second.tally)
		t.pending[i] = first
	}
	t.pending = t.pending[:maxBatches/2]
	t.batchSize *= 2
}

// settle takes a reading of a timer that is stopped, as it is when the benchmark is over.
func (t *timedRequests) settle(now timerReading) {
	if len(t.pending) > 0 {
		// The timer is taken to have run until the last of those requests.
		t.advance(now, t.pendingEnd)
		return
	}
	if now.elapsed < t.last.elapsed {
		t.kept = profile.Tally{}
	}
	t.last = now
}

// advance takes a reading, and decides on the pending requests. It takes the time
// that the timer has gained to be one piece that lasts until end, and returns
// when that piece began.
func (t *timedRequests) advance(now timerReading, end time.Time) (timedFrom time.Time) {
	gained := now.elapsed - t.last.elapsed
	// If all the time on the timer fits between the two readings, it may have been reset.
	if now.elapsed <= now.after.Sub(t.last.before) {
		t.kept = profile.Tally{}
		gained = now.elapsed
	}
	timedFrom = end.Add(-gained)
	for _, b := range t.pending {
		if !b.middle.Before(timedFrom) {
			t.kept.Merge(&b.tally)
		}
	}
	t.pending = nil
	t.batchSize = 1
	t.last = now
	return timedFrom
}

// middleOf returns the moment by which a request counts as timed or not. Its start
// and end are often within microseconds of the timer's, on either side.
func middleOf(origin time.Time, r profile.Request) time.Time {
	return origin.Add(time.Duration((r.Start + r.End) / 2))
}

// count adds to a tally what a benchmark reports of a request.
func (t *timedRequests) count(tally *profile.Tally, origin time.Time, r profile.Request) {
	offset := int64(origin.Sub(t.began))
	tally.Wall += t.busy.Cover(offset+r.Start, offset+r.End)
	t.busy.JoinOldest(maxIntervals)
	tally.OutputTokens += r.OutputTokens

	switch r.Outcome {
	case profile.OutcomeOK:
		tally.Requests.OK++
		if ttft, ok := r.TTFT(); ok {
			tally.TTFT.Add(int64(ttft))
		}
		if r.Gaps != nil {
			tally.ITL.Merge(r.Gaps)
		}
	case profile.OutcomeCancelled:
		tally.Requests.Cancelled++
	case profile.OutcomeEmpty:
		tally.Requests.Empty++
	default:
		tally.Requests.Failed++
	}
}
