package testenv

import (
	"fmt"
	"os"
	"runtime"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// Touch maps size bytes outside the Go heap, makes them resident, and returns
// the function that frees them.
func Touch(size int) (free func()) {
	mem := Must(unix.Mmap(-1, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_ANON|unix.MAP_PRIVATE|unix.MAP_POPULATE))
	return func() { Check(unix.Munmap(mem)) }
}

// Burn uses that much CPU time, by the kernel's count, on one thread.
func Burn(d time.Duration) {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	for end := clock(unix.CLOCK_THREAD_CPUTIME_ID) + d; clock(unix.CLOCK_THREAD_CPUTIME_ID) < end; {
		continue
	}
}

// ProcessCPU returns the kernel's count of this process's CPU time.
func ProcessCPU() time.Duration { return clock(unix.CLOCK_PROCESS_CPUTIME_ID) }

func clock(id int32) time.Duration {
	var ts unix.Timespec
	Check(unix.ClockGettime(id, &ts))
	return time.Duration(ts.Nano())
}

// Status returns a size from /proc/self/status, such as "VmHWM", in bytes.
func Status(key string) (bytes float64) {
	_, line, _ := strings.Cut(string(Must(os.ReadFile("/proc/self/status"))), "\n"+key+":")
	Must(fmt.Sscan(line, &bytes))
	return bytes * 1024
}
