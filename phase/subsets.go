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
	// members are the waiting requests that have a value here.
	members []member
}

type member struct {
	timer *Timer
	value string
}

func (s *subsets) add(t *Timer, l limits) {
	switch {
	case t.record.Upstream:
		if s.upstream == nil {
			s.upstream = &profile.Tally{}
		}
		countInSubset(s.upstream, &s.upstreamBusy, t, l)
	case t.record.Label != "" || t.record.Attrs != profile.Attrs{}:
		s.waiting = append(s.waiting, t)
		if len(s.waiting) == maxWaiting {
			s.sortWaiting(l)
		}
	}
}

// countInSubset adds all of a request to a tally, whose requests were open in busy.
func countInSubset(tally *profile.Tally, busy *interval.Set, t *Timer, l limits) {
	l.applyTo(tally)
	t.count(tally)
	if t.warmup {
		return
	}
	tally.OutputTokens += t.record.OutputTokens
	tally.Wall += busy.Cover(t.record.Start, t.record.End)
	thin(busy)
}

// sortWaiting adds the waiting requests to the tables.
func (s *subsets) sortWaiting(l limits) {
	for _, t := range s.waiting {
		if t.record.Label != "" {
			s.labels.members = append(s.labels.members, member{t, t.record.Label})
		}
		for key, value := range t.record.Attrs.All() {
			if table := s.tableFor(key); table != nil {
				table.members = append(table.members, member{t, value})
			}
		}
	}
	clear(s.waiting)
	s.waiting = s.waiting[:0]

	s.labels.countMembers(l)
	for _, table := range s.attrs {
		table.countMembers(l)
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

func (b *table) countMembers(l limits) {
	if len(b.members) == 0 {
		return
	}
	if b.tallies == nil {
		b.tallies = heaviest.Table{}
	}
	arrivals := map[string]heaviest.Arrival{}
	for _, m := range b.members {
		arrivals[m.value] = heaviest.Arrival{Requests: arrivals[m.value].Requests + 1}
	}
	heaviest.Admit(b.tallies, arrivals)
	for _, m := range b.members {
		tally := b.tallies[m.value]
		if tally == nil {
			m.value = profile.Other
			tally = b.tallies[profile.Other]
		}
		countInSubset(tally, b.busyOf(m.value), m.timer, l)
	}
	clear(b.members)
	b.members = b.members[:0]
	b.forgetIdle()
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
