//go:build !linux

package procprofile

import "syscall"

// endsWithScope does nothing here, where there is no perf.
func endsWithScope() *syscall.SysProcAttr { return nil }
