package scopehttp

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"os"
	"unsafe"

	"github.com/felixge/httpsnoop"

	"github.com/scope/scope/internal/format/tokenstream"
)

// hooks returns what happens around each method of the handler's ResponseWriter.
func (s *served) hooks() httpsnoop.Hooks {
	return httpsnoop.Hooks{
		WriteHeader: func(next httpsnoop.WriteHeaderFunc) httpsnoop.WriteHeaderFunc {
			return func(status int) {
				// This comes before next, which may be middleware that adds an encoding.
				s.takeHead(status)
				next(status)
			}
		},
		Write: func(next httpsnoop.WriteFunc) httpsnoop.WriteFunc {
			return func(p []byte) (int, error) {
				s.beforeWrite(p)
				n, err := next(p)
				s.afterWrite(n, err)
				return n, err
			}
		},
		WriteString: func(next httpsnoop.WriteStringFunc) httpsnoop.WriteStringFunc {
			return func(text string) (int, error) {
				// The parser only reads, so the string need not be copied.
				s.beforeWrite(unsafe.Slice(unsafe.StringData(text), len(text)))
				n, err := next(text)
				s.afterWrite(n, err)
				return n, err
			}
		},
		ReadFrom: func(next httpsnoop.ReadFromFunc) httpsnoop.ReadFromFunc {
			return func(src io.Reader) (int64, error) { return next(s.watchCopy(src)) }
		},
		Flush: func(next httpsnoop.FlushFunc) httpsnoop.FlushFunc {
			return func() {
				s.beforeFlush()
				next()
			}
		},
		Hijack: func(next httpsnoop.HijackFunc) httpsnoop.HijackFunc {
			return func() (net.Conn, *bufio.ReadWriter, error) {
				conn, buffers, err := next()
				if err == nil {
					s.afterHijack()
				}
				return conn, buffers, err
			}
		},
	}
}

// takeHead is called for WriteHeader, and with 200 for each call that sends that
// status if no other has been sent.
func (s *served) takeHead(status int) {
	s.mu.Lock()
	// A proxy answers a client that has left with 502, which nobody receives.
	isMoot := s.head != noHead || (s.late == nil && s.clientLeft())
	late := s.late
	s.mu.Unlock()
	isInterim := status < http.StatusOK && status != http.StatusSwitchingProtocols
	if isMoot || isInterim {
		return
	}

	head := bodyIsPassed
	if s.exchange.respond(status, s.writer.Header()) {
		head = bodyIsRead
	}
	s.mu.Lock()
	s.head = head
	s.mu.Unlock()
	if late != nil {
		s.exchange.end(*late)
	}
}

// beforeWrite parses what is about to be written. A client may read it and leave
// before the write returns, and that must not look like giving up.
func (s *served) beforeWrite(p []byte) {
	s.takeHead(http.StatusOK)
	s.mu.Lock()
	isRead := s.head == bodyIsRead && s.writeErr == nil && !s.clientLeft()
	s.mu.Unlock()
	if !isRead {
		return
	}
	now := s.exchange.feed(p)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.outbox.put(now)
}

func (s *served) afterWrite(n int, err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.written += n
	switch {
	case errors.Is(err, os.ErrDeadlineExceeded), errors.Is(err, http.ErrHandlerTimeout),
		errors.Is(err, http.ErrBodyNotAllowed), errors.Is(err, http.ErrContentLength):
		s.writeErr = err
	case err != nil:
		// The connection is broken, which is how a client's leaving shows.
		s.writeErr = context.Canceled
	default:
		tokensLeft := s.outbox.wrote(n)
		if tokensLeft {
			s.exchange.arrive()
		}
	}
}

// serverFlush is called, with the lock held, where net/http flushes by itself.
func (s *served) serverFlush() {
	tokensLeft := s.outbox.serverFlush()
	if tokensLeft {
		s.exchange.arrive()
	}
}

func (s *served) beforeFlush() {
	s.takeHead(http.StatusOK)
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.writeErr != nil || s.clientLeft() {
		return
	}
	tokensLeft := s.outbox.flush()
	if tokensLeft {
		s.exchange.arrive()
	}
}

func (s *served) afterHijack() {
	s.mu.Lock()
	s.head = hijacked
	s.mu.Unlock()
	s.exchange.pass()
}

// sniffLength is how many bytes net/http's ReadFrom copies before it sends the
// head, and those bytes with it.
const sniffLength = 512

// A copySource is the source of an io.Copy to the response. net/http reads it
// and writes each piece itself, so we see the pieces here.
type copySource struct {
	io.Reader
	served *served
	// Over plain TCP, ReadFrom sends the head as soon as it can. If the length is
	// known, it then sends each piece at once.
	isPlainTCP bool
	hasLength  bool
	untilHead  int
}

// watchCopy returns the source to copy in place of src.
func (s *served) watchCopy(src io.Reader) io.Reader {
	header := s.writer.Header()
	s.mu.Lock()
	defer s.mu.Unlock()
	mayBeRead := s.head == noHead && (s.exchange.route.Purpose != tokenstream.Unknown || isStream(header))
	if s.head != bodyIsRead && !mayBeRead {
		return src // A file must stay a file, for sendfile.
	}
	c := &copySource{
		Reader:     src,
		served:     s,
		isPlainTCP: s.request.TLS == nil && s.request.ProtoMajor == 1,
		hasLength:  header.Get("Content-Length") != "" || !s.request.ProtoAtLeast(1, 1),
	}
	if !s.outbox.hasSent {
		c.untilHead = sniffLength
	} else if c.isPlainTCP {
		s.serverFlush()
	}
	return c
}

func (c *copySource) Read(p []byte) (int, error) {
	n, err := c.Reader.Read(p)
	if n <= 0 {
		return n, err
	}
	s := c.served
	s.beforeWrite(p[:n])
	s.afterWrite(n, nil)

	completesHead := c.untilHead > 0 && n >= c.untilHead
	c.untilHead = max(c.untilHead-n, 0)
	if c.isPlainTCP && (completesHead || (c.untilHead == 0 && c.hasLength)) {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.serverFlush()
	}
	return n, err
}
