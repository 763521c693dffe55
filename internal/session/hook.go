package session

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

const (
	// hookBacklog is how many requests can wait for one hook. They take about 4 MiB.
	hookBacklog = 16384
	// hookPatience is how long Stop waits for the hooks to work off their backlogs.
	hookPatience = 2 * time.Second
)

// A hook passes each request to one function of the program's, on a goroutine of its
// own. A function that is slow, blocks or panics therefore holds up no request.
type hook struct {
	f       func(profile.Request)
	warn    func(string)
	backlog chan *profile.Request
	// stop asks the goroutine to finish the backlog, and done is closed once it has ended.
	stop chan struct{}
	done <-chan struct{}
	// abandoned is set once Stop has given up waiting. The function is then not called again.
	abandoned atomic.Bool

	offered, handled, panicked atomic.Int64
	overflowed                 atomic.Bool
	// exited is set if the function ended its goroutine.
	exited atomic.Bool
}

// startHooks starts the hooks of [Config.OnRequest]. The function that it returns is
// for after the Recorder has stopped. It waits for them, and notes what they missed.
func (s *Session) startHooks() (stop func()) {
	var hooks []*hook
	for _, f := range s.cfg.OnRequest {
		h := &hook{f: f, warn: s.warn, backlog: make(chan *profile.Request, hookBacklog), stop: make(chan struct{})}
		h.done = guard.Go("an OnRequest function", s.warn, h.run)
		s.Recorder.Observe(h.offer)
		hooks = append(hooks, h)
	}
	return func() { stopHooks(hooks) }
}

// offer runs on the goroutine that ends a request, and never waits.
func (h *hook) offer(_ context.Context, _ time.Time, request profile.Request) {
	request.Gaps = nil
	h.offered.Add(1)
	select {
	case h.backlog <- &request:
	default:
		if !h.overflowed.Swap(true) {
			h.warn(fmt.Sprintf("an OnRequest function is %d requests behind, and misses those that end until it catches up", hookBacklog))
		}
	}
}

func (h *hook) run() {
	for !h.abandoned.Load() {
		select {
		case request := <-h.backlog:
			h.call(request)
		case <-h.stop:
			if len(h.backlog) == 0 {
				return
			}
		}
	}
}

func (h *hook) call(request *profile.Request) {
	returned := false
	defer func() { h.exited.Store(!returned) }()
	err := guard.Call(func() { h.f(*request) })
	returned = true
	h.handled.Add(1)
	if err != nil && h.panicked.Add(1) == 1 {
		h.warn("an OnRequest function lost a request to a " + err.Error())
	}
}

func (h *hook) whyMissed() string {
	if h.exited.Load() {
		return "called runtime.Goexit, as t.Fatal does"
	}
	return "was too slow"
}

func stopHooks(hooks []*hook) {
	if len(hooks) == 0 {
		return
	}
	var done []<-chan struct{}
	for _, h := range hooks {
		close(h.stop)
		done = append(done, h.done)
	}
	guard.Wait(hookPatience, done...)
	for _, h := range hooks {
		h.abandoned.Store(true)
		offered := h.offered.Load()
		if missed := offered - h.handled.Load(); missed > 0 {
			h.warn(fmt.Sprintf("an OnRequest function %s, and missed %d of %s; the run's own figures count them all", h.whyMissed(), missed, text.Count(offered, "request")))
		}
		if panicked := h.panicked.Load(); panicked > 1 {
			h.warn(fmt.Sprintf("an OnRequest function panicked on %d of %s", panicked, text.Count(offered, "request")))
		}
	}
}
