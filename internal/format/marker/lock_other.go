//go:build !linux && !darwin && !freebsd

package marker

import "os"

// Lock does nothing on this system, so a sender cannot tell when scope is gone.
func Lock(*os.File) error { return nil }

func isLocked(*os.File) bool { return true }
