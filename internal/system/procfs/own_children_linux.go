package procfs

import (
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
)

// OwnChildren lists the children of this process, except those that
// [StartHelper] started. It includes a child that has exited and is not yet reaped.
func OwnChildren() ([]int, error) {
	// The kernel lists a child under one of its parent's threads.
	lists, _ := filepath.Glob("/proc/self/task/*/children") // The pattern is valid.
	if len(lists) == 0 {
		return nil, errors.New("/proc does not list a process's children here")
	}
	var pids []int
	for _, list := range lists {
		data, err := os.ReadFile(list)
		if err != nil {
			continue // The thread has ended, and another one has its children now.
		}
		for field := range strings.FieldsSeq(string(data)) {
			pid, err := strconv.Atoi(field)
			if err == nil && !isHelper(pid) {
				pids = append(pids, pid)
			}
		}
	}
	return pids, nil
}
