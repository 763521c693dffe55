package tokenstream

import (
	"math"

	"github.com/scope/scope/internal/format/reply"
)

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
	if text := r.seen.all(); r.streamed && text.likely <= text.least*(1+tolerance) {
		facts.Closing = len(r.choices)
	}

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
	u.output = r.outputOfAllChoices(u.output)
	if missing := r.reasoningLeftOut(u); missing > 0 {
		u.output += missing
		u.reasoning = missing
	}
	u.reasoning = min(u.reasoning, u.output)
	return u
}

// outputOfAllChoices returns the last count of output, unless the server counted
// each choice apart and never added them up.
func (r *Response) outputOfAllChoices(last int) int {
	if sum := r.sumOfChoices(func(c *choice) int { return c.countAfter }); sum > last {
		return sum
	}
	// A count that comes with a choice's delta may be that choice's, or that of all.
	sum := r.sumOfChoices(func(c *choice) int { return c.count })
	if sum > last && (r.countsInChoices || isNearer(sum, last, r.seen.all().likely)) {
		return sum
	}
	return last
}

// sumOfChoices adds up a count of each choice, or returns 0 unless each has one.
func (r *Response) sumOfChoices(count func(*choice) int) int {
	if len(r.choices) < 2 {
		return 0
	}
	sum := 0
	for _, c := range r.choices {
		if count(c) == 0 {
			return 0
		}
		sum += count(c)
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
	if streamed == 0 && r.figures.count(totalTokens) == u.prompt+u.output {
		// The engine's counts agree, and so does the stream if its text holds the reasoning.
		return 0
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
	case shown.least == 0 && u.reasoning > 0 && r.answerHoldsReasoning(u):
		return reply.ThinkingWhole
	case shown.least == 0 && u.reasoning > 0:
		return reply.ThinkingHidden
	case shown.least == 0:
		return reply.ThinkingUnknown
	case r.dialect.maySummarise && float64(u.reasoning) > shown.least+tagTokens:
		// A summary can be about as long as the reasoning, by chance.
		return reply.ThinkingSummary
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

// answerHoldsReasoning reports whether the text of the answer is far too long for
// the answer's count. Some servers send the reasoning in it, between tags.
func (r *Response) answerHoldsReasoning(u usage) bool {
	// An estimate from the length of the text can be this many times too high.
	const worstEstimate = 1.5
	text := r.seen.visible()
	answer := float64(u.output - u.reasoning)
	isSurelyLonger := text.least > answer || text.likely > worstEstimate*answer
	return !u.reasoningAdded && isSurelyLonger && text.likely-answer > float64(u.reasoning)/2
}
