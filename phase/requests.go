package phase

import (
	"cmp"
	"slices"
	"sync"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/profile"
)

// maxTracked bounds the open timers that ticks visit, and so those that are
// kept alive if the program never ends them. The tokens of any others count
// when they end.
const maxTracked = 2048

// requests adds up the timers of one profile. Its lock is taken before a timer's.
type requests struct {
	mu      sync.Mutex
	closed  bool
	open    []*Timer
	running int64 // open requests, warm-ups apart
	now     int64
	tally   profile.Tally     // since the last drain
	gaps    []profile.Gap     // likewise
	listed  []profile.Request // likewise
	usual   int64             // the usual gap of the last request that had one
	since   int64             // when the present busy stretch began
	past    subset            // the stretches before it

	ttftLimit, tpotLimit int64
	labels               map[string]*subset
	upstream             subset

	// Since the start, for ticks.
	tokens, ended, wall int64
	numListed           int
	busy                float64
}

func (q *requests) advance(now int64) {
	if now <= q.now {
		return
	}
	if q.running > 0 {
		q.tally.Wall += now - q.now
		q.wall += now - q.now
		q.busy += float64(now-q.now) * float64(q.running)
	}
	q.now = now
}

func (q *requests) begin(t *Timer) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return
	}
	q.tally.Requests.Open++
	if t.warmup {
		return
	}
	q.advance(t.stream.start)
	if q.running == 0 {
		q.since = q.now
	}
	if start := t.stream.start; start < q.since { // it began a while ago
		missed := q.past.cover(start, q.since)
		q.tally.Wall, q.wall, q.busy, q.since = q.tally.Wall+missed, q.wall+missed, q.busy+float64(missed), start
	}
	t.first, t.stream.expected = q.running+q.ended == 0, q.usual
	q.running++
	if len(q.open) < maxTracked {
		t.tracked = len(q.open)
		q.open = append(q.open, t)
	}
}

// end takes in a timer that has ended, and reports false after stop.
func (q *requests) end(t *Timer) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.closed {
		q.add(t)
	}
	return !q.closed
}

func (q *requests) add(t *Timer) {
	if q.numListed < maxListed {
		q.numListed, q.listed = q.numListed+1, append(q.listed, t.request())
	}
	if t.inner {
		q.upstream.add(q, t)
		return
	}
	q.tally.Requests.Open--
	ok := q.count(t, &q.tally)
	if t.label != "" {
		q.labelled(t.label).add(q, t)
	}
	if t.warmup {
		return
	}
	q.advance(t.end)
	q.running--
	q.ended++
	if q.running == 0 {
		q.past.cover(q.since, q.now)
	}
	if i, last := t.tracked, len(q.open)-1; i >= 0 {
		q.open[i] = q.open[last]
		q.open[i].tracked = i
		q.open[last], q.open = nil, q.open[:last]
	}
	q.report(t)
	if ok {
		q.usual = t.stream.usual()
		if t.first && t.stream.chunks > 0 {
			q.tally.FirstTTFT, q.tally.FirstPrompt = t.stream.first-t.stream.start, t.stream.prompt
		}
	}
}

// count adds all of an ended timer but its time and output, and reports whether
// it succeeded.
func (q *requests) count(t *Timer, tally *profile.Tally) (ok bool) {
	s := &t.stream
	ok = t.countOutcome(tally)
	tally.TTFTLimit, tally.TPOTLimit = q.ttftLimit, q.tpotLimit
	if !t.warmup {
		s.addUsage(tally)
	}
	if !ok {
		return false
	}
	s.addTimings(tally)
	tally.Latency.Add(t.end - s.start)
	waited := t.end - s.start // for a reply that was not streamed
	if s.chunks > 0 {
		waited = s.first - s.start
		if upstream, ok := t.upstream.ttft(); ok {
			tally.Added.Add(waited - upstream)
		}
	}
	if tpot, _ := s.tpot(); (q.ttftLimit == 0 || waited <= q.ttftLimit) && (q.tpotLimit == 0 || tpot <= q.tpotLimit) {
		tally.Good++
	}
	return true
}

// keepGap keeps the longest few. One pause stalls every open stream, and is kept once.
func (q *requests) keepGap(gap profile.Gap) {
	const kept = 8
	i := slices.IndexFunc(q.gaps, func(g profile.Gap) bool { return g.From < gap.To && gap.From < g.To })
	length := func(g profile.Gap) int64 { return g.To - g.From }
	if i < 0 {
		q.gaps = append(q.gaps, gap)
	} else if length(gap) > length(q.gaps[i]) {
		q.gaps[i] = gap
	}
	slices.SortFunc(q.gaps, func(a, b profile.Gap) int { return cmp.Compare(length(b), length(a)) })
	q.gaps = q.gaps[:min(len(q.gaps), kept)]
}

// report brings the totals up to date with a timer.
func (q *requests) report(t *Timer) {
	tokens, worst := t.progress()
	if worst.To > 0 {
		q.keepGap(worst)
	}
	q.tally.OutputTokens += tokens - t.reported
	q.tokens += max(tokens-t.reported, 0)
	t.reported = tokens
}

func (q *requests) catchUp(now int64) {
	q.advance(now)
	for _, t := range q.open {
		q.report(t)
	}
}

// appendCounters adds the cumulative counters to a tick, unless that would
// mean visiting more than limit timers.
func (q *requests) appendCounters(dst profile.Values, now int64, limit int) profile.Values {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.open) > limit {
		return dst
	}
	q.catchUp(now)
	return append(dst,
		profile.Value{Name: series.Tokens, V: float64(q.tokens)},
		profile.Value{Name: series.Requests, V: float64(q.ended)},
		profile.Value{Name: series.OpenRequests, V: float64(q.running)},
		profile.Value{Name: series.RequestWall, V: float64(q.wall)},
		profile.Value{Name: series.RequestBusy, V: q.busy})
}

// stop ends the count, and returns how many open requests it could not visit.
func (q *requests) stop(now int64) (untracked int64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.catchUp(now)
	untracked = q.running - int64(len(q.open))
	q.closed, q.open, q.running = true, nil, 0
	return untracked
}

// drain moves what changed since the last drain into b.
func (q *requests) drain(now int64, b *profile.Batch) {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.catchUp(now)
	if q.tally != (profile.Tally{}) {
		taken := q.tally
		b.Requests, q.tally = &taken, profile.Tally{}
	}
	b.Listed, q.listed = q.listed, nil
	b.Gaps, q.gaps, b.Upstream, q.upstream.tally = q.gaps, nil, q.upstream.tally, nil
	for label, s := range q.labels {
		if s.tally == nil {
			continue
		}
		if b.Labels == nil {
			b.Labels = map[string]*profile.Tally{}
		}
		b.Labels[label], s.tally = s.tally, nil
	}
}
