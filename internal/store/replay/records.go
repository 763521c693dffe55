package replay

import (
	"fmt"
	"slices"

	"github.com/scope/scope/analyze"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// Records passes the records of a range to visit, for charts and exports: the
// header, and then the rest in order, with no checkpoint. Where the records do not
// begin with the run, the first tick lists the groups that were open. Where the
// detail is gone, the outline of each summary stands in for it, as
// [analyze.Fold.Outline] describes. The notes say where that is so.
func (h *History) Records(r Range, visit func(profile.Record)) (notes []string, err error) {
	if err := h.needRecording(); err != nil {
		return nil, err
	}
	if r.IsZero() && h.detailIsEnough() {
		return h.visitFiles(visit)
	}
	span, err := h.resolve(r)
	if err != nil {
		return nil, err
	}
	// The records are of the same time as the figures.
	if plan := h.runPlan(span); len(plan) > 0 {
		span = store.Span{From: plan[0].From, To: plan[len(plan)-1].To}
	}
	return h.visitSpan(span, visit), nil
}

// detailIsEnough reports whether the whole run's records are simply those of its
// recording, because there is no summary, or no need for one.
func (h *History) detailIsEnough() bool {
	if _, summarized := h.files.LastSummary(); !summarized && h.live == nil {
		return true
	}
	span, err := h.resolve(Range{})
	return err == nil && slices.Equal(h.recordsPlan(span), []piece{{Span: span}})
}

// visitFiles passes on the records of the recording's files.
func (h *History) visitFiles(visit func(profile.Record)) (notes []string, err error) {
	notes = slices.Clone(h.files.Problems)
	pass := h.passOn(visit)
	for i, part := range h.files.Parts {
		damage, err := part.Scan(pass)
		if err != nil {
			return nil, err
		}
		// A kill tears the end of the last file, as does reading while it is written.
		unfinished := h.stored == nil || h.stored.Status == profile.StatusInterrupted || h.stored.Status == profile.StatusRunning
		torn := unfinished && i == len(h.files.Parts)-1
		if damage != nil && !torn {
			notes = append(notes, fmt.Sprintf("samples are missing from %s: %v", part.Name, damage))
		}
	}
	return notes, nil
}

// passOn returns a function that passes a recording's records to visit. It leaves
// out repeated headers, and turns a checkpoint into a tick that lists the open groups.
func (h *History) passOn(visit func(profile.Record)) func(profile.Record) error {
	begun := false
	return func(rec profile.Record) error {
		switch {
		case rec.Header != nil && begun:
		case rec.Checkpoint != nil:
			fold := analyze.New()
			if err := fold.Add(rec); err != nil {
				return err
			}
			visitMachine(fold, visit)
			visit(fold.Next().Outline()[0])
		default:
			visit(rec)
		}
		begun = true
		return nil
	}
}

// visitMachine passes on the machine and its cards, whose own records came before the
// ones that follow. The physical limits of readings depend on them.
func visitMachine(fold *analyze.Fold, visit func(profile.Record)) {
	host := fold.Host
	visit(profile.Record{Host: &host})
	for _, device := range fold.Devices {
		visit(profile.Record{Device: &device})
	}
}

// visitSpan passes on the records of a span, and returns notes about them.
func (h *History) visitSpan(span store.Span, visit func(profile.Record)) []string {
	visit(profile.Record{Header: &h.files.Header})
	f := &folded{notes: slices.Clone(h.files.Problems)}
	var coarse store.Span
	var width int64
	for _, p := range h.recordsPlan(span) {
		if _, err := h.foldPiece(p, f, visit); err != nil {
			f.note(err.Error())
			continue
		}
		if p.summary != nil {
			if width == 0 {
				coarse.From = p.From
			}
			coarse.To = p.To
			width = max(width, p.To-p.From)
		}
	}
	if width > 0 {
		f.note(fmt.Sprintf("from %s, charts and samples come from summaries of up to %s, with each gauge at its peak",
			h.clock.describe(coarse), text.Seconds(seconds(width))))
	}
	return f.notes
}

// recordsPlan returns the pieces that show a span in the most detail: the detail
// itself where that is kept and within MaxDetail, and summaries elsewhere.
func (h *History) recordsPlan(span store.Span) (plan []piece) {
	detail := h.affordableDetail(span)
	reached := span.From
	addDetail := func(until int64) {
		plan = append(plan, planner{asked: span, detail: detail}.cover(store.Span{From: reached, To: until}, -1)...)
		reached = max(reached, until)
	}
	// A summary can reach beyond the gap that it fills. Then it replaces that detail.
	for _, gap := range gaps(span, detail) {
		for _, p := range outlinePlan(h.files, gap) {
			if len(plan) == 0 || p.From >= reached {
				addDetail(p.From)
				plan = append(plan, p)
				reached = p.To
			}
		}
	}
	addDetail(span.To)
	return plan
}

// affordableDetail returns the times of the detail, as far back from the end of
// span as MaxDetail allows.
func (h *History) affordableDetail(span store.Span) []store.Span {
	last, summarized := h.files.LastSummary()
	var size int64
	for i, b := range slices.Backward(h.detail) {
		if b.From >= span.To {
			continue
		}
		size += b.Size()
		// Detail is left out only where a summary can stand in for it.
		if h.MaxDetail > 0 && size > h.MaxDetail && summarized && b.To <= last.To && b.To > span.From {
			return store.Continuous(h.detail[i+1:])
		}
	}
	return store.Continuous(h.detail)
}
