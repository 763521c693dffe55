package scopehttp

import (
	"context"
	"net/http"
	"reflect"

	"github.com/scope/scope"
)

type contextKey struct{}

// A serving is the request on whose behalf a context does its work. Handler
// sets exchange, and NewContext sets timer.
type serving struct {
	exchange *exchange
	timer    *scope.TokenTimer
}

// NewContext returns a copy of ctx that carries t as the request being served.
// A call that is made with it through [Transport] is t's upstream call, so its
// tokens do not count a second time. [Timer] returns t for it.
//
// Use it where [Handler] cannot time the request: in a gRPC method, or for each
// turn on a WebSocket. The caller counts t's tokens and ends it. With a nil t,
// calls count as requests of their own.
func NewContext(ctx context.Context, t *scope.TokenTimer) context.Context {
	return context.WithValue(ctx, contextKey{}, serving{timer: t})
}

// Timer returns the timer of the request that [Handler] is serving with ctx, or
// the one given to [NewContext]. Use it for Admit, SetAttr, Usage or Fail.
// Handler ends its own timers.
//
// On a route that Handler does not know, the timer counts as a request only once
// it has a token, a usage, an Admit or a Fail. Middleware can therefore set
// attributes on every route.
//
// Elsewhere Timer returns nil, which is safe to use.
func Timer(ctx context.Context) *scope.TokenTimer {
	s := servingIn(ctx)
	if s.exchange != nil {
		return s.exchange.shareTimer()
	}
	return s.timer
}

func servingIn(ctx context.Context) serving {
	if ctx == nil {
		return serving{}
	}
	if s, ok := ctx.Value(contextKey{}).(serving); ok {
		return s
	}
	if r := ginRequest(ctx); r != nil {
		s, _ := r.Context().Value(contextKey{}).(serving)
		return s
	}
	return serving{}
}

// ginContextKey is the value of gin.ContextKey, for which a *gin.Context returns itself.
const ginContextKey = "_gin-gonic/gin/contextkey"

// ginRequest returns the request of the *gin.Context that ctx derives from, or
// nil. Programs pass gin's context to their upstream calls, but by default it
// hides the values of its request's context. Reflection saves importing gin.
func ginRequest(ctx context.Context) *http.Request {
	c := reflect.Indirect(reflect.ValueOf(ctx.Value(ginContextKey)))
	if c.Kind() != reflect.Struct {
		return nil
	}
	field := c.FieldByName("Request")
	if !field.IsValid() {
		return nil
	}
	r, _ := field.Interface().(*http.Request)
	return r
}
