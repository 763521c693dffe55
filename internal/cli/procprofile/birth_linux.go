package procprofile

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/scope/scope/internal/system/procfs"
)

// birth returns a running process's start time, which tells it from a later
// one with the same PID.
func birth(pid int) (int64, error) {
	data, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	stat, ok := procfs.ParseStat(data)
	if !ok {
		// /proc can hide another user's process, which this call still finds.
		if _, missing := unix.Getpgid(pid); errors.Is(missing, unix.ESRCH) {
			return 0, fmt.Errorf("there is no process %d", pid)
		}
		return 0, fmt.Errorf("process %d may not be read; run scope as its owner: %w", pid, err)
	}
	// A process whose main thread has ended shows as a zombie while the others run.
	if stat.Zombie && stat.Threads <= 1 {
		return 0, fmt.Errorf("process %d has exited", pid)
	}
	// /proc also answers for a thread's id, which tools such as htop show.
	status, _ := os.ReadFile(fmt.Sprintf("/proc/%d/status", pid))
	if group, ok := procfs.Keyed(status, "Tgid:"); ok && group != int64(pid) {
		return 0, fmt.Errorf("%d is a thread of process %d", pid, group)
	}
	return stat.Start, nil
}
