package marker

import (
	"os"
	"syscall"
)

// isInMemory reports whether the file is on a tmpfs.
func isInMemory(file *os.File) bool {
	const tmpfsMagic = 0x01021994
	var fs syscall.Statfs_t
	return syscall.Fstatfs(int(file.Fd()), &fs) == nil && fs.Type == tmpfsMagic
}
