//go:build !linux

package procprofile

import (
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/scope/scope/profile"
)

// A child is the running command. Off Linux it shares scope's process group, so
// the terminal's signals reach it by themselves, and a timeout reaches it alone.
type child struct{ cmd *exec.Cmd }

// startChild starts cmd. Unless it is detached, SIGTERM to scope is passed on to it.
func startChild(cmd *exec.Cmd, detached bool) (*child, error) {
	c := &child{cmd}
	if detached {
		return c, cmd.Start()
	}
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	go func() {
		for s := range signals {
			// Ctrl-C has reached the child already. It is caught only so that scope lives on.
			if s != os.Interrupt {
				c.terminate()
			}
		}
	}()
	return c, nil
}

func (c *child) terminate() {
	if err := c.cmd.Process.Signal(syscall.SIGTERM); err != nil {
		c.kill() // Windows has no SIGTERM.
	}
}

func (c *child) kill() { _ = c.cmd.Process.Kill() } // it may have ended

// awaitExit waits for the child and reaps it. Its peak is not known here.
func (c *child) awaitExit(func()) (exit profile.Exit, peak int64) {
	_ = c.cmd.Wait() // ProcessState says how it ended.
	status, ok := c.cmd.ProcessState.Sys().(syscall.WaitStatus)
	if ok && status.Signaled() {
		return profile.Exit{Code: 128 + int(status.Signal()), Signal: status.Signal().String()}, 0
	}
	return profile.Exit{Code: c.cmd.ProcessState.ExitCode()}, 0
}

// notes says what the run misses of the child's descendants.
func (c *child) notes() []string {
	return []string{"a process that turns itself into a daemon is missing from the figures: only Linux lets scope follow one"}
}

// visible is false, since there is no telling here whose the terminal is.
func (c *child) visible() bool { return false }

// reap has nothing left to do after awaitExit.
func (c *child) reap(bool) {}

// monotonic is only needed for perf, which is Linux's.
func monotonic() int64 { return 0 }
