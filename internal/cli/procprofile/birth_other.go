//go:build !linux

package procprofile

import (
	"fmt"

	"github.com/shirou/gopsutil/v4/process"
)

// birth returns a running process's start time, which tells it from a later
// one with the same PID.
func birth(pid int) (int64, error) {
	created, err := (&process.Process{Pid: int32(pid)}).CreateTime()
	if err != nil {
		return 0, fmt.Errorf("there is no process %d, or it may not be read: %w", pid, err)
	}
	return created, nil
}
