// Package heaviest keeps the few that matter most out of an unbounded stream: the
// values of an attribute with the most requests, the slowest requests and the worst
// gaps. The recorder, the fold and the merging of runs all choose with it, so that
// they agree.
//
// A table holds a tally for each value of one attribute, or for each label. Values
// past its cap are counted together under [profile.Other], so its sum stays exact.
// A value that gets its tally late may have had requests before. Its tally's Missed
// field bounds how many, in the manner of the Space-Saving algorithm.
package heaviest

import (
	"cmp"
	"maps"
	"slices"

	"github.com/scope/scope/internal/series/outcomes"
	"github.com/scope/scope/profile"
)

const (
	// MaxKeys is how many attributes have a table.
	MaxKeys = 8
	// MaxValues is how many values a table shows, beside Other.
	MaxValues = 64
	// onTrial is how many more values a table follows, for each of two reasons.
	// Without them, a newcomer could never outgrow the values that came first.
	onTrial = 8
	// MaxEntries is the most that a table ever holds, with Other.
	MaxEntries = MaxValues + 2*onTrial + 1
)

// A Table holds a tally for each value.
type Table = map[string]*profile.Tally

// Merge adds more, which covers a later time or another process, to table. It
// returns the table, which may have been nil, and keeps no reference to more.
func Merge(table, more Table) Table {
	if len(more) == 0 {
		return table
	}
	if table == nil {
		table = Table{}
	}
	arrivals := map[string]Arrival{}
	for value, t := range more {
		if t != nil {
			arrivals[value] = Arrival{Requests: outcomes.Ended(t), Missed: t.Missed}
		}
	}
	Admit(table, arrivals)
	// Sums of floats depend on their order, and a replay must equal the live run.
	for _, value := range slices.Sorted(maps.Keys(arrivals)) {
		addTo(cmp.Or(table[value], table[profile.Other]), more[value])
	}
	return table
}

// MergeAttrs is [Merge] for a table for each key. Keys past MaxKeys are left out,
// and it reports whether there were any.
func MergeAttrs(tables, more map[string]Table) (merged map[string]Table, dropped bool) {
	for _, key := range slices.Sorted(maps.Keys(more)) {
		if len(more[key]) == 0 {
			continue
		}
		if tables[key] == nil && len(tables) >= MaxKeys {
			dropped = true
			continue
		}
		if tables == nil {
			tables = map[string]Table{}
		}
		tables[key] = Merge(tables[key], more[key])
	}
	return tables, dropped
}

// addTo merges a tally into another, whose Missed is already settled.
func addTo(sum, more *profile.Tally) {
	missed := sum.Missed
	sum.Merge(more)
	sum.Missed = missed
}

// An Arrival is what one value is about to add to a table.
type Arrival struct {
	Requests int64
	Missed   int64 // as in profile.Tally
}

// A candidate is a value that competes for a place in a table.
type candidate struct {
	value   string
	counted int64 // the requests that its tally would hold
	arrived int64 // those of them that are new
	missed  int64
}

// atMost is the most requests that the value can have had.
func (c candidate) atMost() int64 { return c.counted + c.missed }

// Admit prepares a table for arrivals. Afterwards each of them either has a tally
// in the table, or belongs under Other, which then has one.
func Admit(table Table, arrivals map[string]Arrival) {
	candidates := candidatesOf(table, arrivals)
	losers := candidates
	if len(candidates) < MaxEntries {
		losers = nil
	} else {
		// The heaviest stay, then those that are heavy now, then those that may be heavy.
		losers = without(losers, MaxValues, func(c candidate) int64 { return c.counted })
		losers = without(losers, onTrial, func(c candidate) int64 { return c.arrived })
		losers = without(losers, onTrial, candidate.atMost)
	}
	for _, c := range candidates[:len(candidates)-len(losers)] {
		tallyOf(table, c.value).Missed = c.missed
	}
	if other, ok := arrivals[profile.Other]; ok {
		tallyOf(table, profile.Other).Missed += other.Missed
	}
	evict(table, losers)
}

// candidatesOf lists the values of a table and of its arrivals, Other apart.
func candidatesOf(table Table, arrivals map[string]Arrival) []candidate {
	// A value that one side lacks may have been among that side's Other.
	var missedBefore int64
	if other := table[profile.Other]; other != nil {
		missedBefore = other.Missed
	}
	absent := Arrival{Missed: arrivals[profile.Other].Missed}

	candidates := make([]candidate, 0, len(table)+len(arrivals))
	for value, t := range table {
		if value == profile.Other || t == nil {
			continue
		}
		a, ok := arrivals[value]
		if !ok {
			a = absent
		}
		candidates = append(candidates, candidate{value, outcomes.Ended(t) + a.Requests, a.Requests, t.Missed + a.Missed})
	}
	for value, a := range arrivals {
		if value != profile.Other && table[value] == nil {
			candidates = append(candidates, candidate{value, a.Requests, a.Requests, missedBefore + a.Missed})
		}
	}
	return candidates
}

// without moves the n candidates that weigh most to the front, and returns the rest.
func without(candidates []candidate, n int, weight func(candidate) int64) []candidate {
	slices.SortFunc(candidates, func(a, b candidate) int {
		if order := cmp.Compare(weight(b), weight(a)); order != 0 {
			return order
		}
		// A value that is already there stays, and one with whole figures before any other.
		if order := cmp.Or(cmp.Compare(b.counted-b.arrived, a.counted-a.arrived), cmp.Compare(a.missed, b.missed)); order != 0 {
			return order
		}
		return cmp.Compare(a.value, b.value)
	})
	return candidates[min(n, len(candidates)):]
}

// evict counts the losers under Other.
func evict(table Table, losers []candidate) {
	for _, c := range losers {
		other := tallyOf(table, profile.Other)
		other.Missed = max(other.Missed, c.atMost())
		if t := table[c.value]; t != nil {
			addTo(other, t)
			delete(table, c.value)
		}
	}
}

func tallyOf(table Table, value string) *profile.Tally {
	if table[value] == nil {
		table[value] = &profile.Tally{}
	}
	return table[value]
}

// Trim keeps the n values with the most requests, and counts the rest under Other.
func Trim(table Table, n int) {
	evict(table, without(candidatesOf(table, nil), n, func(c candidate) int64 { return c.counted }))
}

// Throughputs returns the figures of a table's MaxValues heaviest values and of
// Other, or nil for an empty table. whole is the tally of all requests, or nil.
func Throughputs(table Table, whole *profile.Tally) map[string]*profile.Throughput {
	if len(table) == 0 {
		return nil
	}
	if len(table) > MaxValues {
		table = Merge(nil, table)
		Trim(table, MaxValues)
	}
	out := map[string]*profile.Throughput{}
	for value, t := range table {
		if t != nil {
			figures := t.Throughput()
			out[value] = &figures
		}
	}
	if other := out[profile.Other]; other != nil && other.MissedAtMost > 0 {
		// Its values may have been open at the same time, so their times do not add up.
		other.OutputTokensPerS = nil
		other.Goodput = nil
		other.MissedAtMost = 0
		if whole != nil {
			other.WallS = min(other.WallS, float64(whole.Wall)/1e9)
		}
	}
	return out
}
