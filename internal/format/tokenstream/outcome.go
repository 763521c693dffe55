package tokenstream

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
)

// firstErrorStatus is the lowest HTTP status that means failure.
const firstErrorStatus = 400

// An End is what the carrier of a response knows about how it ended.
type End struct {
	// Status is the HTTP status, or 0 if none came.
	Status int
	// Cause is why the body stopped, or nil if it came to its end.
	Cause error
	// Unreadable means that some of the body could not be given to the parser.
	Unreadable bool
	// NeedsDialect means that a reply in no known dialect is a failure.
	NeedsDialect bool
}

// An Outcome is how a request ended.
type Outcome struct {
	// Err is nil if the request succeeded, and context.Canceled if its client gave up.
	Err error
	// Kind is a short name for the failure, or "" if Err or the status names it.
	Kind string
}

// Outcome decides how the request ended. Call [Parser.Finish] first.
func (r *Response) Outcome(end End) Outcome {
	switch {
	case end.Status >= firstErrorStatus:
		return Outcome{Err: errors.New(strings.TrimSpace(fmt.Sprintf("HTTP %d %s", end.Status, r.failure)))}
	case r.failed:
		return Outcome{
			Err:  errors.New("the stream sent an error: " + cmp.Or(r.failure, "no type given")),
			Kind: cmp.Or(r.failure, "stream_error"),
		}
	case end.NeedsDialect && !r.Known() && end.Cause == nil:
		return Outcome{Err: errors.New("the reply is not in OpenAI's format, or any other that scope reads"), Kind: "unknown_format"}
	case r.isWhole(end.Cause):
		// Whatever happened next, the client had all of its reply.
		return Outcome{}
	case end.Cause != nil && !r.Over():
		return Outcome{Err: end.Cause}
	case end.Unreadable:
		return Outcome{}
	case r.ending == endedInEvent || (r.Known() && r.streamed):
		return Outcome{Err: errors.New("the stream was cut short"), Kind: "cut_short"}
	default:
		return Outcome{}
	}
}

// isWhole reports whether generation came to its end in every choice.
func (r *Response) isWhole(cause error) bool {
	if r.Over() {
		// Some servers never give a reason to finish. One that does must give it for all.
		return !r.streamed || r.finishedChoices() == 0 || r.allFinished() || r.indexCountsTokens()
	}
	if !r.allFinished() {
		return false
	}
	// A client may leave at the reason to finish, without waiting for the usage.
	return errors.Is(cause, context.Canceled) || (cause == nil && r.ending == notEnded)
}

// indexCountsTokens reports whether the server has put each event's number where
// the choice's index belongs, as some older ones do.
func (r *Response) indexCountsTokens() bool {
	const fewest = 3
	if len(r.choices) < fewest || r.finishedChoices() > 1 {
		return false
	}
	for _, c := range r.choices[:len(r.choices)-1] {
		if c.deltas > 1 {
			return false
		}
	}
	return r.choices[len(r.choices)-1].finished
}
