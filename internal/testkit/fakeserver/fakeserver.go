// Package fakeserver streams OpenAI-style replies with known timing, for tests.
package fakeserver

import (
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"net/http"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"github.com/scope/scope/profile"
)

// A Server answers with as many tokens as are asked for.
type Server struct {
	TTFT, ITL time.Duration
	// Before, if set, is called before each reply, with the number of those before it.
	Before func(n int, body []byte)

	requests atomic.Int64

	mu   sync.Mutex
	sent profile.Tally
}

// ServeHTTP answers a POST with a stream. It answers a GET with the times that it
// really kept to, and a GET of /sent also starts those afresh.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	start := time.Now()
	if r.Method == http.MethodGet {
		_ = json.NewEncoder(w).Encode(s.times(r.URL.Path == "/sent"))
		return
	}
	body, _ := io.ReadAll(r.Body)
	n := s.requests.Add(1) - 1
	if s.Before != nil {
		s.Before(int(n), body)
	}
	var request struct {
		MaxTokens int `json:"max_tokens"`
	}
	_ = json.Unmarshal(body, &request) // A request that is not JSON gets no tokens.

	w.Header().Set("Content-Type", "text/event-stream")
	s.sendTokens(w, start, request.MaxTokens)
	fmt.Fprint(w, `data: {"choices":[{"delta":{},"finish_reason":"length"}]}`+"\n\ndata: [DONE]\n\n")
}

func (s *Server) sendTokens(w http.ResponseWriter, start time.Time, tokens int) {
	var sent profile.Tally
	last := start
	for i := range tokens {
		time.Sleep(time.Until(start.Add(s.TTFT + time.Duration(i)*s.ITL)))
		now := time.Now()
		fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"a"}}]}`+"\n\n")
		_ = http.NewResponseController(w).Flush()
		if i == 0 {
			sent.TTFT.Add(int64(now.Sub(last)))
		} else {
			sent.ITL.Add(int64(now.Sub(last)))
		}
		last = now
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.sent.Merge(&sent)
}

func (s *Server) times(reset bool) profile.Throughput {
	s.mu.Lock()
	defer s.mu.Unlock()
	times := s.sent.Throughput()
	if reset {
		s.sent = profile.Tally{}
	}
	return times
}

// Main runs a Server as a program, with the fault that its flags name.
func Main() {
	flags := flag.NewFlagSet("fakeserver", flag.ExitOnError)
	s := &Server{}
	port := flags.String("port", "", "the port to listen on, on loopback")
	fault := flags.String("fault", "", "crash, child, unready or engine")
	flags.DurationVar(&s.TTFT, "ttft", 5*time.Millisecond, "the time to the first token")
	flags.DurationVar(&s.ITL, "itl", time.Millisecond, "the time between tokens")
	_ = flags.Parse(os.Args[1:]) // It exits on an error.
	log.SetFlags(0)
	switch *fault {
	case "unready", "engine":
		log.Print("still loading")
		time.Sleep(time.Hour)
	case "crash":
		s.Before = func(n int, _ []byte) {
			if n == 2 {
				log.Fatal("assertion failed")
			}
		}
	case "child":
		s.Before = hangWithoutChild()
	}
	log.Fatal(http.ListenAndServe("127.0.0.1:"+*port, s))
}

// hangWithoutChild starts a child process as the engine, and kills it at the second
// request. The server then waits for ever, as a real one can.
func hangWithoutChild() func(int, []byte) {
	engine := exec.Command(os.Args[0], "-fault=engine")
	if err := engine.Start(); err != nil {
		log.Fatal(err)
	}
	return func(n int, _ []byte) {
		// This gives the profiler time to see the engine.
		time.Sleep(1500 * time.Millisecond)
		if n == 1 {
			log.Print("the engine died: ", engine.Process.Kill())
			time.Sleep(time.Hour)
		}
	}
}
