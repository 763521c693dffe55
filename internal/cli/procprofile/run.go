package procprofile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/scope/scope/internal/format/marker"
	"github.com/scope/scope/internal/format/modelfile"
	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/mask"
	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/session"
	"github.com/scope/scope/profile"
)

// A Command is what to run, and how.
type Command struct {
	Args []string
	// Timeout, if not 0, is when it gets SIGTERM. SIGKILL follows after Grace.
	Timeout, Grace time.Duration
	// Marks turn lines of its output into phases.
	Marks []Mark
	// KeepStderr stores the end of its standard error.
	KeepStderr bool
	// Cold evicts the model from the page cache first.
	Cold bool
	// Unmarked gives it no file of markers, for a caller that times its requests itself.
	Unmarked bool
	// Status shows a live line on the terminal, if there is one.
	Status bool
	// Env adds to scope's own environment.
	Env []string
	// Log, if set, takes its output. It then gets no input, terminal or signals from scope.
	Log *os.File
}

// A StartError means that the command could not be started.
type StartError struct {
	// Code is the shell's: 127 if it does not exist, and otherwise 126.
	Code int
	Err  error
}

func (e *StartError) Error() string { return e.Err.Error() }

func startError(name string, err error) error {
	var lookup *exec.Error
	if errors.As(err, &lookup) {
		err = lookup.Err
	}
	if _, missing := exec.LookPath(name); missing == nil && errors.Is(err, fs.ErrNotExist) {
		return &StartError{126, fmt.Errorf("%s cannot be run: its interpreter is missing, or its #! line ends as on Windows", name)}
	}
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return &StartError{127, fmt.Errorf("%s: command not found", name)}
	}
	return &StartError{126, fmt.Errorf("%s cannot be run: %w", name, err)}
}

// A Process is a command that is being profiled.
type Process struct {
	*session.Session
	// Exited is closed when it has.
	Exited <-chan struct{}

	w      *watch
	c      Command
	child  *child
	feed   *feed
	out    *output
	exit   profile.Exit
	peak   int64
	wanted bool // Terminate came before the exit
}

// Start profiles a command and its descendants. Its standard streams, the
// terminal and signals pass through.
func Start(c Command, opts Options) (*Process, error) {
	// First, so that a mistyped name does not move the last run aside.
	if _, err := exec.LookPath(c.Args[0]); err != nil {
		return nil, startError(c.Args[0], err)
	}
	if c.Cold {
		if err := modelfile.Evict(opts.Config.Model); err != nil {
			return nil, fmt.Errorf("--cold: %w", err)
		}
	}
	opts.Config.Command = c.Args
	w, err := open(opts)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(c.Args[0], c.Args[1:]...)
	if cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), c.Env...), c.Log, c.Log; c.Log == nil {
		cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	}
	p := &Process{Session: w.Session, w: w, c: c, feed: newFeed(w.Session)}
	if c.Unmarked {
		cmd.Env = append(cmd.Env, marker.Variable+"=")
	} else if path, err := p.feed.tailFile(); err != nil {
		w.Note("markers are not read: " + err.Error())
	} else {
		cmd.Env = append(cmd.Env, marker.Variable+"="+path)
	}
	p.out = tapOutput(cmd, c, p.feed)

	w.Sampler.Expect()
	p.child, err = startChild(cmd, c.Log != nil)
	p.out.started()
	if err != nil {
		err = startError(c.Args[0], err)
		p.feed.close()
		w.Fail(mask.Error(err))
		w.close()
		return nil, err
	}
	w.follow(cmd.Process.Pid, true)
	p.Exited = guard.Go("waiting for the command", w.Note, p.await)
	return p, nil
}

func (p *Process) await() {
	timedOut := p.child.limit(p.c.Timeout, p.c.Grace)
	var line *statusLine
	if p.c.Status {
		line = showStatus(p.Snapshot, p.child.visible)
	}
	p.exit, p.peak = p.child.awaitExit(line.hide)
	p.exit.TimedOut = timedOut()
	line.close()
}

// Terminate ends a command that is still running, which is then no failure of the run.
func (p *Process) Terminate() {
	if p.wanted = guard.Open(p.Exited); p.wanted {
		p.child.terminate()
		if !guard.Wait(p.c.Grace, p.Exited) {
			p.child.kill()
		}
	}
}

// Wait returns the run once the command has exited.
func (p *Process) Wait() *profile.Run {
	<-p.Exited
	// Readings must precede the reaping, after which the process's figures are gone.
	p.feed.drain()
	p.exit.StderrTail = p.out.finish()
	p.feed.close()
	p.recordExit()
	run := p.w.close()
	p.child.reap(p.exit.TimedOut || p.c.Log != nil)
	run.Exit = &p.exit // even if the profile went wrong
	return run
}

// TooBrief reports whether a command ended before its memory could be sampled.
func TooBrief(run *profile.Run) bool { return run.DurationS*run.Sampler.HzTarget < 2 }

func (p *Process) recordExit() {
	w, exit, peak, timeout := p.w, p.exit, p.peak, p.c.Timeout
	run := w.Report()
	if seen := run.Total.Memory.RSSPeakBytes; peak > 0 && (seen == nil || peak > *seen) {
		w.Recorder.Sample("", time.Now(), profile.Values{{Name: series.RSSReached, V: float64(peak)}})
	} else if peak == 0 && TooBrief(run) {
		w.Note("the command ended within two samples, so its memory was seen only as it started")
	}
	w.Recorder.Add(profile.Record{Exit: &exit})
	switch {
	case exit.TimedOut:
		w.Fail(fmt.Sprint("the command was ended after its timeout of ", timeout))
	case p.wanted:
	case exit.Signal != "":
		w.Fail("the command was killed by " + exit.Signal)
	case exit.Code != 0:
		w.Fail(fmt.Sprint("the command exited with code ", exit.Code))
	}
}

// limit arms the timeout. The function that it returns disarms it, and reports
// whether it had passed.
func (c *child) limit(timeout, grace time.Duration) (passed func() bool) {
	if timeout <= 0 {
		return func() bool { return false }
	}
	var fired atomic.Bool
	term := time.AfterFunc(timeout, func() {
		fired.Store(true)
		c.terminate()
	})
	kill := time.AfterFunc(timeout+grace, c.kill)
	return func() bool {
		term.Stop()
		kill.Stop()
		return fired.Load()
	}
}
