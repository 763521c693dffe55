// Package scopehttp times the token streams that pass through net/http.
//
// [Handler] wraps a server and [Transport] a client:
//
//	http.ListenAndServe(addr, scopehttp.Handler(mux))
//	client := &http.Client{Transport: scopehttp.Transport(nil)}
//
// Each gives every request for tokens a [scope.TokenTimer] in the current
// profile, and fills it in from the response as that passes. They read the APIs
// of OpenAI, Anthropic, Gemini, Bedrock, Ollama, llama.cpp and others, streamed
// or not. They change no byte, keep no text, and pass other traffic through
// uncounted. With no profile running they do nothing.
//
// A gateway is a server that answers by calling an engine, which is then its
// upstream. Wrap both of its sides, and make the upstream call with the context
// of the request being served. The tokens then count once, and the call is tied
// to that request. Where [Handler] does not serve the request, as with gRPC or
// a WebSocket, [NewContext] makes the tie.
package scopehttp

import (
	"net/http"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/session"
	"github.com/scope/scope/phase"
)

// An Option configures a wrapper.
type Option struct {
	label  func(*http.Request) string
	target target
}

// WithLabel labels each request with what label returns, in place of the model
// that its response names. An empty label keeps the model.
func WithLabel(label func(*http.Request) string) Option { return Option{label: label} }

// WithProfile records in p instead of the current profile, so that servers or
// parallel tests in one process can each have their own. If p is nil or switched
// off, the wrapper records nothing.
//
// A [Transport] without this option records a gateway's upstream call in the
// profile of the request that it serves.
func WithProfile(p *scope.Profile) Option {
	return Option{target: target{profile: p, isNamed: true}}
}

// A wrapper is what one Handler or Transport keeps between requests.
type wrapper struct {
	label     func(*http.Request) string
	target    target
	ownRoutes routeSet
}

func newWrapper(opts []Option) *wrapper {
	w := &wrapper{}
	for _, o := range opts {
		if o.label != nil {
			w.label = o.label
		}
		if o.target.isNamed {
			w.target = o.target
		}
	}
	return w
}

// A target is the profile to record in. The zero target is the current profile.
type target struct {
	profile *scope.Profile
	isNamed bool
}

// recorder returns the target's recorder, or nil if nothing is to be recorded.
func (t target) recorder() *phase.Recorder {
	if !t.isNamed {
		return session.Recorder.Load()
	}
	s := (*session.Handle)(t.profile).Session()
	if s == nil {
		return nil
	}
	return s.Recorder
}

func (t target) newTimer(opts ...scope.TimerOption) *scope.TokenTimer {
	if t.isNamed {
		return t.profile.NewTokenTimer(opts...)
	}
	return scope.NewTokenTimer(opts...)
}
