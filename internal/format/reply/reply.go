// Package reply is what a parsed response tells a token timer.
//
// Package scopehttp reads a response and extracts facts from it. Package phase
// does the arithmetic, and decides which figures those facts support. The two
// meet here, so that neither has to export these types.
//
// A chunk is one arrival that carries at least one token. A choice is one of
// several replies to the same prompt, which a server streams side by side.
package reply

import "time"

// A Timer is the side of a token timer that a response's reader drives. Its
// methods are safe for concurrent use, and do nothing once the request has ended.
type Timer interface {
	// Chunk records one arrival for one choice.
	Chunk(Chunk)
	// Report records what the response has said so far. A zero field leaves what
	// an earlier call gave.
	Report(Facts)
	// DefaultAttr sets an attribute, unless the request has that key already.
	DefaultAttr(key, value string)
	// CountedByProgram reports whether the program has given the timer tokens itself.
	CountedByProgram() bool
	// Confirm makes a tentative timer a request. So does its first token, a count
	// of tokens, its admission, and an error that ends it.
	Confirm()
	// Confirmed reports whether the timer is a request, or was one when it ended.
	Confirmed() bool
	// Discard ends the timer as if it had never been a request.
	Discard()
}

// A Link joins a reader to the timer that is made with it.
type Link struct {
	// Tentative is set by the reader if it cannot tell yet whether this is a request
	// for tokens. The timer then counts nowhere until it is confirmed, and is
	// discarded if it ends first. The calls made on behalf of a discarded timer
	// count as requests in its place.
	Tentative bool
	// Timer is set by the new timer. It stays nil under a profile that is switched off.
	Timer Timer
}

// A Chunk is the tokens of one choice that arrived together. Where the stream
// does not count them, each event stands for one token.
type Chunk struct {
	// At is when the tokens arrived, or left a server. The zero time means now.
	At time.Time
	// Choice is the index of the choice.
	Choice int
	// Answer, Reasoning and Tool count the tokens by what they are part of. Tokens
	// of no known kind, such as those whose text is held back, go in Tool.
	Answer, Reasoning, Tool int
	// Bytes is the length of the chunk's text, or 0. Where an event holds several
	// tokens, it tells what share of the engine's count each chunk held.
	Bytes int
	// Counted means that the counts are the engine's own, as from a running usage.
	Counted bool
	// Unsized means that the chunk may hold many more tokens than its counts say,
	// as a tool call that is sent whole does.
	Unsized bool
}

// Tokens returns the number of tokens of all kinds.
func (c Chunk) Tokens() int { return c.Answer + c.Reasoning + c.Tool }

// Thinking says how much of a model's reasoning a stream carries.
type Thinking uint8

const (
	// ThinkingUnknown leaves the timer to decide from the counts.
	ThinkingUnknown Thinking = iota
	// ThinkingWhole means that every reasoning token was streamed.
	ThinkingWhole
	// ThinkingSummary means that the reasoning chunks are only a summary.
	ThinkingSummary
	// ThinkingHidden means that the model reasoned, and none of it was streamed.
	ThinkingHidden
)

// Facts are what a response says of itself, apart from its chunks.
type Facts struct {
	// ID is the reply's own. The request takes it only if it has no other.
	ID string
	// Status is the HTTP status.
	Status int
	// ErrorKind is a short, fixed name for a failure, such as "cut_short" or the
	// type of an error event. A status of 400 or more takes its place. Without
	// either, the timer names the kind after the error that it ends with.
	ErrorKind string

	// Prompt is the engine's count of prompt tokens, cached ones included.
	Prompt int
	// Cached is the part of Prompt that the engine did not compute. HasCached
	// tells a reported zero from silence.
	Cached    int
	HasCached bool
	// Output is the engine's count of all that it made, over all choices, with
	// the reasoning included.
	Output int
	// Reasoning is the part of Output that the engine says was reasoning.
	Reasoning int
	Thinking  Thinking
	// Closing is how many tokens of Output may be those that end a choice, which
	// have no text. It is 0 unless every event looked like one token.
	Closing int

	// DecodeTime is how long the engine says it took to make DecodeTokens.
	DecodeTime   time.Duration
	DecodeTokens int

	// QueueTime is how long the engine says that the request waited to be admitted.
	QueueTime time.Duration
	// EndedAt is when the request ended, if that was before the call that ends it.
	EndedAt time.Time

	// Unrated means that the chunks support no rate, for a reason that the other
	// facts do not show. The engine's decode time is then used, if it gave one.
	Unrated bool
	// Untimed means that the chunks' times are not those that the client saw, so
	// the request gets no TTFT, gaps or rate.
	Untimed bool
	// Unread means that the body could not be read, so its output is not known.
	Unread bool
}
