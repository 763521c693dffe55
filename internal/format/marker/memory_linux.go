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

// spaceUsed returns the bytes that the file takes up. scope frees what it has read,
// so that is about what it has not.
func spaceUsed(file *os.File) int64 {
	var stat syscall.Stat_t
	if syscall.Fstat(int(file.Fd()), &stat) != nil {
		return 0
	}
	return stat.Blocks * 512
}
