package tallies

import (
	"github.com/scope/scope/internal/series/heaviest"
	"github.com/scope/scope/profile"
)

// Split cuts the requests of a batch in two at a moment. Those that ended by then
// go before, and the rest after. Merging the two gives the batch again. The
// results may share storage with b, and hold none of its phases, durations or gaps.
//
// What the records say is divided exactly: outcomes, errors, token counts, TTFT,
// TPOT, queue time and latency. The rest, such as ITL, goes whole to the side with
// more requests. So does everything if a flood left requests without a record.
func Split(b *profile.Batch, at int64) (before, after *profile.Batch) {
	before, after = &profile.Batch{}, &profile.Batch{}
	for _, r := range b.Listed {
		if r.End <= at {
			before.Listed = append(before.Listed, r)
		} else {
			after.Listed = append(after.Listed, r)
		}
	}
	major, minor := after, before
	if len(before.Listed) > len(after.Listed) {
		major, minor = before, after
	}
	major.Loads = b.Loads
	major.Unlisted = b.Unlisted

	c := cut{major.Listed, minor.Listed}
	major.Requests, minor.Requests = c.tally(b.Requests, func(r *profile.Request) bool { return !r.Upstream })
	major.Upstream, minor.Upstream = c.tally(b.Upstream, func(r *profile.Request) bool { return r.Upstream })
	major.Labels, minor.Labels = c.table(b.Labels, func(r *profile.Request) string { return r.Label })
	if len(b.Attrs) > 0 {
		major.Attrs = map[string]heaviest.Table{}
		minor.Attrs = map[string]heaviest.Table{}
	}
	for key, table := range b.Attrs {
		major.Attrs[key], minor.Attrs[key] = c.table(table, func(r *profile.Request) string { return r.Attrs.Get(key) })
	}
	return before, after
}

// A cut holds the records on the side with more of them, and on the other side.
type cut struct{ major, minor []profile.Request }

// table divides the tally of each value.
func (c cut) table(whole heaviest.Table, valueOf func(*profile.Request) string) (major, minor heaviest.Table) {
	if len(whole) == 0 {
		return nil, nil
	}
	major, minor = heaviest.Table{}, heaviest.Table{}
	for value, t := range whole {
		inMajor, inMinor := c.tally(t, func(r *profile.Request) bool {
			own := valueOf(r)
			return !r.Upstream && own != "" && (own == value || (value == profile.Other && whole[own] == nil))
		})
		if inMajor != nil {
			major[value] = inMajor
		}
		if inMinor != nil {
			minor[value] = inMinor
		}
	}
	return major, minor
}

// tally divides the tally of the requests that belong. Either result may be nil.
func (c cut) tally(whole *profile.Tally, belongs func(*profile.Request) bool) (major, minor *profile.Tally) {
	if whole == nil {
		return nil, nil
	}
	major, majorTime := recount(whole, c.major, belongs)
	minor, minorTime := recount(whole, c.minor, belongs)
	inMajor, inMinor := heaviest.Ended(major), heaviest.Ended(minor)
	// Records of the first format lack the kinds of error, and are not counted again.
	oldFormat := whole.Requests.Failed > 0 && whole.Errors.Map() == nil
	switch {
	case inMinor == 0 || inMajor+inMinor != heaviest.Ended(whole) || oldFormat:
		return whole, nil
	case inMajor == 0:
		return nil, whole
	}
	minor.OutputTokens = min(minor.OutputTokens, max(whole.OutputTokens, 0))
	major.OutputTokens = whole.OutputTokens - minor.OutputTokens
	if minorTime > 0 {
		minor.Wall = int64(float64(whole.Wall) * minorTime / (majorTime + minorTime))
	}
	major.Wall = whole.Wall - minor.Wall
	copyUnrecorded(major, whole)
	return major, minor
}

// recount adds up the records that belong, and also returns the sum of their latencies.
func recount(like *profile.Tally, records []profile.Request, belongs func(*profile.Request) bool) (t *profile.Tally, latencies float64) {
	t = &profile.Tally{TTFTLimit: like.TTFTLimit, TPOTLimit: like.TPOTLimit}
	for i := range records {
		r := &records[i]
		if !belongs(r) {
			continue
		}
		Count(t, r)
		if r.Outcome != profile.OutcomeWarmup {
			t.OutputTokens += r.OutputTokens
			latencies += float64(r.End - r.Start)
		}
	}
	return t, latencies
}

// copyUnrecorded copies the sums that records cannot give.
func copyUnrecorded(to, from *profile.Tally) {
	to.Requests.Open = from.Requests.Open
	to.WarmupWall = from.WarmupWall
	to.Missed = from.Missed
	to.ByEngine = from.ByEngine
	to.ByChunks = from.ByChunks
	to.Chunks = from.Chunks
	to.ChunkTokens = from.ChunkTokens
	to.DecodeTokens = from.DecodeTokens
	to.DecodeTime = from.DecodeTime
	to.Unrated = from.Unrated
	to.Stalls = from.Stalls
	to.StallTime = from.StallTime
	to.FirstTTFT = from.FirstTTFT
	to.FirstPrompt = from.FirstPrompt
	to.GapFit = from.GapFit
	to.TTFTFit = from.TTFTFit
	to.TTFO = from.TTFO
	to.ITL = from.ITL
	to.Added = from.Added
}
