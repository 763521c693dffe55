package outside

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"sync/atomic"
	"time"

	"github.com/scope/scope/internal/marker"
	"github.com/scope/scope/internal/mask"
	"github.com/scope/scope/internal/model"
	"github.com/scope/scope/internal/series"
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
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		return &StartError{127, fmt.Errorf("%s: command not found", name)}
	}
	return &StartError{126, fmt.Errorf("%s cannot be run: %w", name, err)}
}

// Run profiles a command and its descendants until it exits. Its standard
// streams, the terminal and signals pass through.
func Run(c Command, opts Options) (*profile.Run, error) {
	// First, so that a mistyped name does not move the last run aside.
	if _, err := exec.LookPath(c.Args[0]); err != nil {
		return nil, startError(c.Args[0], err)
	}
	if c.Cold {
		if err := model.Evict(opts.Config.Model); err != nil {
			return nil, fmt.Errorf("--cold: %w", err)
		}
	}
	opts.Config.Command = c.Args
	w, err := open(opts)
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(c.Args[0], c.Args[1:]...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = os.Stdin, os.Stdout, os.Stderr
	feed := newFeed(w.Session)
	if path, err := feed.tailFile(); err != nil {
		w.Note("markers are not read: " + err.Error())
	} else {
		cmd.Env = append(os.Environ(), marker.Variable+"="+path)
	}
	out := tapOutput(cmd, c, feed)

	w.Sampler.Expect()
	child, err := startChild(cmd)
	out.started()
	if err != nil {
		err = startError(c.Args[0], err)
		feed.close()
		w.Fail(mask.Error(err))
		w.close()
		return nil, err
	}
	w.follow(cmd.Process.Pid, true)
	timedOut := child.limit(c.Timeout, c.Grace)

	exit, peak := child.awaitExit()
	exit.TimedOut = timedOut()
	// Readings must precede the reaping, after which the process's figures are gone.
	feed.drain()
	exit.StderrTail = out.finish()
	feed.close()
	w.recordExit(exit, peak, c.Timeout)
	run := w.close()
	child.reap(exit.TimedOut)
	run.Exit = &exit // even if the profile went wrong
	return run, nil
}

func (w *watch) recordExit(exit profile.Exit, peak int64, timeout time.Duration) {
	if seen := w.Report().Total.Memory.RSSPeakBytes; peak > 0 && (seen == nil || peak > *seen) {
		w.Recorder.Sample("", time.Now(), profile.Values{{Name: series.RSSReached, V: float64(peak)}})
	}
	w.Recorder.Add(profile.Record{Exit: &exit})
	switch {
	case exit.TimedOut:
		w.Fail(fmt.Sprint("the command was ended after its timeout of ", timeout))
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
