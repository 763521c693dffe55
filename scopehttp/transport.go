package scopehttp

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"

	"github.com/scope/scope/internal/session"
)

// Transport times the token streams that a client reads through base. A nil
// base means [http.DefaultTransport]. A token is timed when the caller reads it.
//
// In a gateway, make the call with the context of the request being served:
// its tokens then count once, at [Handler].
func Transport(base http.RoundTripper, opts ...Option) http.RoundTripper {
	return &transport{base, combine(opts)}
}

type transport struct {
	base   http.RoundTripper
	option Option
}

func (t *transport) next() http.RoundTripper {
	if t.base == nil {
		return http.DefaultTransport
	}
	return t.base
}

// CloseIdleConnections lets http.Client's method of that name reach base.
func (t *transport) CloseIdleConnections() {
	if c, ok := t.next().(interface{ CloseIdleConnections() }); ok {
		c.CloseIdleConnections()
	}
}

func (t *transport) RoundTrip(r *http.Request) (*http.Response, error) {
	if session.Recorder.Load() == nil {
		return t.next().RoundTrip(r)
	}
	x := begin(r, t.option)
	resp, err := t.next().RoundTrip(r)
	if err != nil || resp == nil || resp.Body == nil || !x.respond(resp.StatusCode, resp.Header) {
		x.end(withCause(r.Context(), err))
		return resp, err
	}
	b := &body{ReadCloser: resp.Body, x: x}
	// A caller that cancels need not close the body.
	b.release = context.AfterFunc(b.x.ctx, func() { x.end(b.x.ctx.Err()) })
	resp.Body = b
	return resp, nil
}

// withCause prefers the context's error: with a cause of the caller's own, the
// transport's would not say that it was a cancellation.
func withCause(ctx context.Context, err error) error {
	if err != nil && ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

type body struct {
	io.ReadCloser
	x       *exchange
	release func() bool
}

func (b *body) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	// Clients often stop at the last event, and never see the end of the body.
	if over := b.x.feed(p[:max(n, 0)]); over || errors.Is(err, io.EOF) {
		b.end(nil)
	} else if err != nil {
		b.end(withCause(b.x.ctx, err))
	}
	return n, err
}

func (b *body) Close() error {
	b.end(cmp.Or(b.x.ctx.Err(), context.Canceled))
	return b.ReadCloser.Close()
}

func (b *body) end(cause error) {
	b.release()
	b.x.end(cause)
}
