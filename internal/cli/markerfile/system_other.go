//go:build !linux

package markerfile

import (
	"errors"
	"os"
	"syscall"
)

// parentFolder returns the empty string, for the usual temporary folder.
func parentFolder() string { return "" }

func watchWrites(string, func(string), func()) (stop func(), err error) {
	return nil, errors.ErrUnsupported
}

func freeSpace(*os.File, int64) {}

func isFull(*os.File) bool { return false }

func openToEmpty(string) *os.File { return nil }

func isOpenElsewhere(*os.File) bool { return false }

// groupRuns looks at the command alone, which has no group of its own here.
func groupRuns(pid int) bool {
	process, err := os.FindProcess(pid)
	return err == nil && process.Signal(syscall.Signal(0)) == nil
}
