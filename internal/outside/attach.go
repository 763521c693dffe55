package outside

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/profile"
)

// exitPoll is how soon the end of an attached process is seen.
const exitPoll = 100 * time.Millisecond

// Attach profiles process pid and its descendants, until it exits, ctx ends, or
// duration passes if that is not 0. It never signals them.
func Attach(ctx context.Context, pid int, duration time.Duration, opts Options) (*profile.Run, error) {
	if pid <= 0 || pid > math.MaxInt32 {
		return nil, fmt.Errorf("%d is not a process id", pid)
	}
	born, err := birth(pid)
	if err != nil {
		return nil, err
	}
	opts.Config.Command, _ = (&process.Process{Pid: int32(pid)}).CmdlineSlice() // it may be forbidden
	w, err := open(opts)
	if err != nil {
		return nil, err
	}
	same := func() bool {
		now, err := birth(pid)
		return err == nil && now == born
	}
	if same() { // opening a GPU takes a while
		w.follow(pid, false)
		opts.Tell(fmt.Sprintf("attached to process %d; Ctrl-C ends the profile", pid))
	}
	if duration > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, duration)
		defer cancel()
	}
	for !guard.Wait(exitPoll, ctx.Done()) {
		if !same() {
			w.Note("the process exited")
			opts.Tell(fmt.Sprintf("process %d has exited", pid))
			break
		}
	}
	return w.close(), nil
}
