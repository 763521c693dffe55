package scopehttp_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/testkit/fakestream"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
	"github.com/scope/scope/scopehttp"
)

func TestRequestsGetTheirIDs(t *testing.T) {
	const trace = "4bf92f3577b34da6a3ce929d0e0e4736"
	traceparent := func(id string) []string { return []string{"00-" + id + "-00f067aa0ba902b7-01"} }
	cases := []struct {
		header http.Header
		want   string
	}{
		{http.Header{"X-Request-Id": {"abc"}, "Traceparent": traceparent(trace)}, "abc"},
		{http.Header{"Traceparent": traceparent(trace)}, trace},
		{http.Header{"Traceparent": traceparent(strings.Repeat("0", 32))}, "chatcmpl-1"},
		{http.Header{"Traceparent": traceparent(strings.Replace(trace, "9", "z", 1))}, "chatcmpl-1"},
		{http.Header{}, "chatcmpl-1"},
	}
	eachWrapper(t, func(t *testing.T, pass wrapper) {
		m := measureOnFakeClock(t, func() {
			for _, c := range cases {
				r := postTo(chat)
				r.Header = c.header
				pass(r, twoTokens())
			}
		})
		for i, c := range cases {
			equal(t, "ID", m.records[i].ID, c.want)
			equal(t, "status", m.records[i].Status, http.StatusOK)
			equal(t, "model", m.records[i].Attrs.Get("model"), "tiny.gguf")
		}
	})
}

func TestIDsInAResponsesHeader(t *testing.T) {
	withHeader := func(key string, r reply) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
			w.Header().Set(key, "made-up")
			r.ServeHTTP(w, req)
		})
	}
	m := measureOnFakeClock(t, func() {
		serve(withHeader("X-Request-Id", twoTokens()), postTo(chat))
		serve(withHeader("Request-Id", twoTokens()), postTo(chat))
		serve(withHeader("Request-Id", jsonReply(http.StatusTooManyRequests, "{}")), postTo(chat))
	})
	for i, want := range []string{"made-up", "chatcmpl-1", "made-up"} {
		equal(t, "ID", m.records[i].ID, want)
	}
}

func TestWhereTheModelComesFrom(t *testing.T) {
	const asked = `{"messages":[{"content":"a"}],"model":"asked"}`
	refuse := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		equal(t, "the request's body", string(testenv.Must(io.ReadAll(r.Body))), asked)
		w.WriteHeader(http.StatusTooManyRequests)
	})
	setOwn := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		scopehttp.Timer(r.Context()).SetAttr("model", "mine")
		twoTokens().ServeHTTP(w, r)
	})
	request := func() *http.Request {
		return testenv.Must(http.NewRequest(http.MethodPost, "http://engine"+chat, strings.NewReader(asked)))
	}
	m := measureOnFakeClock(t, func() {
		serve(refuse, request())
		call(jsonReply(http.StatusTooManyRequests, "{}"), request())
		serve(fakestream.BedrockConverse.Handler(fakestream.Reply{}), postTo("/model/nova/converse-stream"))
		serve(setOwn, request())
	})
	for i, want := range []string{"asked", "asked", "nova", "mine"} {
		equal(t, "model", m.records[i].Attrs.Get("model"), want)
	}
}

func TestAnErrorStatusEndsACallThatIsNeverClosed(t *testing.T) {
	measure(t, func(p *scope.Profile) {
		busy := jsonReply(http.StatusTooManyRequests, `{"error":{"type":"rate_limit"}}`)
		body := open(busy, postTo(chat))
		defer body.Close()
		g := p.Report().Throughput
		equal(t, "requests", g.Requests, profile.Requests{Failed: 1})
		equal(t, "429s", g.Errors["429"], 1)
	})
}

func TestAnErrorsBodyPassesUnchanged(t *testing.T) {
	broken := errors.New("broken")
	long := strings.Repeat("x", 20<<10)
	cases := map[string]struct {
		body func() io.Reader
		want string
		err  error
	}{
		"long":   {func() io.Reader { return strings.NewReader(long) }, long, nil},
		"slow":   {func() io.Reader { return timed(at{0, "a"}, at{900, "b"}, at{1000, "c"}) }, "abc", nil},
		"broken": {func() io.Reader { return io.MultiReader(strings.NewReader("a"), iotest.ErrReader(broken)) }, "a", broken},
	}
	for name, c := range cases {
		m := measureOnFakeClock(t, func() {
			start := time.Now()
			engine := reply{http.StatusBadGateway, "text/plain", c.body()}
			body := open(engine, postTo(chat))
			defer body.Close()
			equal(t, name+": the caller was held up", time.Since(start) > ms(50), false)
			got, err := io.ReadAll(body)
			equal(t, name+": the body is the same", string(got) == c.want, true)
			equal(t, name+": its error", err, c.err)
		})
		equal(t, name+": latency", m.only(t).Latency(), 0)
	}
}

// leavingAfter returns a request whose client gives up after that long.
func leavingAfter(wait time.Duration) *http.Request {
	ctx, cancel := context.WithCancel(context.Background())
	time.AfterFunc(wait, cancel)
	return postTo(chat).WithContext(ctx)
}

func TestAClientThatGivesUp(t *testing.T) {
	stall := func(r *http.Request) (*http.Response, error) {
		<-r.Context().Done()
		return nil, errors.New("connection closed")
	}
	cases := map[string]func(r *http.Request){
		"a handler that notices": func(r *http.Request) {
			serve(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { <-r.Context().Done() }), r)
		},
		"a proxy that answers 502": func(r *http.Request) {
			serve(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
				call(roundTripFunc(stall), upstreamRequest(r.Context(), "stalled"))
				w.WriteHeader(http.StatusBadGateway)
			}), r)
		},
		"a handler that goes on regardless": func(r *http.Request) {
			serve(stream(timed(at{3000, token}, at{3100, token + done})), r)
		},
		"a handler that never flushed": func(r *http.Request) {
			serve(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
				_, _ = io.WriteString(w, token+done)
				time.Sleep(2 * time.Second)
			}), r)
		},
		"a call with no head yet": func(r *http.Request) { call(roundTripFunc(stall), r) },
		"a call whose body is left open": func(r *http.Request) {
			body := open(twoTokens(), r)
			defer body.Close()
			time.Sleep(2 * time.Second)
		},
	}
	for name, run := range cases {
		t.Run(name, func(t *testing.T) {
			m := measureOnFakeClock(t, func() { run(leavingAfter(time.Second)) })
			equal(t, "requests", m.requests(), profile.Requests{Cancelled: 1})
			equal(t, "its wait", figure(m.Throughput, "abandoned_ms.max"), "1000")
			equal(t, "chunks that it got", m.records[len(m.records)-1].Chunks, 0)
		})
	}
}

func TestAClientsTimeout(t *testing.T) {
	m := measureOnFakeClock(t, func() {
		stall := roundTripFunc(func(r *http.Request) (*http.Response, error) {
			<-r.Cancel //nolint:staticcheck // this is how http.Client's timeout reaches a transport that it does not know
			return nil, errors.New("net/http: request canceled")
		})
		client := &http.Client{Transport: scopehttp.Transport(stall), Timeout: time.Second}
		resp, err := client.Post("http://engine"+chat, "", nil)
		if err == nil {
			t.Error("the call succeeded", resp.Body.Close())
		}
	})
	equal(t, "kind", m.only(t).ErrorKind, "timeout")
	equal(t, "its wait", figure(m.Throughput, "abandoned_ms.max"), "1000")
}

func TestAHandlerThatPanics(t *testing.T) {
	m := measureOnFakeClock(t, func() {
		defer func() { equal(t, "the panic", recover(), "oops") }()
		scopehttp.Handler(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {
			panic("oops")
		})).ServeHTTP(httptest.NewRecorder(), postTo(chat))
	})
	equal(t, "requests", m.requests(), profile.Requests{Failed: 1})
}
