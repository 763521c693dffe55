package scopehttp_test

import (
	"compress/gzip"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync"
	"testing"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
	"github.com/scope/scope/scopehttp"
)

// A setup is a path from an engine to a client, with wrappers in one place.
type setup struct {
	http2, gzip bool
	at          string // "server", "client" or "gateway"
}

func allSetups() []setup {
	var all []setup
	for _, at := range []string{"server", "client", "gateway"} {
		for _, http2 := range []bool{false, true} {
			all = append(all, setup{at: at, http2: http2}, setup{at: at, http2: http2, gzip: true})
		}
	}
	return all
}

// serve counts handlers in running, since those of HTTP/2 outlive Close.
func (s setup) serve(h http.Handler, running *sync.WaitGroup) *httptest.Server {
	running.Add(1)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer running.Done()
		h.ServeHTTP(w, r)
	}))
	server.EnableHTTP2 = s.http2
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	return server
}

// call has use read a response, and returns when every server has finished.
func (s setup) call(engine http.Handler, use func(*http.Response)) {
	if s.at == "server" {
		engine = scopehttp.Handler(engine)
	}
	var running sync.WaitGroup
	defer running.Wait()
	server := s.serve(engine, &running)
	defer server.Close()
	if s.at == "gateway" {
		proxy := httputil.NewSingleHostReverseProxy(testenv.Must(url.Parse(server.URL)))
		proxy.Transport = scopehttp.Transport(server.Client().Transport)
		proxy.ErrorLog = server.Config.ErrorLog
		server = s.serve(scopehttp.Handler(proxy), &running)
		defer server.Close()
	}
	client := server.Client()
	if s.at == "client" {
		client = &http.Client{Transport: scopehttp.Transport(client.Transport)}
	}
	resp := post(client, server.URL+chat, "{}")
	defer resp.Body.Close()
	use(resp)
}

// The ways in which a stream of three tokens ends.
const (
	whole  = "whole"
	hangUp = "the client hangs up"
	abort  = "the engine aborts"
)

// engine sends each token only when the client has read the last, so a wrapper
// that held anything back would hang the test.
func (s setup) engine(read <-chan struct{}, ending string) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("Trailer", "Checksum")
		var out io.Writer = w
		flush := func() error { return nil }
		if s.gzip {
			w.Header().Set("Content-Encoding", "gzip")
			gz := gzip.NewWriter(w)
			defer gz.Close()
			out = gz
			flush = gz.Flush
		}
		for range 3 {
			_, _ = io.WriteString(out, token)
			_ = flush()
			w.(http.Flusher).Flush()
			select {
			case <-read:
			case <-r.Context().Done():
				return
			}
		}
		if ending == abort {
			panic(http.ErrAbortHandler)
		}
		_, _ = io.WriteString(out, done)
		w.Header().Set("Checksum", "abc")
	}
}

// client reads what engine sends, and checks that it is unchanged.
func (s setup) client(t *testing.T, resp *http.Response, read chan<- struct{}, ending string) {
	equal(t, "HTTP/2", resp.ProtoMajor == 2, s.http2)
	buf := make([]byte, len(token))
	for n := 1; n <= 3; n++ {
		testenv.Must(io.ReadFull(resp.Body, buf))
		equal(t, "a token", string(buf), token)
		if n == 3 && ending == hangUp {
			return
		}
		read <- struct{}{}
	}
	rest, err := io.ReadAll(resp.Body)
	equal(t, "the body ends in an error", err != nil, ending == abort)
	if ending == whole {
		equal(t, "the last event", string(rest), done)
		equal(t, "the trailer", resp.Trailer.Get("Checksum"), "abc")
	}
}

func TestOverTheNetwork(t *testing.T) {
	outcomes := map[string]profile.Requests{whole: {OK: 1}, hangUp: {Cancelled: 1}, abort: {Failed: 1}}
	for _, s := range allSetups() {
		for ending, want := range outcomes {
			t.Run(fmt.Sprintf("%+v %s", s, ending), func(t *testing.T) {
				read := make(chan struct{})
				m := measure(t, func(*scope.Profile) {
					s.call(s.engine(read, ending), func(resp *http.Response) { s.client(t, resp, read, ending) })
				})
				equal(t, "requests", m.requests(), want)
				equal(t, "tokens", m.Throughput.OutputTokens, 3)
				equal(t, "the gaps count", m.Throughput.ITLMS != nil, ending == whole)
			})
		}
	}
}

func TestWriterKeepsItsAbilities(t *testing.T) {
	m := measure(t, func(*scope.Profile) {
		hijack := http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, unwraps := w.(interface{ Unwrap() http.ResponseWriter })
			conn, _, err := w.(http.Hijacker).Hijack()
			testenv.Check(err)
			defer conn.Close()
			fmt.Fprint(conn, "HTTP/1.0 200 OK\r\n\r\n", unwraps)
		})
		setup{at: "server"}.call(hijack, func(resp *http.Response) {
			equal(t, "it unwraps", string(testenv.Must(io.ReadAll(resp.Body))), "true")
		})
	})
	testenv.Mentions(t, m.Notes, "took over its connection")
}
