package procprofile

import "syscall"

// endsWithScope has a helper killed when scope dies, so that its file stops growing.
func endsWithScope() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
