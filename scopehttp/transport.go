package scopehttp

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"time"

	"github.com/scope/scope/internal/format/tokenstream"
)

// Transport times the token streams that a client reads through base. A nil
// base means [http.DefaultTransport]. A token is timed when the caller reads it.
// Each attempt of a client that retries is a request of its own.
//
// In a gateway, make the call with the context of the request being served.
// Its tokens then count once, at [Handler].
func Transport(base http.RoundTripper, opts ...Option) http.RoundTripper {
	return &transport{base: base, earlierDefault: http.DefaultTransport, wrapper: newWrapper(opts)}
}

type transport struct {
	base http.RoundTripper
	// earlierDefault is what http.DefaultTransport was when this one was made.
	earlierDefault http.RoundTripper
	wrapper        *wrapper
}

// next returns the transport that makes the call.
func (t *transport) next() http.RoundTripper {
	next := t.base
	if next == nil {
		next = http.DefaultTransport
	}
	if next == t {
		// The program has made this transport the default, and it must not call itself.
		next = t.earlierDefault
	}
	if inner, ok := next.(*transport); ok && inner.wrapper.target == t.wrapper.target {
		// It would count each call a second time.
		return inner.next()
	}
	return next
}

// CloseIdleConnections lets http.Client's method of that name reach base.
func (t *transport) CloseIdleConnections() {
	if c, ok := t.next().(interface{ CloseIdleConnections() }); ok {
		c.CloseIdleConnections()
	}
}

func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if r.URL == nil {
		return t.next().RoundTrip(r)
	}
	x := t.wrapper.begin(r, r.URL.Host)
	if x == nil {
		return t.next().RoundTrip(r)
	}

	resp, err := t.next().RoundTrip(r)
	if err != nil || resp == nil {
		x.end(failedCall(x, r, err))
		return resp, err
	}
	isRead := x.respond(resp.StatusCode, resp.Header) && resp.Body != nil
	switch {
	case resp.StatusCode >= http.StatusBadRequest:
		// A client that retries may never read or close this body, so the status
		// ends the request.
		e := failedCall(x, r, nil)
		if isRead {
			resp.Body = readAhead(resp.Body, x)
		}
		x.end(e)
	case isRead:
		resp.Body = newTimedBody(resp.Body, x)
	default:
		x.end(ending{})
	}
	return resp, nil
}

// failedCall returns the ending of a call that got an error, or an error status.
func failedCall(x *exchange, r *http.Request, err error) ending {
	e := ending{cause: causeOf(x.ctx, err), at: time.Now()}
	if x.route.Purpose != tokenstream.Unknown {
		e.model = requestedModel(r)
	}
	return e
}

// causeOf prefers the context's error to the transport's, which does not always
// say that the caller cancelled or that its time ran out.
func causeOf(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	// The timer of http.Client.Timeout can fire just before the context's own.
	deadline, hasDeadline := ctx.Deadline()
	if hasDeadline && !time.Now().Before(deadline) {
		return context.DeadlineExceeded
	}
	return cmp.Or(ctx.Err(), err)
}

// A timedBody tells its exchange of each piece that the caller reads.
type timedBody struct {
	io.ReadCloser
	exchange     *exchange
	stopWatching func() bool
}

func newTimedBody(body io.ReadCloser, x *exchange) *timedBody {
	// A caller that cancels need not close the body.
	stop := context.AfterFunc(x.ctx, func() { x.end(ending{cause: causeOf(x.ctx, x.ctx.Err())}) })
	return &timedBody{ReadCloser: body, exchange: x, stopWatching: stop}
}

func (b *timedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	now := b.exchange.feed(p[:max(n, 0)])
	if now.waiting {
		b.exchange.arrive()
	}
	// Clients often stop at the last event, and never see the end of the body.
	if now.over || errors.Is(err, io.EOF) {
		b.end(nil)
	} else if err != nil {
		b.end(err)
	}
	return n, err
}

func (b *timedBody) Close() error {
	b.end(context.Canceled)
	return b.ReadCloser.Close()
}

func (b *timedBody) end(err error) {
	b.stopWatching()
	b.exchange.end(ending{cause: causeOf(b.exchange.ctx, err)})
}
