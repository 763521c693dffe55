package scopehttp

import (
	"cmp"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/scope/scope/internal/format/tokenstream"
)

const requestIDHeader = "X-Request-Id"

// requestID returns the ID that a request's sender gave it, or "".
func requestID(header http.Header) string {
	return cmp.Or(header.Get(requestIDHeader), traceID(header.Get("Traceparent")))
}

// traceID returns the trace's ID in a W3C traceparent header, or "".
func traceID(traceparent string) string {
	const length = 32
	_, rest, _ := strings.Cut(traceparent, "-")
	id, _, _ := strings.Cut(rest, "-")
	isHex := len(id) == length && strings.Trim(id, "0123456789abcdef") == ""
	if !isHex || strings.Trim(id, "0") == "" {
		return ""
	}
	return id
}

// providerID returns the ID that Anthropic or Amazon gives a response in a
// header of its own, or "".
func providerID(header http.Header) string {
	return cmp.Or(header.Get("Request-Id"), header.Get("X-Amzn-Requestid"))
}

// maxSearched is how much of a request's body is searched for the model's name.
const maxSearched = 4 << 20

// requestedModel reads the model's name from a copy of a client's request, or
// returns "" if no copy can be had.
func requestedModel(r *http.Request) string {
	if r.GetBody == nil {
		return ""
	}
	body, err := r.GetBody()
	if err != nil || body == nil {
		return ""
	}
	defer body.Close()
	var finder tokenstream.ModelFinder
	_, _ = io.CopyN(&finder, body, maxSearched) // Most bodies are shorter.
	return finder.Model()
}

// A watchedBody is the body of a served request, in which the model's name is
// found as the handler reads it.
type watchedBody struct {
	io.ReadCloser

	// A proxy can still be reading the body when its handler returns.
	mu       sync.Mutex
	finder   tokenstream.ModelFinder
	searched int
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.mu.Lock()
	defer b.mu.Unlock()
	if n > 0 && b.searched < maxSearched {
		b.searched += n
		_, _ = b.finder.Write(p[:n]) // It never fails.
	}
	return n, err
}

// model returns the model's name, or "" if it has not been read.
func (b *watchedBody) model() string {
	if b == nil {
		return ""
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.finder.Model()
}
