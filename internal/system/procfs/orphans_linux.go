package procfs

import (
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"unsafe"

	"golang.org/x/sys/unix"
)

// An orphan is a process whose parent has ended. The kernel hands it to its
// nearest ancestor that is a subreaper, which is how scope run keeps sight of a
// worker that makes itself a daemon.

// orphans adds up what the orphans that [ReapOrphans] has collected used.
var orphans struct {
	sync.Mutex
	used Usage
}

// ReapOrphans collects the children of this process that have exited, except for
// the command with that id and scope's helpers. It does not block. What they
// used counts toward the command's [Tree].
func ReapOrphans(command int) {
	orphans.Lock()
	defer orphans.Unlock()
	for _, pid := range ownChildren() {
		if pid == command || isHelper(pid) {
			continue
		}
		var usage unix.Rusage
		reaped, err := unix.Wait4(pid, nil, unix.WNOHANG, &usage)
		if err == nil && reaped == pid {
			orphans.used = orphans.used.plus(UsageOf(&usage))
		}
	}
}

func reapedOrphans() Usage {
	orphans.Lock()
	defer orphans.Unlock()
	return orphans.used
}

// isSubreaper reports whether orphans among this process's descendants come to it.
func isSubreaper() bool {
	var set int32
	_, _, errno := unix.Syscall(unix.SYS_PRCTL, unix.PR_GET_CHILD_SUBREAPER, uintptr(unsafe.Pointer(&set)), 0)
	// The first process of a container gets them without asking.
	return (errno == 0 && set != 0) || os.Getpid() == 1
}

// ownChildren lists the children of this process. The kernel keeps a list for each thread.
func ownChildren() (pids []int) {
	const tasks = "/proc/self/task"
	var reader Reader
	for _, thread := range names(tasks) {
		data, _ := reader.Read(At(filepath.Join(tasks, thread, "children"))) // The thread may have ended.
		pids = appendIDs(pids, data)
	}
	return pids
}

// appendIDs adds the process ids in a list that is separated by blanks.
func appendIDs(pids []int, list []byte) []int {
	for word, rest := field(list); len(word) > 0; word, rest = field(rest) {
		if pid, err := strconv.Atoi(string(word)); err == nil {
			pids = append(pids, pid)
		}
	}
	return pids
}
