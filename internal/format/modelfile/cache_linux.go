package modelfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"syscall"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A file is looked at through at most this many windows, evenly spread: all of
// it up to 2 GiB, and a sample beyond.
const window, maxWindows = 8 << 20, 256

// cachedShare reports how much of a file is in the page cache, without reading it.
func cachedShare(path string, info os.FileInfo) (float64, bool) {
	// To anyone who could not write the file, mincore says that it is all cached.
	stat, _ := info.Sys().(*syscall.Stat_t)
	if uid := os.Geteuid(); stat == nil || (uid != 0 && int(stat.Uid) != uid && unix.Access(path, unix.W_OK) != nil) {
		return 0, false
	}
	f, err := os.Open(path)
	if err != nil {
		return 0, false
	}
	defer f.Close()
	page, size := os.Getpagesize(), info.Size()
	stride := (size + window*maxWindows - 1) / (window * maxWindows) * window
	pages := make([]byte, window/page)
	var cached, seen int
	for offset := int64(0); offset < size; offset += stride {
		mem, err := unix.Mmap(int(f.Fd()), offset, int(min(window, size-offset)), unix.PROT_NONE, unix.MAP_SHARED)
		if err != nil {
			return 0, false
		}
		n := (len(mem) + page - 1) / page
		_, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&mem[0])), uintptr(len(mem)), uintptr(unsafe.Pointer(&pages[0])))
		if unix.Munmap(mem) != nil || errno != 0 {
			return 0, false
		}
		for _, state := range pages[:n] {
			cached += int(state & 1)
		}
		seen += n
	}
	return float64(cached) / float64(max(seen, 1)), true
}

// Evict drops the model at path from the page cache, which needs no privilege.
// Pages that a process has mapped stay.
func Evict(path string) error {
	files, err := Files(path)
	for _, file := range files {
		f, openErr := os.OpenFile(file, os.O_RDONLY|unix.O_NONBLOCK, 0)
		if openErr != nil {
			return openErr
		}
		err = errors.Join(err, unix.Fdatasync(int(f.Fd())), unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED), f.Close())
	}
	return err
}

// diskOf names the block device that holds a file, or the disk of its partition.
func diskOf(path string) string {
	var stat unix.Stat_t
	if unix.Stat(path, &stat) != nil {
		return ""
	}
	device := uint64(stat.Dev) //nolint:unconvert // it is 32 bits on some architectures
	dir, err := filepath.EvalSymlinks(fmt.Sprintf("/sys/dev/block/%d:%d", unix.Major(device), unix.Minor(device)))
	if err != nil {
		return "" // an overlay, a network file system, or memory
	}
	if exists(filepath.Join(dir, "partition")) {
		dir = filepath.Dir(dir)
	}
	return filepath.Base(dir)
}
