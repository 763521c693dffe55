package scopehttp

import (
	"cmp"
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/format/reply"
	"github.com/scope/scope/internal/format/tokenstream"
	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/phase"
	"github.com/scope/scope/profile"
)

// patience is how many events a stream on an unknown route has to show that it
// is one of tokens.
const patience = 16

// An exchange follows one request and its response, on either side.
//
// A request on a route that asks for tokens gets its timer at once. On any other
// route it gets a tentative timer, which counts nowhere until a token confirms
// it. That timer is made only when it is needed: when the response proves to be
// a stream, when the program asks for it, or when the handler calls an engine.
type exchange struct {
	wrapper  *wrapper
	target   target
	recorder *phase.Recorder
	ctx      context.Context
	start    time.Time
	route    tokenstream.Route
	routeKey routeKey
	id       string
	label    string
	backend  string  // the host that a client calls
	parent   serving // the request that a gateway serves with this one
	span     phase.Span

	// mu guards the rest. Once the exchange has ended, only end touches them.
	mu    sync.Mutex
	stage stage
	timer *scope.TokenTimer
	link  *reply.Link
	// shared means that the program has the timer too.
	shared bool
	// hasCall means that a call to an engine is under way on the timer's behalf.
	hasCall bool
	counter counter

	status int
	// headerID outranks the ID in the body, and providerID stands in for it.
	headerID, providerID string
	body                 *bodyParser // nil if the body is not read
}

type stage uint8

const (
	// following means that the response is, or may yet prove to be, one of tokens.
	following stage = iota
	// passing means that it is not, unless the program says so through the timer.
	passing
	ended
)

// A counter is who counts a request's tokens.
type counter uint8

const (
	nobodyYet counter = iota
	theWire
	theProgram
)

// begin returns the exchange of a request, or nil if no profile records it.
func (w *wrapper) begin(r *http.Request, backend string) *exchange {
	parent := servingIn(r.Context())
	target := w.target
	if !target.isNamed && parent.exchange != nil {
		target = parent.exchange.target
	}
	recorder := target.recorder()
	if recorder == nil {
		return nil
	}
	if target.isNamed && parent.exchange != nil && parent.exchange.recorder != recorder {
		// Each profile counts the tokens once for itself.
		parent = serving{}
	}

	x := &exchange{
		wrapper:  w,
		target:   target,
		recorder: recorder,
		ctx:      r.Context(),
		start:    time.Now(),
		route:    routeOf(r),
		routeKey: routeKeyOf(r),
		id:       requestID(r.Header),
		backend:  backend,
		parent:   parent,
	}
	if w.label != nil {
		if err := guard.Call(func() { x.label = w.label(r) }); err != nil {
			x.note("a label function was skipped after a " + err.Error())
		}
	}
	switch {
	case x.route.Purpose == tokenstream.Generation:
		x.startTimer()
	case x.isPhase():
		x.span = recorder.Begin(string(x.route.Purpose))
	}
	return x
}

// isPhase reports whether the request is timed as a phase, since it generates
// nothing. A gateway's call for the same thing is not timed again.
func (x *exchange) isPhase() bool {
	purpose := x.route.Purpose
	isPassedOn := x.parent.exchange != nil && x.parent.exchange.route.Purpose == purpose
	return purpose != tokenstream.Generation && purpose != tokenstream.Unknown && !isPassedOn
}

func (x *exchange) note(text string) { x.recorder.Add(profile.Record{Note: text}) }

// startTimer makes the timer, unless there is one.
func (x *exchange) startTimer() {
	if x.timer != nil {
		return
	}
	parent := x.parent.timer
	if x.parent.exchange != nil {
		parent = x.parent.exchange.timerForCall()
	}
	x.link = &reply.Link{Tentative: x.route.Purpose != tokenstream.Generation}
	x.timer = x.target.newTimer(scope.Since(x.start), scope.Upstream(parent), scope.InContext(x.ctx), phase.Link(x.link))
	x.timer.SetID(x.id)
	x.timer.SetLabel(x.label)
	if x.backend != "" {
		x.link.Timer.DefaultAttr("backend", x.backend)
	}
}

// shareTimer returns the timer for the program's own use.
func (x *exchange) shareTimer() *scope.TokenTimer {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.stage != ended {
		x.shared = true
		x.startTimer()
	}
	return x.timer
}

// timerForCall returns the timer on whose behalf a call to an engine is made, or
// nil if that call counts as a request of its own.
func (x *exchange) timerForCall() *scope.TokenTimer {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.stage == ended {
		return nil
	}
	// A connection that has been taken over serves many requests, and is not one.
	isTakenOver := x.stage == passing && x.status < http.StatusOK
	if !isTakenOver {
		x.startTimer()
		x.hasCall = true
	}
	return x.timer
}

// callEnded is called when a call that was made for this request has ended.
func (x *exchange) callEnded() {
	x.mu.Lock()
	x.hasCall = false
	x.mu.Unlock()
	x.dropUnusedTimer()
}

// respond takes the response's head, and reports whether its body is to be fed.
func (x *exchange) respond(status int, header http.Header) bool {
	isInterim := status < http.StatusOK && status != http.StatusSwitchingProtocols
	x.mu.Lock()
	if x.status == 0 && x.stage == following && !isInterim {
		x.takeHead(status, header)
	}
	isRead := x.body != nil && x.stage == following
	hasHead := x.status != 0
	x.mu.Unlock()

	if hasHead && !isRead {
		x.pass()
	}
	return isRead
}

func (x *exchange) takeHead(status int, header http.Header) {
	x.status = status
	x.headerID = header.Get(requestIDHeader)
	x.providerID = providerID(header)
	isUnknownRoute := x.route.Purpose == tokenstream.Unknown
	if isDetour(status) || (isUnknownRoute && !isStream(header)) {
		return
	}
	x.body = newBodyParser(header)
	if isUnknownRoute {
		x.startTimer()
	}
}

// isDetour reports whether a status sends the client elsewhere for its answer.
func isDetour(status int) bool {
	isRedirect := status >= http.StatusMultipleChoices && status < http.StatusBadRequest
	return isRedirect || status == http.StatusSwitchingProtocols
}

// pass stops following a response that holds no tokens that we can read.
func (x *exchange) pass() {
	x.mu.Lock()
	if x.stage == following {
		x.stage = passing
	}
	x.mu.Unlock()
	x.dropUnusedTimer()
}

// dropUnusedTimer discards the tentative timer of a response that is not followed.
// The calls that were made for it then count as requests in its place, and need
// not wait for it to end. While a call is under way the timer stays, because the
// program may yet count that call's tokens on it.
func (x *exchange) dropUnusedTimer() {
	x.mu.Lock()
	var unwanted reply.Timer
	if x.stage == passing && x.timer != nil && x.link.Tentative && !x.shared && !x.hasCall {
		unwanted = x.link.Timer
		x.timer = nil
	}
	x.mu.Unlock()

	// Ending a timer can run the program's observers, so no lock is held.
	if unwanted != nil {
		unwanted.Discard()
	}
}

// A progress is what a body has said so far.
type progress struct {
	// waiting means that there are tokens which the timer has not been told of.
	waiting bool
	// streamed means that the reply is a series of events.
	streamed bool
	// over means that nothing more can follow.
	over bool
}

// feed parses a piece of the body. Its tokens wait for arrive.
func (x *exchange) feed(data []byte) progress {
	x.mu.Lock()
	if x.body == nil || x.stage != following {
		x.mu.Unlock()
		return progress{}
	}
	b := x.body
	b.feed(data)
	now := progress{waiting: b.Waiting(), streamed: b.Streamed(), over: b.Over()}
	isOtherStream := x.route.Purpose == tokenstream.Unknown && !b.Known() && b.Events+b.Skipped > patience
	x.mu.Unlock()

	if isOtherStream {
		x.pass()
	}
	return now
}

// arrive tells the timer of the tokens that have been fed, as arriving now.
func (x *exchange) arrive() {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.stage == following {
		x.tellTimer()
	}
}

func (x *exchange) tellTimer() {
	if x.timer == nil || x.body == nil || !x.body.Waiting() {
		return
	}
	if x.counter == nobodyYet {
		x.counter = theWire
		if x.shared && x.link.Timer.CountedByProgram() {
			x.counter = theProgram
		}
		// A call that ends before this request does will ask for its ID.
		x.link.Timer.Report(reply.Facts{ID: x.replyID()})
	}
	if x.counter == theWire {
		x.body.Tell(x.link.Timer)
	} else {
		x.body.Tell(nil)
	}
}

// replyID returns the ID that the response gave, or "".
func (x *exchange) replyID() string {
	inBody := ""
	if x.body != nil {
		inBody = x.body.ID
	}
	return cmp.Or(x.headerID, inBody, x.providerID)
}
