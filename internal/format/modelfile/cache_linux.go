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

// The page cache is asked about a file in evenly spread pieces. They cover all
// of a file of up to 2 GiB, and are a sample of a larger one.
const (
	pieceBytes = 8 << 20
	maxPieces  = 256
)

// cachedShare reports how much of a file is in the page cache, without reading it.
func cachedShare(path string, info os.FileInfo) (share float64, known bool) {
	if !mayAskCache(path, info) {
		return 0, false
	}
	f, err := os.Open(path)
	if err != nil {
		return 0, false
	}
	defer f.Close()

	size := info.Size()
	const mostSeen = pieceBytes * maxPieces
	stride := (size + mostSeen - 1) / mostSeen * pieceBytes
	var cached, seen int
	for offset := int64(0); offset < size; offset += stride {
		pages, err := pageStates(f, offset, min(pieceBytes, size-offset))
		if err != nil {
			return 0, false
		}
		for _, state := range pages {
			cached += int(state & 1)
		}
		seen += len(pages)
	}
	return float64(cached) / float64(max(seen, 1)), true
}

// mayAskCache reports whether the kernel will answer truly. To anyone who neither
// owns a file nor may write it, it says that all of it is cached.
func mayAskCache(path string, info os.FileInfo) bool {
	stat, ok := info.Sys().(*syscall.Stat_t)
	user := os.Geteuid()
	return ok && (user == 0 || int(stat.Uid) == user || unix.Access(path, unix.W_OK) == nil)
}

// pageStates returns a byte for each page of a piece of f. Its lowest bit is set
// if the page is cached.
func pageStates(f *os.File, offset, length int64) ([]byte, error) {
	mapped, err := unix.Mmap(int(f.Fd()), offset, int(length), unix.PROT_NONE, unix.MAP_SHARED)
	if err != nil {
		return nil, err
	}
	page := os.Getpagesize()
	states := make([]byte, (len(mapped)+page-1)/page)
	_, _, errno := unix.Syscall(unix.SYS_MINCORE, uintptr(unsafe.Pointer(&mapped[0])), uintptr(len(mapped)), uintptr(unsafe.Pointer(&states[0])))
	err = unix.Munmap(mapped)
	if errno != 0 {
		return nil, errno
	}
	return states, err
}

// Evict drops the model at path from the page cache, which needs no privilege.
// Pages that a process has mapped stay.
func Evict(path string) error {
	files, err := Files(path)
	for _, file := range files {
		err = errors.Join(err, evictFile(file))
	}
	return err
}

func evictFile(path string) error {
	// Without O_NONBLOCK, opening a pipe would wait for ever.
	f, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return err
	}
	defer f.Close()
	// Only pages that have been written out can be dropped.
	syncErr := unix.Fdatasync(int(f.Fd()))
	dropErr := unix.Fadvise(int(f.Fd()), 0, 0, unix.FADV_DONTNEED)
	return errors.Join(syncErr, dropErr)
}

// diskOf names the disk that holds a file. It returns "" for an overlay, a
// network file system, or memory.
func diskOf(path string) string {
	var stat unix.Stat_t
	if err := unix.Stat(path, &stat); err != nil {
		return ""
	}
	device := uint64(stat.Dev) //nolint:unconvert // It has 32 bits on some architectures.
	dir, err := filepath.EvalSymlinks(fmt.Sprintf("/sys/dev/block/%d:%d", unix.Major(device), unix.Minor(device)))
	if err != nil {
		return ""
	}
	// A partition's directory is inside its disk's.
	if _, err := os.Stat(filepath.Join(dir, "partition")); err == nil {
		dir = filepath.Dir(dir)
	}
	return filepath.Base(dir)
}
