package analyze

import (
	"cmp"
	"slices"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/series/outcomes"
	"github.com/scope/scope/profile"
)

// Outline returns records that can stand in for those that f was given, to draw
// or list a stretch whose detail is gone.
//
// The first is a tick at the start of the stretch. If f has added up nothing, it
// is the only one, and lists the groups that are open. Otherwise a tick for each
// source follows, with every gauge at its peak and every counter at its last
// reading. Last comes a batch with the tallies and the requests that f kept,
// which are the slowest and some that failed.
func (f *Fold) Outline() []profile.Record {
	from := f.start().From
	opening := &profile.Tick{T: from}
	records := []profile.Record{{Tick: opening}}
	if f.Now == from {
		opening.Groups = f.activities()
		return records
	}

	process := &profile.Tick{T: f.Now, Took: f.Now - from, Summary: true, Groups: f.activities()}
	records = append(records, profile.Record{Tick: process})
	bySource := map[string]*profile.Tick{"": process}
	for i, s := range f.Series {
		if s.At <= from {
			continue // It was not read in this stretch.
		}
		t := bySource[s.Source]
		if t == nil {
			t = &profile.Tick{T: f.Now, Took: f.Now - from, Summary: true, Source: s.Source}
			bySource[s.Source] = t
			records = append(records, profile.Record{Tick: t})
		}
		value := s.Last
		if c := f.Groups[0].cell(i); c.Seen && s.Kind != series.Level {
			value = c.Peak
		}
		t.Values = append(t.Values, profile.Value{Name: s.Name, V: value})
	}
	return append(records, profile.Record{Batch: f.outlineBatch()})
}

// activities lists what each group did in the whole stretch.
func (f *Fold) activities() (list []profile.Activity) {
	for _, g := range f.Groups[1:] {
		if !g.idle() {
			list = append(list, profile.Activity{
				Group: g.Name, Begun: g.Count, Tokens: g.Tokens, Wall: g.Wall, Busy: int64(g.Busy),
				Overlap: g.Overlap, Open: g.Open, Since: g.Since, Until: g.Until,
			})
		}
	}
	return list
}

func (f *Fold) outlineBatch() *profile.Batch {
	sums := f.requestSums()
	b := &profile.Batch{Requests: sums.Requests, Labels: sums.Labels, Attrs: sums.Attrs, Upstream: sums.Upstream}
	b.Listed = slices.Clone(f.Slowest)
	for _, r := range f.Failed {
		if !slices.Contains(f.Slowest, r) {
			b.Listed = append(b.Listed, r)
		}
	}
	slices.SortStableFunc(b.Listed, func(a, b profile.Request) int { return cmp.Compare(a.End, b.End) })
	b.Unlisted = max(outcomes.Ended(b.Requests)+outcomes.Ended(b.Upstream)-int64(len(b.Listed)), 0)
	return b
}
