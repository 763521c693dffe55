package heaviest

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/scope/scope/internal/series/outcomes"
	"github.com/scope/scope/profile"
)

func tableOf(counts map[string]int64) Table {
	table := Table{}
	for value, n := range counts {
		table[value] = &profile.Tally{Requests: profile.Requests{OK: n}, OutputTokens: n, Wall: n * 1e9}
	}
	return table
}

// Intervals are merged in a random tree, and some are trimmed, as in a long recording.
func TestEveryFigureIsExactOrBounded(t *testing.T) {
	for seed := range uint64(10) {
		random := rand.New(rand.NewPCG(seed, 0))
		zipf := rand.NewZipf(random, 1.2, 2, 1000)
		truth := map[string]int64{}
		var tables []Table
		for range 30 {
			counts := map[string]int64{}
			for range 300 {
				value := fmt.Sprint(zipf.Uint64())
				counts[value]++
				truth[value]++
			}
			tables = append(tables, Merge(nil, tableOf(counts)))
		}
		for len(tables) > 1 {
			i := random.IntN(len(tables) - 1)
			if random.IntN(5) == 0 {
				Trim(tables[i], 10)
			}
			tables[i] = Merge(tables[i], tables[i+1])
			tables = slices.Delete(tables, i+1, i+2)
		}

		table := tables[0]
		var sum int64
		for _, tally := range table {
			sum += outcomes.Ended(tally)
		}
		if sum != 30*300 || len(table) > MaxEntries || outcomes.Ended(table["0"]) != truth["0"] || table["0"].Missed != 0 {
			t.Errorf("seed %d: %d values add up to %d, and the heaviest has %d of %d", seed, len(table), sum, outcomes.Ended(table["0"]), truth["0"])
		}
		for value, n := range truth {
			least, most := int64(0), table[profile.Other].Missed
			if tally := table[value]; tally != nil {
				least, most = outcomes.Ended(tally), outcomes.Ended(tally)+tally.Missed
			}
			if n < least || n > most {
				t.Errorf("seed %d: %s had %d requests, and the table says %d to %d", seed, value, n, least, most)
			}
		}
	}
}

func TestHeavyValuesOutlastAnyNumberOfLightOnes(t *testing.T) {
	heavy := map[string]int64{}
	for i := range MaxValues {
		heavy[fmt.Sprint("heavy", i)] = 3
	}
	table := Merge(nil, tableOf(heavy))
	for i := range 500 {
		table = Merge(table, tableOf(map[string]int64{fmt.Sprint("light", i): 1}))
	}
	got := Throughputs(table, &profile.Tally{Wall: 200e9})
	for value := range heavy {
		if got[value] == nil || got[value].Requests.OK != 3 || got[value].MissedAtMost != 0 {
			t.Fatalf("%s has %+v", value, got[value])
		}
	}
	if rest := got[profile.Other]; len(got) != MaxValues+1 || rest.Requests.OK != 500 || rest.OutputTokensPerS != nil || rest.WallS != 200 {
		t.Errorf("of %d values, the rest have %+v", len(got), rest)
	}
}

func TestKeysPastTheCapAreLeftOut(t *testing.T) {
	more := map[string]Table{}
	for i := range MaxKeys + 1 {
		more[fmt.Sprint(i)] = tableOf(map[string]int64{"a": 1})
	}
	if got, dropped := MergeAttrs(nil, more); len(got) != MaxKeys || !dropped {
		t.Errorf("%d keys were kept; dropped is %v", len(got), dropped)
	}
}

func TestKeepSlowest(t *testing.T) {
	var list []profile.Request
	for i, latency := range rand.New(rand.NewPCG(1, 0)).Perm(100) {
		list = KeepSlowest(list, &profile.Request{Start: int64(i), End: int64(i + latency/2)}, Latency)
	}
	for i := range MaxSlowest {
		if want := int64(99-i) / 2; len(list) != MaxSlowest || Latency(&list[i]) != want || (i%2 == 1 && list[i].Start < list[i-1].Start) {
			t.Fatalf("place %d of %d has %+v, want a latency of %d", i, len(list), list[i], want)
		}
	}
}

func TestKeepGap(t *testing.T) {
	type gaps = []profile.Gap
	for name, c := range map[string]struct{ offered, want gaps }{
		"longest first":            {gaps{{From: 0, To: 5}, {From: 5, To: 15}}, gaps{{From: 5, To: 15}, {From: 0, To: 5}}},
		"one pause, three streams": {gaps{{From: 1, To: 9}, {From: 0, To: 10}, {From: 2, To: 11}}, gaps{{From: 0, To: 10}}},
		"one that spans two":       {gaps{{From: 0, To: 5}, {From: 6, To: 9}, {From: 1, To: 8}}, gaps{{From: 1, To: 8}}},
		"no length":                {gaps{{From: 5, To: 5}}, nil},
	} {
		var got gaps
		for _, gap := range c.offered {
			got = KeepGap(got, gap, func(g profile.Gap) profile.Gap { return g })
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}
