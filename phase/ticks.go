package phase

import (
	"time"

	"github.com/scope/scope/profile"
)

// maxPending bounds the ticks that wait for Drain. Past it readings are
// skipped, and spans go on adding up until there is room for a tick again.
const maxPending = 8192

// A Probe appends the process's cheap counters to dst. It must not block. At
// a closing edge it should read CPU time first, and at an opening one last,
// to keep its own cost out of the phase.
type Probe func(dst profile.Values, closing bool) profile.Values

// These name the values of a Probe's closing argument.
const (
	openingEdge = false
	closingEdge = true
)

// A tickQueue holds ticks until they are drained. The ticks point into its other
// two slices, and two queues take turns, so a reading at an edge allocates nothing.
type tickQueue struct {
	ticks  []profile.Tick
	values profile.Values
	groups []profile.Activity
}

func newTickQueue() *tickQueue {
	return &tickQueue{
		ticks:  make([]profile.Tick, 0, 256),
		values: make(profile.Values, 0, 10000),
		groups: make([]profile.Activity, 0, 256),
	}
}

func (q *tickQueue) full() bool { return len(q.ticks) >= maxPending }

// reset empties the queue and keeps its memory.
func (q *tickQueue) reset() {
	q.ticks = q.ticks[:0]
	q.values = q.values[:0]
	q.groups = q.groups[:0]
}

// Tick takes the regular reading of the cheap counters. It reports whether a
// group's edge was read since the last Tick.
func (r *Recorder) Tick(read func(profile.Values) profile.Values) (edged bool) {
	r.tickMu.Lock()
	defer r.tickMu.Unlock()
	queue := r.pending
	if queue.full() {
		return false
	}
	began := r.now()
	firstValue := len(queue.values)
	queue.values = read(queue.values)
	queue.values = r.countersForTick(queue.values, began)
	r.finishReading(profile.Tick{Paced: true}, began, firstValue)

	edged = r.edgeWasRead
	r.edgeWasRead = false
	return edged
}

// Probe takes the reading that a group's edge would, as a run begins or ends.
func (r *Recorder) Probe() {
	r.tickMu.Lock()
	defer r.tickMu.Unlock()
	began := r.now()
	firstValue := r.readEdge(closingEdge)
	r.finishReading(profile.Tick{}, began, firstValue)
}

// Sample records values from source, whose reading began at from.
func (r *Recorder) Sample(source string, from time.Time, values profile.Values) {
	r.tickMu.Lock()
	defer r.tickMu.Unlock()
	queue := r.pending
	if len(values) == 0 || queue.full() {
		return
	}
	began := r.now() - int64(time.Since(from))
	firstValue := len(queue.values)
	queue.values = append(queue.values, values...)
	r.finishReading(profile.Tick{Source: source}, began, firstValue)
}

// readEdge queues the values of an edge, and returns the position of the first.
// It needs tickMu.
func (r *Recorder) readEdge(closing bool) (firstValue int) {
	queue := r.pending
	firstValue = len(queue.values)
	if r.edge != nil && !queue.full() {
		queue.values = r.edge(queue.values, closing)
		queue.values = r.countersForTick(queue.values, r.now())
	}
	return firstValue
}

// finishReading dates a tick now, and queues it. It needs tickMu.
func (r *Recorder) finishReading(tick profile.Tick, began int64, firstValue int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	tick.T = r.spans.advance(r.now())
	tick.Took = max(tick.T-began, 0)
	r.queueTick(tick, firstValue)
}

// queueTick queues a tick with the values from firstValue on, and with what the
// groups have done since the last tick. It needs tickMu and mu.
func (r *Recorder) queueTick(tick profile.Tick, firstValue int) {
	queue := r.pending
	if queue.full() || (tick.Paced && r.spans.stopped) {
		queue.values = queue.values[:firstValue]
		return
	}
	firstGroup := len(queue.groups)
	queue.groups, tick.Overlap = r.spans.drainActivity(queue.groups)
	tick.Values = queue.values[firstValue:]
	tick.Groups = queue.groups[firstGroup:]
	queue.ticks = append(queue.ticks, tick)
}

// A pair of readings at edges takes about 30 µs. A loop of short phases cannot
// afford one at every edge, so readings are rationed, for each group and for all
// together. The steady rates keep them near 0.15% of a core.
const (
	groupSpacing = int64(50 * time.Millisecond)
	totalSpacing = int64(20 * time.Millisecond)
	// This many readings may come at once, before the steady rate applies.
	groupBurst = 100 * groupSpacing
	totalBurst = 200 * totalSpacing
	// Only a group that has been quiet may use the reserve, so that a busy loop
	// does not cost a rare phase its figures.
	totalReserve = 50 * totalSpacing
)

// A ration limits how often edges are read. Each reading adds to a debt, which
// is counted in nanoseconds and is paid off by the passing of time.
type ration struct{ paidOffAt int64 }

func (b *ration) debt(now int64) int64 { return max(b.paidOffAt-now, 0) }

func (b *ration) charge(now, cost int64) { b.paidOffAt = now + b.debt(now) + cost }

// mayReadEdge reports whether the rations allow a reading as g opens.
func (s *spans) mayReadEdge(g *group, now int64) bool {
	totalLimit := totalBurst
	if g.ration.debt(now) == 0 {
		totalLimit += totalReserve
	}
	return g.ration.debt(now) < groupBurst && s.ration.debt(now) < totalLimit
}

// chargeEdge pays for the readings at g's opening and at its closing.
func (s *spans) chargeEdge(g *group, now int64) {
	g.ration.charge(now, groupSpacing)
	s.ration.charge(now, totalSpacing)
}
