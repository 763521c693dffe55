package procprofile

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/shirou/gopsutil/v4/process"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/session"
	"github.com/scope/scope/profile"
)

// exitPoll is how soon the end of an attached process is seen.
const exitPoll = 100 * time.Millisecond

// Attach profiles process pid and its descendants, until it exits, ctx ends, or
// duration passes if that is not 0. It never signals them.
func Attach(ctx context.Context, pid int, duration time.Duration, opts Options) (*profile.Run, error) {
	a, err := Join(pid, opts)
	if err != nil {
		return nil, err
	}
	opts.Tell(fmt.Sprintf("attached to process %d; Ctrl-C ends the profile", pid))
	if duration > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, duration)
		defer cancel()
	}
	for !guard.Wait(exitPoll, ctx.Done()) {
		if !a.alive() {
			a.Note("the process exited")
			opts.Tell(fmt.Sprintf("process %d has exited", pid))
			break
		}
	}
	return a.Close(), nil
}

// An Attachment is a profile of something that scope did not start.
type Attachment struct {
	*session.Session
	w     *watch
	alive func() bool
}

// Join starts a profile of process pid.
func Join(pid int, opts Options) (*Attachment, error) {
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
	a := &Attachment{w.Session, w, func() bool {
		now, err := birth(pid)
		return err == nil && now == born
	}}
	if a.alive() { // opening a GPU takes a while
		w.follow(pid, false)
	}
	return a, nil
}

// Remote starts a profile of no process, for the timers of a load.
func Remote(opts Options) (*Attachment, error) {
	if opts.Config.Command = nil; opts.Config.Sampler.GPUs == nil {
		opts.Config.Sampler.GPUs = []string{"none"} // the server may be on another machine
	}
	w, err := open(opts)
	if err != nil {
		return nil, err
	}
	w.Note("memory and CPU time are not measured: the server's process was not named")
	if opts.Metrics != "" {
		w.closers = append(w.closers, scrape(w.Session, opts.Metrics))
	}
	return &Attachment{Session: w.Session, w: w}, nil
}

// Close ends the profile.
func (a *Attachment) Close() *profile.Run { return a.w.close() }
