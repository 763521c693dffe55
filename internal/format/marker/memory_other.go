//go:build !linux

package marker

import "os"

func isInMemory(*os.File) bool { return false }
