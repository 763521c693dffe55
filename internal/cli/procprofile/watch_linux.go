package procprofile

import (
	"os"
	"time"

	"golang.org/x/sys/unix"

	"github.com/scope/scope/internal/guard"
)

// watchFile calls changed as soon as the file is written to, so that a phase's
// edge is read close to its time.
func watchFile(path string, changed func()) (stop func()) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return pollFile(changed)
	}
	events := os.NewFile(uintptr(fd), "inotify")
	if _, err := unix.InotifyAddWatch(fd, path, unix.IN_MODIFY); err != nil {
		_ = events.Close()
		return pollFile(changed)
	}
	done := guard.Go("", func(string) {}, func() {
		for buf := make([]byte, 4096); ; changed() {
			if _, err := events.Read(buf); err != nil {
				return
			}
		}
	})
	return func() {
		_ = events.SetReadDeadline(time.Now())
		<-done
		go events.Close() // the kernel takes many milliseconds over that
	}
}

// discard frees the space of what has been read, for a run of weeks.
func discard(f *os.File, end int64) {
	_ = unix.Fallocate(int(f.Fd()), unix.FALLOC_FL_PUNCH_HOLE|unix.FALLOC_FL_KEEP_SIZE, 0, end) // not every file system can
}
