package cputime

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// Thread returns the CPU time of the calling thread, in nanoseconds.
func Thread() int64 {
	ns, _ := read(unix.CLOCK_THREAD_CPUTIME_ID)
	return ns
}

// Process returns the CPU time of process pid, in nanoseconds.
func Process(pid int) (int64, bool) {
	// This is how clock_getcpuclockid(3) makes a clock's id from a process's.
	const schedulerClock = 2
	return read(int32(^pid<<3 | schedulerClock))
}

// read makes a raw call: unix.ClockGettime would wake the runtime's monitor thread.
func read(clock int32) (int64, bool) {
	var ts unix.Timespec
	_, _, errno := unix.RawSyscall(unix.SYS_CLOCK_GETTIME, uintptr(clock), uintptr(unsafe.Pointer(&ts)), 0)
	return ts.Nano(), errno == 0
}
