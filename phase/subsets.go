package phase

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/scope/scope/internal/series/heaviest"
	"github.com/scope/scope/internal/series/interval"
	"github.com/scope/scope/profile"
)

const (
	// maxWaiting is how many requests are gathered before they are sorted into
	// tables. A table can then choose its values by their counts, and does not
	// make and drop a tally for every rare one.
	maxWaiting = 256
	// maxRemembered is for how many values of one table the busy time is remembered.
	maxRemembered = 192
)

// subsets adds up parts of the requests: the upstream calls, each label, and each
// value of an attribute. A request joins them when it ends, since only then are its
// attributes known.
type subsets struct {
	upstream     *profile.Tally // since the last drain, or nil
	upstreamBusy interval.Set

	waiting []*Timer
	labels  table
	attrs   map[string]*table // by key
	// keysDropped means that there were more keys than have a table.
	keysDropped bool
}

// A table adds up requests by one label or attribute.
type table struct {
	tallies heaviest.Table // since the last drain
	// busy is when each value had requests open. It outlives a drain, because a
	// request can overlap one that an earlier batch has counted.
	busy map[string]*interval.Set
	// arrivals counts the waiting requests by their value here.
	arrivals map[string]heaviest.Arrival
}

func (s *subsets) add(t *Timer, l limits) {
	switch {
	case t.record.Upstream:
		if s.upstream == nil {
			s.upstream = &profile.Tally{}
		}
		countInSubset(s.upstream, t, l)
		addWall(s.upstream, &s.upstreamBusy, t)
	case t.record.Label != "" || t.record.Attrs != profile.Attrs{}:
		s.waiting = append(s.waiting, t)
		if len(s.waiting) == maxWaiting {
			s.sortWaiting(l)
		}
	}
}

// countInSubset adds all of a request but its wall time to a tally.
func countInSubset(tally *profile.Tally, t *Timer, l limits) {
	l.applyTo(tally)
	t.count(tally)
	if !t.warmup {
		tally.OutputTokens += t.record.OutputTokens
	}
}

// addWall adds the part of a request's time in which none of the others in busy was open.
func addWall(tally *profile.Tally, busy *interval.Set, t *Timer) {
	if !t.warmup {
		tally.Wall += busy.Cover(t.record.Start, t.record.End)
		thin(busy)
	}
}

// sortWaiting adds the waiting requests to the tables.
func (s *subsets) sortWaiting(l limits) {
	kinships, kinOf := s.findKin()
	s.labels.admit()
	for _, table := range s.attrs {
		table.admit()
	}
	for _, kin := range kinships {
		for i := range kin.places {
			kin.places[i].resolve()
		}
		if kin.requests >= largeKinship && len(kin.places) > 1 {
			kin.sum = &profile.Tally{}
		}
	}

	for i, t := range s.waiting {
		kinOf[i].count(t, l)
	}
	for _, kin := range kinships {
		kin.handOut()
	}

	clear(s.waiting)
	s.waiting = s.waiting[:0]
	s.labels.forgetIdle()
	for _, table := range s.attrs {
		table.forgetIdle()
	}
}

// tableFor returns the table of a key, or nil if there is no room for one.
func (s *subsets) tableFor(key string) *table {
	if found := s.attrs[key]; found != nil {
		return found
	}
	if len(s.attrs) >= heaviest.MaxKeys {
		s.keysDropped = true
		return nil
	}
	if s.attrs == nil {
		s.attrs = map[string]*table{}
	}
	s.attrs[key] = &table{}
	return s.attrs[key]
}

func (b *table) expect(value string, requests int64) {
	if b.arrivals == nil {
		b.arrivals = map[string]heaviest.Arrival{}
	}
	b.arrivals[value] = heaviest.Arrival{Requests: b.arrivals[value].Requests + requests}
}

// admit decides which of the expected values get a tally.
func (b *table) admit() {
	if len(b.arrivals) == 0 {
		return
	}
	if b.tallies == nil {
		b.tallies = heaviest.Table{}
	}
	heaviest.Admit(b.tallies, b.arrivals)
	clear(b.arrivals)
}

func (b *table) busyOf(value string) *interval.Set {
	if found := b.busy[value]; found != nil {
		return found
	}
	if b.busy == nil {
		b.busy = map[string]*interval.Set{}
	}
	b.busy[value] = &interval.Set{}
	return b.busy[value]
}

// forgetIdle drops the busy time of the values that have been idle for longest, once
// there are too many.
func (b *table) forgetIdle() {
	if len(b.busy) <= maxRemembered {
		return
	}
	lastBusy := func(value string) int64 {
		busy := *b.busy[value]
		if len(busy) == 0 {
			return 0
		}
		return busy[len(busy)-1].To
	}
	values := slices.SortedFunc(maps.Keys(b.busy), func(x, y string) int { return cmp.Compare(lastBusy(x), lastBusy(y)) })
	for _, value := range values[:len(values)/2] {
		if b.tallies[value] == nil {
			delete(b.busy, value)
		}
	}
}

// drain moves the tallies into b, and returns any notes on them.
func (s *subsets) drain(b *profile.Batch, l limits) (notes []string) {
	s.sortWaiting(l)
	b.Upstream = s.upstream
	s.upstream = nil
	b.Labels = s.labels.tallies
	s.labels.tallies = nil
	for key, table := range s.attrs {
		if table.tallies == nil {
			continue
		}
		if b.Attrs == nil {
			b.Attrs = map[string]heaviest.Table{}
		}
		b.Attrs[key] = table.tallies
		table.tallies = nil
	}
	if s.keysDropped {
		s.keysDropped = false
		notes = append(notes, fmt.Sprintf("attrs has figures for the first %d keys; the others are only in the records of the requests", heaviest.MaxKeys))
	}
	return notes
}
