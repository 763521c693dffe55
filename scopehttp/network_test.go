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

// serve counts handlers in running, since those of HTTP/2 outlive Close.
func (s setup) serve(h http.Handler, running *sync.WaitGroup) *httptest.Server {
	running.Add(1)
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer running.Done()
		h.ServeHTTP(w, r)
	}))
	server.EnableHTTP2, server.Config.ErrorLog = s.http2, log.New(io.Discard, "", 0)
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
		proxy.Transport, proxy.ErrorLog = scopehttp.Transport(server.Client().Transport), server.Config.ErrorLog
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

// engine sends each token only when the client has read the last, so a wrapper
// that held anything back would hang the test.
func (s setup) engine(read <-chan struct{}, abort bool) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		w.Header().Set("Trailer", "Checksum")
		out, flush := io.Writer(w), func() error { return nil }
		if s.gzip {
			w.Header().Set("Content-Encoding", "gzip")
			gz := gzip.NewWriter(w)
			defer gz.Close()
			out, flush = gz, gz.Flush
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
		if abort {
			panic(http.ErrAbortHandler)
		}
		_, _ = io.WriteString(out, done)
		w.Header().Set("Checksum", "abc")
	}
}

func TestOverTheNetwork(t *testing.T) {
	for i := range 12 {
		s := setup{i&1 != 0, i&2 != 0, []string{"server", "client", "gateway"}[i/4]}
		for ending, want := range map[string]profile.Requests{"whole": {OK: 1}, "hang up": {Cancelled: 1}, "abort": {Failed: 1}} {
			t.Run(fmt.Sprintf("%+v %s", s, ending), func(t *testing.T) {
				read := make(chan struct{})
				g := measure(t, func(*scope.Profile) {
					s.call(s.engine(read, ending == "abort"), func(resp *http.Response) {
						for buf, n := make([]byte, len(token)), 1; n <= 3; n++ {
							if _, err := io.ReadFull(resp.Body, buf); err != nil || string(buf) != token || (resp.ProtoMajor == 2) != s.http2 {
								t.Fatalf("read %q, %v over %s", buf, err, resp.Proto)
							}
							if n == 3 && ending == "hang up" {
								return
							}
							read <- struct{}{}
						}
						rest, err := io.ReadAll(resp.Body)
						if whole := err == nil && string(rest) == done && resp.Trailer.Get("Checksum") == "abc"; whole != (ending == "whole") || whole != (err == nil) {
							t.Errorf("then %q, %v, and trailer %v", rest, err, resp.Trailer)
						}
					})
				}).Throughput
				if g.Requests != want || g.OutputTokens != 3 || (g.ITLMS != nil) != (want.OK > 0) {
					t.Errorf("got %+v", g)
				}
			})
		}
	}
}

func TestWriterKeepsItsAbilities(t *testing.T) {
	measure(t, func(*scope.Profile) {
		setup{at: "server"}.call(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			_, unwraps := w.(interface{ Unwrap() http.ResponseWriter })
			conn, _, err := w.(http.Hijacker).Hijack()
			testenv.Check(err)
			defer conn.Close()
			fmt.Fprint(conn, "HTTP/1.0 200 OK\r\n\r\n", unwraps)
		}), func(resp *http.Response) {
			if got := string(testenv.Must(io.ReadAll(resp.Body))); got != "true" {
				t.Errorf("got %q", got)
			}
		})
	})
}
