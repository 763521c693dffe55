package procfs

import (
	"errors"
	"os"
	"sync/atomic"
	"syscall"
)

// A shortage is a failure to open a file because descriptors have run out. It
// says nothing about the file, which may open a moment later. Many readers here
// take a file that does not open for one that does not exist, so shortages are
// counted in one place, where a caller can check for them.

var shortages atomic.Int64

// Shortages returns how many there have been in this process. If the count rose
// while a caller was reading, what it found missing may well be there.
func Shortages() int64 { return shortages.Load() }

// IsShortage reports whether err says that descriptors have run out.
func IsShortage(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

func countShortage(err error) {
	if IsShortage(err) {
		shortages.Add(1)
	}
}

// ReadOnce returns the content of a file, or nothing if it cannot be read.
func ReadOnce(path string) []byte {
	data, err := os.ReadFile(path)
	countShortage(err)
	return data
}

// names lists a directory in sorted order. One that cannot be read is empty.
func names(dir string) []string {
	entries, err := os.ReadDir(dir)
	countShortage(err)
	out := make([]string, len(entries))
	for i, e := range entries {
		out[i] = e.Name()
	}
	return out
}
