package procfs

import (
	"bytes"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"
)

// This file has the ways in which a tree finds its members.

// maxProbes is how many process ids are asked about one by one. For more than
// that, listing /proc is cheaper.
const maxProbes = 8192

// findChildren adopts the children of a process. The kernel lists each under the
// thread that started it. Where those lists are too many, or missing, the walk
// scans the machine's new processes instead.
func (t *Tree) findChildren(m *Member, w *walk) {
	// Asking the kernel costs a look at each thread, so a crowd asks only once.
	mayAsk := t.Self && m.PID == w.root && (!t.Crowded || t.walks == 0)
	if mayAsk && !HasChildren() {
		return
	}
	if t.Crowded {
		w.needsScan = true
		return
	}
	for _, th := range m.threads {
		if th.children == nil {
			th.children = t.threadFile(m, th, "children")
		}
		data, err := t.reader.Read(th.children)
		if errors.Is(err, fs.ErrNotExist) && th.id == m.PID {
			w.needsScan = true // The kernel was built without CONFIG_PROC_CHILDREN.
		}
		for word, rest := field(data); len(word) > 0; word, rest = field(rest) {
			if pid, ok := number(word); ok {
				t.adopt(int(pid))
			}
		}
	}
}

// adoptByParent adopts the new processes whose parents are members, and reports
// whether there were any.
func (t *Tree) adoptByParent() (found bool) {
	for _, pid := range t.births.processes() {
		stat, ok := t.outsider(pid)
		if ok && t.byPID[int(stat.Parent)] != nil && t.adopt(pid) {
			found = true
		}
	}
	return found
}

// outsider reads a process that is not a member.
func (t *Tree) outsider(pid int) (Stat, bool) {
	if t.byPID[pid] != nil {
		return Stat{}, false
	}
	stat, known := t.births.stats[pid]
	if known {
		return stat, true
	}
	stat, ok := t.statOf(pid)
	if ok {
		t.births.stats[pid] = stat
	}
	return stat, ok
}

func (t *Tree) statOf(pid int) (Stat, bool) {
	return ParseStat(t.reader.Bytes(At(filepath.Join(t.dirOf(pid), "stat"))))
}

// adoptOrphans finds descendants whose parents ended before a walk could see them.
func (t *Tree) adoptOrphans(w *walk) {
	if t.Adopted != nil {
		pids, reaped := t.Adopted()
		w.reaped = w.reaped.Plus(reaped)
		for _, pid := range pids {
			t.adopt(pid)
		}
	}
	if !t.Leader {
		return
	}
	for _, pid := range t.births.processes() {
		if group, err := unix.Getpgid(pid); err == nil && group == w.root {
			t.adopt(pid)
		}
	}
}

// lookForDaemons sets MayHaveLostDaemon if a new orphan appears in the root's
// cgroups just as one of its children comes or goes. The kernel keeps no record
// of an orphan's first parent, so this is too weak a sign to count it by.
func (t *Tree) lookForDaemons(w *walk) {
	churned := t.Unsettled || w.reaped.Minor > 0 || w.departed.Minor > 0
	isDue := churned || t.churnedLastWalk
	t.churnedLastWalk = churned
	if !isDue || t.Adopted != nil || t.MayHaveLostDaemon {
		return
	}
	for _, pid := range t.births.processes() {
		stat, ok := t.outsider(pid)
		if !ok || stat.Zombie || stat.Start < t.since || isHelper(pid) {
			continue
		}
		if t.looksOrphaned(stat, w.root) && t.sameCgroups(pid, w.root) {
			t.MayHaveLostDaemon = true
			return
		}
	}
}

// looksOrphaned reports whether a process hangs from an ancestor of the root, as
// the root's orphans do, and is not in that ancestor's session, as its own children are.
func (t *Tree) looksOrphaned(stat Stat, root int) bool {
	const maxDepth = 64
	pid := root
	for range maxDepth {
		ancestor, ok := t.statOf(pid)
		if !ok {
			return false
		}
		if int64(pid) == stat.Parent {
			return pid != root && ancestor.Session != stat.Session
		}
		pid = int(ancestor.Parent)
	}
	return false
}

func (t *Tree) sameCgroups(a, b int) bool {
	cgroupsOf := func(pid int) []byte { return ReadOnce(filepath.Join(t.dirOf(pid), "cgroup")) }
	return bytes.Equal(cgroupsOf(a), cgroupsOf(b))
}

// births lists the processes that have lately begun anywhere on the machine. The
// kernel gives out ids in rising order, and /proc/loadavg ends with the newest.
type births struct {
	proc string
	// The ids of interest are above from, up to newest. That reaches two walks
	// back, because a process gets its id a moment before it can be seen. A
	// bound of 0 is not known, and then every process is of interest.
	from, previous, newest int

	// These are kept for the length of one walk.
	list   []int
	listed bool
	stats  map[int]Stat
}

// advance begins a new walk.
func (b *births) advance(r *Reader) {
	const newestID = 4
	b.from = b.previous
	if b.from == 0 {
		b.from = b.newest
	}
	b.previous = b.newest
	newest, _ := Column(r.Bytes(At(filepath.Join(b.proc, "loadavg"))), newestID)
	b.newest = int(newest)
	b.list = nil
	b.listed = false
	b.stats = map[int]Stat{}
}

// processes returns the new processes, in the order of their ids.
func (b *births) processes() []int {
	if b.listed {
		return b.list
	}
	b.listed = true
	isKnown := b.from > 0 && b.newest > 0
	hasWrapped := b.newest < b.from
	if isKnown && !hasWrapped && b.newest-b.from <= maxProbes {
		for id := b.from + 1; id <= b.newest; id++ {
			if isProcess(id) {
				b.list = append(b.list, id)
			}
		}
		return b.list
	}
	all, _ := listIDs(b.proc) // Without /proc there is no tree either.
	slices.Sort(all)
	b.list = slices.DeleteFunc(all, func(id int) bool {
		switch {
		case !isKnown:
			return false
		case hasWrapped:
			return id <= b.from && id > b.newest
		default:
			return id <= b.from
		}
	})
	return b.list
}

// isProcess tells a process from a thread, and from an id that is not in use.
// Signal 0 sends nothing.
func isProcess(id int) bool {
	err := unix.Tgkill(id, id, 0)
	return err == nil || errors.Is(err, unix.EPERM)
}

func isHelper(pid int) bool {
	helpersMu.Lock()
	defer helpersMu.Unlock()
	return helpers[pid]
}
