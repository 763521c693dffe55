package tiers

import (
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/scope/scope/analyze"
	"github.com/scope/scope/internal/series/heaviest"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/profile"
)

const (
	// A summary is kept to about 1/summariesInLimit of the disk limit, so that a month
	// of hours fits in well under half of it. Only attributes' values are given up for that.
	summariesInLimit = 2048
	minSummarySize   = 32 << 10
	minValues        = 4
	// shortestEarly is the least that a minute lasts if it ends early for want of detail.
	// Any less, and a flood's summaries would fill a small limit before they are merged.
	shortestEarly = int64(20 * time.Second)
)

// A ladder makes the summaries of every tier.
//
// Intervals end where the wall clock reaches a multiple of their tier's width, so
// that an hour's summary is of, say, 14:00 to 15:00 UTC.
type ladder struct {
	journal *store.Journal
	maxSize int
	// origin is the wall clock at offset 0, in nanoseconds since 1970. It moves when the clock steps.
	origin int64

	minute *analyze.Fold
	from   int64 // when minute began
	due    bool  // minute is over, and is to be cut before time moves on
	// stepped means that the wall clock has stepped since minute began.
	stepped bool
	// waiting holds each tier's summaries that are not yet part of a coarser one.
	// They are compressed, so the whole ladder takes little memory.
	waiting [][]store.Summary
}

func newLadder(journal *store.Journal, startedAt time.Time, limit int64) *ladder {
	return &ladder{
		journal: journal,
		maxSize: int(max(limit/summariesInLimit, minSummarySize)),
		origin:  startedAt.UnixNano(),
		minute:  analyze.New().Next(),
		waiting: make([][]store.Summary, len(store.Tiers)),
	}
}

// followClock lines the intervals up with the wall clock again.
func (l *ladder) followClock(step profile.ClockStep) {
	l.origin = step.Wall.UnixNano() - int64(step.AtS*1e9)
	l.stepped = true
}

// check notes whether the minute is over. A step of the clock ends it early, so that
// a reader finds every step in the latest summary. So does the loss of its detail,
// which is kept only from keptFrom on.
func (l *ladder) check(now, keptFrom int64) {
	exposed := l.from < keptFrom && now-l.from >= shortestEarly
	l.due = now > l.from && (l.stepped || exposed || l.crosses(0, l.from, now))
}

// crosses reports whether an interval of the tier ends after from, and by to.
func (l *ladder) crosses(tier int, from, to int64) bool {
	width := int64(store.Tiers[tier].Width)
	return (l.origin+from)/width != (l.origin+to)/width
}

// cut stores the minute that ends now, and each coarser summary that ends with it.
func (l *ladder) cut(now int64) error {
	errs := []error{l.store(0, store.Span{From: l.from, To: now}, l.minute)}
	l.minute = l.minute.Next()
	l.from = now
	l.due = false
	l.stepped = false

	for tier := 1; tier < len(store.Tiers); tier++ {
		finer := l.waiting[tier-1]
		if len(finer) == 0 || !l.crosses(tier, finer[0].From, now) {
			break
		}
		l.waiting[tier-1] = nil
		errs = append(errs, l.promote(tier, finer))
	}
	return errors.Join(errs...)
}

// promote makes one summary of that tier out of finer ones.
func (l *ladder) promote(tier int, finer []store.Summary) error {
	if len(finer) == 1 {
		l.add(store.Summary{Block: finer[0].Block, Tier: tier})
		return nil
	}
	merged, err := merge(finer)
	if err != nil {
		return err
	}
	return l.store(tier, store.Span{From: finer[0].From, To: finer[len(finer)-1].To}, merged)
}

func (l *ladder) store(tier int, span store.Span, fold *analyze.Fold) error {
	s, err := l.summarize(tier, span, fold)
	if err != nil {
		return err
	}
	l.add(s)
	return nil
}

func (l *ladder) add(s store.Summary) {
	l.waiting[s.Tier] = append(l.waiting[s.Tier], s)
	l.journal.AppendSummary(s)
}

// summarize keeps as many values of each attribute as there is room for.
func (l *ladder) summarize(tier int, span store.Span, fold *analyze.Fold) (store.Summary, error) {
	for values := heaviest.MaxEntries; ; {
		rec, err := fold.Summary(values)
		if err != nil {
			return store.Summary{}, err
		}
		line, err := json.Marshal(rec)
		if err != nil {
			return store.Summary{}, err
		}
		member := store.Compress(append(line, '\n'))
		if len(member) <= l.maxSize || values == minValues {
			return store.Summary{Block: store.NewBlock(store.KindSummary, span, member), Tier: tier}, nil
		}
		values = max(min(values*l.maxSize/len(member), values/2), minValues)
	}
}

// merge returns the fold of some summaries, which are in order.
func merge(summaries []store.Summary) (*analyze.Fold, error) {
	var merged *analyze.Fold
	for _, s := range summaries {
		fold := analyze.New()
		if err := s.Scan(fold.Add); err != nil {
			return nil, err
		}
		if merged == nil {
			merged = fold
		} else {
			merged.Merge(fold)
		}
	}
	return merged, nil
}

// unsaved returns the summaries that wait, and one of the minute so far.
func (l *ladder) unsaved(now int64) []store.Summary {
	all := slices.Concat(l.waiting...)
	// If it cannot be made, a reader falls back on the detail.
	if current, err := l.summarize(0, store.Span{From: l.from, To: now}, l.minute); err == nil {
		all = append(all, current)
	}
	return all
}
