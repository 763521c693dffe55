package frameworks

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/coder/websocket"
	"github.com/gin-gonic/gin"
	"github.com/labstack/echo/v4"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/scope/scope"
	"github.com/scope/scope/profile"
	"github.com/scope/scope/scopehttp"
)

func init() { gin.SetMode(gin.TestMode) }

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

// fakeEngine answers with five tokens. It refuses the prompt "busy", and never
// ends its answer to "endless".
func fakeEngine(t *testing.T) *Engine {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request := string(must(io.ReadAll(r.Body)))
		if strings.Contains(request, "busy") {
			w.WriteHeader(http.StatusTooManyRequests)
			return
		}
		w.Header().Set("Content-Type", "text/event-stream")
		isEndless := strings.Contains(request, "endless")
		for i := 0; r.Context().Err() == nil && (i < 5 || isEndless); i++ {
			fmt.Fprint(flushingWriter{w}, `data: {"model":"m","choices":[{"delta":{"content":" word"}}]}`+"\n\n")
			time.Sleep(time.Millisecond)
		}
		fmt.Fprint(w, `data: {"choices":[],"usage":{"prompt_tokens":9,"completion_tokens":5}}`+"\n\ndata: [DONE]\n\n")
	}))
	t.Cleanup(server.Close)
	return NewEngine(server.URL)
}

// A watch is a profile, and the gateway's requests as they end in it.
type watch struct {
	*scope.Profile
	ended chan profile.Request
}

func startWatch(t *testing.T) watch {
	w := watch{scope.Start(t.TempDir(), scope.WithGPUs("none")), make(chan profile.Request, 16)}
	t.Cleanup(func() { w.Stop() })
	w.Observe(func(_ context.Context, _ time.Time, r profile.Request) {
		if !r.Upstream {
			w.ended <- r
		}
	})
	return w
}

// next waits for a request to end, and checks how.
func (w watch) next(t *testing.T, outcome string) profile.Request {
	t.Helper()
	select {
	case r := <-w.ended:
		equal(t, "outcome", r.Outcome, outcome)
		return r
	case <-time.After(time.Minute):
		t.Fatal("no request ended")
		return profile.Request{}
	}
}

// nextAnswer checks that the next request got the fake engine's whole answer.
func (w watch) nextAnswer(t *testing.T) profile.Request {
	t.Helper()
	r := w.next(t, profile.OutcomeOK)
	equal(t, "output tokens", r.OutputTokens, 5)
	equal(t, "prompt tokens", r.PromptTokens, 9)
	equal(t, "model", r.Attrs.Get("model"), "m")
	_, hasTTFT := r.TTFT()
	equal(t, "it has a TTFT", hasTTFT, true)
	return r
}

func send(t *testing.T, method, url, body string) *http.Response {
	req := must(http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body)))
	req.Header.Set("X-Tenant", "acme")
	return must(http.DefaultClient.Do(req))
}

func fetch(t *testing.T, method, url, body string) {
	resp := send(t, method, url, body)
	defer resp.Body.Close()
	must(io.Copy(io.Discard, resp.Body))
}

func TestHTTPGateways(t *testing.T) {
	gateways := map[string]func(*Engine) http.Handler{
		"gin":  Gin,
		"echo": Echo,
		"echo.WrapMiddleware": func(e *Engine) http.Handler {
			return echoRouter(e, echo.WrapMiddleware(func(next http.Handler) http.Handler { return scopehttp.Handler(next) }))
		},
	}
	for name, gateway := range gateways {
		t.Run(name, func(t *testing.T) {
			w := startWatch(t)
			server := httptest.NewServer(gateway(fakeEngine(t)))
			defer server.Close()

			fetch(t, http.MethodGet, server.URL+"/v1/models", "")
			fetch(t, http.MethodPost, server.URL+ChatPath, "hello")
			equal(t, "tenant", w.nextAnswer(t).Attrs.Get("tenant"), "acme")

			fetch(t, http.MethodPost, server.URL+ChatPath, "busy")
			equal(t, "kind", w.next(t, profile.OutcomeFailed).ErrorKind, "429")

			leaving := send(t, http.MethodPost, server.URL+ChatPath, "endless")
			must(leaving.Body.Read(make([]byte, 1)))
			leaving.Body.Close()
			w.next(t, profile.OutcomeCancelled)

			g := w.Report().Throughput
			equal(t, "requests", g.Requests, profile.Requests{OK: 1, Failed: 1, Cancelled: 1})
			equal(t, "it has added_ms", g.AddedMS != nil, true)
		})
	}
}

func TestGinsOwnContextTiesACall(t *testing.T) {
	w := startWatch(t)
	engine := fakeEngine(t)
	router := gin.New()
	router.POST(ChatPath, func(c *gin.Context) {
		ctx, cancel := context.WithTimeout(c, time.Minute)
		defer cancel()
		resp, err := engine.Forward(ctx, c.Request.Body)
		if err != nil {
			t.Fatal(err)
		}
		defer resp.Body.Close()
		equal(t, "relay", relay(c.Writer, resp), nil)
	})
	scopehttp.Handler(router).ServeHTTP(httptest.NewRecorder(), httptest.NewRequest(http.MethodPost, ChatPath, nil))
	w.nextAnswer(t)
	equal(t, "requests", w.Report().Throughput.Requests, profile.Requests{OK: 1})
}

// flushesPast is what common adapters put in c.Writer: it writes to the writer
// of the middleware, and flushes gin's own.
type flushesPast struct {
	gin.ResponseWriter
	w http.ResponseWriter
}

func (f flushesPast) Write(p []byte) (int, error) { return f.w.Write(p) }

func TestUnderAGinAdapterTimingsAreAbsentWithANote(t *testing.T) {
	for name, swapsWriter := range map[string]bool{"it keeps gin's writer": false, "it swaps Write alone": true} {
		t.Run(name, func(t *testing.T) {
			adapter := func(c *gin.Context) {
				scopehttp.Handler(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
					c.Request = r
					if swapsWriter {
						c.Writer = flushesPast{c.Writer, w}
					}
					c.Next()
				})).ServeHTTP(c.Writer, c.Request)
			}
			w := startWatch(t)
			server := httptest.NewServer(ginRouter(fakeEngine(t), adapter))
			defer server.Close()

			fetch(t, http.MethodPost, server.URL+ChatPath, "hello")
			_, hasTTFT := w.next(t, profile.OutcomeOK).TTFT()
			equal(t, "it has a TTFT", hasTTFT, false)
			fetch(t, http.MethodPost, server.URL+ChatPath, "busy")
			equal(t, "kind", w.next(t, profile.OutcomeFailed).ErrorKind, "429")

			saysWhy := func(note string) bool { return strings.Contains(note, "Wrap the whole router") }
			equal(t, "a note", slices.ContainsFunc(w.Report().Notes, saysWhy), true)
		})
	}
}

func TestGRPC(t *testing.T) {
	w := startWatch(t)
	server := GRPC(fakeEngine(t))
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	go func() { _ = server.Serve(listener) }() // It returns at Stop.
	defer server.Stop()
	conn := must(grpc.NewClient("passthrough:///"+listener.Addr().String(),
		grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy()))
	defer conn.Close()

	// ask reads at most so many messages, and then leaves.
	ask := func(prompt string, messages int) error {
		ctx, leave := context.WithCancel(metadata.AppendToOutgoingContext(t.Context(), "x-request-id", prompt))
		defer leave()
		stream := must(conn.NewStream(ctx, &grpc.StreamDesc{ServerStreams: true}, "/chat.Chat/Generate"))
		err := errors.Join(stream.SendMsg(wrapperspb.String(prompt)), stream.CloseSend())
		for i := 0; i < messages && err == nil; i++ {
			err = stream.RecvMsg(&wrapperspb.StringValue{})
		}
		return err
	}
	equal(t, "the answer's end", ask("hello", 6), io.EOF)
	equal(t, "ID", w.nextAnswer(t).ID, "hello")
	equal(t, "a refusal is an error", ask("busy", 1) != nil, true)
	w.next(t, profile.OutcomeFailed)
	equal(t, "leaving", ask("endless", 2), nil)
	w.next(t, profile.OutcomeCancelled)
	equal(t, "requests", w.Report().Throughput.Requests, profile.Requests{OK: 1, Failed: 1, Cancelled: 1})
}

func TestWebSocket(t *testing.T) {
	w := startWatch(t)
	server := httptest.NewServer(scopehttp.Handler(WebSocket(fakeEngine(t))))
	defer server.Close()
	conn, _, err := websocket.Dial(t.Context(), server.URL, nil) //nolint:bodyclose // Dial keeps the body
	if err != nil {
		t.Fatal(err)
	}
	ask := func(prompt string, messages int) {
		equal(t, "writing", conn.Write(t.Context(), websocket.MessageText, []byte(prompt)), nil)
		for range messages {
			_, _, err := conn.Read(t.Context())
			equal(t, "reading", err, nil)
		}
	}
	for range 2 {
		ask("hello", 6)
		w.nextAnswer(t)
	}
	equal(t, "tokens", w.Report().Throughput.OutputTokens, 10)

	ask("endless", 2)
	equal(t, "closing", conn.CloseNow(), nil)
	w.next(t, profile.OutcomeCancelled)
	equal(t, "requests", w.Report().Throughput.Requests, profile.Requests{OK: 2, Cancelled: 1})
}
