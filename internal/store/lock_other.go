//go:build !windows && (!unix || aix || solaris)

package store

import "os"

// These systems have no flock, so every directory is taken as free.

func heldByOther(*os.File, bool) bool { return false }

func unlock(*os.File) {}
