package check

import (
	"unsafe"

	"golang.org/x/sys/unix"
)

func canCountCycles() bool { return canCount(unix.PERF_TYPE_HARDWARE, unix.PERF_COUNT_HW_CPU_CYCLES) }

func canCountTime() bool { return canCount(unix.PERF_TYPE_SOFTWARE, unix.PERF_COUNT_SW_CPU_CLOCK) }

// canCount reports whether this process may count an event of its own, outside the
// kernel. That is the least that perf needs.
func canCount(kind uint32, event uint64) bool {
	attr := unix.PerfEventAttr{
		Type:   kind,
		Size:   uint32(unsafe.Sizeof(unix.PerfEventAttr{})),
		Config: event,
		Bits:   unix.PerfBitDisabled | unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv,
	}
	const thisProcess, anyCPU, noGroup = 0, -1, -1
	fd, err := unix.PerfEventOpen(&attr, thisProcess, anyCPU, noGroup, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return false
	}
	_ = unix.Close(fd) // Nothing was counted.
	return true
}
