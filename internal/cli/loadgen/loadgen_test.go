package loadgen

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"

	"github.com/scope/scope/internal/testkit/fakeserver"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/phase"
	"github.com/scope/scope/profile"
)

func TestMain(m *testing.M) {
	testenv.Main(m, map[string]func([]string){"server": func([]string) { fakeserver.Main() }})
}

func drain(r *phase.Recorder) (b profile.Batch) {
	r.Drain(func(rec profile.Record) {
		if rec.Batch != nil {
			b = *rec.Batch
		}
	})
	return b
}

func send(t *testing.T, c Config, handler http.Handler, n int) (profile.Batch, error) {
	server := httptest.NewServer(handler)
	defer server.Close()
	r := phase.NewRecorder(nil)
	c.API = "chat"
	c.OutputTokens = 3
	c.PromptTokens = 20
	if c.Timeout == 0 {
		c.Timeout = time.Minute
	}
	l := New(c, server.URL, r)
	defer l.Close()
	err := l.Send(t.Context(), n)
	return drain(r), err
}

func TestConcurrencyIsKeptAndPromptsDiffer(t *testing.T) {
	var mu sync.Mutex
	starts := map[string]bool{}
	var first sync.WaitGroup
	first.Add(4)
	b, err := send(t, Config{Concurrency: 4}, &fakeserver.Server{Before: func(n int, body []byte) {
		if n < 4 { // none is answered until all are open
			first.Done()
			first.Wait()
		}
		var request struct{ Messages []struct{ Content string } }
		testenv.Check(json.Unmarshal(body, &request))
		mu.Lock()
		defer mu.Unlock()
		starts[strings.Join(strings.Fields(request.Messages[0].Content)[:8], " ")] = true
	}}, 30)
	if err != nil || b.Requests.Requests.OK != 30 || b.Requests.OutputTokens != 90 || len(starts) != 30 {
		t.Errorf("%v, with %+v and %d distinct starts", err, b.Requests.Requests, len(starts))
	}
}

// No sender keeps up with this rate, so only the schedule can have these starts.
func TestRateIsTimedFromWhenARequestWasDue(t *testing.T) {
	b, err := send(t, Config{Rate: 1e6}, &fakeserver.Server{}, 200)
	var starts []time.Duration
	for _, r := range b.Listed {
		starts = append(starts, time.Duration(r.Start))
	}
	slices.Sort(starts)
	// The middle hundred are due 1 µs apart on average.
	if spread := starts[150] - starts[50]; err != nil || spread < 60*time.Microsecond || spread > 150*time.Microsecond {
		t.Errorf("%v, with the middle hundred over %v", err, spread)
	}
}

func TestFailures(t *testing.T) {
	const token = `data: {"choices":[{"delta":{"content":"a"}}]}` + "\n\n"
	says := func(s string) http.HandlerFunc {
		return func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, s) }
	}
	hang := func(_ http.ResponseWriter, r *http.Request) {
		_, _ = io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}
	cases := []struct {
		handler       http.HandlerFunc
		timeout       time.Duration
		message, kind string
	}{
		{http.NotFound, 0, "HTTP 404", "404"},
		{says(token), 0, "cut short", "cut_short"},
		{says(token + `data: {"error":{"type":"overload"}}` + "\n\n"), 0, "an error: overload", "overload"},
		{says(token + `data: {"choices":[{"delta":{},"finish_reason":"abort"}]}` + "\n\n"), 0, "an error: abort", "abort"},
		{says("<html>"), 0, "not in OpenAI's", "unknown_format"},
		{hang, 10 * time.Millisecond, "no whole reply in 10ms", "timeout"},
	}
	for _, c := range cases {
		b, err := send(t, Config{Concurrency: 1, Timeout: c.timeout}, c.handler, 5)
		g := b.Requests.Throughput()
		if err == nil || !strings.Contains(err.Error(), c.message) || g.Requests.Failed != 1 || g.Errors[c.kind] != 1 {
			t.Errorf("got %v with %+v and %v, want %q once, as %s", err, g.Requests, g.Errors, c.message, c.kind)
		}
	}
}

const promptFile = `{"prompt": "café", "max_tokens": 3, "id": 1}

"bare"
{"messages": [{}]}`

func TestPromptFiles(t *testing.T) {
	want := []Prompt{{Text: "café", MaxTokens: 3}, {Text: "bare"}, {Messages: []json.RawMessage{[]byte("{}")}}}
	windows := strings.ReplaceAll(promptFile, "\n", "\r\n")
	utf16 := testenv.Must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows))
	for _, file := range []string{promptFile, "\uFEFF" + windows, utf16} {
		if got, err := parsePrompts(strings.NewReader(file)); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q gave %v, %v", file, got, err)
		}
	}
	refused := map[string]string{
		"":              "no prompts",
		"\n{}":          "line 2: write each",
		`"a"` + "\n[1]": "line 2",
		"\"caf\xe9\"":   "not UTF-8",
	}
	for file, why := range refused {
		if _, err := parsePrompts(strings.NewReader(file)); err == nil || !strings.Contains(err.Error(), why) {
			t.Errorf("%q gave %v, want %q", file, err, why)
		}
	}
}

func FuzzPrompts(f *testing.F) {
	f.Add(promptFile)
	f.Fuzz(func(t *testing.T, file string) {
		prompts, err := parsePrompts(strings.NewReader(file))
		l := New(Config{API: "chat", Prompts: prompts}, "", nil)
		if err == nil && !json.Valid(l.next()) {
			t.Error("the request is not JSON")
		}
	})
}

// The server is another process, and times its own writes. The metrics are the
// load's figures less the server's, in milliseconds.
func Benchmark256Streams(b *testing.B) {
	listener := testenv.Must(net.Listen("tcp", "127.0.0.1:0"))
	address := listener.Addr().(*net.TCPAddr)
	testenv.Check(listener.Close())
	server := testenv.Child(b, "server", "-port", fmt.Sprint(address.Port), "-ttft=50ms", "-itl=30ms")
	testenv.Check(server.Start())
	b.Cleanup(func() { _ = server.Wait() }) // it reports the kill
	r := phase.NewRecorder(nil)
	ctx := context.Background()
	config := Config{API: "chat", Concurrency: 256, PromptTokens: 128, OutputTokens: 32, Timeout: time.Minute}
	l := New(config, "http://"+address.String(), r)
	for deadline := time.Now().Add(time.Minute); l.Ready(ctx, "/") != nil && time.Now().Before(deadline); {
		time.Sleep(10 * time.Millisecond)
	}
	round := func(n int) (got, sent profile.Throughput) {
		testenv.Check(l.Send(ctx, n))
		resp := testenv.Must(l.do(ctx, http.MethodGet, "/sent", nil)) //nolint:bodyclose // it is closed below
		defer resp.Body.Close()
		testenv.Check(json.NewDecoder(resp.Body).Decode(&sent))
		return drain(r).Requests.Throughput(), sent
	}
	round(256)
	for b.Loop() {
		got, sent := round(1024)
		b.ReportMetric(got.TTFTMS.Mean-sent.TTFTMS.Mean, "ttft-mean-error")
		b.ReportMetric(got.TTFTMS.P50-sent.TTFTMS.P50, "ttft-p50-error")
		b.ReportMetric(got.TTFTMS.P99-sent.TTFTMS.P99, "ttft-p99-error")
		b.ReportMetric(got.ITLMS.Mean-sent.ITLMS.Mean, "itl-mean-error")
		b.ReportMetric(got.ITLMS.P99-sent.ITLMS.P99, "itl-p99-error")
	}
}
