package replay

import (
	"cmp"
	"errors"
	"fmt"
	"runtime"
	"slices"

	"github.com/scope/scope/internal/series/outcomes"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// Requests passes each request that ended in a range to visit, in the order of their
// ends, until visit returns false. The notes say where only some of them are left.
func (h *History) Requests(r Range, visit func(profile.Request) bool) (notes []string, err error) {
	span, err := h.resolve(r)
	if err != nil {
		return nil, err
	}
	l := &lister{History: h, span: span, visit: visit}
	l.notes = slices.Clone(h.files.Problems)
	if err := l.list(); err != nil && !errors.Is(err, errEnough) {
		return nil, err
	}
	if l.unlisted > 0 {
		l.note(fmt.Sprintf("%s got no record: in a flood only the failed, the slowest and a sample do, and earlier versions of scope kept only a run's first 1,000",
			text.Count(l.unlisted, "request")))
	}
	return l.notes, nil
}

// A lister lists the requests of one span.
type lister struct {
	*History
	folded
	span     store.Span
	visit    func(profile.Request) bool
	unlisted int64 // requests in the span that never had a record
}

func (l *lister) list() error {
	blocks, complete := l.requestBlocks()
	for _, gap := range gaps(l.span, complete) {
		// The blocks are in order, and none lies in a gap.
		n := 0
		for n < len(blocks) && blocks[n].To <= gap.From {
			n++
		}
		if err := l.listBlocks(blocks[:n]); err != nil {
			return err
		}
		blocks = blocks[n:]
		if err := l.listSummaries(gap); err != nil {
			return err
		}
	}
	return l.listBlocks(blocks)
}

func (l *lister) listBlocks(blocks []store.Block) error {
	workers := runtime.GOMAXPROCS(0)
	if l.live != nil {
		workers = 1 // The other cores are the program's.
	}
	for b, scan := range readAhead(blocks, workers) {
		if err := l.listBlock(b, scan); err != nil {
			return err
		}
	}
	return nil
}

// requestBlocks returns the blocks that may hold requests of the span, and the times
// for which every request that was recorded is in them.
func (l *lister) requestBlocks() (blocks []store.Block, complete []store.Span) {
	// A kill can leave requests both in the history and in the file that they came from.
	detailFrom := l.clock.end
	if len(l.detail) > 0 {
		detailFrom = l.detail[0].From
	}
	if l.span.From < detailFrom {
		saved, savedTimes := l.files.SavedRequests(l.span)
		complete = slices.DeleteFunc(savedTimes, func(s store.Span) bool { return s.To > detailFrom })
		blocks = slices.DeleteFunc(saved, func(b store.Block) bool {
			return !slices.ContainsFunc(complete, func(s store.Span) bool { return s.From <= b.From && b.To <= s.To })
		})
	}
	for _, b := range l.detail {
		if (b.Kind == store.KindRequests || b.Unstamped) && b.To >= l.span.From && b.From <= l.span.To {
			blocks = append(blocks, b)
		}
	}
	complete = append(complete, store.Continuous(l.detail)...)
	slices.SortStableFunc(complete, func(a, b store.Span) int { return cmp.Compare(a.From, b.From) })
	return blocks, complete
}

func (l *lister) listBlock(b store.Block, scan scanFunc) error {
	covers := b.Span
	var ended, listed int64 // listed includes those that a batch says it left out.
	if b.Unstamped {
		covers.To = b.From
	}
	err := scan(func(rec profile.Record) error {
		if rec.Tick != nil {
			covers.To = max(covers.To, rec.Tick.T)
		}
		if rec.Batch == nil {
			return nil
		}
		if holds(l.span, covers.To) {
			ended += endedIn(rec.Batch)
			listed += int64(len(rec.Batch.Listed)) + rec.Batch.Unlisted
			l.unlisted += rec.Batch.Unlisted
		}
		for i := range rec.Batch.Listed {
			r := &rec.Batch.Listed[i]
			if holds(l.span, within(covers, r.End)) && !l.pass(r) {
				return errEnough
			}
		}
		return nil
	})
	// A recording of an earlier version does not say that it has stopped listing.
	l.unlisted += max(ended-listed, 0)
	if errors.Is(err, profile.ErrDamaged) {
		if !b.Unstamped {
			l.note(fmt.Sprintf("the requests of %s are missing: %v", l.clock.describe(b.Span), err))
		}
		return nil
	}
	return err
}

// endedIn counts the requests that ended in a batch, by its tallies.
func endedIn(b *profile.Batch) int64 { return outcomes.Ended(b.Requests) + outcomes.Ended(b.Upstream) }

func (l *lister) pass(r *profile.Request) bool {
	r.StartedAt = l.clock.at(r.Start)
	return l.visit(*r)
}

// listSummaries lists what the summaries have kept of a time whose requests are gone.
func (l *lister) listSummaries(gap store.Span) error {
	plan := outlinePlan(l.files, gap)
	if len(plan) == 0 && gap.To-gap.From > maxSlack {
		l.note("no requests are left of " + l.clock.describe(gap))
	}
	for _, p := range plan {
		fold, err := l.readSummary(*p.summary)
		if err != nil {
			l.note(err.Error())
			continue
		}
		outline := fold.Outline()
		b := outline[len(outline)-1].Batch
		if b == nil {
			continue
		}
		if b.Unlisted > 0 {
			l.note("of the requests of " + l.clock.describe(gap) + ", only the slowest and some that failed are left")
		}
		for i := range b.Listed {
			r := &b.Listed[i]
			if holds(gap, within(p.Span, r.End)) && !l.pass(r) {
				return errEnough
			}
		}
	}
	return nil
}
