package tokenstream

import (
	"math"

	"github.com/scope/scope/internal/format/reply"
)

// An engine's count includes a few tokens that have no text. These are the
// allowances for them, from providers' recorded replies.
const (
	// callTokens are those that frame one tool call.
	callTokens = 40
	// tagTokens are those that open and close the reasoning.
	tagTokens = 3
	// tolerance is how far a count may be from an estimate of the same text.
	tolerance = 0.1
)

// streamedText is what the stream has shown, over all choices.
type streamedText struct {
	amounts [numKinds]amount
	// blanks counts events with no text after the first token. Each may be a token
	// that is only part of a character.
	blanks int
	// hidesReasoning means that a block of reasoning began, with text or without.
	hidesReasoning bool

	// A rate would count the time in which a tool ran, or the model reasoned
	// unseen, if that lay between two tokens.
	toolGap, reasoningGap gap
}

// A gap is a time in which the stream shows nothing of what the server does.
type gap uint8

const (
	noGap gap = iota
	gapAfterTokens
	gapBetweenTokens
)

func (g *gap) open() { *g = max(*g, gapAfterTokens) }

func (g *gap) close() {
	if *g == gapAfterTokens {
		*g = gapBetweenTokens
	}
}

// visible returns all that was streamed but the reasoning.
func (s *streamedText) visible() amount { return s.amounts[answer].plus(s.amounts[tool]) }

// thinking returns the reasoning that was streamed, whole or in summary.
func (s *streamedText) thinking() amount { return s.amounts[reasoning].plus(s.amounts[summary]) }

func (s *streamedText) all() amount { return s.visible().plus(s.thinking()) }

func (s *streamedText) add(d *delta, size size) {
	kind, hasText := d.kind()
	held := exactly(size.tokens)
	if hasText && !size.counted {
		held = d.allText().amount()
		held.most += float64(d.calls * callTokens)
	}
	s.amounts[kind] = s.amounts[kind].plus(held)

	s.toolGap.close()
	if kind == answer || kind == tool {
		s.reasoningGap.close()
	} else if s.visible().least > 0 {
		s.reasoningGap.open()
	}
}

func (s *streamedText) addBlank(d *delta) {
	if !d.finishes && s.all().least > 0 {
		s.blanks++
	}
}

// noteGaps takes what an event says of work that the stream does not show.
func (s *streamedText) noteGaps(e *event) {
	s.hidesReasoning = s.hidesReasoning || e.hidesReasoning
	hasAnswered := s.visible().least > 0
	if e.hidesReasoning && hasAnswered {
		s.reasoningGap.open()
	}
	if e.ranTool && (hasAnswered || s.amounts[reasoning].least > 0) {
		s.toolGap.open()
	}
}

// Facts sets the engine's counts against what was streamed, and returns what a
// timer needs to know of both.
func (r *Response) Facts() reply.Facts {
	u := r.usage()
	facts := reply.Facts{
		ID:        r.ID,
		Prompt:    u.prompt,
		Cached:    min(r.figures.count(cachedTokens), u.prompt),
		HasCached: r.figures.has(cachedTokens) && u.prompt > 0,
		Output:    u.output,
		Reasoning: u.reasoning,
		Thinking:  r.thinking(u),
		QueueTime: duration(r.figures.value(queueSeconds)),
		// A whole reply has no chunks that could be counted in place of a usage.
		Unread: !r.streamed && u.output == 0 && r.seen.all().least > 0,
	}
	facts.Unrated = r.streamed && !r.supportsRate(u, facts.Thinking)

	// An engine's decode time runs from its first token, so it covers all the others.
	if took := r.figures.decodeTime(); took > 0 && u.output > 1 && len(r.choices) <= 1 {
		facts.DecodeTime = took
		facts.DecodeTokens = u.output - 1
	}
	return facts
}

// usage returns the engine's counts, with what the stream shows them to leave out.
func (r *Response) usage() usage {
	u := r.figures.usage()
	if sum := r.sumOfChoices(); sum > u.output && isNearer(sum, u.output, r.seen.all().likely) {
		// The server counted each choice apart, and never added them up.
		u.output = sum
	}
	if missing := r.reasoningLeftOut(u); missing > 0 {
		u.output += missing
		u.reasoning = missing
	}
	u.reasoning = min(u.reasoning, u.output)
	return u
}

// sumOfChoices adds up the counts that came with each choice, or returns 0 unless
// there are several and each had one.
func (r *Response) sumOfChoices() int {
	if len(r.choices) < 2 {
		return 0
	}
	sum := 0
	for _, c := range r.choices {
		if c.count == 0 {
			return 0
		}
		sum += c.count
	}
	return sum
}

// isNearer reports whether a is nearer to target than b is, as a ratio.
func isNearer(a, b int, target float64) bool {
	return math.Abs(math.Log(float64(a)/target)) < math.Abs(math.Log(float64(b)/target))
}

// reasoningLeftOut returns the reasoning that the count of output must lack,
// although no total says so. That shows when the count is too low for the events
// that came, and fits the answer alone.
func (r *Response) reasoningLeftOut(u usage) int {
	visible := r.seen.visible()
	output := float64(u.output)
	if u.reasoningAdded || visible.least == 0 || output < visible.least {
		return 0
	}
	streamed := r.seen.amounts[reasoning].least
	stated := float64(u.reasoning)
	if stated > output {
		return u.reasoning
	}
	missing := stated
	if stated == 0 {
		missing = streamed
	}
	needed := visible.least + missing
	if streamed > 0 {
		// A gateway's count of streamed reasoning may be only its own estimate.
		needed = visible.least + streamed
	}
	if output < needed && output-visible.likely < missing/2 {
		return int(missing)
	}
	return 0
}

// thinking decides how much of the reasoning the stream carried.
func (r *Response) thinking(u usage) reply.Thinking {
	shown := r.seen.thinking()
	isSummary := r.seen.amounts[summary].least > 0
	switch {
	case shown.least == 0 && u.reasoning > 0 && r.running.trust == trusted && !u.reasoningAdded:
		// It may have come as tokens with no text, which the timer has seen.
		return reply.ThinkingUnknown
	case shown.least == 0 && u.reasoning > 0:
		return reply.ThinkingHidden
	case shown.least == 0:
		return reply.ThinkingUnknown
	case u.reasoning > 0 && !isSummary && isAbout(u.reasoning, shown):
		return reply.ThinkingWhole
	case u.reasoning > 0:
		return reply.ThinkingSummary
	case isAbout(u.output, r.seen.all()):
		// Ollama, for one, calls its whole reasoning a summary and gives no count of it.
		return reply.ThinkingWhole
	case isSummary:
		return reply.ThinkingSummary
	default:
		return reply.ThinkingUnknown
	}
}

// isAbout reports whether a count is what the text is likely to hold.
func isAbout(count int, text amount) bool {
	n := float64(count)
	return n >= text.least*(1-tolerance) && n <= text.likely*(1+tolerance)+tagTokens
}

// supportsRate reports whether the engine's count and the chunks can be taken to
// cover the same tokens, once any reasoning that it names is set aside.
func (r *Response) supportsRate(u usage, thinking reply.Thinking) bool {
	seen := &r.seen
	if seen.all().least == 0 {
		return true // there is no rate to doubt
	}
	if seen.toolGap == gapBetweenTokens {
		return false
	}
	if seen.reasoningGap == gapBetweenTokens && thinking != reply.ThinkingWhole {
		return false
	}
	if u.output == 0 {
		// With no usage, each event is taken for one token. The text must bear that out.
		text := seen.all()
		if thinking == reply.ThinkingSummary {
			text = seen.visible()
		}
		return text.likely <= text.least*(1+tolerance)+1
	}
	if u.reasoning == 0 && thinking != reply.ThinkingWhole && r.mayHideReasoning() {
		// Nothing says how much of the count was reasoning that we did not see.
		return isAbout(u.output, seen.all())
	}

	count := float64(u.output)
	text := seen.all()
	if thinking == reply.ThinkingHidden || thinking == reply.ThinkingSummary {
		count -= float64(u.reasoning)
		text = seen.visible()
	}
	// Each choice ends with a token that has no text.
	textless := float64(len(r.choices) + seen.blanks)
	if seen.thinking().least > 0 {
		textless += tagTokens
	}
	fitsText := count >= text.least*(1-tolerance) && count <= text.most*(1+tolerance)+textless
	return fitsText || (thinking == reply.ThinkingUnknown && u.reasoning > 0)
}

// mayHideReasoning reports whether there are signs of reasoning that the stream
// did not carry whole.
func (r *Response) mayHideReasoning() bool {
	seen := &r.seen
	if seen.amounts[summary].least > 0 {
		return true
	}
	if seen.amounts[reasoning].least > 0 {
		return r.dialect.maySummarise
	}
	return seen.hidesReasoning
}
