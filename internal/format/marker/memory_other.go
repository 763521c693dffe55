//go:build !linux

package marker

import "os"

func isInMemory(*os.File) bool { return false }

func spaceUsed(*os.File) int64 { return 0 }
