package analyze

import (
	"cmp"
	"maps"
	"slices"

	"github.com/scope/scope/internal/series/heaviest"
	"github.com/scope/scope/internal/series/outcomes"
	"github.com/scope/scope/internal/series/tallies"
	"github.com/scope/scope/profile"
)

// maxFailed is how many failed requests a summary keeps.
const maxFailed = 20

// A requestSummary is what the requests of some interval added up to. Two can be
// merged, and its size is bounded however many requests it stands for. The zero
// value is empty.
//
// Its JSON names are part of the recording format. The first three are those that
// a checkpoint of scope.recording/1 has.
type requestSummary struct {
	Requests *profile.Tally            `json:"requests,omitzero"`
	Labels   heaviest.Table            `json:"labels,omitempty"`
	Upstream *profile.Tally            `json:"upstream,omitzero"`
	Attrs    map[string]heaviest.Table `json:"attrs,omitempty"`
	// Slowest are those with the longest latency, slowest first. Warm-ups and
	// upstream calls are left out.
	Slowest []profile.Request `json:"slowest,omitempty"`
	// Failed are some of the failed requests, in the order of their ends, with every
	// kind of error among them as far as there is room.
	Failed []profile.Request `json:"failed,omitempty"`
	// Loads are the time and tokens at each level of concurrency, lowest first.
	Loads []profile.Load `json:"loads,omitempty"`
	// Unlisted counts the requests that a flood left without a record of their own.
	Unlisted int64 `json:"unlisted,omitzero"`
	// KeysDropped means that there were more attributes than have a table.
	KeysDropped bool `json:"keys_dropped,omitzero"`

	// unnamed counts the records that had no ID, which only the first release wrote.
	// Its recordings have no stored summaries, so this need not be stored.
	unnamed int64
}

// addRequests adds the requests of a batch, and keeps no reference to it.
func (s *requestSummary) addRequests(b *profile.Batch) {
	s.mergeRequests(&requestSummary{
		Requests: b.Requests,
		Labels:   b.Labels,
		Upstream: b.Upstream,
		Attrs:    b.Attrs,
		Slowest:  b.Listed,
		Failed:   b.Listed,
		Loads:    b.Loads,
		Unlisted: b.Unlisted,
	})
	for i := range b.Listed {
		if b.Listed[i].ID == "" {
			s.unnamed++
		}
	}
}

// mergeRequests adds o, which covers a later time, and keeps no reference to it.
func (s *requestSummary) mergeRequests(o *requestSummary) {
	s.Requests = addTally(s.Requests, o.Requests)
	s.Upstream = addTally(s.Upstream, o.Upstream)
	s.Labels = heaviest.Merge(s.Labels, o.Labels)
	attrs, dropped := heaviest.MergeAttrs(s.Attrs, o.Attrs)
	s.Attrs = attrs
	s.KeysDropped = s.KeysDropped || o.KeysDropped || dropped
	s.Loads = addLoads(s.Loads, o.Loads)
	s.Unlisted += o.Unlisted
	s.unnamed += o.unnamed

	for i := range o.Slowest {
		if r := &o.Slowest[i]; !r.Upstream && r.Outcome != profile.OutcomeWarmup {
			s.Slowest = heaviest.KeepSlowest(s.Slowest, r, heaviest.Latency)
		}
	}
	var failed []profile.Request
	for i := range o.Failed {
		if o.Failed[i].Outcome == profile.OutcomeFailed {
			failed = append(failed, o.Failed[i])
		}
	}
	if len(failed) > 0 {
		s.Failed = someOfEachKind(slices.Concat(s.Failed, failed), maxFailed)
	}
}

// addTally adds more to sum. Either may be nil.
func addTally(sum, more *profile.Tally) *profile.Tally {
	if more == nil {
		return sum
	}
	if sum == nil {
		sum = &profile.Tally{}
	}
	sum.Merge(more)
	return sum
}

// someOfEachKind returns up to n of the failed requests, in their order. It takes
// the first of each kind of error, then the second of each, and so on.
func someOfEachKind(failed []profile.Request, n int) []profile.Request {
	if len(failed) <= n {
		return failed
	}
	type place struct{ index, ofKind int }
	places := make([]place, len(failed))
	seen := map[string]int{}
	for i := range failed {
		places[i] = place{i, seen[failed[i].ErrorKind]}
		seen[failed[i].ErrorKind]++
	}
	slices.SortStableFunc(places, func(a, b place) int { return cmp.Compare(a.ofKind, b.ofKind) })
	places = places[:n]
	slices.SortFunc(places, func(a, b place) int { return cmp.Compare(a.index, b.index) })

	kept := make([]profile.Request, n)
	for i, p := range places {
		kept[i] = failed[p.index]
	}
	return kept
}

// trimRequests makes the summary smaller, for storage. It keeps that many values
// of each attribute and that many labels, slowest and failed requests. The totals
// stay exact.
func (s *requestSummary) trimRequests(values, slowest, failed int) {
	heaviest.Trim(s.Labels, values)
	for _, table := range s.Attrs {
		heaviest.Trim(table, values)
	}
	s.Slowest = s.Slowest[:min(len(s.Slowest), slowest)]
	s.Failed = someOfEachKind(s.Failed, failed)
}

// validRequests reports whether a summary that was read from a file is within the
// bounds of one that scope writes.
func (s *requestSummary) validRequests() bool {
	tooLarge := func(table heaviest.Table) bool { return len(table) > heaviest.MaxEntries }
	return !tooLarge(s.Labels) &&
		len(s.Attrs) <= heaviest.MaxKeys &&
		!slices.ContainsFunc(slices.Collect(maps.Values(s.Attrs)), tooLarge) &&
		len(s.Slowest) <= heaviest.MaxSlowest &&
		len(s.Failed) <= maxFailed &&
		len(s.Loads) <= tallies.NumLevels
}

// requestFigures are the parts of a run that come from its requests.
type requestFigures struct {
	throughput *profile.Throughput
	upstream   *profile.Throughput
	labels     map[string]*profile.Throughput
	attrs      map[string]map[string]*profile.Throughput
	slowest    []profile.Request
	notes      []string
}

// requestFigures turns the sums into figures, which share nothing with s.
func (s *requestSummary) requestFigures() requestFigures {
	out := requestFigures{labels: heaviest.Throughputs(s.Labels, s.Requests)}
	if !s.listingStopped() {
		out.slowest = slices.Clone(s.Slowest)
	}
	if s.Requests != nil {
		out.throughput = ptr(s.Requests.Throughput())
	}
	if s.Upstream != nil {
		out.upstream = ptr(s.Upstream.Throughput())
	}
	if len(s.Attrs) > 0 {
		out.attrs = map[string]map[string]*profile.Throughput{}
	}
	for key, table := range s.Attrs {
		out.attrs[key] = heaviest.Throughputs(table, s.Requests)
	}
	out.notes = s.requestNotes(&out)
	return out
}

// listingStopped reports whether the records end before the requests do. The first
// release stopped at 1,000 without saying so, and any later one may have been slower.
func (s *requestSummary) listingStopped() bool {
	return s.unnamed > 0 && s.unnamed+s.Unlisted < outcomes.Ended(s.Requests)+outcomes.Ended(s.Upstream)
}

// requestSums returns a copy of the tallies, as run.json's sums hold them.
func (s *requestSummary) requestSums() *profile.Sums {
	attrs, _ := heaviest.MergeAttrs(nil, s.Attrs)
	return &profile.Sums{
		Requests: addTally(nil, s.Requests),
		Labels:   heaviest.Merge(nil, s.Labels),
		Attrs:    attrs,
		Upstream: addTally(nil, s.Upstream),
	}
}
