package procfs

import (
	"os/exec"
	"sync"
)

// helpers are scope's own children, which no tree counts.
var (
	helpersMu sync.Mutex
	helpers   = map[int]bool{}
)

// StartHelper starts cmd as a child that no tree counts, until forget is called.
func StartHelper(cmd *exec.Cmd) (forget func(), err error) {
	helpersMu.Lock() // a walk could see the child before its PID is known
	defer helpersMu.Unlock()
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	helpers[cmd.Process.Pid] = true
	return func() {
		helpersMu.Lock()
		defer helpersMu.Unlock()
		delete(helpers, cmd.Process.Pid)
	}, nil
}
