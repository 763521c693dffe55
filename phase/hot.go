package phase

import (
	"maps"
	"runtime"
	"sync"
	"sync/atomic"
	_ "unsafe" // for go:linkname
)

// Wall time and overlap need one order of events, and so one lock, which a hot
// loop on several cores would fight over. So the spans of a hot group only log
// their edges, each processor in a shard of its own, and whoever next takes the
// lock replays the logs in the order of time.
const (
	// A group is hot for hotTime once it has had to wait for the lock, or another is
	// hot, after hotCount phases since the last tick.
	hotCount = 64
	hotTime  = 20e6
	// A log is replayed at shortLog events if the lock is free, and at longLog in any case.
	shortLog, longLog = 256, 512
	maxShards         = 16
)

// The runtime keeps these for outside use: see go.dev/issue/67401.

//go:linkname procPin runtime.procPin
func procPin() int

//go:linkname procUnpin runtime.procUnpin
func procUnpin()

type hotGroups struct {
	until      atomic.Int64 // when the groups that are hot cool
	byName     atomic.Pointer[map[string]*hotGroup]
	shards     []shard // their number is a power of two
	_          [64]byte
	backlog    atomic.Bool // some shard has events
	endedTwice atomic.Bool
}

// A hotGroup is apart from its group, which replays keep writing to.
type hotGroup struct {
	*group
	name  string
	until atomic.Int64
}

// A shard's lock guards its slots too, and is taken after Recorder.mu.
type shard struct {
	mu         sync.Mutex
	log, spare *eventLog
	free       []*slot
	last       *hotGroup
	_          [128]byte // so that no two share a cache line
}

// An eventLog has room for an event that marks its end.
type eventLog struct {
	n      int
	events [longLog + 1]event
}

type event struct {
	group *group
	at    int64
	// change is 1 as a span begins, -1 as it ends, and 0 for tokens alone.
	change         int64
	length, tokens int64
}

func (h *hotGroups) init() {
	n := 1
	for n < min(runtime.GOMAXPROCS(0), maxShards) {
		n *= 2
	}
	h.shards = make([]shard, n)
	h.byName.Store(&map[string]*hotGroup{})
}

// heat makes g hot. All cool together, or two groups of one loop would keep each
// other hot. It needs mu.
func (h *hotGroups) heat(g *group, now int64) {
	byName := *h.byName.Load()
	for i := 0; len(byName) == 0 && i < len(h.shards); i++ { // most programs never need them
		h.shards[i].log, h.shards[i].spare = new(eventLog), new(eventLog)
	}
	hot := byName[g.Group]
	if hot == nil {
		hot, byName = &hotGroup{group: g, name: g.Group}, maps.Clone(byName)
		byName[g.Group] = hot
		h.byName.Store(&byName)
	}
	if now >= h.until.Load() {
		h.until.Store(now + hotTime)
	}
	hot.until.Store(h.until.Load())
}

// beginHot returns the zero Span unless the group is hot.
func (r *Recorder) beginHot(name string, tokens, now int64) Span {
	s := &r.hot.shards[procPin()&(len(r.hot.shards)-1)]
	procUnpin() // the shard is only a good guess, and has its lock
	s.mu.Lock()
	hot := s.last
	if hot == nil || hot.name != name {
		hot = (*r.hot.byName.Load())[name]
		s.last = hot
	}
	if hot == nil || now >= hot.until.Load() || s.log.n == longLog {
		s.mu.Unlock()
		return Span{}
	}
	var sl *slot
	if n := len(s.free); n > 0 {
		sl, s.free = s.free[n-1], s.free[:n-1]
	} else {
		sl = &slot{r: r, shard: s}
	}
	sl.group, sl.start, sl.declared = hot.group, now, tokens
	span := Span{sl, sl.gen}
	if s.add(hot.group, now, 1).tokens = 0; s.log.n == 1 {
		r.hot.backlog.Store(true)
	}
	s.mu.Unlock()
	return span
}

// endHot ends a span that beginHot began or, if tokens is not 0, only counts those.
func (span Span) endHot(now, tokens int64) {
	sl := span.slot
	r, s := sl.r, sl.shard
	for s.mu.Lock(); s.log.n == longLog; s.mu.Lock() {
		s.mu.Unlock()
		r.lock()
		r.mu.Unlock()
	}
	switch {
	case sl.gen != span.gen:
		r.hot.endedTwice.Store(true)
	case tokens > 0:
		s.add(sl.group, 0, 0).tokens = tokens
	default:
		e := s.add(sl.group, now, -1)
		e.length, e.tokens = now-sl.start, sl.declared
		if sl.gen++; len(s.free) < maxFree/maxShards {
			s.free = append(s.free, sl)
		}
	}
	n := s.log.n
	if n == 1 {
		r.hot.backlog.Store(true)
	}
	s.mu.Unlock()
	if n >= shortLog && n%32 < 2 && r.mu.TryLock() {
		r.replay()
		r.mu.Unlock()
	}
}

func (s *shard) add(g *group, at, change int64) *event {
	e := &s.log.events[s.log.n]
	s.log.n++
	e.group, e.at, e.change = g, at, change
	return e
}
