package phase

import (
	"time"

	"github.com/scope/scope/internal/format/marker"
	"github.com/scope/scope/internal/system/pproflabel"
	"github.com/scope/scope/profile"
)

// maxFree bounds the slots that are kept for reuse.
const maxFree = 4096

// A Span is an open phase. It may be copied, and used from any goroutine.
// The zero Span does nothing.
type Span struct {
	slot       *slot
	generation uint64
}

// A slot is the state of an open span. Slots are reused, so that a phase
// allocates nothing. Only its Span refers to an open slot, so one that is never
// ended is collected, and open spans need no cap.
type slot struct {
	r  *Recorder
	id string // the name that markers use for it, if r is a forwarder

	// The rest is guarded by Recorder.mu.

	// generation rises at End, which makes every copy of the Span stale.
	generation uint64
	group      *group
	start      int64
	declared   int64             // tokens that will count at End
	tokens     int64             // tokens counted so far
	position   int               // in the list of phases, or notListed
	inWindow   bool              // it is one of the window's measured steps
	label      *pproflabel.Frame // set if r labels goroutines
}

// ended reports whether End has been called on the span. It needs Recorder.mu.
func (s Span) ended() bool { return s.slot.generation != s.generation }

// Begin opens a span. On a nil Recorder it does nothing.
func (r *Recorder) Begin(name string, opts ...Option) Span {
	switch {
	case r == nil:
		return Span{}
	case r.forward != nil:
		id := r.forward.newID()
		r.forward.begin(marker.Begin, id, cleanName(name), opts)
		return Span{slot: &slot{r: r, id: id}}
	}
	return r.begin(name, opts, r.now(), happeningNow)
}

// A timing says how the time of an event relates to the present.
type timing uint8

const (
	happeningNow    timing = iota // in this process, as the call is made
	justHappened                  // in another process, so recently that a reading now will do for it
	happenedEarlier               // in another process, too long ago for that
)

// maxEdgeDelay is how long after an edge a reading still counts as that edge's.
const maxEdgeDelay = int64(10 * time.Millisecond)

// beginAt opens a span that began at an earlier time, in another process.
func (r *Recorder) beginAt(name string, opts []Option, at int64) Span {
	if r.now()-at < maxEdgeDelay {
		return r.begin(name, opts, at, justHappened)
	}
	return r.begin(name, opts, at, happenedEarlier)
}

func (r *Recorder) begin(name string, opts []Option, at int64, when timing) Span {
	described := describe(name, opts)

	r.mu.Lock()
	if r.spans.stopped {
		r.usedAfterStop = true
		r.mu.Unlock()
		return Span{}
	}
	g := r.spans.group(described.group)
	groupName := g.Group
	var span Span
	if g.Open == 0 && r.edge != nil && when != happenedEarlier && r.spans.mayReadEdge(g, at) {
		r.spans.chargeEdge(g, at)
		r.mu.Unlock() // The reading needs tickMu, which is taken first.
		span = r.openAtEdge(g, described, at, when)
	} else {
		span = r.open(g, described, at)
		r.mu.Unlock()
	}

	if r.labelled {
		span.slot.label = pproflabel.Enter(groupName)
	}
	if described.hasMeta && span.slot.position != notListed {
		r.attachMeta(span.slot.position, opts)
	}
	return span
}

// openAtEdge opens a group with a reading and a tick at the same moment, so that
// package analyze can give the group exactly what is used from here on.
func (r *Recorder) openAtEdge(g *group, described description, at int64, when timing) Span {
	r.tickMu.Lock()
	defer r.tickMu.Unlock()
	firstValue := r.readEdge(openingEdge)
	if when == happeningNow {
		at = r.now() // The reading is not part of the phase.
	}

	r.mu.Lock()
	defer r.mu.Unlock()
	span := r.open(g, described, at)
	g.readOpening = true
	r.edgeWasRead = true
	r.queueTick(profile.Tick{T: r.spans.now}, firstValue)
	return span
}

// open counts a new phase of g. It needs mu.
func (r *Recorder) open(g *group, described description, now int64) Span {
	s := &r.spans
	s.advance(now)
	s.update(g)
	if g.Open == 0 {
		g.Since = s.now
		s.openGroups++
	}
	g.Open++
	g.Begun++

	sl := r.takeSlot()
	sl.group = g
	sl.start = now
	sl.declared = described.tokens
	sl.tokens = 0
	sl.position = s.list.add(g, described.name, now)
	sl.inWindow = false
	if g.window != nil {
		_, sl.inWindow = g.window.begin(now)
	}
	return Span{slot: sl, generation: sl.generation}
}

// takeSlot returns a free slot, or a new one. It needs mu.
func (r *Recorder) takeSlot() *slot {
	last := len(r.spans.free) - 1
	if last < 0 {
		return &slot{r: r}
	}
	sl := r.spans.free[last]
	r.spans.free[last] = nil
	r.spans.free = r.spans.free[:last]
	return sl
}

// AddTokens counts n more tokens toward the span.
func (s Span) AddTokens(n int) {
	if s.slot == nil || n <= 0 {
		return
	}
	r := s.slot.r
	if r.forward != nil {
		r.forward.emit(marker.Event{Event: marker.Add, ID: s.slot.id, Tokens: n}, 0)
		return
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	if s.ended() {
		r.spans.usedAfterEnd = true
	} else if !r.spans.stopped {
		r.spans.update(s.slot.group)
		r.spans.countTokens(s.slot, int64(n))
	}
}

// countTokens gives n tokens to a span whose group is up to date.
func (s *spans) countTokens(sl *slot, n int64) {
	sl.group.Tokens += n
	sl.tokens += n
	if sl.position != notListed {
		s.list.edit(sl.position).Tokens += n
	}
}

// End closes the span. Only the first call counts.
func (s Span) End() {
	switch {
	case s.slot == nil:
	case s.slot.r.forward != nil:
		s.slot.r.forward.end(s)
	default:
		s.endAt(s.slot.r.now())
	}
}

func (s Span) endAt(now int64) {
	r := s.slot.r
	r.mu.Lock()
	if r.labelled && !s.ended() {
		s.slot.label.Leave()
	}
	g := s.slot.group
	if !s.ended() && g.Open == 1 && g.readOpening && !r.spans.stopped {
		r.mu.Unlock() // The reading needs tickMu, which is taken first.
		r.closeAtEdge(s, now)
		return
	}
	r.spans.close(s, now)
	r.mu.Unlock()
}

// closeAtEdge is the counterpart of openAtEdge.
func (r *Recorder) closeAtEdge(span Span, now int64) {
	r.tickMu.Lock()
	defer r.tickMu.Unlock()
	firstValue := r.readEdge(closingEdge)

	r.mu.Lock()
	defer r.mu.Unlock()
	r.spans.close(span, now)
	r.edgeWasRead = true
	r.queueTick(profile.Tick{T: r.spans.now}, firstValue)
}

// close counts the end of a phase, and frees its slot.
func (s *spans) close(span Span, now int64) {
	if span.ended() {
		s.usedAfterEnd = true
		return
	}
	sl := span.slot
	sl.generation++
	if s.stopped {
		return // The clock stands still, so more tokens would raise the rate.
	}

	// The phase's own times are kept even if they lie behind the present, as they
	// do when its markers come late.
	end := max(now, sl.start)
	s.release(sl, now)
	s.countTokens(sl, sl.declared)
	sl.group.durations.Add(end - sl.start)
	if sl.inWindow {
		sl.group.window.end(end, sl.tokens)
	}
	if sl.position != notListed {
		phase := s.list.edit(sl.position)
		phase.EndS = seconds(end)
		phase.Unfinished = false
	}
	if len(s.free) < maxFree {
		s.free = append(s.free, sl)
	}
}

// release takes a phase out of its group's open ones.
func (s *spans) release(sl *slot, now int64) {
	g := sl.group
	s.advance(now)
	s.update(g)
	g.Open--
	if g.Open == 0 {
		g.Until = s.now
		g.readOpening = false
		s.openGroups--
	}
}

// Mark ends the span of the last Mark and, unless name is empty, begins one.
// On a nil Recorder it does nothing.
func (r *Recorder) Mark(name string, opts ...Option) {
	if r == nil {
		return
	}
	if r.forward != nil {
		r.forward.begin(marker.Mark, "", name, opts)
		return
	}
	r.swapMark(Span{}).End()
	if name != "" {
		// Another goroutine's Mark may have come between the two swaps. If so,
		// this one ends it.
		r.swapMark(r.Begin(name, opts...)).End()
	}
}

// swapMark makes next the current mark, and returns the one before.
func (r *Recorder) swapMark(next Span) Span {
	r.mu.Lock()
	defer r.mu.Unlock()
	last := r.spans.mark
	r.spans.mark = next
	return last
}
