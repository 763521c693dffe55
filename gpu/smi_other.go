//go:build !linux

package gpu

import (
	"os"
	"syscall"
)

// dieWithParent has nothing to ask for here. An orphan ends at its next write.
func dieWithParent() *syscall.SysProcAttr { return nil }

func kill(p *os.Process) { _ = p.Kill() } // It may have ended already.
