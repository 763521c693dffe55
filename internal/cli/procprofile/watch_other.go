//go:build !linux

package procprofile

import "os"

func watchFile(_ string, changed func()) (stop func()) { return pollFile(changed) }

func discard(*os.File, int64) {}
