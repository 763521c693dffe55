package procfs

import (
	"errors"
	"io/fs"
	"path/filepath"
	"strconv"
)

type thread struct {
	dir                 string
	schedstat, children *File
	ran, waited         int64
}

// visitThreads adds up m's threads, and adopts the children that each lists.
func (t *Tree) visitThreads(m *Member, count int64, hasChildren bool, elapsed int64) {
	if int64(len(m.threads)) != count {
		t.listThreads(m)
	}
	for id, th := range m.threads {
		data, err := t.reader.Read(th.schedstat)
		if gone(err) && t.HasSchedstat {
			t.dropThread(m, id)
			continue
		}
		var f [2]int64
		if columns(data, f[:]) && f[0] > 0 && f[1] >= 0 {
			t.HasSchedstat = true
			if t.walked {
				t.RunQueue += max(f[1]-th.waited, 0)
				if runnable := f[0] - th.ran + f[1] - th.waited; runnable >= elapsed*8/10 {
					t.BusyThreads++
				}
			}
			th.ran, th.waited = f[0], f[1]
		}
		if hasChildren {
			t.adoptChildren(m, id, th)
		}
	}
}

func (t *Tree) listThreads(m *Member) {
	live := map[int]bool{}
	for _, name := range names(m.File("task")) {
		id, err := strconv.Atoi(name)
		if live[id] = true; err != nil || m.threads[id] != nil {
			continue
		}
		if t.threads >= maxThreads {
			t.Truncated = true
			continue
		}
		dir := filepath.Join(m.dir, "task", name)
		m.threads[id] = &thread{dir: dir, schedstat: t.file(filepath.Join(dir, "schedstat"))}
		t.threads++
	}
	for id := range m.threads {
		if !live[id] {
			t.dropThread(m, id)
		}
	}
}

func (t *Tree) dropThread(m *Member, id int) {
	t.release(m.threads[id].schedstat, m.threads[id].children)
	delete(m.threads, id)
	t.threads--
}

func (t *Tree) adoptChildren(m *Member, id int, th *thread) {
	if th.children == nil {
		th.children = t.file(filepath.Join(th.dir, "children"))
	}
	data, err := t.reader.Read(th.children)
	if errors.Is(err, fs.ErrNotExist) && id == m.PID && !t.walked {
		t.NoChildrenFile = true
	}
	for word, rest := field(data); len(word) > 0; word, rest = field(rest) {
		if pid, ok := number(word); ok {
			t.adopt(int(pid))
		}
	}
}
