package scopehttp_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/scopehttp"
)

// writeEach writes each piece of body, and calls after for each.
func writeEach(w http.ResponseWriter, body io.Reader, after func()) {
	buf := make([]byte, 32<<10)
	for n, err := body.Read(buf); err == nil; n, err = body.Read(buf) {
		_, _ = w.Write(buf[:n])
		after()
	}
}

// ticking gives n tokens, one every 10 ms from 100 ms.
func ticking(n int) io.Reader {
	var script []at
	for i := range n {
		script = append(script, at{100 + 10*i, token})
	}
	return timed(append(script, at{100 + 10*n, done})...)
}

// A plainWriter is the writer of middleware that forwards no Flush.
type plainWriter struct{ http.ResponseWriter }

// An unwrappingWriter can be flushed only by http.ResponseController.
type unwrappingWriter struct{ http.ResponseWriter }

func (w unwrappingWriter) Unwrap() http.ResponseWriter { return w.ResponseWriter }

func TestTokensAreTimedWhenTheyLeave(t *testing.T) {
	flushed := func(w http.ResponseWriter, _ *http.Request) {
		writeEach(w, ticking(10), func() { _ = http.NewResponseController(w).Flush() })
	}
	unflushed := func(w http.ResponseWriter, _ *http.Request) { writeEach(w, ticking(10), func() {}) }
	wrapped := func(h http.HandlerFunc) http.Handler { return scopehttp.Handler(h) }
	beneath := func(wrap func(http.ResponseWriter) http.ResponseWriter, h http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { h.ServeHTTP(wrap(w), r) })
	}
	plain := func(w http.ResponseWriter) http.ResponseWriter { return plainWriter{w} }
	unwrapping := func(w http.ResponseWriter) http.ResponseWriter { return unwrappingWriter{w} }

	cases := map[string]struct {
		handler http.Handler
		ttft    int
	}{
		"flushed":                       {wrapped(flushed), 100},
		"never flushed":                 {wrapped(unflushed), 200},
		"TimeoutHandler outside":        {http.TimeoutHandler(wrapped(flushed), time.Minute, ""), 200},
		"TimeoutHandler inside":         {scopehttp.Handler(http.TimeoutHandler(http.HandlerFunc(flushed), time.Minute, "")), 200},
		"middleware that hides Flush":   {beneath(plain, wrapped(flushed)), 200},
		"middleware that only unwraps":  {beneath(unwrapping, wrapped(flushed)), 100},
		"and TimeoutHandler outside it": {http.TimeoutHandler(beneath(unwrapping, wrapped(flushed)), time.Minute, ""), 200},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			m := measureOnFakeClock(t, func() { c.handler.ServeHTTP(httptest.NewRecorder(), postTo(chat)) })
			r := m.only(t)
			ttft, _ := r.TTFT()
			equal(t, "TTFT", ttft, ms(c.ttft))
			equal(t, "tokens", r.OutputTokens, 10)
			if c.ttft > 100 {
				equal(t, "TPOT", r.TPOT, 0)
				testenv.Mentions(t, m.Notes, "burst")
			}
		})
	}
}

func TestTimeoutHandlerIsNamedAsTheCause(t *testing.T) {
	m := measureOnFakeClock(t, func() {
		http.TimeoutHandler(scopehttp.Handler(stream(ticking(10))), time.Minute, "").ServeHTTP(httptest.NewRecorder(), postTo(chat))
	})
	testenv.Mentions(t, m.Notes, "http.TimeoutHandler held tokens back")
}

func TestTimeoutHandlerThatTimesOut(t *testing.T) {
	m := measureOnFakeClock(t, func() {
		http.TimeoutHandler(scopehttp.Handler(stream(ticking(10))), ms(155), "").ServeHTTP(httptest.NewRecorder(), postTo(chat))
		time.Sleep(time.Second) // The handler runs on.
	})
	r := m.only(t)
	equal(t, "kind", r.ErrorKind, "timeout")
	equal(t, "chunks that the client got", r.Chunks, 0)
	equal(t, "latency", r.Latency(), ms(155))
}

// During an io.Copy, net/http flushes by itself. The truth here is a client over
// TCP: the source waits at each expected flush until the client has read up to
// it. A flush that we expect in vain hangs the test.
func TestCopyIsFlushedByTheServer(t *testing.T) {
	const total = 10
	start := 512/len(token) + 1 // the token that net/http's first 512 bytes end in
	for name, hasLength := range map[string]bool{"chunked": false, "with a length": true} {
		t.Run(name, func(t *testing.T) {
			read := make(chan int, total)
			sent := 0
			source := &pieces{next: func() string {
				if sent == start {
					awaitToken(read, start-1)
				}
				if hasLength && sent >= start && sent <= total {
					awaitToken(read, sent)
				}
				sent++
				if sent <= total {
					return token
				}
				if sent == total+1 {
					return done
				}
				return ""
			}}
			m := measure(t, func(*scope.Profile) {
				server := httptest.NewServer(scopehttp.Handler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
					if hasLength {
						w.Header().Set("Content-Length", strconv.Itoa(total*len(token)+len(done)))
					}
					_, _ = io.Copy(w, source)
				})))
				defer server.Close()
				resp := post(server.Client(), server.URL+chat, "")
				defer resp.Body.Close()
				for n := 1; n <= total; n++ {
					testenv.Must(io.ReadFull(resp.Body, make([]byte, len(token))))
					read <- n
				}
				testenv.Must(io.Copy(io.Discard, resp.Body))
			})
			wantChunks := 2 // the first 512 bytes, and the rest at the handler's return
			if hasLength {
				wantChunks = 1 + total - (start - 1)
			}
			equal(t, "chunks", m.only(t).Chunks, int64(wantChunks))
		})
	}
}

// awaitToken waits until the client has read token n.
func awaitToken(read <-chan int, n int) {
	for got := range read {
		if got == n {
			return
		}
	}
}

func TestWhereLeavingCannotBeSeenThereIsANote(t *testing.T) {
	handler := scopehttp.Handler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		writeEach(w, ticking(40), func() {})
	}))
	m := measureOnFakeClock(t, func() {
		ctx := context.WithValue(context.Background(), http.ServerContextKey, &http.Server{})
		handler.ServeHTTP(plainWriter{httptest.NewRecorder()}, postTo(chat).WithContext(ctx))
	})
	equal(t, "tokens", m.Throughput.OutputTokens, 40)
	testenv.Absent(t, "TTFT", m.Throughput.TTFTMS)
	testenv.Absent(t, "ITL", m.Throughput.ITLMS)
	testenv.Mentions(t, m.Notes, "whenever a buffer filled")
}

func TestALargeWriteThatIsFlushedIsOneChunk(t *testing.T) {
	large := strings.Repeat(token, 30)
	m := measureOnFakeClock(t, func() {
		ctx := context.WithValue(context.Background(), http.ServerContextKey, &http.Server{})
		serve(stream(timed(at{100, large}, at{400, large + done})), postTo(chat).WithContext(ctx))
	})
	equal(t, "chunks", m.only(t).Chunks, 2)
	equal(t, "TPOT", figure(m.Throughput, "tpot_ms.max"), "10")
}

func TestALongWaitForAFlushLeavesANote(t *testing.T) {
	for tokens, wantNote := range map[int]bool{3: false, 10: true} {
		m := measureOnFakeClock(t, func() {
			serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				writeEach(w, ticking(tokens), func() {})
			}), postTo(chat))
		})
		equal(t, "a note", strings.Contains(strings.Join(m.Notes, " "), "long before it flushed"), wantNote)
	}
}
