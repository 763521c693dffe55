package check

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

// canCount reports whether this process may count its own cycles or, if not
// hardware, its own CPU time. Event 0 is that in each.
func canCount(hardware bool) bool {
	attr := unix.PerfEventAttr{Type: unix.PERF_TYPE_SOFTWARE, Bits: unix.PerfBitDisabled | unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv}
	if attr.Size = uint32(unsafe.Sizeof(attr)); hardware {
		attr.Type = unix.PERF_TYPE_HARDWARE
	}
	fd, err := unix.PerfEventOpen(&attr, 0, -1, -1, unix.PERF_FLAG_FD_CLOEXEC)
	return err == nil && unix.Close(fd) == nil
}
