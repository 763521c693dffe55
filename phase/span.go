package phase

import (
	"sync/atomic"
	"unsafe"

	"github.com/scope/scope/internal/format/marker"
	"github.com/scope/scope/profile"
)

// maxFree bounds the slots kept for reuse.
const maxFree = 4096

// A Span is an open phase. The zero Span does nothing.
type Span struct {
	slot *slot
	gen  uint64
}

// A slot is the state of an open span. Only the Span refers to it, so one that
// is never ended is collected, and open spans need no cap. Its generation
// rises at End, which makes every copy of that Span stale.
type slot struct {
	gen      uint64 // first, for its alignment
	r        *Recorder
	shard    *shard // if its group was hot
	group    *group
	start    int64
	declared int64 // tokens that count at End
	listed   int   // position in spans.listed, or -1
	measured bool  // it is in its group's window
	tokens   int64 // so far

	id            string         // with a forwarder
	labels, outer unsafe.Pointer // the goroutine's pprof labels in the span, and before it
	_             [16]byte       // to fill two cache lines
}

// Begin opens a span. On a nil Recorder it does nothing.
func (r *Recorder) Begin(name string, opts ...Option) (span Span) {
	if r == nil {
		return Span{}
	}
	if f := r.forward; f != nil {
		span.slot = &slot{r: r, id: f.newID()}
		f.begin(marker.Begin, span.slot.id, cleanName(name), opts)
		return span
	}
	now := nanotime() - r.base // this is clock.now, which is too large to inline
	if r.fake != nil {
		now = r.now()
	}
	if now < r.hot.until.Load() {
		group, tokens, _ := read(name, opts)
		if span = r.beginHot(group, tokens, now); span.slot != nil {
			return span
		}
	}
	return r.begin(name, opts, now, present)
}

// present, as a time, means the moment of the call.
const present = -1

// stale is how late, in nanoseconds, word of an edge in another process can
// come and a reading still be of that edge.
const stale = 10e6

func (r *Recorder) beginAt(name string, opts []Option, at int64) Span {
	return r.begin(name, opts, r.now(), at)
}

func (r *Recorder) begin(name string, opts []Option, now, at int64) (span Span) {
	groupName, tokens, hasMeta := read(name, opts)
	fresh := true
	if at != present {
		now, fresh = at, now-at < stale
	}
	contended := !r.mu.TryLock()
	if contended {
		r.mu.Lock()
	}
	if r.hot.backlog.Load() {
		r.replay()
	}
	if r.spans.stopped {
		r.late = true
		r.mu.Unlock()
		return Span{}
	}
	g := r.spans.group(groupName)
	if g.Begun >= hotCount && (contended || now < r.hot.until.Load()) &&
		at == present && len(r.spans.listed) >= maxListed && g.window == nil && !r.labelled && g.Group == groupName {
		r.hot.heat(g, now)
	}
	if g.Open == 0 && r.edge != nil && fresh && r.spans.mayRead(g, now) {
		r.mu.Unlock()
		span = r.beginAtEdge(g, name, tokens, at)
	} else {
		span = r.open(g, name, tokens, now)
		r.mu.Unlock()
	}
	if r.labelled {
		span.slot.setLabels(g.Group)
	}
	if hasMeta && span.slot.listed >= 0 {
		r.attachMeta(span.slot.listed, opts)
	}
	return span
}

// beginAtEdge opens a group with a reading and a tick at the same moment, so
// that the fold can give it exactly what follows.
func (r *Recorder) beginAtEdge(g *group, name string, tokens, at int64) Span {
	r.cutMu.Lock()
	defer r.cutMu.Unlock()
	first := r.readEdge(false)
	if at == present {
		at = r.now()
	}
	r.lock()
	defer r.mu.Unlock()
	span := r.open(g, name, tokens, at)
	g.edged, r.edged = true, true
	r.cut(profile.Tick{T: r.spans.now}, first)
	return span
}

// open needs mu.
func (r *Recorder) open(g *group, name string, tokens, now int64) Span {
	s := &r.spans
	now = s.advance(now)
	s.touch(g)
	if g.Open == 0 {
		g.Since = now
		s.openGroups++
	}
	g.Open++
	g.Begun++

	var sl *slot
	if n := len(s.free); n > 0 {
		sl, s.free = s.free[n-1], s.free[:n-1]
	} else {
		sl = &slot{r: r}
	}
	sl.group, sl.start, sl.declared, sl.listed, sl.tokens, sl.measured = g, now, tokens, -1, 0, false
	if g.window != nil {
		_, sl.measured = g.window.begin(now)
	}
	if len(s.listed) < maxListed || !g.seen {
		g.seen, sl.listed = true, len(s.listed)
		s.relist(sl.listed)
		s.listed = append(s.listed, profile.Phase{Name: name, Group: g.Group, StartS: seconds(now), Unfinished: true})
	} else {
		s.unlisted = true
	}
	return Span{sl, sl.gen}
}

func seconds(ns int64) float64 { return float64(ns) / 1e9 }

// AddTokens counts n more tokens toward the span.
func (s Span) AddTokens(n int) {
	if s.slot != nil && n > 0 {
		s.addTokens(int64(n))
	}
}

func (s Span) addTokens(n int64) {
	r := s.slot.r
	if r.forward != nil {
		r.forward.emit(marker.Event{Event: marker.Add, ID: s.slot.id, Tokens: int(n)}, 0)
		return
	}
	if s.slot.shard != nil {
		s.endHot(0, n)
		return
	}
	r.mu.Lock()
	if s.slot.gen != s.gen {
		r.spans.endedTwice = true
	} else if !r.spans.stopped {
		r.spans.touch(s.slot.group)
		r.spans.count(s.slot, n)
	}
	r.mu.Unlock()
}

// count gives n tokens to a span whose group was just touched.
func (s *spans) count(sl *slot, n int64) {
	sl.group.Tokens += n
	sl.tokens += n
	if sl.listed >= 0 {
		s.listed[sl.listed].Tokens += n
		s.relist(sl.listed)
	}
}

// End closes the span. Only the first call counts.
func (s Span) End() {
	if s.slot != nil {
		s.end()
	}
}

func (s Span) end() {
	r := s.slot.r
	if r.forward != nil {
		if atomic.CompareAndSwapUint64(&s.slot.gen, 0, 1) {
			r.forward.emit(marker.Event{Event: marker.End, ID: s.slot.id}, 0)
		}
		return
	}
	now := nanotime() - r.base
	if r.fake != nil {
		now = r.now()
	}
	if s.slot.shard != nil {
		s.endHot(now, 0)
	} else {
		s.endAt(now)
	}
}

func (s Span) endAt(now int64) {
	r := s.slot.r
	if r.mu.Lock(); r.hot.backlog.Load() { // and this is lock
		r.replay()
	}
	if r.labelled && s.slot.gen == s.gen {
		s.slot.restoreLabels()
	}
	if g := s.slot.group; s.slot.gen == s.gen && g.Open == 1 && g.edged && !r.spans.stopped {
		r.mu.Unlock()
		s.endAtEdge(now)
		return
	}
	r.spans.close(s, now)
	r.mu.Unlock()
}

func (s Span) endAtEdge(now int64) {
	r := s.slot.r
	r.cutMu.Lock()
	defer r.cutMu.Unlock()
	first := r.readEdge(true)
	r.lock()
	defer r.mu.Unlock()
	r.spans.close(s, now)
	r.edged = true
	r.cut(profile.Tick{T: r.spans.now}, first)
}

func (s *spans) close(span Span, now int64) {
	sl := span.slot
	if sl.gen != span.gen {
		s.endedTwice = true
		return
	}
	if sl.gen++; s.stopped { // the clock stands still, so its tokens would raise the rate
		return
	}
	g := sl.group
	now = s.advance(now)
	s.touch(g)
	s.count(sl, sl.declared)
	g.durations.Add(now - sl.start)
	if g.Open--; g.Open == 0 {
		g.Until, g.edged = now, false
		s.openGroups--
	}
	if sl.measured {
		g.window.end(now, sl.tokens)
	}
	if sl.listed >= 0 {
		p := &s.listed[sl.listed]
		p.EndS, p.Unfinished = seconds(now), false
	}
	if len(s.free) < maxFree {
		s.free = append(s.free, sl)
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
		// Another goroutine's Mark may have come between the two swaps.
		r.swapMark(r.Begin(name, opts...)).End()
	}
}

func (r *Recorder) swapMark(next Span) (last Span) {
	r.mu.Lock()
	defer r.mu.Unlock()
	last, r.spans.mark = r.spans.mark, next
	return last
}
