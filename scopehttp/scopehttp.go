// Package scopehttp times the token streams that pass through net/http.
//
// [Handler] wraps a server and [Transport] a client. Both read OpenAI's chat,
// completions and responses APIs, Anthropic's messages, Ollama's and
// llama.cpp's own, streamed or not, and give each request a [scope.TokenTimer]
// in the current profile. They change and delay nothing, keep no text, and pass
// other traffic through uncounted. With no profile running they do nothing.
package scopehttp

import (
	"context"
	"net/http"
	"strings"

	"github.com/scope/scope"
)

// An Option configures a wrapper.
type Option struct {
	label func(*http.Request) string
}

// WithLabel labels each request with what label returns, in place of the model
// that its response names. An empty label keeps the model.
func WithLabel(label func(*http.Request) string) Option { return Option{label: label} }

func combine(opts []Option) (all Option) {
	for _, o := range opts {
		if o.label != nil {
			all.label = o.label
		}
	}
	return all
}

type contextKey struct{}

func exchangeIn(ctx context.Context) *exchange {
	if ctx == nil {
		return nil
	}
	x, _ := ctx.Value(contextKey{}).(*exchange)
	return x
}

// Timer returns the timer of the request that [Handler] is serving with ctx,
// for Admit, Usage, SetLabel or Fail. Handler ends it. On a route that Handler
// does not know, this starts one, and the caller counts the tokens.
//
// Outside Handler it returns nil, which is safe to use.
func Timer(ctx context.Context) *scope.TokenTimer {
	x := exchangeIn(ctx)
	if x == nil {
		return nil
	}
	x.mu.Lock()
	defer x.mu.Unlock()
	x.shared = true
	if !x.ended && !x.ceded {
		x.startTimer()
	}
	return x.timer
}

// A route is what a request asks for: generation, a group of phases, or neither.
type route string

const (
	otherRoute route = ""
	generation route = "generation"
)

func routeOf(r *http.Request) route {
	if r.Method != http.MethodPost || r.URL == nil {
		return otherRoute
	}
	path := strings.TrimSuffix(r.URL.Path, "/")
	before, last := "", path
	if i := strings.LastIndexByte(path, '/'); i >= 0 {
		before, last = path[:i], path[i+1:]
	}
	switch last {
	case "completions", "completion", "infill":
		return generation
	case "messages", "responses": // common words, so they count only where the APIs put them
		if strings.HasSuffix(before, "/v1") || strings.HasSuffix(before, "/openai") {
			return generation
		}
	case "chat", "generate":
		if strings.HasSuffix(before, "/api") {
			return generation
		}
	case "embeddings", "embedding", "embed":
		return "embedding"
	case "rerank", "reranking":
		return "rerank"
	}
	return otherRoute
}
