package procprofile

import (
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// A terminal has one foreground process group, which may read it and which gets
// its Ctrl-C and Ctrl-Z. The shell knows only scope's group, and the child has
// another. So scope passes the terminal between the two, as a shell would.

// A terminalUse says how the child stands to the terminal on standard input.
type terminalUse int

const (
	noTerminal     terminalUse = iota
	sharedTerminal             // it has the terminal whenever the shell gives that to scope
	ownTerminal                // it has the terminal for good: see handOverSession
)

// arrangeTerminal sets the child up to start with the terminal, if scope has that.
func (c *child) arrangeTerminal(attr *syscall.SysProcAttr) {
	handedOver := handOverSession(attr)
	switch {
	case handedOver:
		c.terminal = ownTerminal
	case isOurTerminal(unix.Stdin):
		c.terminal = sharedTerminal
		attr.Foreground = inForeground(unix.Stdin)
	}
}

// isOurTerminal reports whether fd is the terminal that controls scope.
func isOurTerminal(fd int) bool {
	_, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	return err == nil
}

// holds reports whether a process group is in the foreground of the terminal at fd.
func holds(group, fd int) bool {
	foreground, err := unix.IoctlGetInt(fd, unix.TIOCGPGRP)
	return err == nil && int32(foreground) == int32(group)
}

// inForeground reports whether scope's own group is.
func inForeground(fd int) bool { return holds(unix.Getpgrp(), fd) }

func giveTerminalTo(group int) {
	_ = unix.IoctlSetPointerInt(unix.Stdin, unix.TIOCSPGRP, group) // It may have hung up.
}

// visible reports whether scope or the child is in the foreground of standard error.
func (c *child) visible() bool {
	return c.terminal == ownTerminal || inForeground(unix.Stderr) || holds(c.pid(), unix.Stderr)
}

func (c *child) takeTerminalBack() {
	if c.terminal == sharedTerminal && holds(c.pid(), unix.Stdin) {
		giveTerminalTo(unix.Getpgrp())
	}
}

// stopped passes Ctrl-Z on to the shell, and the shell's fg or bg back to the child.
func (c *child) stopped(by unix.Signal) {
	// awaitExit only looked at the news of this stop. Take it, so that it is not seen again.
	var info unix.Siginfo
	_ = unix.Waitid(unix.P_PID, c.pid(), &info, unix.WSTOPPED|unix.WNOHANG, nil)
	if c.terminal != sharedTerminal || by == unix.SIGSTOP {
		return // Someone paused it on purpose, and will resume it.
	}
	c.takeTerminalBack()
	// Any other signal means that the child wants the terminal. If scope has that
	// to give, the shell need not know.
	if by == unix.SIGTSTP || !inForeground(unix.Stdin) {
		suspend()
	}
	if inForeground(unix.Stdin) {
		giveTerminalTo(c.pid())
	}
	c.signal(unix.SIGCONT)
}

// suspend stops scope's own group as the terminal would have, and returns when
// the shell continues it.
func suspend() {
	continued := make(chan os.Signal, 1)
	signal.Notify(continued, unix.SIGCONT)
	defer signal.Stop(continued)
	_ = unix.Kill(0, unix.SIGTSTP) // A process may always signal itself.
	select {
	case <-continued:
	case <-time.After(time.Second): // With no shell above, the kernel ignores that signal.
	}
}
