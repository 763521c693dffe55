package phase

import (
	"math"

	"github.com/scope/scope/internal/format/reply"
	"github.com/scope/scope/internal/series/tallies"
	"github.com/scope/scope/profile"
)

// This file reconciles the engine's count of a request's tokens with the chunks
// that were timed. The two can cover different tokens, and a rate may use only
// those that were made between two timed chunks. docs/metrics.md states the rules.

// A rate is how fast one stream's tokens came.
type rate struct {
	// tokens were made in took nanoseconds. Both are 0 if there is no rate.
	tokens, took int64
	// unknown is why there is none, unless the reply was too short to have one.
	unknown string
	// streamed is how many tokens all the followed chunks held, or 0 if that is not known.
	streamed int64
	// plain means that every token was streamed as it was made. Only then is the
	// wait for the first one a measure of prefill, and a gap one of decoding.
	plain bool
}

// tpot returns the time per token, or 0 if there is no rate.
func (r rate) tpot() int64 {
	if r.tokens == 0 {
		return 0
	}
	return max(r.took/r.tokens, 1)
}

// rate works out the rate of a request whose record has its counts and times.
func (s *stream) rate(f *reply.Facts, r *profile.Request) rate {
	switch {
	case s.total.chunks == 0:
		return rate{}
	case f.Untimed:
		return rate{unknown: tallies.Untimed}
	}
	b, unknown := s.basis(f, r)
	if unknown == "" && f.Unrated {
		unknown = tallies.Unsized
	}
	var out rate
	if unknown == "" {
		out = b.rate(r)
		unknown = out.unknown
	}
	switch {
	case unknown == tallies.Burst:
		return rate{unknown: unknown, streamed: out.streamed}
	case unknown != "" && hasDecodeTime(f):
		return rate{tokens: int64(f.DecodeTokens), took: int64(f.DecodeTime)}
	case unknown != "":
		return rate{unknown: unknown}
	case out.tokens > 0 && b.isBurst(out, f, r):
		return rate{unknown: tallies.Burst, streamed: out.streamed}
	}
	return out
}

func hasDecodeTime(f *reply.Facts) bool { return f.DecodeTime > 0 && f.DecodeTokens > 0 }

// A basis is the chunks that a rate is taken from, and what is known of their tokens.
type basis struct {
	*segment
	// pool is the segment with the like chunks of the other choices.
	pool amount
	// poolTokens is how many tokens the pool really held.
	poolTokens int64
	// whole means that the segment is all of its choice, and partOfOutput that
	// the engine made tokens that are not in the pool.
	whole, partOfOutput bool
}

// basis chooses the chunks whose tokens are known, or says why there are none.
func (s *stream) basis(f *reply.Facts, r *profile.Request) (b basis, unknown string) {
	b = basis{segment: &s.followed, pool: s.total, poolTokens: r.OutputTokens, whole: true}
	thinking := s.thinking(f, r)
	if thinking == reply.ThinkingSummary && s.afterReasoning != nil {
		b.segment = s.afterReasoning
		b.whole = false
	}
	b.partOfOutput = thinking != reply.ThinkingWhole
	if b.partOfOutput {
		b.pool = s.beyondReasoning()
		b.poolTokens = r.OutputTokens - r.ReasoningTokens
	}

	switch {
	case b.all.chunks == 0 || b.all.tokens > b.pool.tokens:
		// There is nothing but a summary, or the reasoning went on within the answer.
		return b, tallies.Unstreamed
	case s.counted == s.total.chunks:
		b.poolTokens = b.pool.tokens
	case f.Output == 0:
		if s.unsized || isWordy(b.pool) {
			return b, tallies.Unsized
		}
		b.poolTokens = b.pool.tokens
	case b.partOfOutput && r.ReasoningTokens == 0, b.mayHideTokens(r):
		return b, tallies.Unstreamed
	case b.closesAfterLastChunk(f, r):
		b.poolTokens = b.pool.tokens
	}
	return b, ""
}

// closesAfterLastChunk reports whether all that the engine counted beyond the chunks
// is the token that ends each choice, made after the last chunk. In a reply of a few
// tokens, counting it would make the rate far too high.
func (b *basis) closesAfterLastChunk(f *reply.Facts, r *profile.Request) bool {
	extra := b.poolTokens - b.pool.tokens
	if extra <= 0 || extra > int64(f.Closing) || b.all.chunks < 2 {
		return false
	}
	perToken := (b.last - b.first) / (b.all.tokens - b.head.tokens)
	return r.End-b.last > perToken/2
}

// thinking decides how much of the model's reasoning was streamed. A reply without
// any counts as whole.
func (s *stream) thinking(f *reply.Facts, r *profile.Request) reply.Thinking {
	said := int64(f.Reasoning)
	answer := r.OutputTokens - said
	switch {
	case f.Thinking == reply.ThinkingWhole, f.Thinking == reply.ThinkingSummary && s.reasoning > 0:
		return f.Thinking
	case said == 0 && f.Thinking == reply.ThinkingHidden:
		return reply.ThinkingHidden
	case said == 0:
		return reply.ThinkingWhole
	case s.reasoning == 0 && s.total.tokens-answer > said/2:
		// There were far more chunks than the answer has tokens, so the reasoning
		// came without being marked as such.
		return reply.ThinkingWhole
	case s.reasoning == 0:
		return reply.ThinkingHidden
	}
	// Whole reasoning takes about as many chunks for its tokens as the answer does.
	perChunkToken := 1.0
	if streamed := s.beyondReasoning().tokens; streamed > 0 {
		perChunkToken = max(float64(answer)/float64(streamed), 1)
	}
	if float64(said) > 1.1*perChunkToken*float64(s.reasoning)+1 {
		return reply.ThinkingSummary
	}
	return reply.ThinkingWhole
}

// isWordy reports whether chunks that were taken for a token each hold far more text
// than a token can. A token of English is about 4 bytes, and few scripts average 10.
func isWordy(a amount) bool {
	const mostBytesPerToken = 20
	return a.bytes > mostBytesPerToken*a.tokens
}

// mayHideTokens reports whether the tokens that the engine counted beyond the chunks
// could have been made before the first chunk, as reasoning that nothing mentions.
// That takes a wait long enough to make them in, and too little text to hold them.
func (b *basis) mayHideTokens(r *profile.Request) bool {
	later := b.all.tokens - b.head.tokens
	if later == 0 || !farAbove(b.poolTokens, b.pool.tokens) {
		return false
	}
	const leastBytesPerToken = 1.5
	if float64(b.pool.bytes) >= leastBytesPerToken*float64(b.poolTokens) {
		return false
	}
	extra := float64(b.poolTokens-b.pool.tokens) * float64(b.all.tokens) / float64(b.pool.tokens)
	perToken := float64(b.last-b.first) / float64(later)
	return float64(b.first-r.Start) >= 0.8*extra*perToken
}

// share returns how many of the pool's real tokens a part of it held. It goes by
// the length of the text where chunks hold several tokens, and otherwise by the counts.
func (b *basis) share(part amount) int64 {
	fraction := float64(part.tokens) / float64(b.pool.tokens)
	if b.goesByBytes() {
		fraction = float64(part.bytes) / float64(b.pool.bytes)
	}
	return int64(math.Round(fraction * float64(b.poolTokens)))
}

func (b *basis) goesByBytes() bool { return b.pool.bytes > 0 && farAbove(b.poolTokens, b.pool.tokens) }

// tokensIn returns how many tokens the first chunks of the segment held.
func (b *basis) tokensIn(first amount) int64 {
	if b.goesByBytes() {
		return max(b.share(first), first.tokens)
	}
	return first.tokens
}

// rate divides the time from the first chunk to the last among the tokens after the first.
func (b *basis) rate(r *profile.Request) rate {
	total := b.share(b.all)
	head := b.tokensIn(b.head)
	out := rate{plain: !b.partOfOutput}
	if b.whole {
		out.streamed = total
	}
	switch {
	case b.headUnsized && total-b.all.tokens > max(fewTokens, total/50):
		return rate{unknown: tallies.Unsized}
	case b.all.chunks == 1 && farAbove(total, 1):
		out.unknown = tallies.Burst
		return out
	case b.all.chunks == 1 || total <= head:
		return out
	case head > b.head.tokens+1 && head > (total+2)/3:
		// The first chunk's size is only an estimate, and too much rests on it.
		return rate{unknown: tallies.Unsized}
	}
	out.tokens = total - head
	out.took = b.last - b.first

	// If the first chunks came far faster than the rest, after a wait in which they
	// could have been made, then they had been held back and count as one.
	rushed := b.tokensIn(b.rush)
	if b.rush.chunks == 1 || b.rush.chunks == b.all.chunks || total <= rushed {
		return out
	}
	perToken := float64(b.last-b.rushEnd) / float64(total-rushed)
	timeToMake := perToken * float64(rushed-head)
	if float64(b.rushEnd-b.first) < timeToMake/10 && float64(b.first-r.Start) >= timeToMake/2 {
		out.tokens = total - rushed
		out.took = b.last - b.rushEnd
	}
	return out
}

// isBurst reports whether the segment's tokens had been made earlier, and were let
// go together.
func (b *basis) isBurst(seen rate, f *reply.Facts, r *profile.Request) bool {
	const (
		// A burst takes less than one part in sliver of the wait for it.
		sliver = 20
		// A time per token above this, in nanoseconds, is an engine's ordinary pace.
		slowestBurst = 2e6
		// Chunks of this many tokens may be the pieces in which a network delivers a
		// full buffer. Their pace is then the network's, however ordinary it looks.
		bufferedChunk = 8
		// A wait shorter than this is a scheduler's doing, and hides no work.
		shortestWait = 1e6
		// Prefill is at least this many times faster than decoding, for each token.
		prefillLead = 4
	)
	perToken := float64(seen.took) / float64(seen.tokens)
	waited := float64(b.first - r.Start - r.Queue)
	// Without the prompt's length, such chunks could as well follow a long prefill.
	mayBeBuffered := seen.tokens >= bufferedChunk*(b.all.chunks-1) && r.PromptTokens > 0
	switch {
	case seen.took == 0:
		return true
	case waited < shortestWait || float64(seen.took) >= waited/sliver:
		return false
	case hasDecodeTime(f):
		return perToken < float64(f.DecodeTime)/float64(f.DecodeTokens)/2
	case perToken >= slowestBurst && !mayBeBuffered:
		return false
	}
	// An engine that is really this fast could have spent the wait on a long prompt,
	// and on tokens that it did not stream.
	prefill := float64(max(r.PromptTokens-r.CachedTokens, 0)) * perToken / prefillLead
	unstreamed := float64(r.ReasoningTokens) * perToken
	return waited > prefill+2*unstreamed
}
