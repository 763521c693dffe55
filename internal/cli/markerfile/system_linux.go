package markerfile

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"golang.org/x/sys/unix"

	"github.com/scope/scope/internal/guard"
)

// parentFolder prefers /dev/shm, which is in memory, so that no writer can be held
// up by a disk. An empty result stands for the usual temporary folder.
func parentFolder() string {
	const shm, enough = "/dev/shm", 16 << 20
	var fs unix.Statfs_t
	if unix.Statfs(shm, &fs) != nil || unix.Access(shm, unix.W_OK) != nil {
		return ""
	}
	if fs.Type != unix.TMPFS_MAGIC || fs.Bavail*uint64(fs.Bsize) < enough {
		return ""
	}
	return shm
}

// watchWrites calls changed as soon as the file is written to, so that a phase's
// edge is read close to its time.
func watchWrites(path string, note func(string), changed func()) (stop func(), err error) {
	fd, err := unix.InotifyInit1(unix.IN_CLOEXEC | unix.IN_NONBLOCK)
	if err != nil {
		return nil, err
	}
	events := os.NewFile(uintptr(fd), "inotify")
	if _, err := unix.InotifyAddWatch(fd, path, unix.IN_MODIFY); err != nil {
		return nil, errors.Join(err, events.Close())
	}
	done := guard.Go("reading markers", note, func() {
		buffer := make([]byte, 4096)
		for {
			if _, err := events.Read(buffer); err != nil {
				return
			}
			changed()
		}
	})
	return func() {
		_ = events.SetReadDeadline(time.Now()) // This makes the Read above return.
		<-done
		go events.Close() // The kernel takes many milliseconds over this.
	}, nil
}

// freeSpace gives back the space of what has been read, so that a run can last weeks.
func freeSpace(file *os.File, end int64) {
	const mode = unix.FALLOC_FL_PUNCH_HOLE | unix.FALLOC_FL_KEEP_SIZE
	_ = unix.Fallocate(int(file.Fd()), mode, 0, end) // Not every file system can.
}

// isFull reports whether the file's file system has no room for this user.
func isFull(file *os.File) bool {
	var fs unix.Statfs_t
	if unix.Fstatfs(int(file.Fd()), &fs) != nil || fs.Blocks == 0 {
		return false
	}
	if os.Geteuid() == 0 {
		return fs.Bfree == 0 // Root may use the reserve.
	}
	return fs.Bavail == 0
}

func openToEmpty(path string) *os.File {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return nil
	}
	return file
}

// isOpenElsewhere asks for a write lease, which the kernel grants only to the one
// holder of a file.
func isOpenElsewhere(file *os.File) bool {
	_, err := unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_WRLCK)
	if err == nil {
		_, _ = unix.FcntlInt(file.Fd(), unix.F_SETLEASE, unix.F_UNLCK) // The lease itself is not wanted.
	}
	return errors.Is(err, unix.EAGAIN)
}

// groupRuns reports whether a process group has a member that has not exited. A
// signal alone cannot tell, because in a container the dead may never be reaped.
func groupRuns(group int) bool {
	if errors.Is(unix.Kill(-group, 0), unix.ESRCH) {
		return false
	}
	id := strconv.Itoa(group)
	if runsInGroup(filepath.Join("/proc", id, "stat"), id) {
		return true // Its leader runs, which saves looking at every process.
	}
	stats, _ := filepath.Glob("/proc/[0-9]*/stat") // The pattern is valid.
	for _, stat := range stats {
		if runsInGroup(stat, id) {
			return true
		}
	}
	return false
}

// runsInGroup reads a stat file, which begins "PID (NAME) STATE PARENT GROUP".
func runsInGroup(stat, group string) bool {
	data, _ := os.ReadFile(stat) // The process may have just ended.
	fields := bytes.Fields(data[bytes.LastIndexByte(data, ')')+1:])
	return len(fields) > 2 && string(fields[0]) != "Z" && string(fields[2]) == group
}
