package procfs

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"

	"golang.org/x/sys/unix"
)

const (
	maxProcesses = 4096
	maxThreads   = 8192
)

// Usage is what processes have consumed, in nanoseconds, counts and bytes.
type Usage struct {
	CPU, Minor, Major, Read, Written int64
}

func (u Usage) plus(o Usage) Usage {
	return Usage{u.CPU + o.CPU, u.Minor + o.Minor, u.Major + o.Major, u.Read + o.Read, u.Written + o.Written}
}

// over returns by how much u exceeds o; never less than nothing.
func (u Usage) over(o Usage) Usage {
	return Usage{
		max(u.CPU-o.CPU, 0), max(u.Minor-o.Minor, 0), max(u.Major-o.Major, 0),
		max(u.Read-o.Read, 0), max(u.Written-o.Written, 0),
	}
}

// A Tree follows a process and its descendants. One that was seen once stays
// in the tree when it is re-parented, and what it used stays when it exits.
type Tree struct {
	// Self says that the root is this process, which has cheaper and finer ways
	// to ask about its children.
	Self bool
	// Leader says that the root is a new process that leads its own process group.
	Leader bool
	// Adopted, if set, returns the descendants that lost their parents and were handed to this
	// process, and all that was used by those which it has reaped since the last call.
	Adopted func() (pids []int, reaped Usage)
	// Descriptors is how many the tree may still hold open.
	Descriptors int

	proc              string
	members           []*Member // parents before children
	byPID             map[int]*Member
	reader            Reader
	walked, childless bool
	owed              Usage // counted already, and due to show up in a parent's reaped figures
	threads           int
	lastPID           int
	Totals
}

// Totals are the state of a [Tree] at its last walk.
type Totals struct {
	Children Usage // since the first walk
	RootCPU  int64 // cumulative
	Threads  int64
	// RunQueue is the time for which threads waited for a core since the first
	// walk. BusyThreads is how many were runnable for nearly all of the last.
	RunQueue, BusyThreads int64
	HasSchedstat          bool
	Unsettled             bool // a child is new, and worth another look soon
	Orphans               bool // the root has descendants but no children
	Truncated             bool // a cap left processes or threads out
	IOForbidden           bool // at the last walk
	NoChildrenFile        bool
}

// A Member is one process of a tree.
type Member struct {
	PID int
	// RSS is 0 while a new child may be sharing its parent's memory.
	RSS int64

	dir         string
	stat, io    *File
	start       int64
	seen        bool
	own, reaped Usage
	threads     map[int]*thread
}

// NewTree returns the tree of process pid, under the /proc at proc.
func NewTree(proc string, pid, descriptors int) *Tree {
	t := &Tree{proc: proc, Descriptors: descriptors, byPID: map[int]*Member{}}
	t.adopt(pid)
	return t
}

// CountFromBirth makes the first walk count all that the tree has used, and not
// take it as a baseline.
func (t *Tree) CountFromBirth() { t.walked = true }

// Members returns the live processes, oldest first, until the next walk.
func (t *Tree) Members() []*Member { return t.members }

// Faults returns the minor faults of the process, and of those that it has reaped.
func (m *Member) Faults() int64 { return m.own.Minor + m.reaped.Minor }

// File returns the path of one of the process's files.
func (m *Member) File(name string) string { return filepath.Join(m.dir, name) }

func (t *Tree) adopt(pid int) {
	if t.byPID[pid] != nil || isHelper(pid) {
		return
	}
	if len(t.members) >= maxProcesses {
		t.Truncated = true
		return
	}
	m := &Member{PID: pid, dir: filepath.Join(t.proc, strconv.Itoa(pid)), threads: map[int]*thread{}}
	m.stat, m.io = t.file(m.File("stat")), t.file(m.File("io"))
	t.members, t.byPID[pid] = append(t.members, m), m
}

// adoptGroup finds members of the root's group whose parents ended before a walk
// could see them, by asking about each process id given out since the last.
func (t *Tree) adoptGroup(root int) {
	const most = 8192
	data, _ := t.reader.Read(At(filepath.Join(t.proc, "loadavg")))
	newest, ok := Column(data, 4)
	if !ok {
		return
	}
	from := cmp.Or(t.lastPID, root)
	if t.lastPID = int(newest); from > t.lastPID { // the ids have wrapped
		from = 0
	}
	for pid := max(from, t.lastPID-most) + 1; pid <= t.lastPID; pid++ {
		// Signal 0 sends nothing, and tells a process from a thread.
		if group, err := unix.Getpgid(pid); err == nil && group == root && unix.Tgkill(pid, pid, 0) == nil {
			t.adopt(pid)
		}
	}
}

func isHelper(pid int) bool {
	helpersMu.Lock()
	defer helpersMu.Unlock()
	return helpers[pid]
}

func (t *Tree) file(path string) *File {
	if t.Descriptors <= 0 {
		return At(path)
	}
	f := Hold(path)
	if f.Held() {
		t.Descriptors--
	}
	return f
}

func (t *Tree) release(files ...*File) {
	for _, f := range files {
		if f.Held() {
			t.Descriptors++
			f.Close()
		}
	}
}

func (t *Tree) drop(m *Member) {
	t.release(m.stat, m.io)
	for id := range m.threads {
		t.dropThread(m, id)
	}
	delete(t.byPID, m.PID)
}

// Close releases every descriptor.
func (t *Tree) Close() {
	for _, m := range t.members {
		t.drop(m)
	}
	t.members = nil
}

// Walk brings the totals up to date, elapsed nanoseconds after the last walk.
//
// A child's usage is counted while it lives, and comes again in its parent's
// reaped figures, along with that of children too brief to be seen. So what
// was counted of the departed is taken off those. The parent may be read just
// before it reaps, so that debt lasts one more walk; an orphan's then lapses.
func (t *Tree) Walk(root int, elapsed int64) {
	var used, reaped, departed Usage
	if t.Leader {
		t.adoptGroup(root)
	}
	if t.Adopted != nil {
		var orphans []int
		orphans, reaped = t.Adopted()
		for _, pid := range orphans {
			t.adopt(pid)
		}
	}
	t.Threads, t.BusyThreads, t.Unsettled, t.IOForbidden = 0, 0, false, false
	for i := 0; i < len(t.members); i++ { //nolint:intrange // visiting a member can add more
		m := t.members[i]
		was := *m
		if !t.visit(m, m.PID == root, elapsed) {
			departed = departed.plus(m.own).plus(m.reaped)
			t.drop(m)
			continue
		}
		reaped = reaped.plus(m.reaped.over(was.reaped))
		if m.PID == root {
			t.RootCPU = m.own.CPU
		} else {
			used = used.plus(m.own.over(was.own))
		}
	}
	t.members = slices.DeleteFunc(t.members, func(m *Member) bool { return t.byPID[m.PID] != m })
	t.Orphans = t.childless && len(t.members) > 1
	if t.walked {
		reaped = reaped.over(t.owed)
		t.Children = t.Children.plus(used).plus(reaped.over(departed))
		t.owed = departed.over(reaped)
	}
	t.walked = true
}

// visit reads one process, and reports whether it is still there.
func (t *Tree) visit(m *Member, isRoot bool, elapsed int64) bool {
	data, err := t.reader.Read(m.stat)
	if err != nil && !gone(err) {
		return true // out of descriptors, say: it may be read next time
	}
	stat, ok := ParseStat(data)
	if !ok || (m.seen && stat.Start != m.start) {
		return false
	}
	m.own = Usage{CPU: stat.CPU, Minor: stat.Minor, Major: stat.Major}
	m.RSS = stat.RSS
	isNew := !m.seen && t.walked
	t.Unsettled = t.Unsettled || isNew
	// Between vfork and exec a child shows its parent's pages. Go forks for nothing else.
	if stat.Forked && (isNew || (t.Self && stat.Parent == int64(os.Getpid()))) {
		m.RSS = 0
	}
	m.seen, m.start = true, stat.Start

	hasChildren := true
	if isRoot && t.Self {
		m.reaped, hasChildren = Reaped(), HasChildren()
		t.childless = !hasChildren
	} else {
		m.reaped.CPU, m.reaped.Minor, m.reaped.Major = stat.ReapedCPU, stat.ReapedMinor, stat.ReapedMajor
		// This file does not tell a process's own traffic from that of the reaped.
		data, err := t.reader.Read(m.io)
		t.IOForbidden = t.IOForbidden || (errors.Is(err, fs.ErrPermission) && !stat.Zombie && stat.RSS > 0)
		if read, ok := Keyed(data, "read_bytes:"); ok {
			m.reaped.Read = read
			m.reaped.Written, _ = Keyed(data, "write_bytes:")
		}
	}
	if !stat.Zombie || stat.Threads > 1 {
		t.Threads += stat.Threads
		t.visitThreads(m, stat.Threads, hasChildren, elapsed)
	}
	return true
}

func gone(err error) bool { return errors.Is(err, fs.ErrNotExist) || errors.Is(err, unix.ESRCH) }
