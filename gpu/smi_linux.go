package gpu

import (
	"os"
	"syscall"
)

// dieWithParent asks Linux to kill the child if this process dies. The child
// also gets a process group of its own, so that Ctrl-C does not reach it.
func dieWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}

// kill ends the child's whole group, since nvidia-smi may be a wrapper script.
func kill(p *os.Process) {
	// Once the child has been reaped, its number may be another process's.
	isOurs := p.Signal(syscall.Signal(0)) == nil
	if isOurs {
		_ = syscall.Kill(-p.Pid, syscall.SIGKILL) // It may have ended just now.
	}
}
