package frameworks

import (
	"context"
	"fmt"
	"net/http"

	"github.com/coder/websocket"

	"github.com/scope/scope"
	"github.com/scope/scope/scopehttp"
)

// WebSocket returns a gateway on which each message is a prompt. It sends the
// answer's pieces, and then an empty message.
//
// A connection is not a request: each turn on it is. The handler can be served
// beneath scopehttp.Handler or without it.
func WebSocket(engine *Engine) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		conn, err := websocket.Accept(w, r, nil)
		if err != nil {
			return // Accept has answered.
		}
		defer func() { _ = conn.CloseNow() }() // It may be closed already.
		for {
			_, prompt, err := conn.Read(r.Context())
			if err != nil {
				return
			}
			if err := turn(r.Context(), engine, conn, string(prompt)); err != nil {
				return
			}
		}
	})
}

func turn(ctx context.Context, engine *Engine, conn *websocket.Conn, prompt string) error {
	timer := scope.NewTokenTimer(scope.InContext(ctx))
	// Without NewContext, the call to the engine would count as a second request.
	usage, err := engine.Generate(scopehttp.NewContext(ctx, timer), prompt, func(text string) error {
		if err := conn.Write(ctx, websocket.MessageText, []byte(text)); err != nil {
			// The client has left, so the turn is cancelled and not failed.
			return fmt.Errorf("%w: %w", context.Canceled, err)
		}
		timer.Token()
		return nil
	})
	timer.Usage(usage.Prompt, usage.Output)
	timer.Fail(err) // A nil error is a normal end.
	if err != nil {
		return err
	}
	return conn.Write(ctx, websocket.MessageText, nil)
}
