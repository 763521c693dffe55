//go:build unix && !aix && !solaris

package store

import (
	"errors"
	"os"
	"syscall"
)

// heldByOther tries to lock f. The kernel frees the lock when its process
// dies. A file system without locks is taken as free.
func heldByOther(f *os.File, exclusive bool) bool {
	how := syscall.LOCK_SH
	if exclusive {
		how = syscall.LOCK_EX
	}
	return errors.Is(syscall.Flock(int(f.Fd()), how|syscall.LOCK_NB), syscall.EWOULDBLOCK)
}

func unlock(f *os.File) { _ = syscall.Flock(int(f.Fd()), syscall.LOCK_UN) }
