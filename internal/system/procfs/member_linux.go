package procfs

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
)

// A Member is one process of a tree, as it was at the last walk.
type Member struct {
	PID  int
	Name string
	// RSS is 0 while a new child may be sharing its parent's memory.
	RSS     int64
	Threads int64
	// Preexisting says that it was running before counting began.
	Preexisting bool
	// BaseCPU is the CPU time that it had used by then.
	BaseCPU int64
	// Forked says that it has not called exec, and so still has its parent's environment.
	Forked bool

	dir      string
	stat, io *File
	seen     bool
	start    int64 // With the PID, this tells it from a later process.
	exited   bool
	stray    bool
	// ignoresChildren is as in [Stat].
	ignoresChildren bool
	// own is what it has used itself, and reaped what the children that it has
	// reaped used. The kernel does not tell their storage traffic apart, so all
	// of that is in reaped.
	own, reaped Usage
	ioSeen      bool

	threads map[int]*thread
	search  search
}

// Seen reports whether the process has been read yet.
func (m *Member) Seen() bool { return m.seen }

// IsStray reports whether its parent is outside the tree, so that no member will reap it.
func (m *Member) IsStray() bool { return m.stray }

// CPU returns the CPU time of the process itself since it was started.
func (m *Member) CPU() int64 { return m.own.CPU }

// Faults returns the minor faults of the process, and of those that it has reaped.
func (m *Member) Faults() int64 { return m.own.Minor + m.reaped.Minor }

// File returns the path of one of the process's files.
func (m *Member) File(name string) string { return filepath.Join(m.dir, name) }

// visit reads one process, and reports whether it is still there.
func (t *Tree) visit(m *Member, w *walk) bool {
	data, err := t.reader.Read(m.stat)
	if err != nil && !IsGone(err) {
		// Descriptors may have run out. Its last figures stand until the next walk.
		t.Threads += m.Threads
		t.ThreadsRead = false
		return true
	}
	stat, ok := ParseStat(data)
	if !ok || (m.seen && stat.Start != m.start) {
		return false
	}
	if name := parseName(data); string(name) != m.Name {
		m.Name = string(name)
	}
	isFirstSight := !m.seen
	if isFirstSight {
		t.meet(m, stat, w)
	}
	m.RSS = stat.RSS
	if t.mayShareParentsPages(m, stat, isFirstSight) {
		m.RSS = 0
	}
	m.Forked = stat.Forked
	m.ignoresChildren = stat.IgnoresChildren
	parent := t.byPID[int(stat.Parent)]
	m.stray = parent == nil
	if parent != nil && parent.ignoresChildren {
		t.Unreaped = true
	}
	m.exited = stat.Zombie && stat.Threads <= 1

	ran := t.count(m, stat, w, isFirstSight)
	if m.exited {
		m.Threads = 0
		return true
	}
	m.Threads = stat.Threads
	t.Threads += stat.Threads
	t.Crowded = t.Crowded || t.Threads > crowd
	t.visitThreads(m, ran, w)
	t.findChildren(m, w)
	return true
}

// meet takes note of a process that is read for the first time.
func (t *Tree) meet(m *Member, stat Stat, w *walk) {
	m.seen = true
	m.start = stat.Start
	m.Preexisting = !t.fromBirth && (t.walks == 0 || stat.Start < t.since)
	if m.Preexisting {
		m.BaseCPU = stat.CPU
		m.search.accountedAt = t.now
	} else {
		t.Unsettled = true
		m.search.accountedAt = t.now - w.elapsed
	}
}

// mayShareParentsPages reports whether a child may be between vfork and exec,
// when it shows its parent's memory as its own. Go forks for nothing else.
func (t *Tree) mayShareParentsPages(m *Member, stat Stat, isFirstSight bool) bool {
	isNew := isFirstSight && !m.Preexisting
	isOwnChild := t.Self && stat.Parent == int64(os.Getpid())
	return stat.Forked && (isNew || isOwnChild)
}

// count adds what a process has used since the last walk, and returns its own CPU time in that.
func (t *Tree) count(m *Member, stat Stat, w *walk, isFirstSight bool) (ran int64) {
	own := Usage{CPU: stat.CPU, Minor: stat.Minor, Major: stat.Major}
	reaped := m.reaped
	reaped.CPU = stat.ReapedCPU
	reaped.Minor = stat.ReapedMinor
	reaped.Major = stat.ReapedMajor

	isIdle := own == m.own && reaped == m.reaped
	switch {
	case t.Self && m.PID == w.root:
		reaped = Reaped()
	case t.Crowded && isIdle && m.ioSeen:
		// In a crowd this read is saved. Any traffic is counted when the process next works.
	default:
		t.readIO(m, stat, &reaped)
	}
	if isFirstSight && m.Preexisting {
		m.own = own
		m.reaped = reaped
	}

	used := own.over(m.own)
	w.reaped = w.reaped.Plus(reaped.over(m.reaped))
	if m.PID == w.root {
		t.RootCPU = own.CPU
	} else {
		w.used = w.used.Plus(used)
	}
	m.own = own
	m.reaped = reaped
	return used.CPU
}

// readIO puts the process's storage traffic in usage, if it can be read.
func (t *Tree) readIO(m *Member, stat Stat, usage *Usage) {
	data, err := t.reader.Read(m.io)
	// The file of a process that is exiting is forbidden to all but root.
	isExiting := stat.Zombie || stat.RSS == 0
	if errors.Is(err, fs.ErrPermission) && !isExiting {
		t.IOForbidden = true
	}
	read, ok := Keyed(data, "read_bytes:")
	if !ok {
		return
	}
	usage.Read = read
	usage.Written, _ = Keyed(data, "write_bytes:")
	if !m.ioSeen && m.Preexisting {
		// The file may have been unreadable until now, so it has a baseline of its own.
		m.reaped.Read = usage.Read
		m.reaped.Written = usage.Written
	}
	m.ioSeen = true
}
