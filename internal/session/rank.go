package session

import (
	"os"
	"path/filepath"
	"strconv"

	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/system/procfs"
)

// rankDir returns this process's own part of dir, if a launcher such as torchrun
// started it as one of several ranks. size is their number, or 0 if it is not known.
func rankDir(dir string) (own string, size int) {
	rank, size, ok := procfs.Rank(os.Getenv)
	if !ok {
		return dir, 0
	}
	return filepath.Join(dir, store.RankPrefix+strconv.Itoa(rank)), size
}
