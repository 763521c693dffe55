package tokenstream

// A field is what the value at some path of an event means. Every dialect is
// described in these terms.
type field uint8

const (
	// unused is a path that means nothing in this dialect.
	unused field = iota
	// marker is a path that only helps to recognise a dialect.
	marker

	// These belong to one choice. In a dialect without choices, the whole event
	// belongs to choice 0.

	choiceObject  // the object that holds one choice's delta
	messageObject // the object that holds all of that choice's reply
	choiceIndex   // which choice that is
	choiceTokens  // the count of that choice's output tokens
	answerText    // text of the answer
	reasoningText // text of the reasoning
	summaryText   // text of a summary of the reasoning
	toolObject    // an object that is part of a tool call
	toolName      // the name of a tool, which begins a call
	toolArguments // a call's arguments, as text or as an object
	partObject    // an object that holds partText, and says what kind it is
	partText      // text of the answer, unless its part says otherwise
	partType      // the name of a part's kind, such as "thinking"
	partIsSummary // true if a part is a summary of the reasoning
	role          // the speaker's role, with which a stream opens
	finishReason  // why the choice ended; any value but null, false or "" ends it

	// These belong to the whole reply.

	eventType       // the name of the event's kind
	itemType        // the name of the kind of block that the event opens
	replyID         // the reply's own ID
	modelName       // the model that made it
	lastEvent       // true, or an object, if nothing can follow
	hiddenReasoning // reasoning that is encrypted or withheld
	toolResult      // what a tool that the server ran has returned
	promptProgress  // a report on the prefill, whose counts of output are stale
	errorValue      // an error's object or message
	errorType       // the name of an error's kind
	errorCode       // the same, where there is no errorType

	// These are the engine's own figures. They must stay last: see isFigure.

	promptTokens     // the whole prompt
	uncachedTokens   // the prompt, less cachedTokens and cacheWriteTokens
	cachedTokens     // the part of the prompt that was read from a cache
	cacheWriteTokens // the part that was computed and then stored in one
	toolPromptTokens // more prompt, which tools on the server added
	outputTokens     // the output; some servers leave the reasoning out
	reasoningTokens  // the reasoning, as a rule a part of outputTokens
	thoughtTokens    // the reasoning, as a rule on top of outputTokens
	totalTokens      // prompt and output together
	billedPrompt     // uncachedTokens, where the reply gives no other count
	billedOutput     // outputTokens, likewise
	decodeSeconds    // the time from the first token to the last
	decodeMillis     // the same in milliseconds
	decodeNanos      // the same in nanoseconds
	queueSeconds     // the wait before the engine began

	numFields
)

// isFigure reports whether f is one of the engine's own figures.
func (f field) isFigure() bool { return f >= promptTokens }

// isName reports whether f's text is kept. These are short names that the
// server chose, and never a prompt or generated text.
func (f field) isName() bool {
	switch f {
	case partType, finishReason, eventType, itemType, replyID, modelName, errorType, errorCode:
		return true
	default:
		return false
	}
}
