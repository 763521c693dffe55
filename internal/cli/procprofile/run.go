package procprofile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"sync/atomic"
	"time"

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

// startError words err as a shell would.
func startError(name string, err error) error {
	const cannotRun, notFound = 126, 127
	var lookup *exec.Error
	if errors.As(err, &lookup) {
		err = lookup.Err
	}
	_, lookupErr := exec.LookPath(name)
	switch {
	case lookupErr == nil && errors.Is(err, fs.ErrNotExist):
		// The command exists, so what is missing is the program that its first line names.
		return &StartError{cannotRun, fmt.Errorf("%s cannot be run: its interpreter is missing, or its #! line ends as on Windows", name)}
	case errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist):
		return &StartError{notFound, fmt.Errorf("%s: command not found", name)}
	}
	return &StartError{cannotRun, fmt.Errorf("%s cannot be run: %w", name, err)}
}

// A Process is a command that is being profiled.
type Process struct {
	*session.Session
	// Exited is closed when the command has exited.
	Exited <-chan struct{}

	watch    *watch
	command  Command
	child    *child
	listener *listener

	// These are set before Exited is closed.
	exit profile.Exit
	peak int64 // the kernel's figure for its peak memory, or 0

	terminated bool // Terminate came before the exit
}

// Start profiles a command and its descendants. Its standard streams, the
// terminal and signals pass through.
func Start(c Command, opts Options) (*Process, error) {
	// This comes first, so that a mistyped name does not move the last run aside.
	if _, err := exec.LookPath(c.Args[0]); err != nil {
		return nil, startError(c.Args[0], err)
	}
	if c.Cold {
		if err := modelfile.Evict(opts.Config.Model); err != nil {
			return nil, fmt.Errorf("--cold: %w", err)
		}
	}
	cmd := exec.Command(c.Args[0], c.Args[1:]...)
	cmd.Env = append(os.Environ(), c.Env...)
	if c.Log == nil {
		cmd.Stdin = os.Stdin
	}
	listener := newListener(cmd, c)

	opts.Config.Command = c.Args
	w, err := open(opts)
	if err != nil {
		listener.abandon()
		return nil, err
	}
	listener.feedInto(w.Recorder)

	w.Sampler.Expect()
	child, err := startChild(cmd, c.Log != nil)
	if err != nil {
		err = startError(c.Args[0], err)
		listener.abandon()
		w.Fail(mask.Error(err))
		w.close()
		return nil, err
	}
	listener.started(cmd.Process.Pid)
	w.follow(cmd.Process.Pid, true)

	p := &Process{Session: w.Session, watch: w, command: c, child: child, listener: listener}
	p.Exited = guard.Go("waiting for the command", w.Note, p.await)
	return p, nil
}

func (p *Process) await() {
	timedOut := p.child.limit(p.command.Timeout, p.command.Grace)
	var line *statusLine
	if p.command.Status {
		line = showStatus(p.Snapshot, p.child.visible)
	}
	p.exit, p.peak = p.child.awaitExit(line.hide)
	p.exit.TimedOut = timedOut()
	line.close()
}

// Terminate ends a command that is still running. Its exit is then no failure of the run.
func (p *Process) Terminate() {
	if guard.Closed(p.Exited) {
		return
	}
	p.terminated = true
	p.child.terminate()
	if !guard.Wait(p.command.Grace, p.Exited) {
		p.child.kill()
	}
}

// Wait returns the run once the command has exited.
func (p *Process) Wait() *profile.Run {
	<-p.Exited
	p.exit.StderrTail = p.listener.finish()
	p.recordPeak()
	p.recordExit()
	// The last readings must come before the reaping, which takes the process's figures away.
	run := p.watch.close()
	p.child.reap(p.exit.TimedOut || p.command.Log != nil)
	p.listener.close()
	run.Exit = &p.exit // The caller needs the exit code even if the profile went wrong.
	return run
}

// TooBrief reports whether a command ended before its memory could be sampled.
func TooBrief(run *profile.Run) bool { return run.DurationS*run.Sampler.HzTarget < 2 }

// recordPeak adds the kernel's figure for peak memory, if the samples missed it.
func (p *Process) recordPeak() {
	run := p.Report()
	sampled := run.Total.Memory.RSSPeakBytes
	switch {
	case p.peak > 0 && (sampled == nil || p.peak > *sampled):
		p.Recorder.Sample("", time.Now(), profile.Values{{Name: series.RSSReached, V: float64(p.peak)}})
	case p.peak == 0 && TooBrief(run):
		p.Note("the command ended within two samples, so its memory was seen only as it started")
	}
}

// recordExit adds how the command ended, and fails the run if that was not well.
func (p *Process) recordExit() {
	for _, note := range p.child.notes() {
		p.Note(note)
	}
	exit := p.exit
	p.Recorder.Add(profile.Record{Exit: &exit})
	switch {
	case exit.TimedOut:
		p.Fail(fmt.Sprint("the command was ended after its timeout of ", p.command.Timeout))
	case p.terminated:
		// scope asked for this exit.
	case exit.Signal != "":
		p.Fail("the command was killed by " + exit.Signal)
	case exit.Code != 0:
		p.Fail(fmt.Sprint("the command exited with code ", exit.Code))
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
