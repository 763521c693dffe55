package procfs

import (
	"os/exec"
	"sync"
)

// A helper is a child process that scope starts for its own work, such as
// nvidia-smi. No tree counts it.
var (
	helpersMu sync.Mutex
	helpers   = map[int]bool{}
)

// StartHelper starts cmd as a child that no tree counts, until forget is called.
func StartHelper(cmd *exec.Cmd) (forget func(), err error) {
	// Without the lock, a walk could see the child before its PID is known.
	helpersMu.Lock()
	defer helpersMu.Unlock()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	pid := cmd.Process.Pid
	helpers[pid] = true
	return func() {
		helpersMu.Lock()
		defer helpersMu.Unlock()
		delete(helpers, pid)
	}, nil
}
