package sweep

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// inherited are children that are not the sweep's: a shell that execs scope leaves it its own.
var inherited []int

// adoptOrphans makes this process the parent of any descendant that loses its
// own, so that even one in a session of its own can be found. With inherited
// children it could not tell their orphans from a case's, and does without.
func adoptOrphans() {
	if inherited = children(); inherited == nil {
		_ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) // the process group is killed in any case
	}
}

func children() (pids []int) {
	lists, _ := filepath.Glob("/proc/self/task/*/children") // the pattern is valid
	for _, list := range lists {
		data, _ := os.ReadFile(list) // the thread may have ended
		for field := range strings.FieldsSeq(string(data)) {
			if pid, err := strconv.Atoi(field); err == nil {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

// killOrphans ends and reaps the adopted, and then their children as those are
// handed over. It waits, since the next case needs their memory.
func killOrphans() {
	for deadline := time.Now().Add(grace); inherited == nil && time.Now().Before(deadline); time.Sleep(5 * time.Millisecond) {
		pids := children()
		if pids == nil {
			return
		}
		for _, pid := range pids {
			_ = unix.Kill(pid, unix.SIGKILL) // until it is reaped, the id is its own
			_, _ = unix.Wait4(pid, nil, unix.WNOHANG, nil)
		}
	}
}
