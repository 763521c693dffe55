package scopehttp_test

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
	"github.com/scope/scope/scopehttp"
)

const (
	chat = "/v1/chat/completions"
	// token is an event of llama-server's, which holds one token.
	token = `data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" word"}}],"created":1798191358,` +
		`"id":"chatcmpl-1","model":"tiny.gguf","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}` + "\n\n"
	done = "data: [DONE]\n\n"
)

func event(json string) string { return "data: " + json + "\n\n" }

// A measured is a run, and the records of its requests in the order of their ends.
type measured struct {
	*profile.Run
	records []profile.Request
}

// measure runs f under a profile.
func measure(t testing.TB, f func(*scope.Profile)) measured {
	t.Helper()
	var mu sync.Mutex
	var records []profile.Request
	p := scope.Start(t.TempDir(), scope.WithGPUs("none"))
	defer p.Stop()
	p.Observe(func(_ context.Context, _ time.Time, r profile.Request) {
		mu.Lock()
		defer mu.Unlock()
		records = append(records, r)
	})
	f(p)
	testenv.Check(p.Stop())
	mu.Lock()
	defer mu.Unlock()
	return measured{Run: p.Report(), records: records}
}

// measureOnFakeClock is measure in a synctest bubble, where times are exact.
func measureOnFakeClock(t *testing.T, f func()) (m measured) {
	t.Helper()
	synctest.Test(t, func(t *testing.T) {
		m = measure(t, func(*scope.Profile) {
			f()
			synctest.Wait()
		})
	})
	return m
}

// requests returns the run's counts of requests, which are zero if it had none.
func (m measured) requests() profile.Requests {
	if m.Throughput == nil {
		return profile.Requests{}
	}
	return m.Throughput.Requests
}

// only returns the run's one record.
func (m measured) only(t testing.TB) profile.Request {
	t.Helper()
	if len(m.records) != 1 {
		t.Fatalf("got %d requests, want 1: %+v", len(m.records), m.records)
	}
	return m.records[0]
}

func equal[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

// A reply is a response, and the pieces in which its body comes. It is both a
// handler and a transport.
type reply struct {
	status      int
	contentType string
	body        io.Reader
}

func stream(body io.Reader) reply { return reply{http.StatusOK, "text/event-stream", body} }

func jsonReply(status int, body string) reply {
	return reply{status, "application/json", strings.NewReader(body)}
}

// ServeHTTP flushes each piece.
func (r reply) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", r.contentType)
	w.WriteHeader(r.status)
	_, _ = io.Copy(flushing{w}, r.body)
}

func (r reply) RoundTrip(*http.Request) (*http.Response, error) {
	header := http.Header{"Content-Type": {r.contentType}}
	return &http.Response{StatusCode: r.status, Header: header, Body: io.NopCloser(r.body)}, nil
}

type flushing struct{ w http.ResponseWriter }

func (f flushing) Write(p []byte) (int, error) {
	n, err := f.w.Write(p)
	_ = http.NewResponseController(f.w).Flush() // some tests' writers cannot
	return n, err
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func postTo(path string) *http.Request { return httptest.NewRequest(http.MethodPost, path, nil) }

// serve passes a request to a handler under Handler, and returns the body.
func serve(h http.Handler, r *http.Request, opts ...scopehttp.Option) string {
	w := httptest.NewRecorder()
	scopehttp.Handler(h, opts...).ServeHTTP(w, r)
	return w.Body.String()
}

// call passes a request to a transport under Transport, and returns the body.
func call(base http.RoundTripper, r *http.Request, opts ...scopehttp.Option) string {
	resp, err := scopehttp.Transport(base, opts...).RoundTrip(r)
	if err != nil {
		return ""
	}
	defer resp.Body.Close()
	var body strings.Builder
	_, _ = io.Copy(&body, resp.Body) // its buffer holds any one piece
	return body.String()
}

// open passes a request to a transport under Transport, and returns the unread body.
func open(base http.RoundTripper, r *http.Request) io.ReadCloser {
	resp, err := scopehttp.Transport(base).RoundTrip(r)
	testenv.Check(err)
	return resp.Body
}

// A wrapper passes a reply through Handler or Transport, without a network.
type wrapper func(*http.Request, reply, ...scopehttp.Option) (body string)

// eachWrapper runs a subtest for each of the two wrappers.
func eachWrapper(t *testing.T, test func(*testing.T, wrapper)) {
	t.Helper()
	t.Run("Handler", func(t *testing.T) {
		test(t, func(r *http.Request, h reply, opts ...scopehttp.Option) string { return serve(h, r, opts...) })
	})
	t.Run("Transport", func(t *testing.T) {
		test(t, func(r *http.Request, base reply, opts ...scopehttp.Option) string { return call(base, r, opts...) })
	})
}

// pieces reads as the strings that next gives, until an empty one.
type pieces struct {
	next func() string
	rest string
}

func (p *pieces) Read(buf []byte) (int, error) {
	if p.rest == "" {
		p.rest = p.next()
	}
	if p.rest == "" {
		return 0, io.EOF
	}
	n := copy(buf, p.rest)
	p.rest = p.rest[n:]
	return n, nil
}

// split gives body in pieces of one size.
func split(body string, size int) io.Reader {
	return &pieces{next: func() string {
		piece := body[:min(size, len(body))]
		body = body[len(piece):]
		return piece
	}}
}

// An at is a piece of a body, and its time in milliseconds.
type at struct {
	ms    int
	piece string
}

// timed gives each piece at its time, counted from this call.
func timed(script ...at) io.Reader {
	start := time.Now()
	return &pieces{next: func() string {
		if len(script) == 0 {
			return ""
		}
		next := script[0]
		script = script[1:]
		time.Sleep(time.Until(start.Add(ms(next.ms))))
		return next.piece
	}}
}

func ms(n int) time.Duration { return time.Duration(n) * time.Millisecond }

func post(client *http.Client, url, body string) *http.Response {
	return testenv.Must(client.Post(url, "application/json", strings.NewReader(body)))
}
