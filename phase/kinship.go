package phase

import (
	"github.com/scope/scope/internal/series/interval"
	"github.com/scope/scope/profile"
)

// A kinship is the waiting requests that have the same label and attributes. They
// belong in the same tallies, which are therefore looked up only once.
type kinship struct {
	requests int64
	places   []place
	// sum is where a large kinship's requests are counted. It is then merged into
	// each place, which is cheaper than counting every request in every place.
	sum *profile.Tally
}

// largeKinship is the number of requests from which a kinship has a sum.
const largeKinship = 32

// names are what makes requests kin.
type names struct {
	label string
	attrs profile.Attrs
}

// A place is one value in one table.
type place struct {
	table *table
	value string
	tally *profile.Tally
	busy  *interval.Set
}

// findKin groups the waiting requests, and tells each table what is about to arrive.
// It returns the kinships, and that of each waiting request.
func (s *subsets) findKin() (kinships, kinOf []*kinship) {
	byNames := map[names]*kinship{}
	kinOf = make([]*kinship, len(s.waiting))
	for i, t := range s.waiting {
		n := names{t.record.Label, t.record.Attrs}
		kin := byNames[n]
		if kin == nil {
			kin = &kinship{places: s.placesOf(n)}
			byNames[n] = kin
			kinships = append(kinships, kin)
		}
		kin.requests++
		kinOf[i] = kin
	}
	for _, kin := range kinships {
		for _, p := range kin.places {
			p.table.expect(p.value, kin.requests)
		}
	}
	return kinships, kinOf
}

func (s *subsets) placesOf(n names) []place {
	places := make([]place, 0, 1+n.attrs.Len())
	if n.label != "" {
		places = append(places, place{table: &s.labels, value: n.label})
	}
	for key, value := range n.attrs.All() {
		if table := s.tableFor(key); table != nil {
			places = append(places, place{table: table, value: value})
		}
	}
	return places
}

func (k *kinship) count(t *Timer, l limits) {
	if k.sum != nil {
		countInSubset(k.sum, t, l)
	}
	for _, p := range k.places {
		if k.sum == nil {
			countInSubset(p.tally, t, l)
		}
		addWall(p.tally, p.busy, t)
	}
}

// handOut adds the kinship's sum, if it has one, to each of its places.
func (k *kinship) handOut() {
	if k.sum == nil {
		return
	}
	for _, p := range k.places {
		p.tally.Merge(k.sum)
	}
}

// resolve finds where a value's requests are counted, once its table has admitted them.
func (p *place) resolve() {
	if p.table.tallies[p.value] == nil {
		p.value = profile.Other
	}
	p.tally = p.table.tallies[p.value]
	p.busy = p.table.busyOf(p.value)
}
