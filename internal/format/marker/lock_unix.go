//go:build linux || darwin || freebsd

package marker

import (
	"os"
	"syscall"
)

// Lock tells senders that the file is being read, until it is closed. The system
// releases the lock however the process ends.
func Lock(file *os.File) error {
	return syscall.Flock(int(file.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
}

// isLocked reports whether a process holds Lock. It also reports true if the file
// system has no locks, because the file may then well be read.
func isLocked(file *os.File) bool {
	return syscall.Flock(int(file.Fd()), syscall.LOCK_SH|syscall.LOCK_NB) != nil
}
