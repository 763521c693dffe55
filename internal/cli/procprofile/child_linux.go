package procprofile

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/scope/scope/internal/system/highwater"
	"github.com/scope/scope/internal/system/procfs"
	"github.com/scope/scope/profile"
)

// A child runs in a process group of its own, so that a timeout reaches all of
// it and nothing else. It is given the terminal, as a shell would give it.
type child struct {
	cmd      *exec.Cmd
	terminal int // a descriptor, or -1
	signals  chan os.Signal
	ownPeak  int64

	mu     sync.Mutex
	reaped bool // its group's id may now be another's
}

var forwarded = []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGWINCH}

// holds reports whether a process group has the terminal at fd.
func holds(group, fd int) bool {
	foreground, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	return err == nil && int32(foreground) == int32(group)
}

func inForeground(fd int) bool { return holds(unix.Getpgrp(), fd) }

// A detached child gets neither the terminal nor scope's signals, and dies with scope.
func startChild(cmd *exec.Cmd, detached bool) (*child, error) {
	c := &child{cmd: cmd, terminal: -1}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if detached {
		cmd.SysProcAttr.Pdeathsig = unix.SIGKILL
	} else {
		c.share()
	}
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	self := highwater.Open("/proc/self")
	defer self.Close()
	reading, _ := self.Read()
	if c.ownPeak = reading.HighWater; detached {
		return c, nil
	}
	signal.Ignore(unix.SIGTTOU) // scope is in the background now
	go func() {
		for s := range c.signals {
			c.signal(s.(unix.Signal))
		}
	}()
	return c, nil
}

// share readies the terminal and signals for the child.
func (c *child) share() {
	if _, err := unix.IoctlGetInt(0, unix.TIOCGPGRP); err == nil {
		c.terminal, c.cmd.SysProcAttr.Foreground = 0, inForeground(0)
	}
	c.signals = make(chan os.Signal, 16)
	for _, s := range forwarded {
		if !signal.Ignored(s) { // as under nohup, which the child must inherit
			signal.Notify(c.signals, s)
		}
	}
	// A closed pipe on scope's output is the child's to hear of.
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE)
}

// visible reports whether the job has the terminal of standard error.
func (c *child) visible() bool { return inForeground(2) || holds(c.cmd.Process.Pid, 2) }

func (c *child) signal(s unix.Signal) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.reaped {
		_ = unix.Kill(-c.cmd.Process.Pid, s) // it may have left its group, or ended
		if group, err := unix.Getpgid(c.cmd.Process.Pid); err == nil && group != c.cmd.Process.Pid {
			_ = unix.Kill(c.cmd.Process.Pid, s)
		}
	}
}

func (c *child) terminate() {
	c.signal(unix.SIGTERM)
	c.signal(unix.SIGCONT) // or a stopped one would not hear it
}

func (c *child) kill() { c.signal(unix.SIGKILL) }

func (c *child) giveTerminal(group int) {
	_ = unix.IoctlSetPointerInt(c.terminal, unix.TIOCSPGRP, group) // it may have hung up
}

// awaitExit waits without reaping. peak is the most memory that the child, or
// any process that it waited for, held; or 0 if that is not known.
func (c *child) awaitExit(pausing func()) (exit profile.Exit, peak int64) {
	const exited, stopped = 1, 5 // CLD_EXITED and CLD_STOPPED
	for {
		var info unix.Siginfo
		var usage unix.Rusage
		err := unix.Waitid(unix.P_PID, c.cmd.Process.Pid, &info, unix.WEXITED|unix.WSTOPPED|unix.WNOWAIT, &usage)
		if errors.Is(err, unix.EINTR) {
			continue
		}
		if err != nil {
			return profile.Exit{Code: 1}, 0
		}
		if exit.Code = statusOf(&info); info.Code == stopped {
			pausing()
			c.stopped(unix.Signal(exit.Code))
			continue
		}
		if info.Code != exited {
			exit.Code, exit.Signal = 128+exit.Code, unix.SignalName(unix.Signal(exit.Code))
		}
		if c.terminal >= 0 && c.hasTerminal() {
			c.giveTerminal(unix.Getpgrp())
		}
		// A child starts with its parent's figure.
		if peak = procfs.Wide(usage.Maxrss) << 10; peak <= c.ownPeak+1<<20 {
			peak = 0
		}
		return exit, peak
	}
}

// statusOf returns si_status, which follows three ints, padding to a pointer's
// size, a PID and a user's id.
func statusOf(info *unix.Siginfo) int {
	type layout struct {
		_      [3]int32
		_      [0]uintptr
		_      [2]int32
		status int32
	}
	return int((*layout)(unsafe.Pointer(info)).status)
}

func (c *child) hasTerminal() bool { return holds(c.cmd.Process.Pid, c.terminal) }

// stopped passes Ctrl-Z on to the shell, and the shell's fg or bg back.
func (c *child) stopped(by unix.Signal) {
	var info unix.Siginfo
	_ = unix.Waitid(unix.P_PID, c.cmd.Process.Pid, &info, unix.WSTOPPED|unix.WNOHANG, nil) // takes the news off the queue
	if c.terminal < 0 || by == unix.SIGSTOP {
		return // someone paused it, and will resume it
	}
	if c.hasTerminal() {
		c.giveTerminal(unix.Getpgrp())
	}
	if by == unix.SIGTSTP || !inForeground(c.terminal) {
		continued := make(chan os.Signal, 1)
		signal.Notify(continued, unix.SIGCONT)
		_ = unix.Kill(0, unix.SIGTSTP) // scope's own group, as the terminal would have
		select {
		case <-continued:
		case <-time.After(time.Second): // with no shell above, the kernel ignores that signal
		}
		signal.Stop(continued)
	}
	if inForeground(c.terminal) {
		c.giveTerminal(c.cmd.Process.Pid)
	}
	c.signal(unix.SIGCONT)
}

// reap frees the child and, if asked, kills what is left of its group.
func (c *child) reap(killGroup bool) {
	if killGroup {
		c.kill()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reaped = true
	_ = c.cmd.Wait() // awaitExit has the status
}

func monotonic() int64 {
	var ts unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &ts) // it cannot fail
	return ts.Nano()
}
