package tallies

import (
	"math"

	"github.com/scope/scope/internal/series/heaviest"
	"github.com/scope/scope/internal/series/outcomes"
	"github.com/scope/scope/profile"
)

// Within returns the part of a batch whose requests are inside. However a batch is
// divided, merging the parts gives it again. The result may share storage with b,
// and holds none of its phases, durations or gaps.
//
// What the records say is divided exactly: outcomes, errors, token counts, TTFT,
// TPOT, queue time and latency. The rest of a tally, such as ITL, goes whole to the
// part with its middle record. If a flood left requests without a record, the whole
// tally goes to the part with the batch's middle record. A batch with no records
// goes to the part that has its end. Missed is an upper bound, and every part keeps it.
func Within(b *profile.Batch, inside func(*profile.Request) bool) *profile.Batch {
	middle := &profile.Request{End: math.MaxInt64}
	if len(b.Listed) > 0 {
		middle = &b.Listed[len(b.Listed)/2]
	}
	c := cut{inside: inside, hasMiddle: inside(middle)}

	part := &profile.Batch{}
	if c.hasMiddle {
		part.Loads = b.Loads
		part.Unlisted = b.Unlisted
	}
	var requests, calls []*profile.Request
	for i := range b.Listed {
		r := &b.Listed[i]
		if inside(r) {
			part.Listed = append(part.Listed, *r)
		}
		if r.Upstream {
			calls = append(calls, r)
		} else {
			requests = append(requests, r)
		}
	}
	part.Requests = c.tally(b.Requests, requests)
	part.Upstream = c.tally(b.Upstream, calls)
	part.Labels = c.table(b.Labels, requests, func(r *profile.Request) string { return r.Label })
	for key, whole := range b.Attrs {
		table := c.table(whole, requests, func(r *profile.Request) string { return r.Attrs.Get(key) })
		if table == nil {
			continue
		}
		if part.Attrs == nil {
			part.Attrs = map[string]heaviest.Table{}
		}
		part.Attrs[key] = table
	}
	return part
}

// A cut selects one part of a batch.
type cut struct {
	inside    func(*profile.Request) bool
	hasMiddle bool // the batch's middle record is inside
}

// table returns the part's share of each value's tally, or nil if it has none.
func (c cut) table(whole heaviest.Table, records []*profile.Request, valueOf func(*profile.Request) string) heaviest.Table {
	byValue := map[string][]*profile.Request{}
	for _, r := range records {
		value := valueOf(r)
		if value != "" && whole[value] == nil {
			value = profile.Other
		}
		byValue[value] = append(byValue[value], r)
	}
	part := heaviest.Table{}
	for value, t := range whole {
		if share := c.tally(t, byValue[value]); share != nil {
			part[value] = share
		}
	}
	if len(part) == 0 {
		return nil
	}
	// Other says how many requests a value without a tally may have had, and so every part needs it.
	if other := whole[profile.Other]; other != nil && other.Missed > 0 {
		rest := profile.Tally{}
		if part[profile.Other] != nil {
			rest = *part[profile.Other]
		}
		rest.Missed = other.Missed
		part[profile.Other] = &rest
	}
	return part
}

// tally returns the part's share of the tally of these records, or nil if it has none.
func (c cut) tally(whole *profile.Tally, records []*profile.Request) *profile.Tally {
	if whole == nil {
		return nil
	}
	// Records of the first format lack the kinds of error, and are not counted again.
	firstFormat := whole.Requests.Failed > 0 && whole.Errors.Map() == nil
	if len(records) == 0 || int64(len(records)) != outcomes.Ended(whole) || firstFormat {
		if c.hasMiddle {
			return whole
		}
		return nil
	}

	part := &profile.Tally{TTFTLimit: whole.TTFTLimit, TPOTLimit: whole.TPOTLimit, Missed: whole.Missed}
	// The tokens and the time that no record accounts for are what is left of these.
	tokensLeft, wallLeft := whole.OutputTokens, whole.Wall
	latencies := sumOfLatencies(records)
	for _, r := range records {
		var tokens, wall int64
		if r.Outcome != profile.OutcomeWarmup {
			tokens = r.OutputTokens
			wall = int64(float64(whole.Wall) * float64(r.End-r.Start) / max(latencies, 1))
		}
		tokensLeft -= tokens
		wallLeft -= wall
		if c.inside(r) {
			Count(part, r)
			part.OutputTokens += tokens
			part.Wall += wall
		}
	}
	switch {
	case outcomes.Ended(part) == 0:
		return nil
	case outcomes.Ended(part) == outcomes.Ended(whole):
		return whole
	case c.inside(records[len(records)/2]):
		part.OutputTokens += tokensLeft
		part.Wall += wallLeft
		copyUnrecorded(part, whole)
	}
	return part
}

func sumOfLatencies(records []*profile.Request) (sum float64) {
	for _, r := range records {
		if r.Outcome != profile.OutcomeWarmup {
			sum += float64(r.End - r.Start)
		}
	}
	return sum
}

// copyUnrecorded copies the sums that records cannot give.
func copyUnrecorded(to, from *profile.Tally) {
	to.Requests.Open = from.Requests.Open
	to.WarmupWall = from.WarmupWall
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
