package scopehttp_test

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/textproto"
	"os"
	"strconv"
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

// Each capture is of 8 tokens. The prompts' lengths are the engines' own.
func TestCapturedStreams(t *testing.T) {
	for name, c := range map[string]struct {
		path    string
		prompt  float64
		failure string
	}{
		"llama-chat": {chat, 19, ""}, "llama-chat-usage": {chat, 19, ""}, "llama-chat-pertoken": {chat, 19, ""}, "llama-chat-nostream": {chat, 19, ""},
		"llama-completions": {"/v1/completions", 4, ""}, "llama-messages": {"/v1/messages", 19, ""},
		"llama-native": {"/completion", 4, ""}, "llama-responses": {"/v1/responses", 19, ""},
		"ollama-chat": {"/api/chat", 55, ""}, "ollama-generate": {"/api/generate", 55, ""}, "ollama-generate-cold": {"/api/generate", 55, ""},
		"ollama-messages": {"/v1/messages", 55, ""}, "ollama-oai-chat": {chat, 0, ""}, "ollama-oai-chat-usage": {chat, 55, ""},
		"ollama-oai-completions": {"/v1/completions", 0, ""}, "ollama-responses": {"/v1/responses", 55, ""},
		"llama-err-toolong": {chat, 0, "HTTP 400 exceed_context_size_error"}, "ollama-err-unknown-model": {"/api/chat", 0, "HTTP 404"},
	} {
		r := textproto.NewReader(bufio.NewReader(strings.NewReader(string(testenv.Must(os.ReadFile("testdata/" + name + ".http"))))))
		status := testenv.Must(strconv.Atoi(strings.Fields(testenv.Must(r.ReadLine()))[1]))
		kind := testenv.Must(r.ReadMIMEHeader()).Get("Content-Type")
		body := string(testenv.Must(io.ReadAll(r.R)))
		for wrapper, pass := range wrappers {
			t.Run(name+" "+wrapper, func(t *testing.T) {
				const sizes = 64 // the last is the whole body
				g := measure(t, func(*scope.Profile) {
					for size := 1; size <= sizes; size++ {
						if got := pass(c.path, reply{status, kind, split(body, size+size/sizes<<20)}); got != body {
							t.Fatalf("in pieces of %d, the body changed", size)
						}
					}
				}).Throughput
				if c.failure != "" {
					if g.Requests != (profile.Requests{Failed: sizes}) || g.FirstError != c.failure || g.LatencyMS != nil {
						t.Errorf("got %+v", g)
					}
					return
				}
				if g.Requests != (profile.Requests{OK: sizes}) || g.OutputTokens != 8*sizes {
					t.Errorf("%+v with %d tokens", g.Requests, g.OutputTokens)
				}
				if c.prompt > 0 {
					testenv.Near(t, "prompt tokens", g.PromptTokens, c.prompt*sizes, 0)
				} else {
					testenv.Absent(t, "prompt tokens", g.PromptTokens)
				}
				if strings.HasSuffix(name, "nostream") {
					testenv.Absent(t, "TTFT", g.TTFTMS)
				} else {
					testenv.Near(t, "gaps", &g.ITLMS.Count, 7*(sizes-1), 0)
				}
			})
		}
	}
}

// timed gives each event at its time, in ms since the call.
func timed(events ...any) io.Reader {
	start := time.Now()
	return &pieces{next: func() (event string) {
		if len(events) > 0 {
			time.Sleep(time.Until(start.Add(time.Duration(events[0].(int)) * time.Millisecond)))
			event, events = events[1].(string), events[2:]
		}
		return event
	}}
}

func TestKnownTimes(t *testing.T) {
	event := func(json string) string { return "data: " + json + "\n\n" }
	for wrapper, pass := range wrappers {
		for _, path := range []string{chat, "/a/route/of/my/own"} {
			synctest.Test(t, func(t *testing.T) {
				run := measure(t, func(*scope.Profile) {
					pass(path, stream(timed(
						5, event(`{"choices":[{"delta":{"role":"assistant"}}]}`), 100, event(`{"choices":[{"delta":{"reasoning":"hm"}}]}`),
						120, token, 180, token+token+token, 190, event(`{"choices":[{"delta":{},"finish_reason":"stop"}]}`),
						200, event(`{"choices":[],"usage":{"completion_tokens":5}}`)+done)))
				})
				g := run.Throughput
				if got := fmt.Sprint(g.TTFTMS.Max, g.TTFOMS.Max, g.ITLMS.Min, g.ITLMS.Max, g.TPOTMS.Max, g.LatencyMS.Max, g.WallS, run.Labels["tiny.gguf"].WallS); got != "100 120 20 60 20 200 0.2 0.2" {
					t.Errorf("%s at %s: got %s", wrapper, path, got)
				}
			})
		}
	}
}

func TestOutcomes(t *testing.T) {
	for name, c := range map[string]struct {
		path, body string
		want       profile.Requests
	}{
		"an error event":               {chat, token + `data: {"error":{"type":"overloaded","message":"your secret prompt"}}` + "\n\n" + done, profile.Requests{Failed: 1}},
		"cut between events":           {chat, token + token, profile.Requests{Failed: 1}},
		"cut within one":               {chat, token[:40], profile.Requests{Failed: 1}},
		"cut after one of two choices": {chat, `data: {"choices":[{"text":"a","finish_reason":"stop"}]}` + "\n\n" + token[:40], profile.Requests{Failed: 1}},
		"no token":                     {chat, done, profile.Requests{Empty: 1}},
		"a malformed event":            {chat, token + "data: {]]\x00\n\n" + token + done, profile.Requests{OK: 1}},
		"an event of 8 MiB":            {chat, strings.Replace(token, "word", strings.Repeat("x", 8<<20), 1) + done, profile.Requests{OK: 1}},
		"other events":                 {"/news", strings.Repeat(`data: {"type":"story","content":"x","message":{"text":"y"}}`+"\n\n", 20), profile.Requests{}},
	} {
		for wrapper, pass := range wrappers {
			run := measure(t, func(*scope.Profile) {
				if pass(c.path, stream(split(c.body, 4096))) != c.body {
					t.Errorf("%s: the body changed", name)
				}
			})
			g := *cmp.Or(run.Throughput, &profile.Throughput{})
			if g.Requests != c.want || (g.TTFTMS != nil) != (c.want.OK > 0) || strings.Contains(g.FirstError, "secret") {
				t.Errorf("%s through %s: got %+v", name, wrapper, g)
			}
		}
	}
}

func TestEmbeddingsAreAPhase(t *testing.T) {
	for wrapper, pass := range wrappers {
		synctest.Test(t, func(t *testing.T) {
			run := measure(t, func(*scope.Profile) {
				pass("/v1/embeddings", reply{200, "application/json", timed(30, `{"data":[{"embedding":[1,2]}],"usage":{"prompt_tokens":12}}`)})
				pass("/v1/rerank", reply{200, "application/json", timed(10, `{"results":[],"usage":{"total_tokens":40}}`)})
			})
			if e, r := run.Groups["embedding"], run.Groups["rerank"]; *e.Tokens != 12 || e.DurationMS.Max != 30 || *r.Tokens != 40 || run.Throughput != nil {
				t.Errorf("%s:\n%v", wrapper, run)
			}
		})
	}
}

func TestHandlerReachesItsTimer(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		handler := scopehttp.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			timer := scopehttp.Timer(r.Context())
			time.Sleep(30 * time.Millisecond)
			timer.Admit()
			for range 3 {
				time.Sleep(10 * time.Millisecond)
				timer.Token() // the same token must not count again on the wire
				_, _ = io.WriteString(w, token)
			}
			_, _ = io.WriteString(w, done)
		}), scopehttp.WithLabel(func(r *http.Request) string { return r.URL.Path }))
		run := measure(t, func(*scope.Profile) {
			for _, path := range []string{chat, "/mine"} {
				handler.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, path, nil))
			}
		})
		for _, label := range []string{chat, "/mine"} {
			if g := run.Labels[label]; g.OutputTokens != 3 || g.QueueMS.Max != 30 || g.PrefillMS.Max != 10 {
				t.Errorf("%s: %+v", label, g)
			}
		}
	})
	scopehttp.Timer(context.Background()).Token()
}

func TestGatewayCountsOnceAndSeesItsDelay(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		gateway := scopehttp.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			time.Sleep(7 * time.Millisecond)
			call := httptest.NewRequestWithContext(r.Context(), http.MethodPost, chat, nil)
			resp := testenv.Must(scopehttp.Transport(stream(timed(100, token, 110, token+done))).RoundTrip(call)) //nolint:bodyclose // it is closed below
			defer resp.Body.Close()
			scopehttp.Timer(r.Context()).Admit()
			stream(resp.Body).ServeHTTP(w, r)
		}))
		serve := func(path string) *profile.Run {
			return measure(t, func(*scope.Profile) {
				gateway.ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, path, nil))
			})
		}
		run := serve(chat)
		if g := run.Throughput; g.OutputTokens != 2 || g.TTFTMS.Max != 107 || g.AddedMS.Max != 7 || run.Upstream.TTFTMS.Max != 100 {
			t.Errorf("got\n%v", run)
		}
		testenv.Near(t, "tokens on a route of its own", &serve("/ask").Throughput.OutputTokens, 2, 0)
	})
}

func TestDecoderThatNeverReadsToTheEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		run := measure(t, func(*scope.Profile) {
			resp := post(&http.Client{Transport: scopehttp.Transport(reply{200, "application/json", timed(30, `{"choices":[],"usage":{"completion_tokens":3}}`)})}, "http://engine"+chat, "")
			defer resp.Body.Close()
			testenv.Check(json.NewDecoder(resp.Body).Decode(&struct{}{}))
			time.Sleep(time.Second)
		})
		testenv.Near(t, "latency", &run.Throughput.LatencyMS.Max, 30, 0)
	})
}

func TestBeneathMiddlewareThatCompresses(t *testing.T) {
	run := measure(t, func(*scope.Profile) {
		w := httptest.NewRecorder()
		w.Header().Set("Content-Encoding", "gzip")
		scopehttp.Handler(stream(split(token+token+done, 9))).ServeHTTP(w, httptest.NewRequest(http.MethodPost, chat, nil))
	})
	testenv.Near(t, "tokens", &run.Throughput.OutputTokens, 2, 0)
}

func TestThousandOpenStreams(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const streams, tokens = 1000, 50
		run := measure(t, func(*scope.Profile) {
			var wg sync.WaitGroup
			for i := range streams {
				var events []any
				for n := range tokens {
					events = append(events, 10*n+i%10, token)
				}
				wg.Go(func() {
					wrappers[[]string{"Handler", "Transport"}[i%2]](chat, stream(timed(append(events, 600, done)...)))
				})
			}
			wg.Wait()
		})
		if g := run.Throughput; g.OutputTokens != streams*tokens || g.ITLMS.Count != streams*(tokens-1) || g.ITLMS.Max != 10 {
			t.Errorf("got\n%v", run)
		}
	})
}

type discard struct{ http.ResponseWriter }

func (discard) Write(p []byte) (int, error) { return len(p), nil }

// The writer and the reader beneath cost next to nothing, so this is the wrappers' own.
func BenchmarkChunk(b *testing.B) {
	defer scope.Start(b.TempDir()).Stop()
	chunk, request := []byte(token), httptest.NewRequest(http.MethodPost, chat, nil)
	b.Run("Handler", func(b *testing.B) {
		b.ReportAllocs()
		scopehttp.Handler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			for b.Loop() {
				_, _ = w.Write(chunk)
			}
		})).ServeHTTP(discard{httptest.NewRecorder()}, request)
	})
	b.Run("Transport", func(b *testing.B) {
		b.ReportAllocs()
		resp := testenv.Must(scopehttp.Transport(stream(&pieces{next: func() string { return token }})).RoundTrip(request)) //nolint:bodyclose // it is closed below
		defer resp.Body.Close()
		for b.Loop() {
			_, _ = resp.Body.Read(chunk)
		}
	})
}
