package replay

import (
	"errors"
	"fmt"
	"slices"

	"github.com/scope/scope/analyze"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/profile"
)

// errEnough ends a scan that has passed the time it was for.
var errEnough = errors.New("nothing more is wanted")

// readSummary returns the fold of one summary.
func (h *History) readSummary(b store.Block) (*analyze.Fold, error) {
	fold := analyze.New()
	_ = fold.Add(profile.Record{Header: &h.files.Header}) // Only a checkpoint can fail.
	if err := b.Scan(fold.Add); err != nil {
		h.damagedSummaries = append(h.damagedSummaries, b)
		return nil, fmt.Errorf("the summary of %s: %w", h.clock.describe(b.Span), err)
	}
	return fold, nil
}

// resume finds the latest point, by the time from, at which the detail can be taken
// up. It returns the fold's state there, that point's time, and the blocks that follow.
func (h *History) resume(from int64) (fold *analyze.Fold, at int64, rest []store.Block) {
	// The start of the run and each checkpoint need nothing from before.
	start := 0
	for i, b := range h.detail {
		if b.Kind == store.KindCheckpoint && b.From <= from {
			start = i
		}
	}
	rest = h.detail[start:]

	// The end of a summary is nearer, as a rule: at most a minute before.
	since := store.Span{From: max(rest[0].From, from-2*int64(store.Tiers[0].Width)), To: from}
	for _, summary := range slices.Backward(h.files.Summaries(0, since)) {
		next := slices.IndexFunc(rest, func(b store.Block) bool { return b.Kind == store.KindDetail && b.To > summary.To })
		if summary.To > from || next < 0 || rest[next].From != summary.To {
			continue
		}
		if before, err := h.readSummary(summary); err == nil {
			return before.Next(), summary.To, rest[next:]
		}
	}
	return analyze.New(), rest[0].From, rest
}

// foldDetail folds the detail of a span that has no hole. visit, unless it is nil, gets
// the records that are folded, after a tick that opens the groups which were open.
func (h *History) foldDetail(span store.Span, visit func(profile.Record)) (*cutter, error) {
	fold, at, blocks := h.resume(span.From)
	c := &cutter{span: span, fold: fold, visit: visit, now: at, batchFrom: at}
	if span.From == 0 {
		c.enter()
	}
	for _, b := range blocks {
		if b.Kind != store.KindRequests {
			c.release()
			if b.From > span.To || c.place == after {
				break
			}
			c.beginBatch(max(c.batchFrom, b.From))
		}
		err := b.Scan(c.add)
		if errors.Is(err, errEnough) {
			break
		}
		// A file without stamps is known to end where its damage begins.
		if err != nil && !b.Unstamped {
			// What follows it cannot be folded either, since it goes on from there.
			h.damagedDetail = append(h.damagedDetail, store.Span{From: b.From, To: span.To})
			return nil, err
		}
	}
	c.release()
	c.enter()
	return c, nil
}

// A place is where a record lies beside the span that is being cut out.
type place int

const (
	before place = iota
	inside
	after
)

// A cutter folds the records of one span, out of records that begin before it and
// end after it.
//
// A tick is one moment, and falls on one side of a cut. A batch covers the time since
// the batch before, and comes after that time's ticks, so one that lies across a cut
// is split in two.
type cutter struct {
	span  store.Span
	fold  *analyze.Fold
	visit func(profile.Record)
	place place
	now   int64 // the time of the latest tick

	batchFrom int64          // when the time of the next batch began
	ticks     batchTicks     // since then
	held      *profile.Batch // waits for its requests, which are a record of their own

	// blurred means that a batch could not be split, and went whole to one side.
	// shared means that one was split, but for the figures that cannot be.
	blurred, shared bool
}

func (c *cutter) add(rec profile.Record) error {
	if c.held != nil && rec.Batch != nil && onlyRequests(rec.Batch) {
		c.held.Listed = rec.Batch.Listed
		c.held.Unlisted = rec.Batch.Unlisted
		return nil
	}
	if released := c.release(); released && c.place == after {
		return errEnough
	}
	switch {
	case rec.Tick != nil:
		c.tick(rec.Tick)
	case rec.Batch != nil:
		c.held = rec.Batch
	case c.place == before:
		return c.fold.Add(rec)
	case rec.Header != nil:
		_ = c.fold.Add(rec) // Only a checkpoint can fail.
	case c.place == inside && rec.Checkpoint == nil: // A checkpoint here repeats what was folded.
		c.take(rec)
	}
	return nil
}

func onlyRequests(b *profile.Batch) bool {
	hasRecords := len(b.Listed) > 0 || b.Unlisted > 0
	return hasRecords && b.Requests == nil && b.Upstream == nil
}

func (c *cutter) tick(t *profile.Tick) {
	c.now = max(c.now, t.T)
	c.ticks.add(t)
	if c.now > c.span.From {
		c.enter()
	}
	if c.now > c.span.To {
		c.place = after
	}
	switch c.place {
	case before:
		_ = c.fold.Add(profile.Record{Tick: t}) // Only a checkpoint can fail.
	case inside:
		c.take(profile.Record{Tick: t})
	case after:
	}
}

// enter begins the span, unless it has begun.
func (c *cutter) enter() {
	if c.place != before {
		return
	}
	c.place = inside
	c.fold = c.fold.Next()
	if c.visit != nil {
		visitMachine(c.fold, c.visit)
		opening := c.fold.Outline()[0]
		opening.Tick.T = c.span.From
		c.visit(opening)
	}
}

// take adds a record of the span.
func (c *cutter) take(rec profile.Record) {
	_ = c.fold.Add(rec) // Only a checkpoint can fail.
	if c.visit != nil {
		c.visit(rec)
	}
}

func (c *cutter) beginBatch(from int64) {
	c.batchFrom = from
	c.ticks = batchTicks{}
}

// release folds the batch that is held, or its part within the span, and reports
// whether there was one.
func (c *cutter) release() bool {
	b := c.held
	if b == nil {
		return false
	}
	c.held = nil
	defer c.beginBatch(c.now)
	if c.place == before {
		_ = c.fold.Add(profile.Record{Batch: b}) // Only a checkpoint can fail.
		return true
	}

	covers := store.Span{From: c.batchFrom, To: c.now}
	if c.place == after && covers.From >= c.span.To {
		return true
	}
	if covers.From < c.span.From || c.place == after {
		s := splitter{batch: b, covers: covers, ticks: &c.ticks, span: c.span}
		c.blurred = c.blurred || s.blurred()
		c.shared = c.shared || s.shared()
		b = s.part()
	}
	c.take(profile.Record{Batch: b})
	return true
}
