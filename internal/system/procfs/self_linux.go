package procfs

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// UsageOf converts what getrusage or wait4 reports.
func UsageOf(u *unix.Rusage) Usage {
	const block = 512
	return Usage{
		CPU:   u.Utime.Nano() + u.Stime.Nano(),
		Minor: Wide(u.Minflt), Major: Wide(u.Majflt),
		Read: Wide(u.Inblock) * block, Written: Wide(u.Oublock) * block,
	}
}

// Wide converts a field whose size depends on the architecture.
func Wide[N int32 | int64](n N) int64 { return int64(n) }

// Reaped returns what the children that this process has waited for used.
func Reaped() Usage {
	var u unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_CHILDREN, &u) // it cannot fail with these arguments
	return UsageOf(&u)
}

// HasChildren reports whether this process has any, without reaping or waiting.
func HasChildren() bool {
	var info unix.Siginfo
	_, _, errno := unix.RawSyscall6(unix.SYS_WAITID, unix.P_ALL, 0, uintptr(unsafe.Pointer(&info)),
		unix.WEXITED|unix.WNOHANG|unix.WNOWAIT|unix.WALL, 0, 0)
	return errno != unix.ECHILD
}
