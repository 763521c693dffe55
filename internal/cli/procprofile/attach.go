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
	w    *watch
	pid  int
	born int64 // when the process started
}

// Join starts a profile of process pid. It lasts until [Attachment.Close].
func Join(pid int, opts Options) (*Attachment, error) {
	if pid <= 0 || pid > math.MaxInt32 {
		return nil, fmt.Errorf("%d is not a process id", pid)
	}
	born, err := birth(pid)
	if err != nil {
		return nil, err
	}
	// Another user's process may hide these, and the profile is useful without them.
	target := &process.Process{Pid: int32(pid)}
	opts.Config.Command, _ = target.CmdlineSlice()
	opts.Config.CommandDir, _ = target.Cwd()
	w, err := open(opts)
	if err != nil {
		return nil, err
	}
	a := &Attachment{Session: w.Session, w: w, pid: pid, born: born}
	// Opening a GPU takes a while, and the id may be another process's by now.
	if a.alive() {
		w.follow(pid, false)
	}
	return a, nil
}

// alive reports whether the id still belongs to the process that was joined.
func (a *Attachment) alive() bool {
	born, err := birth(a.pid)
	return err == nil && born == a.born
}

// Remote starts a profile of no process, for the requests that scope itself sends
// to a server. It lasts until [Attachment.Close].
func Remote(opts Options) (*Attachment, error) {
	opts.Config.Command = nil
	if opts.Config.Sampler.GPUs == nil {
		opts.Config.Sampler.GPUs = []string{"none"} // The server may be on another machine.
	}
	w, err := open(opts)
	if err != nil {
		return nil, err
	}
	w.Note("memory and CPU time are not measured: the server's process was not named")
	w.scrapeMetrics()
	return &Attachment{Session: w.Session, w: w}, nil
}

// Close ends the profile, and returns its run.
func (a *Attachment) Close() *profile.Run { return a.w.close() }
