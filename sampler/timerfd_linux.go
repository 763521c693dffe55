package sampler

import (
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/scope/scope/internal/guard"
)

// paceByKernel calls tick until that returns false or stop is closed. It reports
// false if it cannot begin.
func paceByKernel(every time.Duration, stop <-chan struct{}, tick func() bool) bool {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return false
	}
	timer, done := os.NewFile(uintptr(fd), "timerfd"), make(chan struct{})
	defer timer.Close()
	defer close(done)
	spec := unix.NsecToTimespec(int64(every))
	conn, err := timer.SyscallConn()
	if err != nil || unix.TimerfdSettime(fd, 0, &unix.ItimerSpec{Interval: spec, Value: spec}, nil) != nil {
		return false
	}
	go func() {
		select {
		case <-stop:
			_ = timer.Close() // it ends the Read below
		case <-done:
		}
	}()
	var expired uint64
	return conn.Read(func(fd uintptr) (done bool) {
		// A raw call, since an ordinary one would wake the runtime's monitor thread.
		_, _, errno := unix.RawSyscall(unix.SYS_READ, fd, uintptr(unsafe.Pointer(&expired)), 8)
		return errno == 0 && !tick()
	}) == nil || !guard.Open(stop)
}
