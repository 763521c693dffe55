package sampler

import (
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// paceByKernel calls tick until stop is closed, and reports false if it cannot.
//
// In a process that is otherwise idle, a Go timer wakes about five threads for
// each tick, and a timerfd one. In a busy process it would come late, so this
// is only for watching another.
func paceByKernel(every time.Duration, stop <-chan struct{}, tick func()) bool {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return false
	}
	timer := os.NewFile(uintptr(fd), "timerfd")
	defer timer.Close()
	spec := unix.NsecToTimespec(int64(every))
	conn, err := timer.SyscallConn()
	if err != nil || unix.TimerfdSettime(fd, 0, &unix.ItimerSpec{Interval: spec, Value: spec}, nil) != nil {
		return false
	}
	go func() {
		<-stop
		_ = timer.SetReadDeadline(time.Now()) // it ends the Read below
	}()
	var expired uint64
	err = conn.Read(func(fd uintptr) (done bool) {
		// A raw call, since an ordinary one would wake the runtime's monitor thread.
		if _, _, errno := unix.RawSyscall(unix.SYS_READ, fd, uintptr(unsafe.Pointer(&expired)), 8); errno == 0 {
			tick()
		}
		return false
	})
	return os.IsTimeout(err)
}
