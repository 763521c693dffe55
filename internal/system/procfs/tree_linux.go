package procfs

import (
	"path/filepath"
	"slices"
	"strconv"
)

// These cap what a tree keeps. Past them it is truncated.
const (
	maxProcesses = 4096
	maxThreads   = 32768
)

// A Tree follows a process and its descendants. One that was seen once stays
// in the tree when it is re-parented, and what it used stays when it exits.
// Set its fields before the first walk.
type Tree struct {
	// Self says that the root is this process, which has cheaper and finer ways
	// to ask about its children.
	Self bool
	// Leader says that the root is a new process that leads its own process group.
	Leader bool
	// Adopted, if set, returns the descendants that lost their parents and were handed to this
	// process, and all that was used by those which it has reaped since the last call.
	Adopted func() (pids []int, reaped Usage)
	Totals

	proc        string // the directory of /proc
	descriptors int    // how many more it may hold open
	reader      Reader
	members     []*Member // in the order in which they were found
	byPID       map[int]*Member
	threadCount int // of the threads that it keeps
	births      births

	// since is when counting began, in the unit of Stat.Start. What an older
	// process has used when it is first seen is its baseline, and is not counted.
	since     int64
	fromBirth bool
	walks     int
	now       int64 // the sum of the walks' elapsed times
	// owed was counted for children that have gone, and is yet to show in a parent's reaped figures.
	owed Usage
	// churnedLastWalk says that a child came or went just before the last walk.
	churnedLastWalk bool
}

// Totals are the state of a [Tree] at its last walk. Times and usages are since
// counting began.
type Totals struct {
	// Children is what the root's descendants used, living or not.
	Children Usage
	// Strays is the part of Children that will never be in the root's reaped
	// figures, because those processes ended under a parent outside the tree.
	Strays Usage
	// RootCPU is the root's own CPU time since it was started.
	RootCPU int64
	Threads int64

	// RunQueue is the time for which threads waited for a core. BusyTime is the
	// time of the threads that were runnable nearly throughout. Both hold only
	// if ThreadsRead is set.
	RunQueue, BusyTime int64
	ThreadsRead        bool
	// HasSchedstat says that the kernel has given some thread's times.
	HasSchedstat bool

	// Crowded says that there are too many threads to read each at every walk.
	Crowded bool
	// Unsettled says that a child is new, and worth another look soon.
	Unsettled bool
	// Truncated says that a cap has left processes or threads out.
	Truncated bool
	// IOForbidden says that some process's storage traffic may not be read.
	IOForbidden bool
	// Unreaped says that some child has a parent that will not reap it, so what it
	// uses after the last walk that sees it is lost.
	Unreaped bool
	// MayHaveLostDaemon says that a new orphan, which is not counted, may be the root's descendant.
	MayHaveLostDaemon bool
}

// A walk is the state of one pass over a tree.
type walk struct {
	root    int
	elapsed int64
	// used is what living descendants used since the last walk, and reaped is
	// the rise of all members' reaped figures.
	used, reaped Usage
	// departed is all that was counted of the members that have gone.
	departed Usage
	// threadQuota is how many more quiet threads may be read.
	threadQuota int
	// needsScan says that some member's children could not be listed.
	needsScan bool
}

// NewTree returns the tree of process pid, under the /proc at proc. It holds at
// most that many descriptors.
func NewTree(proc string, pid, descriptors int) *Tree {
	t := &Tree{proc: proc, descriptors: descriptors, byPID: map[int]*Member{}}
	t.births = births{proc: proc}
	t.adopt(pid)
	return t
}

// CountFromBirth makes the first walk count all that the tree has used, and not
// take it as a baseline.
func (t *Tree) CountFromBirth() {
	t.fromBirth = true
	t.births.newest = t.members[0].PID
}

// Members returns the live processes, the root first, until the next walk.
func (t *Tree) Members() []*Member { return t.members }

// Walk brings the totals up to date, elapsed nanoseconds after the last walk.
func (t *Tree) Walk(root int, elapsed int64) {
	shortages := Shortages()
	isBaseline := t.walks == 0 && !t.fromBirth
	if isBaseline {
		t.since, _ = parseUptime(ReadOnce(filepath.Join(t.proc, "uptime")))
	}
	t.now += elapsed
	t.Crowded = t.Threads > crowd
	t.Threads = 0
	t.ThreadsRead = true
	t.Unsettled = false
	t.IOForbidden = false
	t.births.advance(&t.reader)

	w := &walk{root: root, elapsed: elapsed, threadQuota: quietThreadsPerWalk}
	t.adoptOrphans(w)
	visited := t.visitFrom(0, w)
	for w.needsScan && t.adoptByParent() {
		visited = t.visitFrom(visited, w)
	}
	t.members = slices.DeleteFunc(t.members, func(m *Member) bool { return t.byPID[m.PID] != m })
	t.ThreadsRead = t.ThreadsRead && t.HasSchedstat
	t.settle(w)
	t.lookForDaemons(w)
	if isBaseline && Shortages() != shortages {
		// It may have missed processes, whose past would then be counted. The next walk takes its place.
		t.births = births{proc: t.proc}
		return
	}
	t.walks++
}

// visitFrom visits the members from position first on, and those that they lead
// to. It returns the position after the last.
func (t *Tree) visitFrom(first int, w *walk) int {
	for i := first; i < len(t.members); i++ {
		m := t.members[i]
		if !t.visit(m, w) {
			t.depart(m, w)
		}
	}
	return len(t.members)
}

// settle adds one walk's findings to what the children have used.
//
// A child's usage is counted while it lives. It comes again in its parent's
// reaped figures, along with that of children too brief to be seen. So what was
// counted of the departed is taken off those figures. The parent may have been
// read just before it reaped, so what is left of that debt lasts one more walk.
func (t *Tree) settle(w *walk) {
	reaped := w.reaped.over(t.owed)
	t.Children = t.Children.Plus(w.used).Plus(reaped.over(w.departed))
	t.owed = w.departed.over(reaped)
}

// depart takes a process that has gone out of the tree.
func (t *Tree) depart(m *Member, w *walk) {
	counted := m.own.Plus(m.reaped)
	switch {
	case m.PID == w.root:
	case m.stray && t.Adopted == nil:
		t.Strays = t.Strays.Plus(counted)
	default:
		w.departed = w.departed.Plus(counted)
	}
	t.drop(m)
}

// adopt adds a process to the tree, and reports whether it is new there.
func (t *Tree) adopt(pid int) bool {
	if t.byPID[pid] != nil || isHelper(pid) {
		return false
	}
	if len(t.members) >= maxProcesses {
		t.Truncated = true
		return false
	}
	m := &Member{PID: pid, dir: t.dirOf(pid), threads: map[int]*thread{}}
	m.stat = t.hold(m.File("stat"))
	m.io = t.hold(m.File("io"))
	t.members = append(t.members, m)
	t.byPID[pid] = m
	return true
}

func (t *Tree) dirOf(pid int) string { return filepath.Join(t.proc, strconv.Itoa(pid)) }

// hold keeps a file's descriptor while the tree's allowance lasts.
func (t *Tree) hold(path string) *File {
	if t.descriptors <= 0 {
		return At(path)
	}
	f := Hold(path)
	if f.Held() {
		t.descriptors--
	}
	return f
}

func (t *Tree) release(files ...*File) {
	for _, f := range files {
		if f.Held() {
			t.descriptors++
			f.Close()
		}
	}
}

func (t *Tree) drop(m *Member) {
	t.release(m.stat, m.io)
	for _, th := range m.threads {
		t.dropThread(m, th)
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
