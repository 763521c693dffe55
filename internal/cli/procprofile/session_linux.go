package procprofile

import (
	"os"
	"os/signal"
	"syscall"

	"golang.org/x/sys/unix"
)

// handOverSession has the command lead the terminal's session in scope's place, if
// scope leads it, as under "ssh -t HOST scope run". It reports whether it did.
//
// When a session's leader dies, the kernel hangs up on the foreground process group,
// so killing scope would kill the command. It must come before scope asks for SIGHUP.
func handOverSession(attr *syscall.SysProcAttr) bool {
	const stdin = 0
	session, err := unix.IoctlGetUint32(stdin, unix.TIOCGSID)
	if err != nil || int(session) != os.Getpid() || !isPseudoTerminal(stdin) {
		return false
	}
	// Giving the terminal up sends SIGHUP to its foreground group, which is scope.
	if !signal.Ignored(unix.SIGHUP) {
		signal.Ignore(unix.SIGHUP)
		// An ignored signal would stay ignored in the command. Notify undoes Ignore.
		defer signal.Notify(make(chan os.Signal, 1), unix.SIGHUP)
	}
	if unix.IoctlSetInt(stdin, unix.TIOCNOTTY, 0) != nil {
		return false
	}
	*attr = syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: stdin}
	return true
}

// isPseudoTerminal tells a terminal in /dev/pts from a console or a serial line. The
// kernel closes those to everyone when their leader exits, so scope could not print
// its summary there.
func isPseudoTerminal(fd int) bool {
	var fs unix.Statfs_t
	return unix.Fstatfs(fd, &fs) == nil && fs.Type == unix.DEVPTS_SUPER_MAGIC
}
