package tokenstream

import (
	"slices"

	"github.com/scope/scope/internal/format/reply"
)

// An engine's count includes a few tokens that have no text. These are the
// allowances for them, from providers' recorded replies.
const (
	// callTokens are those that frame one tool call.
	callTokens = 40
	// tagTokens are those that open and close the reasoning.
	tagTokens = 3
	// blankTokens are the most that one event with no text is taken to hold.
	blankTokens = 12
	// tolerance is how far a count may be from an estimate of the same text.
	tolerance = 0.1
)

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
		return true // There is no rate to doubt.
	}
	if seen.toolGap == gapBetweenTokens {
		return false
	}
	if seen.reasoningGap == gapBetweenTokens && thinking != reply.ThinkingWhole {
		return false
	}
	if seen.mixesKinds && thinking == reply.ThinkingSummary {
		return false // The rate is that of the answer alone, whose first chunk cannot be sized.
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
	head := seen.head
	if thinking == reply.ThinkingHidden || thinking == reply.ThinkingSummary {
		count -= float64(u.reasoning)
		text = seen.visible()
		head = seen.visibleHead
	}
	if thinking == reply.ThinkingUnknown && u.reasoning > 0 {
		return true // The running count has sized every chunk.
	}
	return r.canHold(text, head, count)
}

// canHold reports whether the streamed text can account for a count of tokens.
// If the count is higher, the rest were made at times that we do not know.
func (r *Response) canHold(text, head amount, count float64) bool {
	seen := &r.seen
	if count < text.least*(1-tolerance) {
		return false
	}
	// Each choice ends with a token that has no text.
	count -= float64(len(r.choices))
	if count <= text.least || (r.running.trust == trusted && len(r.choices) == 1 && count <= text.most) {
		return true
	}

	// From here on, the tokens are shared out by the length of their text.
	// The first chunk's share is taken off, so an error in it must not weigh much.
	const mostInHead = 1.0 / 6
	isHeadLarge := head.likely > head.least+1 && head.likely > mostInHead*text.likely
	mayHoldBack := float64(seen.earlyBlanks*blankTokens) > tolerance*text.likely
	if isHeadLarge || mayHoldBack || !r.canShareBetweenChoices() {
		return false
	}
	most := text.most
	if text.isSingleTokens() {
		most = text.likely
	}
	textless := seen.blanks + seen.calls*callTokens
	if seen.thinking().least > 0 {
		textless += tagTokens
	}
	return count <= most*(1+tolerance)+float64(textless)
}

// canShareBetweenChoices reports whether the length of each choice's text tells
// its part of the count. Only over many events do long and short tokens even out.
func (r *Response) canShareBetweenChoices() bool {
	const enoughEvents = 100
	if len(r.choices) < 2 {
		return true
	}
	isShort := func(c *choice) bool { return c.deltas < enoughEvents }
	return r.seen.calls+r.seen.textless == 0 && !slices.ContainsFunc(r.choices, isShort)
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
