package sdks

import (
	"context"
	"net/http"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/testkit/fakestream"
	"github.com/scope/scope/profile"
	"github.com/scope/scope/scopehttp"
)

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s = %+v, want %+v", what, got, want)
	}
}

const (
	answer     = "one two three four"
	firstToken = 30 * time.Millisecond
)

// sample returns a reply of four tokens, after that many of hidden reasoning.
func sample(convention fakestream.Convention, hidden int) fakestream.Reply {
	r := fakestream.Reply{Prompt: 20, Cached: 12, Hidden: hidden, Convention: convention}
	for i, text := range []string{"one", " two", " three", " four"} {
		at := firstToken + time.Duration(i)*5*time.Millisecond
		r.Deltas = append(r.Deltas, fakestream.Delta{At: at, Text: text, Tokens: 1})
	}
	return r
}

// A mock is a provider on loopback, and a client whose calls go to a profile.
type mock struct {
	url     string
	client  *http.Client
	profile *scope.Profile
	ended   chan profile.Request
}

func startMock(t *testing.T, provider http.Handler) *mock {
	server := httptest.NewServer(provider)
	t.Cleanup(server.Close)
	p := scope.Start(t.TempDir(), scope.WithGPUs("none"))
	t.Cleanup(func() { p.Stop() })
	m := &mock{
		url:     server.URL,
		client:  &http.Client{Transport: scopehttp.Transport(server.Client().Transport, scopehttp.WithProfile(p))},
		profile: p,
		ended:   make(chan profile.Request, 16),
	}
	p.Observe(func(_ context.Context, _ time.Time, r profile.Request) { m.ended <- r })
	return m
}

// next waits for a request to end.
func (m *mock) next(t *testing.T) profile.Request {
	t.Helper()
	select {
	case r := <-m.ended:
		return r
	case <-time.After(time.Minute):
		t.Fatal("no request ended")
		return profile.Request{}
	}
}

// A reading is what an SDK made of a reply.
type reading struct {
	text                              string
	prompt, cached, output, reasoning int64
}

// check compares the SDK's reading with the reply, and scope's record with both.
func (m *mock) check(t *testing.T, sdk reading, hidden int64) profile.Request {
	t.Helper()
	equal(t, "the SDK's reading", sdk, reading{answer, 20, 12, 4 + hidden, hidden})
	r := m.next(t)
	equal(t, "outcome", r.Outcome, profile.OutcomeOK)
	equal(t, "scope's reading", reading{answer, r.PromptTokens, r.CachedTokens, r.OutputTokens, r.ReasoningTokens}, sdk)
	ttft, hasTTFT := r.TTFT()
	if !hasTTFT || ttft < firstToken {
		t.Errorf("TTFT = %v, want %v or more", ttft, firstToken)
	}
	return r
}
