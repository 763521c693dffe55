// Package loadgen sends streaming requests to an OpenAI-style server, and times them.
//
// A sweep uses it to load the server of each case. A load has either a fixed
// concurrency, where each stream sends its next request when the last one ends,
// or a rate, where requests arrive on a schedule whatever the server does. Replies
// are read by package tokenstream, as they are in scopehttp, and timed in the
// recorder of the run.
package loadgen

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"github.com/scope/scope/phase"
)

// MaxOpen bounds the requests that are open at once.
const MaxOpen = 4096

// stagger spaces out the first requests of a fixed concurrency. Sent together,
// they would wait for each other in this process, and that would count as TTFT.
const stagger = time.Millisecond

// Config describes a load. It has either a Concurrency or a Rate.
type Config struct {
	// API is "chat" or "completions".
	API   string `yaml:"api"`
	Model string `yaml:"model,omitempty"`
	// KeyVariable names the environment variable that holds the API key.
	KeyVariable string `yaml:"api_key_env,omitempty"`
	Concurrency int    `yaml:"concurrency,omitempty"`
	// Rate is the mean of a Poisson process, in requests a second.
	Rate float64 `yaml:"rate,omitempty"`
	// PromptTokens is the length of the prompts that are made up if there is no file.
	PromptTokens int `yaml:"prompt_tokens,omitempty"`
	// PromptFile is where Prompts were read from.
	PromptFile   string   `yaml:"prompts,omitempty"`
	Prompts      []Prompt `yaml:"-"`
	OutputTokens int      `yaml:"output_tokens"`
	// IgnoreEOS asks the server to go on to OutputTokens, even where the model would stop.
	IgnoreEOS bool `yaml:"ignore_eos"`
	// Timeout bounds each request.
	Timeout time.Duration `yaml:"timeout"`
}

// A Load is one Config's traffic to one server.
type Load struct {
	Config
	url      string
	client   *http.Client
	recorder *phase.Recorder
	arrivals *rand.Rand
	sent     atomic.Int64
}

// New returns a Load of the server at url, whose timers go to recorder.
func New(c Config, url string, recorder *phase.Recorder) *Load {
	// With no proxy and no compression, nothing stands between a token and its timer.
	transport := &http.Transport{MaxIdleConnsPerHost: MaxOpen, DisableCompression: true}
	// Arrivals are the same in every run, so that runs can be compared.
	arrivals := rand.New(rand.NewPCG(1, 1))
	return &Load{Config: c, url: url, client: &http.Client{Transport: transport}, recorder: recorder, arrivals: arrivals}
}

// Close drops the connections.
func (l *Load) Close() { l.client.CloseIdleConnections() }

// Send makes n requests, and returns when all have ended or one has failed.
func (l *Load) Send(ctx context.Context, n int) error {
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)
	var all sync.WaitGroup
	if l.Rate > 0 {
		l.atRate(ctx, n, &all, fail)
	} else {
		l.inTurn(ctx, n, &all, fail)
	}
	all.Wait()
	return context.Cause(ctx)
}

// inTurn has each stream begin its next request as the last one ends.
func (l *Load) inTurn(ctx context.Context, n int, all *sync.WaitGroup, fail context.CancelCauseFunc) {
	var taken atomic.Int64
	for i := range min(l.Concurrency, n) {
		all.Go(func() {
			time.Sleep(time.Duration(i) * stagger)
			for ctx.Err() == nil {
				turn := taken.Add(1)
				if turn > int64(n) {
					return
				}
				body := l.next()
				if err := l.request(ctx, body, time.Now()); err != nil {
					fail(err)
				}
			}
		})
	}
}

// atRate times each request from when it was due, so that a load that falls
// behind cannot hide the wait.
func (l *Load) atRate(ctx context.Context, n int, all *sync.WaitGroup, fail context.CancelCauseFunc) {
	var open atomic.Int64
	next := time.Now()
	for range n {
		due := next
		body := l.next()
		sleepUntil(ctx, due)
		nowOpen := open.Add(1)
		if nowOpen > MaxOpen {
			fail(fmt.Errorf("%d requests were open: the server cannot keep up with %v a second", MaxOpen, l.Rate))
		}
		if ctx.Err() != nil {
			return
		}
		all.Go(func() {
			defer open.Add(-1)
			if err := l.request(ctx, body, due); err != nil {
				fail(err)
			}
		})
		pause := l.arrivals.ExpFloat64() / l.Rate
		next = due.Add(time.Duration(pause * float64(time.Second)))
	}
}

// sleepUntil leaves the last stretch to the system, since Go's timers can be a millisecond late.
func sleepUntil(ctx context.Context, t time.Time) {
	timer := time.NewTimer(time.Until(t) - timerSlack)
	defer timer.Stop()
	select {
	case <-ctx.Done():
	case <-timer.C:
		nap(t)
	}
}
