package procprofile

import (
	"errors"
	"fmt"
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
	"github.com/scope/scope/internal/system/subreaper"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// orphanPatience bounds the wait for a detached child's orphans to die. A large
// process takes seconds to give its memory back.
const orphanPatience = 5 * time.Second

// A child is the running command. It has a process group of its own, so that a
// timeout reaches all of it and nothing else.
type child struct {
	cmd      *exec.Cmd
	detached bool
	terminal terminalUse
	// scopePeak is the most memory that scope had held when the child started.
	scopePeak int64

	orphans   *subreaper.Reaper
	noOrphans error // why orphans is nil

	mu     sync.Mutex
	reaped bool // after which its id may be another process's
}

// forwarded are the signals that scope passes on to the child.
var forwarded = []os.Signal{unix.SIGHUP, unix.SIGINT, unix.SIGQUIT, unix.SIGTERM, unix.SIGUSR1, unix.SIGUSR2, unix.SIGWINCH}

// startChild starts cmd. An ordinary child gets the terminal and scope's signals,
// as if the shell had started it. A detached one gets neither. It is a server that
// exists only to be measured, so it dies with scope, and its orphans die with it.
func startChild(cmd *exec.Cmd, detached bool) (*child, error) {
	c := &child{cmd: cmd, detached: detached}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	signals := make(chan os.Signal, 16)
	if detached {
		cmd.SysProcAttr.Pdeathsig = unix.SIGKILL
	} else {
		c.arrangeTerminal(cmd.SysProcAttr)
		catchSignals(signals)
	}
	c.orphans, c.noOrphans = subreaper.Start()
	if err := cmd.Start(); err != nil {
		if c.orphans != nil {
			c.orphans.Stop()
		}
		return nil, err
	}
	if c.orphans != nil {
		c.orphans.Follow(c.pid())
	}
	c.scopePeak = ownPeak()
	if !detached {
		// scope is in the background now, where using the terminal would stop it.
		signal.Ignore(unix.SIGTTOU)
		go c.forward(signals)
	}
	return c, nil
}

func (c *child) pid() int { return c.cmd.Process.Pid }

func ownPeak() int64 {
	self := highwater.Open("/proc/self")
	defer self.Close()
	reading, _ := self.Read() // Without /proc it is 0.
	return reading.HighWater
}

// catchSignals sends the signals that are meant for the child to a channel.
func catchSignals(to chan<- os.Signal) {
	for _, s := range forwarded {
		// Under nohup a signal is ignored, and the child must inherit that.
		if !signal.Ignored(s) {
			signal.Notify(to, s)
		}
	}
	// A closed pipe on scope's output must not end scope. The child hears of it by itself.
	signal.Notify(make(chan os.Signal, 1), unix.SIGPIPE)
}

func (c *child) forward(signals <-chan os.Signal) {
	for s := range signals {
		c.signal(s.(unix.Signal))
	}
}

// signal reaches the child's process group, and the child even if it has left that.
// Errors are dropped, since they only say that the processes have ended.
func (c *child) signal(s unix.Signal) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.reaped {
		return
	}
	_ = unix.Kill(-c.pid(), s)
	if group, err := unix.Getpgid(c.pid()); err == nil && group != c.pid() {
		_ = unix.Kill(c.pid(), s)
	}
}

func (c *child) terminate() {
	c.signal(unix.SIGTERM)
	c.signal(unix.SIGCONT) // A stopped child acts on SIGTERM only once it runs again.
}

func (c *child) kill() { c.signal(unix.SIGKILL) }

// The values of si_code that say what happened to a child.
const (
	childExited  = 1 // CLD_EXITED
	childStopped = 5 // CLD_STOPPED
)

// awaitExit waits for the child's exit, and calls pausing each time that it is
// stopped. It does not reap the child, whose last figures stay readable in /proc.
//
// peak is the most memory that any one of its processes is known to have held, or
// 0 if that is not known.
func (c *child) awaitExit(pausing func()) (exit profile.Exit, peak int64) {
	for {
		var info unix.Siginfo
		var usage unix.Rusage
		err := unix.Waitid(unix.P_PID, c.pid(), &info, unix.WEXITED|unix.WSTOPPED|unix.WNOWAIT, &usage)
		switch {
		case errors.Is(err, unix.EINTR):
		case err != nil:
			return profile.Exit{Code: 1}, 0
		case info.Code == childStopped:
			pausing()
			c.stopped(unix.Signal(statusOf(&info)))
		default:
			c.takeTerminalBack()
			return exitOf(&info), c.peak(&usage)
		}
	}
}

func exitOf(info *unix.Siginfo) profile.Exit {
	status := statusOf(info)
	if info.Code == childExited {
		return profile.Exit{Code: status}
	}
	return profile.Exit{Code: 128 + status, Signal: unix.SignalName(unix.Signal(status))}
}

// statusOf returns si_status, which is an exit code or a signal. Package unix
// leaves that part of the struct opaque.
func statusOf(info *unix.Siginfo) int {
	type layout struct {
		_      [3]int32   // These are the signal, errno and code.
		_      [0]uintptr // What follows is aligned as a pointer is.
		_      [2]int32   // These are the ids of the process and its user.
		status int32
	}
	return int((*layout)(unsafe.Pointer(info)).status)
}

// peak takes the kernel's high-water marks, which cover even a process that was
// too brief to be sampled.
func (c *child) peak(usage *unix.Rusage) int64 {
	peak := procfs.Wide(usage.Maxrss) << 10
	// A child starts out with scope's own mark, so a figure near that says nothing.
	if peak <= c.scopePeak+1<<20 {
		peak = 0
	}
	if c.orphans != nil && c.orphans.Peak() > c.scopePeak {
		peak = max(peak, c.orphans.Peak())
	}
	return peak
}

// notes says what the run misses of the child's descendants. Call it after the exit.
func (c *child) notes() (notes []string) {
	if c.orphans == nil {
		return []string{"a process that turns itself into a daemon may be missing from the figures: " + c.noOrphans.Error()}
	}
	if running := len(c.orphans.Running()); running > 0 && !c.detached {
		notes = append(notes, fmt.Sprintf("the command left %s running; the figures end when the command did", text.Count(running, "background job")))
	}
	if c.orphans.Doubtful() {
		notes = append(notes, "a daemon was counted that may not be the command's, since scope also had children that it did not start")
	}
	return notes
}

// reap frees the child and, if asked, kills what is left of its process group. A
// daemon that an ordinary child has left is neither waited for nor signalled.
func (c *child) reap(killGroup bool) {
	if killGroup {
		c.kill()
	}
	if c.orphans != nil {
		if c.detached {
			c.orphans.Kill(orphanPatience)
		}
		c.orphans.Stop()
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.reaped = true
	_ = c.cmd.Wait() // awaitExit has the status.
}

// monotonic reads the clock by which perf dates its samples, in nanoseconds.
func monotonic() int64 {
	var now unix.Timespec
	_ = unix.ClockGettime(unix.CLOCK_MONOTONIC, &now) // It cannot fail.
	return now.Nano()
}
