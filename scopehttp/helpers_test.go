package scopehttp_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
	"github.com/scope/scope/scopehttp"
)

const (
	chat  = "/v1/chat/completions"
	token = `data: {"choices":[{"finish_reason":null,"index":0,"delta":{"content":" word"}}],"created":1798191358,"id":"chatcmpl-X3JQ2sIo49vh3thn6IetFbLxVGfAUuXc","model":"tiny.gguf","system_fingerprint":"b1-3c585b3","object":"chat.completion.chunk"}` + "\n\n"
	done  = "data: [DONE]\n\n"
)

func measure(t testing.TB, f func(*scope.Profile)) *profile.Run {
	t.Helper()
	p := scope.Start(t.TempDir(), scope.WithGPUs("none"))
	defer p.Stop()
	f(p)
	testenv.Check(p.Stop())
	return p.Report()
}

// A reply is a response, and the pieces in which its body comes.
type reply struct {
	status int
	kind   string
	body   io.Reader
}

func stream(body io.Reader) reply { return reply{http.StatusOK, "text/event-stream", body} }

func (r reply) ServeHTTP(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", r.kind)
	w.WriteHeader(r.status)
	_, _ = io.Copy(w, r.body)
}

func (r reply) RoundTrip(*http.Request) (*http.Response, error) {
	return &http.Response{StatusCode: r.status, Header: http.Header{"Content-Type": {r.kind}}, Body: io.NopCloser(r.body)}, nil
}

// wrappers pass a reply through each wrapper without a network, and return the body.
var wrappers = map[string]func(path string, r reply) string{
	"Handler": func(path string, r reply) string {
		w := httptest.NewRecorder()
		scopehttp.Handler(r).ServeHTTP(w, httptest.NewRequest(http.MethodPost, path, nil))
		return w.Body.String()
	},
	"Transport": func(path string, r reply) string {
		resp := testenv.Must(scopehttp.Transport(r).RoundTrip(httptest.NewRequest(http.MethodPost, path, nil)))
		defer resp.Body.Close()
		var body strings.Builder
		testenv.Must(io.Copy(&body, resp.Body)) // its buffer holds any one piece
		return body.String()
	},
}

// pieces reads as the strings that next gives, until an empty one.
type pieces struct {
	next func() string
	rest string
}

func (p *pieces) Read(buf []byte) (int, error) {
	if p.rest == "" {
		if p.rest = p.next(); p.rest == "" {
			return 0, io.EOF
		}
	}
	n := copy(buf, p.rest)
	p.rest = p.rest[n:]
	return n, nil
}

func split(body string, size int) io.Reader {
	return &pieces{next: func() (piece string) {
		piece, body = body[:min(size, len(body))], body[min(size, len(body)):]
		return piece
	}}
}

func post(client *http.Client, url, body string) *http.Response {
	return testenv.Must(client.Post(url, "application/json", strings.NewReader(body)))
}
