package procfs

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// Usage is what processes have consumed.
type Usage struct {
	CPU           int64
	Minor, Major  int64 // page faults
	Read, Written int64 // bytes that reached storage
}

// Plus returns the sum of two usages.
func (u Usage) Plus(o Usage) Usage {
	return Usage{
		CPU:     u.CPU + o.CPU,
		Minor:   u.Minor + o.Minor,
		Major:   u.Major + o.Major,
		Read:    u.Read + o.Read,
		Written: u.Written + o.Written,
	}
}

// over returns by how much u exceeds o, which is never less than nothing.
func (u Usage) over(o Usage) Usage {
	return Usage{
		CPU:     max(u.CPU-o.CPU, 0),
		Minor:   max(u.Minor-o.Minor, 0),
		Major:   max(u.Major-o.Major, 0),
		Read:    max(u.Read-o.Read, 0),
		Written: max(u.Written-o.Written, 0),
	}
}

// UsageOf converts what getrusage or wait4 reports.
func UsageOf(u *unix.Rusage) Usage {
	const block = 512
	return Usage{
		CPU:     u.Utime.Nano() + u.Stime.Nano(),
		Minor:   Wide(u.Minflt),
		Major:   Wide(u.Majflt),
		Read:    Wide(u.Inblock) * block,
		Written: Wide(u.Oublock) * block,
	}
}

// Wide converts a field whose size depends on the architecture.
func Wide[N int32 | int64](n N) int64 { return int64(n) }

// Reaped returns what the children that this process has waited for used.
func Reaped() Usage {
	var u unix.Rusage
	_ = unix.Getrusage(unix.RUSAGE_CHILDREN, &u) // It cannot fail with these arguments.
	return UsageOf(&u)
}

// HasChildren reports whether this process has any, without reaping or waiting.
// The kernel looks through every thread and every child to answer.
func HasChildren() bool {
	const options = unix.WEXITED | unix.WNOHANG | unix.WNOWAIT | unix.WALL
	var info unix.Siginfo
	_, _, errno := unix.RawSyscall6(unix.SYS_WAITID, unix.P_ALL, 0, uintptr(unsafe.Pointer(&info)), options, 0, 0)
	return errno != unix.ECHILD
}
