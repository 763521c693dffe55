//go:build !linux

package procprofile

import (
	"os"
	"os/exec"
	"os/signal"
	"syscall"

	"github.com/scope/scope/profile"
)

// A child shares scope's process group here, so the terminal's signals reach it
// by themselves, and a timeout reaches it alone.
type child struct{ cmd *exec.Cmd }

func startChild(cmd *exec.Cmd, detached bool) (*child, error) {
	if detached {
		return &child{cmd}, cmd.Start()
	}
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	c := &child{cmd}
	go func() {
		for s := range signals {
			if s != os.Interrupt {
				c.terminate()
			}
		}
	}()
	return c, nil
}

func (c *child) terminate() {
	if c.cmd.Process.Signal(syscall.SIGTERM) != nil { // as on Windows
		c.kill()
	}
}

func (c *child) kill() { _ = c.cmd.Process.Kill() } // it may have ended

func (c *child) awaitExit(func()) (exit profile.Exit, peak int64) {
	_ = c.cmd.Wait() // the state has it all
	exit.Code = c.cmd.ProcessState.ExitCode()
	if status, ok := c.cmd.ProcessState.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		exit.Code, exit.Signal = 128+int(status.Signal()), status.Signal().String()
	}
	return exit, 0
}

// visible is false, since there is no telling here whose the terminal is.
func (c *child) visible() bool { return false }

func (c *child) reap(bool) {}

// monotonic is only for perf, which is Linux's.
func monotonic() int64 { return 0 }
