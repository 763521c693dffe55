package markerfile

import (
	"os"
	"time"
)

// emptyEvery is how often a retired file is emptied.
const emptyEvery = 250 * time.Millisecond

// UnknownGroup stands for the process group of a command that may have started.
const UnknownGroup = -1

// An Orphan is a file of markers as seen from the process that outlives scope.
type Orphan struct {
	path string
	file *os.File // nil where the system cannot tell who else has it open
}

// Adopt prepares for Retire. It must be called while the file still exists.
func Adopt(path string) *Orphan { return &Orphan{path: path, file: openToEmpty(path)} }

// Retire keeps the file from growing now that no one reads it, without failing
// anyone's write. It returns when the command's process group has ended and no
// process has the file open. The group is 0 if no command was started, and may be
// UnknownGroup.
func (o *Orphan) Retire(group int) {
	// Removing the file would make "echo >>" fail, which ends a script under "set -e".
	link := o.path + ".new"
	if os.Symlink(os.DevNull, link) == nil {
		_ = os.Rename(link, o.path) // It fails only if the folder has just been removed.
	}

	// With no group to wait for, there is no telling when the link can go.
	removed := group == UnknownGroup
	for {
		removed = removed || Remove(o.path, group)
		held := o.file != nil && isOpenElsewhere(o.file)
		if removed && !held {
			return
		}
		if held {
			_ = o.file.Truncate(0) // The next round tries again.
		}
		time.Sleep(emptyEvery)
	}
}
