package scopehttp

import (
	"cmp"
	"errors"
	"net/http"
	"time"

	"github.com/scope/scope/internal/format/reply"
	"github.com/scope/scope/internal/format/tokenstream"
)

// The notes that a response can leave in the profile.
const (
	noteMalformed  = "malformed events were passed on but not timed"
	noteUnreadable = "some responses gave no token count, or were in a format or encoding that scope cannot read; they count as empty"
	noteNoCount    = "some replies were not streamed and gave no token count, so their output is missing from the totals"
	noteNoChunks   = "some streams counted tokens but showed none in a form that scope knows, so they have no TTFT or rate"
	noteSuspect    = "a stream looked like inference but is in a format that scope cannot read, so it was not counted; " +
		"count its tokens on the timer from scopehttp.Timer"
	noteNoUsage = "some streams gave no usage and held several tokens in an event, so their output is counted too low; " +
		`ask for "stream_options": {"include_usage": true}`
)

// emptyReplyEvents is how many events an empty reply takes: the role, no text, the
// reason to finish and the usage. Any more may hold tokens that we cannot read.
const emptyReplyEvents = 4

// An ending is what one side knows of how its exchange ended.
type ending struct {
	// cause is why the body stopped, or nil if it came to its end.
	cause error
	// undelivered means that the client never got what was written last. The
	// cause is then the outcome, whatever the body said.
	undelivered bool
	// at is when the request ended, if that was before now.
	at time.Time
	// model is the one that the request asked for, if that is known.
	model string
	// untimed means that we could not see when the tokens left, and unseen that we
	// could not see the body at all. Either comes with a note.
	untimed, unseen bool
	note            string
}

// end closes the exchange. Only the first call counts.
func (x *exchange) end(e ending) {
	x.mu.Lock()
	if x.stage == ended {
		x.mu.Unlock()
		return
	}
	if x.body == nil {
		x.body = &bodyParser{}
	}
	x.body.finish()
	if x.stage == following && !e.undelivered {
		x.tellTimer()
	}
	outcome := x.outcome(e)
	isRequest := x.isRequest(outcome)
	if isRequest {
		x.startTimer()
	}
	x.stage = ended
	x.mu.Unlock()

	// Ending a timer can run the program's observers, so no lock is held.
	facts := x.body.Facts()
	if outcome.Err == nil {
		x.span.AddTokens(facts.Prompt)
	}
	x.span.End()
	switch {
	case isRequest:
		x.endRequest(e, facts, outcome)
	case x.timer != nil:
		x.link.Timer.Discard()
	}
	isOwnPost := x.route.Purpose == tokenstream.Unknown && x.routeKey.method == http.MethodPost
	if !isRequest && isOwnPost && x.body.Suspect() {
		x.note(noteSuspect)
	}
	if x.parent.exchange != nil && x.timer != nil {
		x.parent.exchange.callEnded()
	}
}

func (x *exchange) outcome(e ending) tokenstream.Outcome {
	if e.undelivered {
		x.status = 0
		return tokenstream.Outcome{Err: e.cause}
	}
	return x.body.Outcome(tokenstream.End{Status: x.status, Cause: e.cause, Unreadable: x.body.unreadable})
}

// isRequest decides whether the exchange counts among the profile's requests.
func (x *exchange) isRequest(outcome tokenstream.Outcome) bool {
	switch {
	case x.route.Purpose == tokenstream.Generation:
		return !isDetour(x.status)
	case x.timer != nil && x.link.Timer.Confirmed():
		x.wrapper.ownRoutes.add(x.routeKey)
		return true
	case outcome.Err == nil:
		return false
	default:
		// It failed before any token. A phase has no way to fail, so its failure is
		// counted as that of a request.
		return x.isPhase() || x.body.Known() || x.wrapper.ownRoutes.has(x.routeKey)
	}
}

// endRequest gives the timer all that the response said, and ends it.
func (x *exchange) endRequest(e ending, facts reply.Facts, outcome tokenstream.Outcome) {
	timer := x.link.Timer
	timer.Confirm()
	isByProgram := x.counter == theProgram || (x.shared && timer.CountedByProgram())
	if isByProgram {
		// The text on the wire says nothing about the program's own chunks.
		facts.Unrated = false
	} else {
		facts.Untimed = e.untimed
		facts.Unread = facts.Unread || e.unseen
		x.leaveNotes(e, facts, outcome)
	}
	facts.ID = x.replyID()
	facts.Status = x.status
	facts.ErrorKind = outcome.Kind
	if errors.Is(outcome.Err, http.ErrHandlerTimeout) {
		facts.ErrorKind = "timeout"
	}
	facts.EndedAt = e.at
	timer.Report(facts)

	named := cmp.Or(x.body.Model, x.route.Model)
	if model := cmp.Or(named, e.model); model != "" {
		timer.DefaultAttr("model", model)
	}
	x.timer.SetLabel(named)
	x.timer.Fail(outcome.Err)
}

// leaveNotes says what could not be measured of a request, and why.
func (x *exchange) leaveNotes(e ending, facts reply.Facts, outcome tokenstream.Outcome) {
	if e.note != "" {
		x.note(e.note)
	}
	if x.body.Skipped > 0 && x.status < http.StatusBadRequest {
		x.note(noteMalformed)
	}
	if outcome.Err != nil || e.unseen {
		return
	}
	hasChunks := x.counter != nobodyYet
	switch {
	case facts.Unread:
		x.note(noteNoCount)
	case hasChunks && facts.Output == 0 && facts.Unrated:
		x.note(noteNoUsage)
	case hasChunks:
	case x.body.Streamed() && facts.Output > facts.Reasoning+facts.Closing:
		x.note(noteNoChunks)
	case facts.Output == 0 && (!x.body.Known() || !x.body.Streamed() || x.body.Events > emptyReplyEvents):
		x.note(noteUnreadable)
	}
}
