package scopehttp

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"sync"
	"time"

	"github.com/felixge/httpsnoop"

	"github.com/scope/scope/internal/format/tokenstream"
)

var errAborted = errors.New("the handler panicked, or aborted its response")

// lateStatusWait is how long a framework has to write the status of a handler
// that returned without one.
const lateStatusWait = time.Second

// Handler times the token streams that next writes. A nil next means
// [http.DefaultServeMux]. The ResponseWriter that next gets has the same
// abilities as the server's.
//
// A token is timed when it leaves for the client: when it is flushed, or when
// next returns. Where that cannot be seen, the request has no timings and the
// profile has a note. Put Handler outside all other middleware, and around a
// framework's router, so that it sees what the client does.
func Handler(next http.Handler, opts ...Option) http.Handler {
	wrapper := newWrapper(opts)
	if next == nil {
		next = http.DefaultServeMux
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		x := wrapper.begin(r, "")
		if x == nil {
			next.ServeHTTP(w, r)
			return
		}
		newServed(x, w, r).serve(next)
	})
}

// A served is an exchange on the server's side.
type served struct {
	exchange *exchange
	writer   http.ResponseWriter
	request  *http.Request
	// requestBody is nil unless it is searched for the model's name.
	requestBody *watchedBody

	// mu guards the rest, since the handler may write from several goroutines.
	mu      sync.Mutex
	head    headState
	written int // bytes of the body
	outbox  outbox
	// writeErr is why a write or a flush failed.
	writeErr error
	// leftAt is when the request's context was cancelled.
	leftAt time.Time
	// late is the ending of a handler that returned with no status.
	late *ending
}

// A headState says whether a response's head has been written, and what follows.
type headState uint8

const (
	noHead headState = iota
	bodyIsRead
	bodyIsPassed
	hijacked
)

func newServed(x *exchange, w http.ResponseWriter, r *http.Request) *served {
	return &served{exchange: x, writer: w, request: r, outbox: outbox{path: pathOf(w, r)}}
}

func (s *served) serve(next http.Handler) {
	r := s.request
	inner := r.WithContext(context.WithValue(r.Context(), contextKey{}, serving{exchange: s.exchange}))
	route := s.exchange.route
	if route.Purpose != tokenstream.Unknown && route.Model == "" && r.Body != nil && r.Body != http.NoBody {
		s.requestBody = &watchedBody{ReadCloser: r.Body}
		inner.Body = s.requestBody
	}
	// The handler may take long to notice that its client has left.
	stopWatching := context.AfterFunc(r.Context(), s.noteLeaving)

	cause := errAborted
	defer func() {
		stopWatching()
		// The server cleans up the form of its own request, and outer middleware reads the pattern.
		r.MultipartForm = inner.MultipartForm
		r.Pattern = inner.Pattern
		s.end(cause)
	}()
	next.ServeHTTP(httpsnoop.Wrap(withVisibleFlush(s.writer), s.hooks()), inner)
	cause = nil
}

func (s *served) noteLeaving() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.clientLeft() {
		s.leftAt = time.Now()
	}
}

// clientLeft reports whether nothing that is written now can reach the client. A
// deadline that has passed does not mean that, since the handler can still answer.
func (s *served) clientLeft() bool {
	err := s.request.Context().Err()
	return errors.Is(err, context.Canceled) || (err != nil && s.outbox.path == heldToReturn)
}

// end is called when the handler has returned. cause is nil unless it panicked.
func (s *served) end(cause error) {
	s.mu.Lock()
	e := ending{
		cause:       cmp.Or(s.request.Context().Err(), s.writeErr, cause),
		undelivered: s.outbox.holdsReply && (s.clientLeft() || s.writeErr != nil || cause != nil),
		at:          s.leftAt,
		model:       s.requestBody.model(),
	}
	s.outbox.close(&e)
	bypassStatus := s.checkBypass(&e)
	awaitsStatus := s.head == noHead && bypassStatus == 0 && e.cause == nil && isWrapped(s.writer)
	if awaitsStatus {
		e.at = time.Now()
		s.late = &e
	}
	s.mu.Unlock()

	if bypassStatus != 0 {
		s.exchange.respond(bypassStatus, s.writer.Header())
	}
	if awaitsStatus {
		s.awaitStatus(e)
		return
	}
	s.exchange.end(e)
}

// awaitStatus gives a framework time to answer for a handler that wrote nothing.
// echo does that with the error that a handler returns, through our writer.
func (s *served) awaitStatus(e ending) {
	ctx, cancel := context.WithTimeout(s.request.Context(), lateStatusWait)
	context.AfterFunc(ctx, func() {
		cancel()
		s.exchange.end(e)
	})
}

// checkBypass notices a response that did not pass through our writer, and
// returns its status if that is known. A gin handler writes to gin's own writer,
// whichever one the middleware before it passed on.
func (s *served) checkBypass(e *ending) (status int) {
	if s.head == hijacked {
		e.unseen = true
		e.note = noteHijacked
	}
	gin, ok := s.writer.(ginWriter)
	if !ok || s.head == hijacked || s.clientLeft() {
		return 0
	}
	if gin.Size() > s.written {
		e.unseen = true
		e.note = noteBypassed
	}
	return gin.Status()
}
