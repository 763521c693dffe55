package replay

import (
	"slices"
	"time"

	"github.com/scope/scope/internal/store"
)

const (
	// maxSlack is how much may be left off each end of a range, where keeping it would
	// bring in a whole summary. A minute's summary ends at the first flush after the
	// minute, so its ends are not quite on the minute.
	maxSlack = int64(1500 * time.Millisecond)
	// maxSummaries bounds the summaries that are read to draw or list a stretch.
	maxSummaries = 750
)

// A piece is a part of a stretch that comes from one place: a summary, or else the detail.
type piece struct {
	store.Span
	summary *store.Block
}

// A planner chooses the pieces from which a stretch is put together.
//
// It takes the coarsest summaries that lie wholly inside the stretch, and finer and
// finer ones toward its ends, and the detail last. The number of pieces therefore
// hardly depends on the length of the stretch, or of the run. Where an end falls
// inside a summary and nothing finer is left, it takes all of that summary: a
// stretch may cover more than was asked for, but not less.
type planner struct {
	files   *store.Snapshot
	asked   store.Span
	detail  []store.Span  // the times whose detail may be used
	damaged []store.Block // summaries that could not be read
	// coarsest is the coarsest tier that is taken where a finer one would do.
	coarsest int
}

// plan returns the pieces in order. They do not overlap, and they leave a gap only
// where nothing was kept.
func (p planner) plan() []piece { return p.cover(p.asked, len(store.Tiers)-1) }

func (p planner) slack() int64 { return min(maxSlack, (p.asked.To-p.asked.From)/4) }

// cover returns the pieces for span from that tier and the finer ones.
func (p planner) cover(span store.Span, tier int) (pieces []piece) {
	if span.To <= span.From {
		return nil
	}
	if tier < 0 {
		for _, d := range p.detail {
			if both := overlap(d, span); both.To > both.From {
				pieces = append(pieces, piece{Span: both})
			}
		}
		return pieces
	}
	reached := span.From
	for i, summary := range p.files.Summaries(tier, span) {
		// scope never writes summaries that overlap, but a file from another run may be here.
		overlaps := i > 0 && summary.From < reached
		if overlaps || slices.Contains(p.damaged, summary) {
			continue
		}
		pieces = append(pieces, p.cover(store.Span{From: reached, To: summary.From}, tier-1)...)
		pieces = append(pieces, p.coverWithin(summary, overlap(summary.Span, span), tier)...)
		reached = summary.To
	}
	return append(pieces, p.cover(store.Span{From: reached, To: span.To}, tier-1)...)
}

// coverWithin returns the pieces for the wanted part of one summary's time.
func (p planner) coverWithin(summary store.Block, wanted store.Span, tier int) []piece {
	whole := []piece{{summary.Span, &summary}}
	if wanted == summary.Span && tier <= p.coarsest {
		return whole
	}
	if finer := p.cover(wanted, tier-1); p.covers(finer, wanted) {
		return finer
	}
	return whole
}

// covers reports whether pieces leave out nothing of span, but for the slack at the
// ends of what was asked for.
func (p planner) covers(pieces []piece, span store.Span) bool {
	reached := max(span.From, p.asked.From+p.slack())
	for _, next := range pieces {
		if next.From > reached {
			return false
		}
		reached = max(reached, next.To)
	}
	return reached >= min(span.To, p.asked.To-p.slack())
}

func overlap(a, b store.Span) store.Span {
	return store.Span{From: max(a.From, b.From), To: min(a.To, b.To)}
}

// outlinePlan returns the finest summaries of span, of which there are not too many.
func outlinePlan(files *store.Snapshot, span store.Span) []piece {
	tier := 0
	for tier < len(store.Tiers)-1 && (span.To-span.From)/int64(store.Tiers[tier].Width) > maxSummaries {
		tier++
	}
	return planner{files: files, asked: span, coarsest: tier}.plan()
}

// gaps returns the parts of span that lie in none of covered, which is in order.
func gaps(span store.Span, covered []store.Span) (missing []store.Span) {
	reached := span.From
	for _, c := range covered {
		if gap := overlap(span, store.Span{From: reached, To: c.From}); gap.To > gap.From {
			missing = append(missing, gap)
		}
		reached = max(reached, c.To)
	}
	if reached < span.To {
		missing = append(missing, store.Span{From: reached, To: span.To})
	}
	return missing
}
