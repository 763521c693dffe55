package scopehttp

import (
	"bytes"
	"io"
	"time"

	"github.com/scope/scope/internal/guard"
)

const (
	// maxErrorBody is how much of an error's body is read for the error's type.
	maxErrorBody = 8 << 10
	// errorBodyWait is how long the caller is kept waiting for that body. It nearly
	// always comes with the head, and then there is no wait.
	errorBodyWait = 50 * time.Millisecond
)

// An errorBody is the body of an error response, whose start has been read
// ahead. The caller gets the same bytes and errors as it would have.
type errorBody struct {
	io.ReadCloser

	done <-chan struct{}
	// These belong to the goroutine that reads ahead, until done is closed.
	start bytes.Buffer
	err   error
}

// readAhead feeds x the start of an error's body, and returns a body to use in
// its place.
func readAhead(body io.ReadCloser, x *exchange) io.ReadCloser {
	b := &errorBody{ReadCloser: body}
	deadline := time.Now().Add(errorBodyWait)
	b.done = guard.Go("reading an error response", x.note, func() {
		buf := make([]byte, 1024)
		for b.err == nil && b.start.Len() < maxErrorBody && time.Now().Before(deadline) {
			var n int
			n, b.err = body.Read(buf)
			b.start.Write(buf[:n])
			if x.feed(buf[:n]).over {
				return
			}
		}
	})
	guard.Wait(errorBodyWait, b.done)
	return b
}

func (b *errorBody) Read(p []byte) (int, error) {
	// A read that is still under way is one that the caller would have waited for.
	<-b.done
	switch {
	case b.start.Len() > 0:
		return b.start.Read(p)
	case b.err != nil:
		return 0, b.err
	default:
		return b.ReadCloser.Read(p)
	}
}
