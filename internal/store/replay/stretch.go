package replay

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/scope/scope/analyze"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// A folded is the pieces of a stretch, merged.
type folded struct {
	fold   *analyze.Fold
	pieces []piece // those that could be read
	notes  []string
}

func (f *folded) note(note string) {
	if !slices.Contains(f.notes, note) {
		f.notes = append(f.notes, note)
	}
}

func (f *folded) span() store.Span {
	return store.Span{From: f.pieces[0].From, To: f.pieces[len(f.pieces)-1].To}
}

// stretch returns the run of a part of the run's time.
func (h *History) stretch(r Range, visit func(profile.Record)) (*profile.Run, error) {
	asked, err := h.resolve(r)
	if err != nil {
		return nil, err
	}
	plan := h.runPlan(asked)
	// If the records are those of the very same pieces, one pass gives both.
	onePass := visit != nil && slices.Equal(plan, h.recordsPlan(asked))
	var f *folded
	if onePass {
		visit(profile.Record{Header: &h.files.Header})
		f = h.foldPieces(plan, visit)
	} else {
		f = h.foldAroundDamage(asked)
	}
	if f.fold == nil {
		return nil, errors.Join(fmt.Errorf("%w: nothing is left of %s", ErrEmptyRange, h.clock.describe(asked)), notesAsError(f.notes))
	}
	if visit != nil && !onePass {
		for _, note := range h.visitSpan(f.span(), visit) {
			f.note(note)
		}
	}

	atEnd := f.span().To >= h.clock.end
	if !atEnd {
		_ = f.fold.Add(profile.Record{End: true}) // This stretch is over, whatever became of the run.
	}
	return h.diagnose(func() *profile.Run {
		run := f.fold.Run(h.running)
		h.describeCoverage(run, f, asked)
		if atEnd {
			h.explainEnd(run, f.fold, h.clock.end)
		}
		return run
	}), nil
}

func notesAsError(notes []string) error {
	if len(notes) == 0 {
		return nil
	}
	return errors.New(notes[0])
}

// runPlan returns the fewest pieces that give the figures of a span.
func (h *History) runPlan(span store.Span) []piece {
	slices.SortFunc(h.damagedDetail, func(a, b store.Span) int { return cmp.Compare(a.From, b.From) })
	var sound []store.Span
	for _, kept := range store.Continuous(h.detail) {
		sound = append(sound, gaps(kept, h.damagedDetail)...)
	}
	return planner{files: h.files, asked: span, detail: sound, damaged: h.damagedSummaries, coarsest: len(store.Tiers)}.plan()
}

// foldAroundDamage folds a span. Most times are kept more than once, so if a piece
// cannot be read, it plans again without that piece.
func (h *History) foldAroundDamage(span store.Span) (f *folded) {
	const maxPlans = 4
	var notes []string
	for range maxPlans {
		plan := h.runPlan(span)
		f = h.foldPieces(plan, nil)
		for _, note := range notes {
			f.note(note)
		}
		if len(f.pieces) == len(plan) {
			break
		}
		notes = f.notes
	}
	return f
}

// foldPieces merges the pieces, and passes their records to visit unless it is nil.
// A piece that cannot be read is left out, with a note.
func (h *History) foldPieces(plan []piece, visit func(profile.Record)) *folded {
	f := &folded{}
	for _, p := range plan {
		fold, err := h.foldPiece(p, f, visit)
		if err != nil {
			f.note(err.Error())
			continue
		}
		f.pieces = append(f.pieces, p)
		if f.fold == nil {
			f.fold = fold
		} else {
			f.fold.Merge(fold)
		}
	}
	return f
}

func (h *History) foldPiece(p piece, into *folded, visit func(profile.Record)) (*analyze.Fold, error) {
	if p.summary != nil {
		fold, err := h.readSummary(*p.summary)
		if err == nil && visit != nil {
			visitMachine(fold, visit)
			for _, rec := range fold.Outline() {
				visit(rec)
			}
		}
		return fold, err
	}
	c, err := h.foldDetail(p.Span, visit)
	if err != nil {
		return nil, fmt.Errorf("the detail of %s: %w", h.clock.describe(p.Span), err)
	}
	if c.blurred {
		into.note("not every request has a record of its own, so those that ended within a second of the stretch's ends may count on the wrong side")
	}
	if c.shared {
		into.note("itl_ms, ttfo_ms and the decode speed are kept by the second, so requests that ended within a second of the stretch's ends may count on the wrong side in them")
	}
	return c.fold, nil
}

// describeCoverage says what a stretch's run really covers.
func (h *History) describeCoverage(run *profile.Run, f *folded, asked store.Span) {
	covers := f.span()
	c := &profile.Coverage{
		FromS: seconds(covers.From), From: h.clock.at(covers.From),
		ToS: seconds(covers.To), To: h.clock.at(covers.To),
		RunStartedAt: h.files.Header.StartedAt,
	}
	var notes []string
	if width := f.widenedBy(asked); width > 0 {
		c.ResolutionS = seconds(width)
		notes = append(notes, fmt.Sprintf("only summaries of up to %s are left of that time, so this covers %s, which is more than was asked for",
			text.Seconds(c.ResolutionS), h.clock.describe(covers)))
	}

	var kept []store.Span
	for _, p := range f.pieces {
		kept = append(kept, p.Span)
	}
	var missing int64
	for _, gap := range gaps(store.Span{From: min(asked.From, covers.From), To: max(asked.To, covers.To)}, kept) {
		within := gap.From > covers.From && gap.To < covers.To
		if within {
			missing += gap.To - gap.From
		}
		if within || gap.To-gap.From > maxSlack {
			notes = append(notes, "nothing is left of "+h.clock.describe(gap)+", so that time is in none of the figures")
		}
	}
	c.MissingS = seconds(missing)

	run.Stretch = c
	run.StartedAt = c.From
	run.DurationS = seconds(covers.To - covers.From - missing)
	run.Notes = slices.Concat(notes, run.Notes, f.notes)
}

// widenedBy returns the length of the longest piece that reaches outside what was
// asked for, by more than a flush can be late. It returns 0 if there is none.
func (f *folded) widenedBy(asked store.Span) (width int64) {
	for _, p := range f.pieces {
		if p.From < asked.From-maxSlack || p.To > asked.To+maxSlack {
			width = max(width, p.To-p.From)
		}
	}
	return width
}
