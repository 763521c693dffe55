package scopehttp

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/format/tokenstream"
	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/session"
)

// patience is how many events a stream on an unknown route has to show that it
// is one of tokens.
const patience = 8

// An exchange follows one request and its response.
type exchange struct {
	ctx    context.Context
	route  route
	start  time.Time
	label  string
	parent *exchange // the request that a gateway is serving with this one

	mu        sync.Mutex
	timer     *scope.TokenTimer
	span      scope.Span
	status    int
	parser    *tokenstream.Parser // nil if the body is not read
	encoding  string              // until the first byte shows whether it is applied yet
	inflater  *inflater
	arrived   tokenstream.Arrival
	unread    bool // the body is in a form that cannot be read
	shared    bool // the program has the timer too
	selfMade  bool // and counts the tokens itself
	ceded     bool // a call that it made is counted in its place
	goneFirst bool // the client had gone before the status was sent
	counting  bool
	ended     bool
}

func begin(r *http.Request, o Option) *exchange {
	x := &exchange{ctx: r.Context(), route: routeOf(r), start: time.Now(), parent: exchangeIn(r.Context())}
	if o.label != nil {
		if err := guard.Call(func() { x.label = o.label(r) }); err != nil {
			note("a label function was skipped after a " + err.Error())
		}
	}
	switch {
	case x.route == generation:
		x.startTimer()
	case x.route != otherRoute && (x.parent == nil || x.parent.route != x.route):
		x.span = scope.Phase(string(x.route))
	}
	return x
}

func note(text string) {
	if s := session.Current(); s != nil {
		s.Note(text)
	}
}

func (x *exchange) startTimer() {
	if x.timer != nil {
		return
	}
	var outer *scope.TokenTimer
	if p := x.parent; p != nil {
		p.mu.Lock()
		if !p.ended {
			outer, p.ceded = p.timer, p.timer == nil
		}
		p.mu.Unlock()
	}
	x.timer = scope.NewTokenTimer(scope.Since(x.start), scope.Upstream(outer), scope.InContext(x.ctx))
	x.timer.SetLabel(x.label)
}

func isLines(header http.Header) bool {
	kind := strings.ToLower(header.Get("Content-Type"))
	return strings.Contains(kind, "ndjson") || strings.Contains(kind, "jsonl")
}

func isStream(header http.Header) bool {
	return isLines(header) || strings.HasPrefix(strings.ToLower(header.Get("Content-Type")), "text/event-stream")
}

// respond takes the response's head, and reports whether its body matters.
func (x *exchange) respond(status int, header http.Header) bool {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.status != 0 || (status < http.StatusOK && status != http.StatusSwitchingProtocols) {
		return x.parser != nil
	}
	x.status, x.goneFirst = status, errors.Is(x.ctx.Err(), context.Canceled)
	if status == http.StatusSwitchingProtocols || (x.route == otherRoute && !isStream(header)) {
		return false
	}
	x.parser = &tokenstream.Parser{Lines: isLines(header)}
	switch encoding := strings.ToLower(header.Get("Content-Encoding")); encoding {
	case "", "identity":
	case "gzip", "x-gzip", "deflate":
		x.encoding = encoding
	default:
		x.unread = true
	}
	return true
}

// feed takes a piece of the body, and reports whether nothing more can follow.
func (x *exchange) feed(data []byte) (over bool) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.parser == nil || x.ended || x.unread || len(data) == 0 {
		return false
	}
	// Middleware outside may have set the header, and compress later.
	if deflate := x.encoding == "deflate"; x.encoding != "" && (data[0] == 0x1f || (deflate && data[0]&0x8f == 8)) {
		x.inflater = newInflater(deflate, x.parse)
	}
	if x.encoding = ""; x.inflater != nil {
		x.unread = !x.inflater.feed(data)
	} else if guard.Call(func() { x.parse(data) }) != nil {
		x.unread = true
	}
	x.count()
	// A JSON decoder stops at the end of its value.
	return x.parser.Over || (x.parser.Complete && !x.parser.Streamed)
}

func (x *exchange) parse(data []byte) { x.add(x.parser.Feed(data)) }

func (x *exchange) add(a tokenstream.Arrival) {
	x.arrived = tokenstream.Arrival{Answer: x.arrived.Answer + a.Answer, Other: x.arrived.Other + a.Other}
}

// count gives the timer what one piece held, as one arrival.
func (x *exchange) count() {
	a := x.arrived
	x.arrived = tokenstream.Arrival{}
	if x.route == otherRoute && x.timer == nil {
		if x.unread = x.unread || x.ceded || (!x.parser.Known && x.parser.Events+x.parser.Skipped > patience); x.unread || a == (tokenstream.Arrival{}) {
			return
		}
		x.startTimer()
	}
	if !x.counting && a != (tokenstream.Arrival{}) {
		x.counting, x.selfMade = true, x.shared && x.timer.Summary().TTFTMS != nil
	}
	if !x.selfMade {
		a.Tell(x.timer)
	}
}

// end closes the exchange. cause is why the body ended, if not in the normal way.
func (x *exchange) end(cause error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.ended {
		return
	}
	x.ended = true
	x.inflater.close()
	var r tokenstream.Response
	if x.parser != nil {
		if !x.unread {
			x.add(x.parser.Finish())
			x.count()
		}
		r = x.parser.Response
	}
	err := x.outcome(&r, cause)
	if err == nil {
		x.span.AddTokens(r.Prompt())
	}
	x.span.End()
	if x.timer == nil {
		return
	}
	x.timer.SetLabel(r.Model)
	x.timer.Usage(r.Prompt(), r.Output)
	x.timer.Fail(err)
	if r.Skipped > 0 {
		note("malformed events were passed on but not timed")
	}
	if err == nil && !x.shared && !x.counting && r.Output == 0 && (!r.Known || !r.Streamed) {
		note("some responses gave no token count, or were in a format or encoding that scope cannot read; they count as empty")
	}
}

func (x *exchange) outcome(r *tokenstream.Response, cause error) error {
	switch {
	case x.goneFirst:
		return context.Canceled // a proxy answers a client that has gone with 502
	case x.status >= http.StatusBadRequest:
		return errors.New(strings.TrimSpace(fmt.Sprintf("HTTP %d %s", x.status, r.Failure)))
	case r.Failed:
		return errors.New("the stream sent an error: " + cmp.Or(r.Failure, "no type given"))
	case r.Over || (r.Complete && ((cause == nil && !r.Partial) || !r.Streamed || errors.Is(cause, context.Canceled))):
		return nil // whatever happened next, the reply was whole
	case cause != nil:
		return cause
	case !x.unread && (r.Partial || (r.Known && r.Streamed)):
		return errors.New("the stream was cut short")
	}
	return nil
}
