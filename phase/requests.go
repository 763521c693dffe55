package phase

import (
	"sync"
	"sync/atomic"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/series/heaviest"
	"github.com/scope/scope/profile"
)

// requests adds up the timers of one profile. It never takes a timer's lock, and
// keeps no open timer alive.
type requests struct {
	// live counts the tokens of open requests as they come, without the lock.
	live liveTokens

	mu      sync.Mutex
	stopped bool
	limits  limits
	busy    busyTime
	// usualGap is that of the last request that had one.
	usualGap int64

	// These are since the last drain.
	tally   profile.Tally
	stalls  []profile.Gap
	kept    keptRequests
	subsets subsets
	// attrsDropped means that some request was given too many attributes.
	attrsDropped bool

	// These are since the start, for ticks. They leave warm-ups out, and never fall.
	tokens, ended int64
	// collected is what live had counted at the time collectedAt.
	collected, collectedAt int64
}

// limits are the TTFT and TPOT that a request must meet to count as goodput. Zero is no limit.
type limits struct{ ttft, tpot int64 }

func (l limits) applyTo(t *profile.Tally) {
	t.TTFTLimit = l.ttft
	t.TPOTLimit = l.tpot
}

// liveTokens is a count that is spread over several counters, so that streams on
// different cores seldom write to the same cache line.
type liveTokens [16]struct {
	atomic.Int64
	_ [56]byte
}

func (l *liveTokens) counterFor(t *Timer) *atomic.Int64 { return &l[t.serial%int64(len(l))].Int64 }

func (l *liveTokens) sum() (total int64) {
	for i := range l {
		total += l[i].Load()
	}
	return total
}

// An account is what the run's totals know of one timer.
type account struct {
	open     bool // it is counted among the open requests
	first    bool // it was the run's first, warm-ups apart
	inWindow bool // it is one of the window's measured steps
	// live is where it counts its tokens as they come, or nil if it does not.
	live *atomic.Int64
	// published is how many of its tokens the totals have. They last caught up with
	// the engine's count at caughtUpAt, or never if that is 0.
	published    int64
	caughtUpAt   int64
	attrsDropped bool
}

// begin counts a request as open. It needs the timer's lock.
func (q *requests) begin(t *Timer) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.stopped {
		return
	}
	q.advance(t.record.Start)
	q.tally.Requests.Open++
	t.account.open = true
	if t.warmup {
		q.busy.warmups++
		return
	}
	t.account.first = q.busy.open+q.ended == 0
	t.account.live = q.live.counterFor(t)
	t.stream.gaps.expected = q.usualGap
	q.busy.begin(t.record.Start)
}

// advance moves the clock on to now, unless it is past that already.
func (q *requests) advance(now int64) {
	crossed := sliceOf(now) > sliceOf(q.busy.now)
	q.busy.advance(now)
	if crossed {
		// The tokens so far must be placed before the number of open requests changes.
		q.collect()
	}
}

// collect takes in the tokens that open requests have counted since it last did.
func (q *requests) collect() {
	total := q.live.sum()
	q.addTokens(total-q.collected, q.collectedAt, q.busy.now)
	q.collected = total
	q.collectedAt = q.busy.now
}

// addTokens adds n tokens that were made between from and to. A negative n takes
// back some that the chunks counted and the engine did not.
func (q *requests) addTokens(n, from, to int64) {
	if n == 0 {
		return
	}
	q.tally.OutputTokens += n
	q.tokens += max(n, 0)
	q.busy.load.addTokens(n, from, to)
}

// addLateTokens brings the totals up to the engine's count for an open request. It
// needs the timer's lock.
func (q *requests) addLateTokens(t *Timer, output int64) {
	now := t.clock.now()
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.stopped {
		return
	}
	q.advance(now)
	q.addTokens(output-t.account.published, t.unpublishedSince(), now)
	t.account.published = output
	t.account.caughtUpAt = now
}

// unpublishedSince returns from when on the tokens that the totals lack were made.
func (t *Timer) unpublishedSince() int64 {
	switch {
	case t.account.caughtUpAt != 0:
		return t.account.caughtUpAt
	case t.stream.last > t.stream.followed.first && t.facts.Reasoning == 0:
		return t.stream.followed.first
	}
	return t.record.Start
}

func (q *requests) addStall(gap profile.Gap) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.stopped {
		q.stalls = heaviest.KeepGap(q.stalls, gap, func(g profile.Gap) profile.Gap { return g })
	}
}

// end takes in a timer that has ended.
func (q *requests) end(t *Timer) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.stopped {
		return
	}
	r := &t.record
	q.kept.add(r)
	q.subsets.add(t, q.limits)
	q.attrsDropped = q.attrsDropped || t.account.attrsDropped
	if r.Upstream {
		return
	}
	q.limits.applyTo(&q.tally)
	t.count(&q.tally)
	q.leave(t)
	if t.warmup {
		return
	}
	if !t.account.open {
		// It is a call that turned out to be a request only after its end.
		q.busy.addPast(r.Start, r.End)
	}
	q.ended++
	q.addTokens(r.OutputTokens-t.account.published, t.unpublishedSince(), r.End)
	if r.Outcome != profile.OutcomeOK || r.Chunks == 0 {
		return
	}
	if t.rate.plain {
		q.usualGap = t.stream.gaps.usual()
	}
	if t.account.first {
		q.tally.FirstTTFT = r.First - r.Start
		q.tally.FirstPrompt = r.PromptTokens
	}
}

// forget takes in a timer that was discarded.
func (q *requests) forget(t *Timer) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.stopped {
		return
	}
	if t.facts.Unread && t.account.open && !t.warmup {
		q.tally.Uncounted++
	}
	q.leave(t)
}

// leave takes a request out of those that are open.
func (q *requests) leave(t *Timer) {
	q.advance(t.record.End)
	if !t.account.open {
		return
	}
	q.tally.Requests.Open--
	if t.warmup {
		q.busy.warmups--
	} else {
		q.busy.end()
	}
}

// catchUp brings the totals up to now.
func (q *requests) catchUp(now int64) {
	if !q.stopped {
		q.busy.advance(now)
		q.collect()
	}
}

// appendCounters adds the cumulative counters to a tick.
func (q *requests) appendCounters(dst profile.Values, now int64) profile.Values {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.catchUp(now)
	dst.Add(series.Tokens, q.tokens)
	dst.Add(series.Requests, q.ended)
	dst.Add(series.OpenRequests, q.busy.open)
	dst.Add(series.RequestWall, q.busy.wall)
	return dst
}

// stop ends the count.
func (q *requests) stop(now int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.catchUp(now)
	q.stopped = true
	q.busy.open = 0
}

func (q *requests) isStopped() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.stopped
}

// drain moves what changed since the last drain into b, and returns any notes on it.
func (q *requests) drain(now int64, b *profile.Batch) (notes []string) {
	kept, notes := q.take(now, b)
	// Choosing among a flood's records takes a while, so it is done without the lock.
	b.Listed, b.Unlisted = kept.list()
	return notes
}

func (q *requests) take(now int64, b *profile.Batch) (kept keptRequests, notes []string) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.catchUp(now)
	q.tally.Wall, q.tally.WarmupWall = q.busy.drain()
	if q.tally != (profile.Tally{}) {
		tally := q.tally
		b.Requests = &tally
		q.tally = profile.Tally{}
	}
	b.Loads = q.busy.load.drain()
	b.Gaps = q.stalls
	q.stalls = nil

	notes = q.subsets.drain(b, q.limits)
	if q.attrsDropped {
		notes = append(notes, tooManyAttrs)
		q.attrsDropped = false
	}
	kept = q.kept
	q.kept = kept.next()
	return kept, notes
}
