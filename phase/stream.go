package phase

import (
	"github.com/scope/scope/internal/format/reply"
	"github.com/scope/scope/profile"
)

// A chunk is the tokens of one choice that arrived together.
type chunk struct {
	at     int64
	choice int
	tokens int64
	// reasoning is the part of tokens that is reasoning.
	reasoning int64
	// bytes is the length of its text, or 0 if that is not known.
	bytes   int64
	answer  bool // some of it is the answer
	counted bool // the engine counted its tokens
	unsized bool // it may hold many more tokens than it says
}

// An amount is the size of some chunks.
type amount struct{ chunks, tokens, bytes int64 }

func (a *amount) add(c *chunk) {
	a.chunks++
	a.tokens += c.tokens
	a.bytes += c.bytes
}

// A stream is what is kept of one request's chunks. Its size does not grow with them.
//
// A request can have several choices. The first one to send a token is followed:
// gaps and rates are its own, while the counts cover them all.
type stream struct {
	// afterReasoning is the followed choice from its first chunk that is not all
	// reasoning. It is nil unless the choice began with reasoning.
	afterReasoning *segment
	gaps           gaps
	choice         int
	followed       segment

	total amount // of all choices
	// onlyReasoning is the part of total in chunks that hold nothing but reasoning.
	onlyReasoning amount
	reasoning     int64 // tokens, of all choices
	counted       int64 // chunks that the engine counted
	unsized       bool  // some chunk was
	last          int64
	firstAnswer   int64
	// inAnswer means that the last chunk was part of the followed choice's answer.
	// The latest singles gaps are those of tokens that have not been settled.
	inAnswer bool
	singles  int
	answered bool
}

// A segment is a run of chunks of one choice, from which a rate can be taken.
type segment struct {
	first, last int64
	all         amount
	// head is the first chunk, whose tokens were made before the segment began.
	head        amount
	headUnsized bool
	// rush is the head with the chunks that came right behind it, until rushEnd.
	// A buffer that is let go can arrive in this way, as many chunks.
	rush    amount
	rushEnd int64
}

// rushGap is the longest usual gap within a rush, in nanoseconds.
const rushGap = 1.5e6

// endsRush reports whether a gap is a pause after chunks that were a rush on the
// whole. A busy reader can pause for a moment in the middle of one.
func (g *segment) endsRush(gap int64) bool {
	took := g.last - g.first
	return gap >= minStall && gap > 2*took && took <= rushGap*(g.all.chunks-1)
}

func (g *segment) add(c *chunk) {
	if g.all.chunks == 0 {
		g.first = c.at
		g.last = c.at
		g.head.add(c)
		g.headUnsized = c.unsized
	}
	if g.rush.chunks == g.all.chunks && c.at-g.last <= rushGap {
		g.rush.add(c)
		g.rushEnd = c.at
	}
	if g.endsRush(c.at - g.last) {
		g.rush = g.all
		g.rushEnd = g.last
	}
	g.all.add(c)
	g.last = c.at
}

// add takes the next chunk, and returns the gap before it if that was a stall.
func (s *stream) add(c *chunk) (stall profile.Gap, stalled bool) {
	s.settle()
	onlyReasoning := c.reasoning == c.tokens
	if s.total.chunks == 0 {
		s.choice = c.choice
		if onlyReasoning {
			s.afterReasoning = &segment{}
		}
	}
	s.total.add(c)
	if onlyReasoning {
		s.onlyReasoning.add(c)
	}
	s.reasoning += c.reasoning
	if c.counted {
		s.counted++
	}
	s.unsized = s.unsized || c.unsized
	s.last = c.at
	if c.answer && !s.answered {
		s.answered = true
		s.firstAnswer = c.at
	}
	s.inAnswer = c.answer && c.choice == s.choice
	if c.choice != s.choice {
		return profile.Gap{}, false
	}

	if s.followed.all.chunks > 0 {
		stall, stalled = s.gaps.add(s.followed.last, c.at, s.followed.all.tokens, c.tokens)
	}
	s.followed.add(c)
	if s.afterReasoning != nil && (!onlyReasoning || s.afterReasoning.all.chunks > 0) {
		s.afterReasoning.add(c)
	}
	return stall, stalled
}

// beyondReasoning is the amount of the chunks that hold an answer or a tool call.
func (s *stream) beyondReasoning() amount {
	return amount{
		chunks: s.total.chunks - s.onlyReasoning.chunks,
		tokens: s.total.tokens - s.onlyReasoning.tokens,
		bytes:  s.total.bytes - s.onlyReasoning.bytes,
	}
}

// output returns the request's output tokens, and the part of them that was
// reasoning. That part is 0 if it is not known.
func (s *stream) output(f *reply.Facts) (tokens, reasoning int64) {
	byEngine, said := int64(f.Output), int64(f.Reasoning)
	switch {
	case byEngine == 0 || s.countsOneChoice(f):
		return s.total.tokens + max(said-s.reasoning, 0), max(said, s.reasoning)
	case said > byEngine:
		// A part cannot be larger than the whole, so the engine counted it apart.
		return byEngine + said, said
	case s.reasoning > 0 && s.total.tokens-byEngine > s.reasoning/2:
		// The engine counted fewer than were streamed, by about the reasoning.
		reasoning = max(said, s.reasoning)
		return byEngine + reasoning, reasoning
	case said > 0:
		return byEngine, said
	case f.Thinking != reply.ThinkingSummary && !farAbove(byEngine, s.total.tokens):
		// The chunks agree with the engine on the whole, so they are trusted for the part.
		return byEngine, min(s.reasoning, byEngine)
	}
	return byEngine, 0
}

// countsOneChoice reports whether the engine's count is too small to cover all of
// several choices. Some engines count each apart.
func (s *stream) countsOneChoice(f *reply.Facts) bool {
	several := s.followed.all.chunks < s.total.chunks
	return several && farAbove(s.total.tokens-s.reasoning, int64(f.Output))
}

// fewTokens can be counted without being seen, such as the one that ends a reply.
const fewTokens = 3

// farAbove reports whether the engine's count is so far above that of the chunks
// that they cannot have been single tokens.
func farAbove(byEngine, byChunks int64) bool {
	return byEngine-byChunks > max(fewTokens, byChunks/4)
}
