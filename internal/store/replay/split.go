package replay

import (
	"math"
	"slices"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/series/interval"
	"github.com/scope/scope/internal/series/tallies"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/profile"
)

// maxReadings bounds what a foreign file with no batches can make a cutter keep.
const maxReadings = 1 << 16

// batchTicks is what the ticks say about the time of one batch.
type batchTicks struct {
	tokens, wall []reading        // of the requests' counters
	lastClosed   map[string]int64 // by group
}

type reading struct {
	at    int64
	value float64
}

func (b *batchTicks) add(t *profile.Tick) {
	if t.Source == "" && len(b.tokens) < maxReadings {
		tokens, hasTokens := t.Values.Get(series.Tokens)
		wall, hasWall := t.Values.Get(series.RequestWall)
		if hasTokens && hasWall {
			b.tokens = append(b.tokens, reading{t.T, tokens})
			b.wall = append(b.wall, reading{t.T, wall})
		}
	}
	for _, a := range t.Groups {
		if b.lastClosed == nil {
			b.lastClosed = map[string]int64{}
		}
		if len(b.lastClosed) < maxReadings {
			b.lastClosed[a.Group] = a.Until
		}
	}
}

// A splitter takes the part of a batch that belongs to a span. Whatever it decides
// depends on the batch alone, so the parts of neighbouring spans add up to the batch.
type splitter struct {
	batch  *profile.Batch
	covers store.Span // the batch's time
	ticks  *batchTicks
	span   store.Span
}

// holds reports whether something that the batch tells of, at time t, belongs to the span.
func (s splitter) holds(t int64) bool { return holds(s.span, within(s.covers, t)) }

// within moves t into a batch's time. Word of a request or a gap can come late.
func within(batch store.Span, t int64) int64 { return min(max(t, batch.From+1), batch.To) }

// holds reports whether a moment is in span. One that begins with the run holds its very first moment too.
func holds(span store.Span, t int64) bool { return (t > span.From || span.From == 0) && t <= span.To }

// part returns the span's part of the batch.
func (s splitter) part() *profile.Batch {
	part := tallies.Within(s.batch, func(r *profile.Request) bool { return s.holds(r.End) })
	part.Requests = s.overTime(part.Requests)
	part.Phases = s.batch.Phases // The run leaves out those of other times.
	part.Durations = s.durations()
	part.Gaps = slices.DeleteFunc(slices.Clone(s.batch.Gaps), func(g profile.Gap) bool { return !s.holds(g.To) })
	return part
}

// overTime gives a part's tally the sums that build up while requests are open, and not as they end.
func (s splitter) overTime(ended *profile.Tally) *profile.Tally {
	whole := s.batch.Requests
	if whole == nil {
		return nil
	}
	var t profile.Tally
	if ended != nil {
		t = *ended
	}
	tokensFrom, wallFrom := s.sumsUntil(s.span.From)
	tokensTo, wallTo := s.sumsUntil(s.span.To)
	t.OutputTokens = tokensTo - tokensFrom
	t.Wall = wallTo - wallFrom
	t.Requests.Open = 0
	if s.holds(s.covers.To) {
		t.Requests.Open = whole.Requests.Open
	}
	if ended == nil && t.OutputTokens == 0 && t.Wall == 0 && t.Requests.Open == 0 {
		return nil
	}
	return &t
}

// sumsUntil returns how much of the batch's output tokens and busy time came by t.
func (s splitter) sumsUntil(t int64) (tokens, wall int64) {
	whole := s.batch.Requests
	switch {
	case t <= s.covers.From:
		return 0, 0
	case t >= s.covers.To:
		return whole.OutputTokens, whole.Wall
	}
	// If the records account for everything, no request was open at either end of the batch.
	if allTokens, allWall := s.recordedUntil(math.MaxInt64); allTokens == whole.OutputTokens && allTokens > 0 && allWall > 0 {
		tokens, wall = s.recordedUntil(t)
		return tokens, scale(whole.Wall, float64(wall)/float64(allWall))
	}
	return scale(whole.OutputTokens, s.shareUntil(s.ticks.tokens, t)), scale(whole.Wall, s.shareUntil(s.ticks.wall, t))
}

func scale(n int64, share float64) int64 { return int64(math.Round(float64(n) * share)) }

// recordedUntil returns the tokens and the busy time that the records give by t. A
// request that is streaming then has made its tokens at an even pace.
func (s splitter) recordedUntil(t int64) (tokens, wall int64) {
	var busy interval.Set
	for i := range s.batch.Listed {
		r := &s.batch.Listed[i]
		if r.Upstream || r.Outcome == profile.OutcomeWarmup {
			continue
		}
		wall += busy.Cover(max(r.Start, s.covers.From), min(r.End, t))
		switch {
		case r.End <= t || (r.Chunks > 0 && r.Last <= t):
			tokens += r.OutputTokens
		case r.Chunks > 0 && r.First <= t:
			tokens += scale(r.OutputTokens, float64(t-r.First)/float64(r.Last-r.First))
		}
	}
	return tokens, wall
}

// shareUntil returns the share of a counter's rise in the batch that came by t. If the
// ticks were too few to tell, it is the share of the batch's time.
func (s splitter) shareUntil(readings []reading, t int64) float64 {
	if len(readings) < 2 || readings[len(readings)-1].value <= readings[0].value {
		return float64(t-s.covers.From) / float64(s.covers.To-s.covers.From)
	}
	first, last := readings[0].value, readings[len(readings)-1].value
	then := first
	for _, r := range readings {
		if r.at <= t {
			then = r.value
		}
	}
	return min(max((then-first)/(last-first), 0), 1)
}

// durations returns those of the phases that ended in the span. Where the phases were
// not all listed one by one, a group's durations go together to when it last closed.
func (s splitter) durations() map[string]*profile.Sketch {
	listed := map[string]int64{}
	inSpan := map[string]*profile.Sketch{}
	for _, p := range s.batch.Phases {
		if p.Unfinished {
			continue
		}
		listed[p.Group]++
		if end := nanoseconds(p.EndS); s.holds(end) {
			if inSpan[p.Group] == nil {
				inSpan[p.Group] = &profile.Sketch{}
			}
			inSpan[p.Group].Add(end - nanoseconds(p.StartS))
		}
	}

	durations := map[string]*profile.Sketch{}
	for group, all := range s.batch.Durations {
		switch {
		case all == nil || all.IsZero():
		case listed[group] == all.Dist().Count:
			durations[group] = inSpan[group]
		case s.holds(s.ticks.lastClosed[group]):
			durations[group] = all
		}
	}
	return durations
}

// blurred reports whether the batch counts requests that have no record, and so
// cannot be split by when they ended.
func (s splitter) blurred() bool { return endedIn(s.batch) != int64(len(s.batch.Listed)) }

// shared reports whether the batch has gaps between tokens, and requests on both sides of a cut.
func (s splitter) shared() bool {
	inSpan := func(r profile.Request) bool { return s.holds(r.End) }
	outside := func(r profile.Request) bool { return !s.holds(r.End) }
	hasGaps := s.batch.Requests != nil && !s.batch.Requests.ITL.IsZero()
	return hasGaps && slices.ContainsFunc(s.batch.Listed, inSpan) && slices.ContainsFunc(s.batch.Listed, outside)
}
