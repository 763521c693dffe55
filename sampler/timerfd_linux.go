package sampler

import (
	"os"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/scope/scope/internal/guard"
)

// paceByKernel calls tick on a kernel timer, until tick returns false or stop is
// closed. It reports false if there is no such timer to be had.
func paceByKernel(every time.Duration, stop <-chan struct{}, tick func() bool) bool {
	timer, err := openTimer(every)
	if err != nil {
		return false
	}
	defer timer.Close()
	conn, err := timer.SyscallConn()
	if err != nil {
		return false
	}

	done := make(chan struct{})
	defer close(done)
	go func() {
		select {
		case <-stop:
			_ = timer.Close() // That ends the Read below.
		case <-done:
		}
	}()

	// Read calls this function again each time that the timer is ready.
	err = conn.Read(func(fd uintptr) (finished bool) {
		if !hasExpired(fd) {
			return false
		}
		return !tick()
	})
	return err == nil || guard.Closed(stop)
}

func openTimer(every time.Duration) (*os.File, error) {
	fd, err := unix.TimerfdCreate(unix.CLOCK_MONOTONIC, unix.TFD_NONBLOCK|unix.TFD_CLOEXEC)
	if err != nil {
		return nil, err
	}
	spec := unix.NsecToTimespec(int64(every))
	if err := unix.TimerfdSettime(fd, 0, &unix.ItimerSpec{Interval: spec, Value: spec}, nil); err != nil {
		_ = unix.Close(fd) // Nothing was written.
		return nil, err
	}
	return os.NewFile(uintptr(fd), "timerfd"), nil
}

// hasExpired takes the timer's news. It makes a raw call, since an ordinary one
// would wake the runtime's monitor thread.
func hasExpired(fd uintptr) bool {
	var expirations uint64
	_, _, errno := unix.RawSyscall(unix.SYS_READ, fd, uintptr(unsafe.Pointer(&expirations)), unsafe.Sizeof(expirations))
	return errno == 0
}
