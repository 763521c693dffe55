package sweep

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/scope/scope/internal/cli/loadgen"
	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/mask"
	"github.com/scope/scope/internal/session"
)

// readyEvery is how often a server that is starting is asked whether it is ready.
const readyEvery = 50 * time.Millisecond

func (t *trial) serverURL() string { return t.placeholders.Replace(t.Server.URL) }

// occupied reports whether something answers at the server's address before the
// server has started. It would be measured in the server's place.
func (t *trial) occupied(ctx context.Context) bool {
	load := loadgen.New(*t.Load, t.serverURL(), nil)
	defer load.Close()
	err := load.Ready(ctx, t.Server.Ready)
	var refusal *loadgen.Refusal
	return err == nil || errors.As(err, &refusal)
}

// serve waits for the server, warms it up and measures it. Each of those is a
// phase of the profile.
func (t *trial) serve(ctx context.Context, s *session.Session) error {
	load := loadgen.New(*t.Load, t.serverURL(), s.Recorder)
	defer load.Close()
	defer s.Recorder.Mark("")
	if t.Command != nil {
		s.Recorder.Mark("load")
	}
	if err := t.awaitReady(ctx, load); err != nil {
		return err
	}
	if t.hold {
		s.Recorder.Mark("held")
		t.tell(fmt.Sprintf("%s is ready at %s; Ctrl-C stops it", t.Name, t.serverURL()))
		<-ctx.Done()
		return context.Cause(ctx)
	}
	t.dog.loaded.Store(true)
	load.FindModel(ctx)
	// The warm-up ends before the window opens, so that no request lies in both.
	if t.Window.Skip > 0 {
		s.Recorder.Mark("warmup")
		if err := load.Send(ctx, t.Window.Skip); err != nil {
			return err
		}
	}
	s.Recorder.Mark("serve")
	return load.Send(ctx, t.Window.Measure)
}

func (t *trial) awaitReady(ctx context.Context, load *loadgen.Load) error {
	patience, cancel := context.WithTimeout(ctx, t.Server.ReadyTimeout)
	defer cancel()
	path := mask.Route(t.Server.Ready)
	var lastAnswer error
	told := false
	for {
		err := load.Ready(patience, t.Server.Ready)
		if err == nil {
			return nil
		}
		// An attempt that the deadline cut short says less than the one before it.
		if patience.Err() == nil || lastAnswer == nil {
			lastAnswer = err
		}
		// A status such as 404 means that the server is up, but has no such path.
		var refusal *loadgen.Refusal
		if errors.As(err, &refusal) && refusal.Status < http.StatusInternalServerError && !told {
			if t.Command == nil {
				return nil // It was up before the sweep, so there is nothing to wait for.
			}
			t.tell(fmt.Sprintf("waiting, though %s gives %v: server.ready names the path to ask", t.Server.Ready, refusal))
			told = true
		}
		if guard.Wait(readyEvery, patience.Done()) {
			break
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return fmt.Errorf("the server was not ready in %v: %s gave %w", t.Server.ReadyTimeout, path, lastAnswer)
}
