package gpu

import (
	"os"
	"syscall"
)

// dieWithParent also gives the child a process group, out of reach of Ctrl-C.
func dieWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}

// kill ends the whole group, since nvidia-smi may be a wrapper script.
func kill(p *os.Process) {
	if p.Signal(syscall.Signal(0)) == nil { // not reaped, so the group's id is still ours
		_ = syscall.Kill(-p.Pid, syscall.SIGKILL)
	}
}
