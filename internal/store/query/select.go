package query

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/scope/scope/internal/series/heaviest"
	"github.com/scope/scope/internal/store/replay"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// maxSorted bounds the requests that are held in memory to be sorted.
const maxSorted = 200_000

// Select passes yield each request of the stretch that the filter wants, until
// yield returns false. The notes say what the answer may lack.
//
// If ctx ends before the stretch does, the answer covers what had been read by
// then, and a note says how far that was.
func Select(ctx context.Context, h *replay.History, stretch replay.Range, f Filter, yield func(profile.Request) bool) (notes []string, err error) {
	f = f.asStored()
	if slowest := slowestOfRun(h, stretch, f); slowest != nil {
		yieldAll(slowest, yield)
		return nil, nil
	}

	var top *ranking
	keep := yield
	if f.sorted() {
		top = &ranking{filter: f, limit: min(cmp.Or(f.Slowest, maxSorted), maxSorted)}
		keep = top.add
	}

	var cutShort string
	notes, err = h.Requests(stretch, func(r profile.Request) bool {
		if ctx.Err() != nil {
			cutShort = "the search ran out of time " + text.Offset(float64(r.End)/1e9) + " into the run; ask for a shorter stretch"
			return false
		}
		return !f.matches(&r) || keep(r)
	})
	if err != nil {
		return nil, err
	}
	if cutShort != "" {
		notes = append(notes, cutShort)
	}
	if top == nil {
		return notes, nil
	}

	top.trim()
	if top.limit != f.Slowest && top.seen > top.limit {
		notes = append(notes, fmt.Sprintf("only the first %d of %d requests are listed; ask for a shorter stretch", top.limit, top.seen))
	}
	notes = append(notes, top.unansweredNotes()...)
	yieldAll(top.kept, yield)
	return notes, nil
}

func yieldAll(requests []profile.Request, yield func(profile.Request) bool) {
	for _, r := range requests {
		if !yield(r) {
			return
		}
	}
}

// slowestOfRun answers the most common question without reading every request,
// since a stretch's report already has its slowest. It returns nil if that list is
// not exactly what the filter wants.
func slowestOfRun(h *replay.History, stretch replay.Range, f Filter) []profile.Request {
	byLatency := f.Sort == "" || f.Sort == "latency"
	unfiltered := f.ID == "" && f.Outcome == "" && len(f.Attrs) == 0 && !f.Upstream
	if !byLatency || !unfiltered || f.Slowest == 0 || f.Slowest > heaviest.MaxSlowest || stretch.IsZero() {
		return nil
	}
	run, err := h.Run(stretch, nil)
	if err != nil || len(run.Slowest) < f.Slowest {
		return nil // Reading every request says what is wrong, if anything is.
	}
	// That list leaves out warm-ups, and a report can cover other times than were asked for.
	exact := run.Stretch != nil && run.Stretch.ResolutionS == 0 && run.Stretch.MissingS == 0
	if !exact || run.Throughput == nil || run.Throughput.Requests.Warmup > 0 {
		return nil
	}
	return run.Slowest[:f.Slowest]
}

// A ranking keeps the requests with the highest figures.
type ranking struct {
	filter Filter
	limit  int
	seen   int
	kept   []profile.Request
	// full is set once limit requests have been sorted, so that the last of them is the one to beat.
	full bool
	// unanswered is the longest that a request waited and then ended badly, with no token.
	unanswered time.Duration
}

// add always returns true, since any later request may be a slower one.
func (k *ranking) add(r profile.Request) bool {
	k.seen++
	endedBadly := r.Outcome == profile.OutcomeFailed || r.Outcome == profile.OutcomeCancelled
	if endedBadly && r.Chunks == 0 {
		k.unanswered = max(k.unanswered, r.Latency())
	}
	if k.full && k.filter.figure(&r) <= k.filter.figure(&k.kept[k.limit-1]) {
		return true
	}
	k.kept = append(k.kept, r)
	if len(k.kept) >= 2*k.limit {
		k.trim()
	}
	return true
}

// unansweredNotes warns if a list by TTFT hides the worst wait of all, because a
// request that got no token has no TTFT. It needs what is kept to be sorted.
func (k *ranking) unansweredNotes() []string {
	if k.filter.Sort != "ttft" || k.unanswered == 0 || int64(k.unanswered) <= k.filter.figure(&k.kept[0]) {
		return nil
	}
	return []string{"some requests failed or gave up before their first token, after waiting up to " +
		text.Seconds(k.unanswered.Seconds()) + "; they have no TTFT, so sort by latency to see them"}
}

// trim sorts what is kept, and drops all past the limit. Of equals, the earlier stays.
func (k *ranking) trim() {
	slices.SortStableFunc(k.kept, func(a, b profile.Request) int {
		return cmp.Compare(k.filter.figure(&b), k.filter.figure(&a))
	})
	k.kept = k.kept[:min(len(k.kept), k.limit)]
	k.full = len(k.kept) == k.limit
}
