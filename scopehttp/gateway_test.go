package scopehttp_test

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
	"github.com/scope/scope/scopehttp"
)

// twoTokens streams two tokens, the first at 100 ms.
func twoTokens() reply { return stream(timed(at{100, token}, at{110, token + done})) }

func upstreamRequest(ctx context.Context, host string) *http.Request {
	return httptest.NewRequestWithContext(ctx, http.MethodPost, "http://"+host+chat, nil)
}

// relay passes the stream of an engine on to w.
func relay(ctx context.Context, w http.ResponseWriter) {
	body := open(twoTokens(), upstreamRequest(ctx, "good:80"))
	defer body.Close()
	stream(body).ServeHTTP(w, nil)
}

func TestGatewayCountsOnceAndSeesItsDelay(t *testing.T) {
	// Its first attempt fails after 40 ms, which is not the gateway's doing.
	gateway := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		time.Sleep(ms(7))
		busy := roundTripFunc(func(r *http.Request) (*http.Response, error) {
			time.Sleep(ms(40))
			return jsonReply(http.StatusServiceUnavailable, "{}").RoundTrip(r)
		})
		call(busy, upstreamRequest(r.Context(), "busy:80"))
		relay(r.Context(), w)
	})
	for _, path := range []string{chat, "/a/route/of/my/own"} {
		t.Run(path, func(t *testing.T) {
			m := measureOnFakeClock(t, func() {
				r := postTo(path)
				r.Header.Set("X-Request-Id", "abc")
				serve(gateway, r)
			})
			equal(t, "requests", m.requests(), profile.Requests{OK: 1})
			equal(t, "tokens", m.Throughput.OutputTokens, 2)
			equal(t, "TTFT", figure(m.Throughput, "ttft_ms.max"), "147")
			equal(t, "added", figure(m.Throughput, "added_ms.max"), "7")
			equal(t, "upstream calls", m.Upstream.Requests, profile.Requests{OK: 1, Failed: 1})

			var backends []string
			for _, r := range m.records {
				if r.Upstream {
					equal(t, "a call's parent", r.ParentID, "abc")
				}
				backends = append(backends, r.Attrs.Get("backend"))
			}
			equal(t, "backends", strings.Join(backends, " "), "busy:80 good:80 good:80")
		})
	}
}

func TestCallsCountInPlaceOfAReplyThatIsNotTokens(t *testing.T) {
	agent := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		call(twoTokens(), upstreamRequest(r.Context(), "a"))
		_, _ = io.WriteString(w, "working")
		call(twoTokens(), upstreamRequest(r.Context(), "a"))
	})
	m := measureOnFakeClock(t, func() { serve(agent, postTo("/agent")) })
	equal(t, "requests", m.requests(), profile.Requests{OK: 2})
	equal(t, "tokens", m.Throughput.OutputTokens, 4)
}

func TestNewContextTiesACallToATimer(t *testing.T) {
	m := measureOnFakeClock(t, func() {
		turn := scope.NewTokenTimer()
		turn.SetID("turn-1")
		ctx := scopehttp.NewContext(context.Background(), turn)
		equal(t, "Timer", scopehttp.Timer(ctx), turn)
		call(twoTokens(), upstreamRequest(ctx, "a"))
		turn.Add(2)
		turn.End()
	})
	equal(t, "requests", m.requests(), profile.Requests{OK: 1})
	equal(t, "tokens", m.Throughput.OutputTokens, 2)
	equal(t, "the call's parent", m.records[0].ParentID, "turn-1")
}

func TestWithProfile(t *testing.T) {
	gateway := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { relay(r.Context(), w) })
	var own *profile.Run
	current := measureOnFakeClock(t, func() {
		mine := scope.Start(t.TempDir(), scope.WithGPUs("none"))
		defer mine.Stop()
		newer := scope.Start(t.TempDir(), scope.WithGPUs("none"))
		defer newer.Stop()
		serve(gateway, postTo(chat), scopehttp.WithProfile(mine))
		call(jsonReply(http.StatusOK, `{"usage":{"prompt_tokens":3}}`), postTo("/v1/embeddings"), scopehttp.WithProfile(mine))
		call(twoTokens(), postTo(chat), scopehttp.WithProfile(nil))
		testenv.Absent(t, "the current profile's throughput", newer.Report().Throughput)
		own = mine.Report()
	})
	testenv.Absent(t, "the oldest profile's throughput", current.Throughput)
	equal(t, "requests", own.Throughput.Requests, profile.Requests{OK: 1})
	equal(t, "upstream calls", own.Upstream.Requests, profile.Requests{OK: 1})
	testenv.Near(t, "embedded tokens", own.Groups["embedding"].Tokens, 3, 0)
}

func TestAProfileThatStopsDuringARequest(t *testing.T) {
	measure(t, func(p *scope.Profile) {
		gateway := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			testenv.Check(p.Stop())
			scopehttp.Timer(r.Context()).SetAttr("tenant", "acme")
			stream(split(token+done, 99)).ServeHTTP(w, r)
		})
		equal(t, "the body", serve(gateway, postTo("/mine")), token+done)
		equal(t, "the body, after the stop", serve(gateway, postTo(chat), scopehttp.WithProfile(p)), token+done)
	})
}

func TestHandlerReachesItsTimer(t *testing.T) {
	handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		timer := scopehttp.Timer(r.Context())
		time.Sleep(ms(30))
		timer.Admit()
		for range 3 {
			time.Sleep(ms(10))
			timer.Token() // The same token must not count again on the wire.
			_, _ = io.WriteString(flushing{w}, token)
		}
		_, _ = io.WriteString(w, done)
	})
	m := measureOnFakeClock(t, func() {
		for _, path := range []string{chat, "/mine"} {
			serve(handler, postTo(path), scopehttp.WithLabel(func(r *http.Request) string { return r.URL.Path }))
		}
	})
	for _, label := range []string{chat, "/mine"} {
		g := m.Labels[label]
		equal(t, label+": tokens", g.OutputTokens, 3)
		equal(t, label+": queue", g.QueueMS.Max, 30)
		equal(t, label+": prefill", g.PrefillMS.Max, 10)
	}
	scopehttp.Timer(context.Background()).Token()
}

func TestMiddlewareThatAsksForTheTimerMakesNoRequest(t *testing.T) {
	auth := func(next http.Handler) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			timer := scopehttp.Timer(r.Context())
			timer.SetAttr("tenant", "acme")
			timer.SetLabel("acme")
			next.ServeHTTP(w, r)
		})
	}
	m := measureOnFakeClock(t, func() {
		serve(auth(jsonReply(http.StatusOK, `{"data":[]}`)), httptest.NewRequest(http.MethodGet, "/v1/models", nil))
		serve(auth(jsonReply(http.StatusUnauthorized, `{}`)), postTo("/v1/files"))
		serve(auth(twoTokens()), postTo("/mine"))
	})
	equal(t, "requests", m.requests(), profile.Requests{OK: 1})
	equal(t, "tenant", m.only(t).Attrs.Get("tenant"), "acme")
}

func TestFailuresOnARouteOfOnesOwn(t *testing.T) {
	m := measureOnFakeClock(t, func() {
		serve(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
			scopehttp.Timer(r.Context()).Fail(errors.New("no slot"))
		}), postTo("/mine"))

		// Once a route has streamed tokens, its failures are those of requests.
		replies := []reply{twoTokens(), jsonReply(http.StatusTooManyRequests, "{}")}
		handler := scopehttp.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			replies[0].ServeHTTP(w, r)
			replies = replies[1:]
		}))
		handler.ServeHTTP(httptest.NewRecorder(), postTo("/mine"))
		handler.ServeHTTP(httptest.NewRecorder(), postTo("/mine"))
	})
	equal(t, "requests", m.requests(), profile.Requests{OK: 1, Failed: 2})
	equal(t, "429s", m.Throughput.Errors["429"], 1)
}

func TestAProgramThatCountsPlainTextCountsItOnce(t *testing.T) {
	for name, headComesFirst := range map[string]bool{"the head, then the call": true, "the call, then the head": false} {
		handler := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if headComesFirst {
				w.WriteHeader(http.StatusOK)
			}
			body := open(twoTokens(), upstreamRequest(r.Context(), "a"))
			defer body.Close()
			for range 2 {
				testenv.Must(body.Read(make([]byte, 4096)))
				_, _ = io.WriteString(flushing{w}, " word")
				scopehttp.Timer(r.Context()).Token()
			}
		})
		m := measureOnFakeClock(t, func() { serve(handler, postTo("/mine")) })
		equal(t, name+": requests", m.requests(), profile.Requests{OK: 1})
		equal(t, name+": tokens", m.Throughput.OutputTokens, 2)
	}
}

func TestTransportCanBeTheDefault(t *testing.T) {
	original := http.DefaultTransport
	defer func() { http.DefaultTransport = original }()
	m := measureOnFakeClock(t, func() {
		http.DefaultTransport = twoTokens()
		http.DefaultTransport = scopehttp.Transport(nil)
		// This wraps the default once more.
		call(nil, postTo(chat))
	})
	equal(t, "requests", m.requests(), profile.Requests{OK: 1})
}
