//go:build !linux

package modelfile

import (
	"errors"
	"os"
)

func cachedShare(string, os.FileInfo) (float64, bool) { return 0, false }

func diskOf(string) string { return "" }

// Evict drops the model at path from the page cache, on Linux.
func Evict(string) error { return errors.New("only Linux can evict a file from the page cache") }
