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
	"time"

	"github.com/scope/scope/profile"
)

// A Server answers with as many tokens as are asked for.
type Server struct {
	TTFT, ITL time.Duration
	// Before, if set, is called before each reply, with the number of those before it.
	Before func(n int, body []byte)

	mu   sync.Mutex
	n    int
	sent profile.Tally
}

// ServeHTTP also gives, at /sent, the times that it really kept to.
func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	start := time.Now()
	body, _ := io.ReadAll(r.Body)
	s.mu.Lock()
	if r.Method == http.MethodGet {
		defer s.mu.Unlock()
		_ = json.NewEncoder(w).Encode(s.sent.Throughput())
		if r.URL.Path == "/sent" {
			s.sent = profile.Tally{}
		}
		return
	}
	n := s.n
	s.n++
	s.mu.Unlock()
	if s.Before != nil {
		s.Before(n, body)
	}
	var request struct {
		MaxTokens int `json:"max_tokens"`
	}
	_ = json.Unmarshal(body, &request) // then it has no tokens
	w.Header().Set("Content-Type", "text/event-stream")
	var sent profile.Tally
	for i, last := 0, start; i < request.MaxTokens; i++ {
		time.Sleep(time.Until(start.Add(s.TTFT + time.Duration(i)*s.ITL)))
		now := time.Now()
		fmt.Fprint(w, `data: {"choices":[{"delta":{"content":"a"}}]}`+"\n\n")
		_ = http.NewResponseController(w).Flush()
		map[bool]*profile.Sketch{true: &sent.TTFT, false: &sent.ITL}[i == 0].Add(int64(now.Sub(last)))
		last = now
	}
	s.mu.Lock()
	s.sent.Merge(&sent)
	s.mu.Unlock()
	fmt.Fprint(w, `data: {"choices":[{"delta":{},"finish_reason":"length"}]}`+"\n\ndata: [DONE]\n\n")
}

// Main runs a Server as a program, with the fault that its flags name.
func Main() {
	flags := flag.NewFlagSet("fakeserver", flag.ExitOnError)
	s := &Server{}
	port, fault := flags.String("port", "", ""), flags.String("fault", "", "crash, child, unready or engine")
	flags.DurationVar(&s.TTFT, "ttft", 5*time.Millisecond, "")
	flags.DurationVar(&s.ITL, "itl", time.Millisecond, "")
	_ = flags.Parse(os.Args[1:]) // it exits on an error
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

// hangWithoutChild starts an engine, which dies at the second request. The server waits on.
func hangWithoutChild() func(int, []byte) {
	engine := exec.Command(os.Args[0], "-fault=engine")
	if err := engine.Start(); err != nil {
		log.Fatal(err)
	}
	return func(n int, _ []byte) {
		if time.Sleep(1500 * time.Millisecond); n == 1 { // until the engine has been seen
			log.Print("the engine died: ", engine.Process.Kill())
			time.Sleep(time.Hour)
		}
	}
}
