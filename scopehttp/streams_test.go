package scopehttp_test

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/textproto"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
	"github.com/scope/scope/scopehttp"
)

// A capture is a response of a real engine, from testdata.
type capture struct {
	status      int
	contentType string
	body        string
}

func readCapture(name string) capture {
	file := string(testenv.Must(os.ReadFile("testdata/" + name + ".http")))
	r := textproto.NewReader(bufio.NewReader(strings.NewReader(file)))
	statusLine := testenv.Must(r.ReadLine())
	header := testenv.Must(r.ReadMIMEHeader())
	return capture{
		status:      testenv.Must(strconv.Atoi(strings.Fields(statusLine)[1])),
		contentType: header.Get("Content-Type"),
		body:        string(testenv.Must(io.ReadAll(r.R))),
	}
}

// Each capture is of 8 tokens. The prompts' lengths are the engines' own.
func TestCapturedStreams(t *testing.T) {
	cases := []struct {
		name, path string
		prompt     int64
		failure    string
	}{
		{name: "llama-chat", path: chat, prompt: 19},
		{name: "llama-chat-usage", path: chat, prompt: 19},
		{name: "llama-chat-pertoken", path: chat, prompt: 19},
		{name: "llama-chat-nostream", path: chat, prompt: 19},
		{name: "llama-completions", path: "/v1/completions", prompt: 4},
		{name: "llama-messages", path: "/v1/messages", prompt: 19},
		{name: "llama-native", path: "/completion", prompt: 4},
		{name: "llama-responses", path: "/v1/responses", prompt: 19},
		{name: "llama-err-toolong", path: chat, failure: "HTTP 400 exceed_context_size_error"},
		{name: "ollama-chat", path: "/api/chat", prompt: 55},
		{name: "ollama-generate", path: "/api/generate", prompt: 55},
		{name: "ollama-generate-cold", path: "/api/generate", prompt: 55},
		{name: "ollama-messages", path: "/v1/messages", prompt: 55},
		{name: "ollama-oai-chat", path: chat},
		{name: "ollama-oai-chat-usage", path: chat, prompt: 55},
		{name: "ollama-oai-completions", path: "/v1/completions"},
		{name: "ollama-responses", path: "/v1/responses", prompt: 55},
		{name: "ollama-err-unknown-model", path: "/api/chat", failure: "HTTP 404"},
	}
	sizes := []int{1, 2, 3, 7, 64}
	eachWrapper(t, func(t *testing.T, pass wrapper) {
		m := measureOnFakeClock(t, func() {
			for _, c := range cases {
				got := readCapture(c.name)
				for _, size := range sizes {
					body := pass(postTo(c.path), reply{got.status, got.contentType, split(got.body, size)})
					equal(t, c.name+" is unchanged", body == got.body, true)
				}
			}
		})
		equal(t, "requests", len(m.records), len(cases)*len(sizes))
		for i, r := range m.records {
			c := cases[i/len(sizes)]
			equal(t, c.name+": error", r.Error, c.failure)
			equal(t, c.name+": prompt", r.PromptTokens, c.prompt)
			if c.failure != "" {
				continue
			}
			equal(t, c.name+": output", r.OutputTokens, 8)
			if !strings.HasSuffix(c.name, "nostream") {
				equal(t, c.name+": chunks", r.Chunks, 8)
			}
		}
	})
}

// Each file in testdata/cases is a stream that once gave a wrong figure. A line
// that starts with a number is sent that many milliseconds after the request.
// The line "want" has the right figures, where "-" means absent.
func TestCases(t *testing.T) {
	for _, file := range testenv.Must(filepath.Glob("testdata/cases/*.stream")) {
		var script []at
		var wants []string
		for line := range strings.Lines(string(testenv.Must(os.ReadFile(file)))) {
			first, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
			if first == "want" {
				wants = strings.Fields(rest)
			} else if when, err := strconv.Atoi(first); err == nil {
				script = append(script, at{when, strings.ReplaceAll(rest, `\n`, "\n")})
			}
		}
		t.Run(filepath.Base(file), func(t *testing.T) {
			eachWrapper(t, func(t *testing.T, pass wrapper) {
				m := measureOnFakeClock(t, func() { pass(postTo(chat), stream(timed(script...))) })
				equal(t, "requests", m.requests(), profile.Requests{OK: 1})
				for _, want := range wants {
					key, value, _ := strings.Cut(want, "=")
					equal(t, key, figure(m.Throughput, key), value)
					if value == "-" {
						testenv.Mentions(t, m.Notes, "burst")
					}
				}
			})
		})
	}
}

// figure returns what run.json has at a dotted key under throughput, or "-".
func figure(g *profile.Throughput, key string) string {
	raw := json.RawMessage(testenv.Must(json.Marshal(g)))
	for name := range strings.SplitSeq(key, ".") {
		var object map[string]json.RawMessage
		testenv.Check(json.Unmarshal(raw, &object))
		raw = object[name]
		if raw == nil {
			return "-"
		}
	}
	return strings.Trim(string(raw), `"`)
}

func TestKnownTimes(t *testing.T) {
	script := []at{
		{5, event(`{"choices":[{"delta":{"role":"assistant"}}]}`)},
		{100, event(`{"choices":[{"delta":{"reasoning":"hm"}}]}`)},
		{120, token},
		{180, token + token + token},
		{190, event(`{"choices":[{"delta":{},"finish_reason":"stop"}]}`)},
		{200, event(`{"choices":[],"usage":{"completion_tokens":5}}`) + done},
	}
	want := map[string]string{
		"ttft_ms.max": "100", "ttfo_ms.max": "120", "itl_ms.min": "20", "itl_ms.max": "60",
		"tpot_ms.max": "20", "latency_ms.max": "200", "wall_s": "0.2",
	}
	eachWrapper(t, func(t *testing.T, pass wrapper) {
		for _, path := range []string{chat, "/a/route/of/my/own"} {
			m := measureOnFakeClock(t, func() { pass(postTo(path), stream(timed(script...))) })
			for key, value := range want {
				equal(t, path+": "+key, figure(m.Throughput, key), value)
			}
			equal(t, path+": the label's time", m.Labels["tiny.gguf"].WallS, 0.2)
		}
	})
}

func TestOutcomes(t *testing.T) {
	const finish = `{"choices":[{"index":0,"text":"a","finish_reason":"stop"}]}`
	cases := map[string]struct {
		body          string
		outcome, kind string
	}{
		"an error event": {
			token + event(`{"error":{"type":"overloaded","message":"your secret prompt"}}`) + done, "failed", "overloaded",
		},
		"cut between events": {token + token, "failed", "cut_short"},
		"cut within one":     {token[:40], "failed", "cut_short"},
		"one of two choices is cut": {
			event(`{"choices":[{"index":1,"text":"a"}]}`) + event(finish) + done, "failed", "cut_short",
		},
		"no token":          {done, "empty", ""},
		"a malformed event": {token + "data: {]]\x00\n\n" + token + done, "ok", ""},
		"an event of 8 MiB": {strings.Replace(token, "word", strings.Repeat("x", 8<<20), 1) + done, "ok", ""},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			eachWrapper(t, func(t *testing.T, pass wrapper) {
				m := measureOnFakeClock(t, func() {
					equal(t, "the body is unchanged", pass(postTo(chat), stream(split(c.body, 4096))) == c.body, true)
				})
				r := m.only(t)
				equal(t, "outcome", r.Outcome, c.outcome)
				equal(t, "kind", r.ErrorKind, c.kind)
				equal(t, "the error quotes the server", strings.Contains(r.Error, "secret"), false)
			})
		})
	}
}

func TestWhatIsNotUnderstoodLeavesANote(t *testing.T) {
	cases := map[string]struct {
		path  string
		reply func() reply
		want  profile.Requests
		note  string
	}{
		"an unknown format on a known route": {
			chat, func() reply { return stream(split(event(`{"tok":"a"}`)+done, 99)) },
			profile.Requests{Empty: 1}, "cannot read",
		},
		"an unknown format on an unknown route": {
			"/v9/infer", func() reply { return stream(split(strings.Repeat(event(`{"model":"m","piece":"a"}`), 40), 99)) },
			profile.Requests{}, "looked like inference",
		},
		"an unknown kind of delta": {
			chat, func() reply {
				return stream(split(event(`{"choices":[{"delta":{"song":"a"}}],"usage":null}`)+
					event(`{"choices":[],"usage":{"completion_tokens":9}}`)+done, 99))
			},
			profile.Requests{OK: 1}, "showed none",
		},
		"a whole reply without a usage": {
			chat, func() reply { return jsonReply(http.StatusOK, `{"choices":[{"message":{"content":"a b"}}]}`) },
			profile.Requests{OK: 1}, "not streamed and gave no token count",
		},
		"sentences without a usage": {
			chat, func() reply {
				return stream(split(strings.Repeat(event(`{"choices":[{"text":"one two three"}]}`), 3)+done, 9))
			},
			profile.Requests{OK: 1}, "counted too low",
		},
	}
	for name, c := range cases {
		t.Run(name, func(t *testing.T) {
			eachWrapper(t, func(t *testing.T, pass wrapper) {
				m := measureOnFakeClock(t, func() { pass(postTo(c.path), c.reply()) })
				equal(t, "requests", m.requests(), c.want)
				testenv.Mentions(t, m.Notes, c.note)
			})
		})
	}
}

func TestOtherTrafficIsNotCounted(t *testing.T) {
	news := strings.Repeat(event(`{"type":"story","content":"x","message":{"text":"y"}}`), 40)
	eachWrapper(t, func(t *testing.T, pass wrapper) {
		m := measureOnFakeClock(t, func() {
			pass(postTo("/news"), stream(split(news, 99)))
			pass(postTo("/v1/files"), jsonReply(http.StatusUnauthorized, `{"error":{"type":"no"}}`))
			pass(postTo(chat), jsonReply(http.StatusTemporaryRedirect, ""))
			pass(httptest.NewRequest(http.MethodGet, chat, nil), jsonReply(http.StatusOK, `{"data":[]}`))
		})
		equal(t, "requests", m.requests(), profile.Requests{})
		equal(t, "a note on the stream", strings.Contains(fmt.Sprint(m.Notes), "inference"), false)
	})
}

func TestEmbeddingsAreAPhase(t *testing.T) {
	eachWrapper(t, func(t *testing.T, pass wrapper) {
		m := measureOnFakeClock(t, func() {
			embedding := timed(at{30, `{"data":[{"embedding":[1,2]}],"usage":{"prompt_tokens":12}}`})
			pass(postTo("/v1/embeddings"), reply{http.StatusOK, "application/json", embedding})
			pass(postTo("/v1/rerank"), jsonReply(http.StatusOK, `{"results":[],"usage":{"total_tokens":40}}`))
		})
		testenv.Near(t, "embedded tokens", m.Groups["embedding"].Tokens, 12, 0)
		equal(t, "its duration", m.Groups["embedding"].DurationMS.Max, 30)
		testenv.Near(t, "reranked tokens", m.Groups["rerank"].Tokens, 40, 0)
		testenv.Absent(t, "throughput", m.Throughput)
	})
}

func TestFailedEmbeddingIsAFailedRequest(t *testing.T) {
	eachWrapper(t, func(t *testing.T, pass wrapper) {
		m := measureOnFakeClock(t, func() {
			pass(postTo("/v1/embeddings"), jsonReply(http.StatusTooManyRequests, `{"error":{"type":"rate_limit"}}`))
		})
		equal(t, "requests", m.requests(), profile.Requests{Failed: 1})
		equal(t, "kind", m.only(t).ErrorKind, "429")
	})
}

func TestDecoderThatNeverReadsToTheEnd(t *testing.T) {
	m := measureOnFakeClock(t, func() {
		engine := reply{http.StatusOK, "application/json", timed(at{30, `{"choices":[],"usage":{"completion_tokens":3}}`})}
		resp := post(&http.Client{Transport: scopehttp.Transport(engine)}, "http://engine"+chat, "")
		defer resp.Body.Close()
		testenv.Check(json.NewDecoder(resp.Body).Decode(&struct{}{}))
		time.Sleep(time.Second)
	})
	equal(t, "latency", m.only(t).Latency(), ms(30))
}

func TestBeneathMiddlewareThatCompresses(t *testing.T) {
	m := measureOnFakeClock(t, func() {
		w := httptest.NewRecorder()
		w.Header().Set("Content-Encoding", "gzip")
		scopehttp.Handler(stream(split(token+token+done, 9))).ServeHTTP(w, postTo(chat))
	})
	equal(t, "tokens", m.only(t).OutputTokens, 2)
}

func TestThousandOpenStreams(t *testing.T) {
	const streams, tokens = 1000, 20
	m := measureOnFakeClock(t, func() {
		var wg sync.WaitGroup
		for i := range streams {
			var script []at
			for n := range tokens {
				script = append(script, at{10*n + i%10, token})
			}
			script = append(script, at{600, done})
			wg.Go(func() {
				if i%2 == 0 {
					serve(stream(timed(script...)), postTo(chat))
				} else {
					call(stream(timed(script...)), postTo(chat))
				}
			})
		}
		wg.Wait()
	})
	equal(t, "tokens", m.Throughput.OutputTokens, streams*tokens)
	equal(t, "gaps", m.Throughput.ITLMS.Count, streams*(tokens-1))
	equal(t, "the longest gap", m.Throughput.ITLMS.Max, 10)
}

type discard struct{ http.ResponseWriter }

func (discard) Write(p []byte) (int, error) { return len(p), nil }
func (discard) Flush()                      {}

// The writer and the reader beneath cost next to nothing, so this is the wrappers' own cost.
func BenchmarkChunk(b *testing.B) {
	defer scope.Start(b.TempDir()).Stop()
	chunk := []byte(token)
	b.Run("Handler", func(b *testing.B) {
		b.ReportAllocs()
		scopehttp.Handler(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			flusher := w.(http.Flusher)
			for b.Loop() {
				_, _ = w.Write(chunk)
				flusher.Flush()
			}
		})).ServeHTTP(discard{httptest.NewRecorder()}, postTo(chat))
	})
	b.Run("Transport", func(b *testing.B) {
		b.ReportAllocs()
		endless := stream(&pieces{next: func() string { return token }})
		resp := post(&http.Client{Transport: scopehttp.Transport(endless)}, "http://engine"+chat, "")
		defer resp.Body.Close()
		for b.Loop() {
			_, _ = resp.Body.Read(chunk)
		}
	})
}
