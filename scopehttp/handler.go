package scopehttp

import (
	"cmp"
	"context"
	"errors"
	"io"
	"net/http"
	"os"
	"unsafe"

	"github.com/felixge/httpsnoop"

	"github.com/scope/scope/internal/session"
)

var errAborted = errors.New("the handler panicked, or aborted its response")

// Handler times the token streams that next writes. The ResponseWriter that
// next gets has the same abilities as the server's. A nil next means
// [http.DefaultServeMux].
func Handler(next http.Handler, opts ...Option) http.Handler {
	o := combine(opts)
	if next == nil {
		next = http.DefaultServeMux
	}
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if session.Recorder.Load() == nil {
			next.ServeHTTP(w, r)
			return
		}
		s := &served{exchange: begin(r, o), w: w}
		cause := errAborted
		defer func() { s.end(cmp.Or(r.Context().Err(), s.gone, cause)) }()
		inner := r.WithContext(context.WithValue(r.Context(), contextKey{}, s.exchange))
		// The server cleans up the form of its own request, and outer middleware reads the pattern.
		defer func() { r.MultipartForm, r.Pattern = inner.MultipartForm, inner.Pattern }()
		next.ServeHTTP(httpsnoop.Wrap(w, s.hooks()), inner)
		cause = nil
	})
}

// A served is an exchange on the server's side.
type served struct {
	*exchange
	w       http.ResponseWriter
	started bool
	reads   bool
	gone    error
}

// head is for the calls that send a 200 if no status has been sent.
func (s *served) head() {
	if !s.started {
		s.started, s.reads = true, s.respond(http.StatusOK, s.w.Header())
	}
}

// Write takes what the server has accepted.
func (s *served) Write(p []byte) (int, error) {
	if s.head(); s.reads {
		s.feed(p)
	}
	return len(p), nil
}

// failed takes a write's error as the client's having gone.
func (s *served) failed(err error) {
	if errors.Is(err, os.ErrDeadlineExceeded) || errors.Is(err, http.ErrHandlerTimeout) {
		s.gone = err
	} else if err != nil {
		s.gone = context.Canceled
	}
}

func (s *served) hooks() httpsnoop.Hooks {
	return httpsnoop.Hooks{
		WriteHeader: func(next httpsnoop.WriteHeaderFunc) httpsnoop.WriteHeaderFunc {
			return func(status int) {
				// Before next, which may be middleware that adds an encoding.
				s.respond(status, s.w.Header())
				next(status)
			}
		},
		Flush: func(next httpsnoop.FlushFunc) httpsnoop.FlushFunc {
			return func() {
				s.head()
				next()
			}
		},
		Write: func(next httpsnoop.WriteFunc) httpsnoop.WriteFunc {
			return func(p []byte) (int, error) {
				s.head()
				n, err := next(p)
				s.failed(err)
				_, _ = s.Write(p[:min(max(n, 0), len(p))])
				return n, err
			}
		},
		WriteString: func(next httpsnoop.WriteStringFunc) httpsnoop.WriteStringFunc {
			return func(text string) (int, error) {
				s.head()
				n, err := next(text)
				s.failed(err)
				// The parser only reads, so the string need not be copied.
				_, _ = s.Write(unsafe.Slice(unsafe.StringData(text), min(max(n, 0), len(text))))
				return n, err
			}
		},
		ReadFrom: func(next httpsnoop.ReadFromFunc) httpsnoop.ReadFromFunc {
			return func(src io.Reader) (int64, error) {
				// The status is not settled until a byte is copied. Other bodies keep sendfile.
				if s.route != otherRoute || s.reads || isStream(s.w.Header()) {
					src = io.TeeReader(src, s)
				}
				return next(src)
			}
		},
	}
}
