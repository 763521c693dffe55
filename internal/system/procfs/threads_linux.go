package procfs

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"time"

	"golang.org/x/sys/unix"
)

// Only a thread's own file, schedstat, says how long it waited for a core.
// Reading one takes about 8 µs, so 4,000 threads cannot all be read at each walk.
//
// Nor need they be. A thread that has not run has not waited either. In a crowded
// tree, a walk reads just the threads that ran lately, and checks their CPU time
// against the process's. If some is unexplained, a quiet thread has woken, and a
// search looks for it: a few hundred threads at each walk, the likeliest first.

const (
	// crowd is the number of threads above which a tree is crowded.
	crowd = 256
	// quietThreadsPerWalk is how many threads the searches of one walk may read.
	quietThreadsPerWalk = 256
	// quietAfter is how long a thread must have been idle to be left unread.
	quietAfter = int64(5 * time.Second)
	// unexplainedSlack is how much CPU time may be unexplained without a search.
	// A process's time comes in steps of 10 ms, and its threads run on while they are read.
	unexplainedSlack = int64(40 * time.Millisecond)
	// workedBefore is more CPU time than a thread uses just to start.
	workedBefore = int64(2 * time.Millisecond)
	// busyShare is how much of the time a busy thread is runnable.
	busyShare = 0.8
)

// A thread is the last reading of one thread. Its times are on the tree's clock.
type thread struct {
	id                  int
	schedstat, children *File // nil until they are needed
	ran, waited         int64
	readAt              int64
	// watchUntil is when it becomes quiet, unless it runs again.
	watchUntil int64
	// needsBaseline says that it may have run before counting began.
	needsBaseline bool
}

// A search is the state of the hunt for a process's woken threads.
type search struct {
	// listed says that the process's threads have been listed once.
	listed bool
	// unexplained is the process's CPU time that no thread has shown yet.
	unexplained int64
	// accountedAt is when the threads last explained all of it.
	accountedAt int64
	// queue holds the threads that are still to be read, and stage says which those are.
	queue []*thread
	stage searchStage
}

type searchStage int

const (
	notSearching searchStage = iota
	baselining               // every thread of a preexisting process
	pastWorkers              // the threads that have worked before
	everyoneElse             // the rest, with any that are new
)

// visitThreads adds up the threads of a process that has used ran since the last walk.
func (t *Tree) visitThreads(m *Member, ran int64, w *walk) {
	if !t.Crowded {
		t.readEveryThread(m)
		return
	}
	s := &m.search
	s.unexplained += ran
	for _, th := range m.threads {
		if th.watchUntil >= t.now && th.readAt < t.now {
			t.readThread(m, th)
		}
	}
	if m.Preexisting && !s.listed {
		if w.threadQuota == 0 {
			t.ThreadsRead = false
			return
		}
		t.beginStage(m, baselining)
	}
	t.continueSearch(m, w)
	if s.stage != notSearching {
		t.ThreadsRead = false
		return
	}
	s.unexplained = max(s.unexplained-s.trickle(t.now), 0)
	s.accountedAt = t.now
}

// trickle is CPU time of 5% of a core, which may stay unexplained. It cannot
// change a verdict, and would otherwise add up to a search sooner or later.
func (s *search) trickle(now int64) int64 { return (now - s.accountedAt) / 20 }

func (t *Tree) readEveryThread(m *Member) {
	if int64(len(m.threads)) != m.Threads {
		t.listThreads(m)
	}
	for _, th := range m.threads {
		t.readThread(m, th)
	}
	m.search = search{listed: m.search.listed, accountedAt: t.now}
}

// continueSearch reads quiet threads until the CPU time is explained, every
// thread has been read, or the walk's quota is spent.
func (t *Tree) continueSearch(m *Member, w *walk) {
	s := &m.search
	for {
		explained := s.unexplained <= unexplainedSlack+s.trickle(t.now)
		switch {
		case explained && s.stage != baselining:
			t.beginStage(m, notSearching)
			return
		case s.stage != notSearching && w.threadQuota == 0:
			return
		case len(s.queue) > 0:
			w.threadQuota--
			t.readThread(m, s.queue[0])
			s.queue = s.queue[1:]
		case s.stage == notSearching:
			t.beginStage(m, pastWorkers)
		case s.stage == pastWorkers:
			t.beginStage(m, everyoneElse)
		default:
			// What is left was used before a baseline, or by threads that have exited.
			s.unexplained = 0
			t.beginStage(m, notSearching)
			return
		}
	}
}

// beginStage queues the threads that a stage of the search reads.
func (t *Tree) beginStage(m *Member, stage searchStage) {
	s := &m.search
	s.stage = stage
	s.queue = nil
	if stage == notSearching {
		return
	}
	if stage != pastWorkers {
		t.listThreads(m)
	}
	for _, th := range m.threads {
		if stage == baselining || (stage == pastWorkers) == (th.ran >= workedBefore) {
			s.queue = append(s.queue, th)
		}
	}
	// A new thread is likelier to be at work than an old one.
	slices.SortFunc(s.queue, func(a, b *thread) int { return cmp.Compare(b.id, a.id) })
}

// readThread adds what one thread has done since it was last read.
func (t *Tree) readThread(m *Member, th *thread) {
	if m.threads[th.id] != th {
		return // It exited while it was in a search's queue.
	}
	if th.schedstat == nil {
		th.schedstat = t.threadFile(m, th, "schedstat")
	}
	data, err := t.reader.Read(th.schedstat)
	if IsGone(err) && t.HasSchedstat {
		t.dropThread(m, th)
		return
	}
	if IsShortage(err) {
		t.ThreadsRead = false
	}
	var f [2]int64
	// A kernel that keeps no such times writes zeros.
	if !columns(data, f[:]) || f[0] <= 0 || f[1] < 0 {
		return
	}
	t.HasSchedstat = true
	ran := max(f[0]-th.ran, 0)
	waited := max(f[1]-th.waited, 0)
	if !th.needsBaseline {
		t.countThread(m, th, ran, waited)
	}
	if ran > 0 && f[0] >= workedBefore {
		th.watchUntil = t.now + quietAfter
	}
	th.ran = f[0]
	th.waited = f[1]
	th.readAt = t.now
	th.needsBaseline = false
}

func (t *Tree) countThread(m *Member, th *thread, ran, waited int64) {
	m.search.unexplained -= ran
	t.RunQueue += waited
	// A quiet thread was idle for as long as the others explained the CPU time.
	span := t.now - max(th.readAt, m.search.accountedAt)
	if float64(ran+waited) >= busyShare*float64(span) {
		t.BusyTime += span
	}
}

// threadFile holds no descriptor in a crowd, where most threads are read just once.
func (t *Tree) threadFile(m *Member, th *thread, name string) *File {
	path := filepath.Join(m.dir, "task", strconv.Itoa(th.id), name)
	if t.Crowded {
		return At(path)
	}
	return t.hold(path)
}

// listThreads brings the set of a process's threads up to date.
func (t *Tree) listThreads(m *Member) {
	ids, err := listIDs(m.File("task"))
	if err != nil {
		t.ThreadsRead = t.ThreadsRead && !IsShortage(err)
		return
	}
	live := make(map[int]bool, len(ids))
	for _, id := range ids {
		live[id] = true
	}
	for _, th := range m.threads {
		if !live[th.id] {
			t.dropThread(m, th)
		}
	}
	for _, id := range ids {
		switch {
		case m.threads[id] != nil:
		case t.threadCount >= maxThreads:
			t.Truncated = true
		default:
			m.threads[id] = &thread{id: id, watchUntil: -1, needsBaseline: m.Preexisting && !m.search.listed}
			t.threadCount++
		}
	}
	m.search.listed = true
}

// listIDs returns the entries of a directory that are numbers, in no order.
func listIDs(path string) ([]int, error) {
	dir, err := os.Open(path)
	if err != nil {
		countShortage(err)
		return nil, err
	}
	defer dir.Close()
	entries, err := dir.Readdirnames(0)
	ids := make([]int, 0, len(entries))
	for _, entry := range entries {
		if id, ok := number([]byte(entry)); ok {
			ids = append(ids, int(id))
		}
	}
	return ids, err
}

func (t *Tree) dropThread(m *Member, th *thread) {
	t.release(th.schedstat, th.children)
	delete(m.threads, th.id)
	t.threadCount--
}

// AllowedCPUs returns the processors on which at least one thread of the tree may
// run. It stops looking once it has found all that the machine has. The set is
// empty if every process has exited.
func (t *Tree) AllowedCPUs(machineHas int) (all unix.CPUSet) {
	add := func(id int) (isFull bool) {
		var mask unix.CPUSet
		_ = unix.SchedGetaffinity(id, &mask) // A thread that has exited adds nothing.
		for i := range all {
			all[i] |= mask[i]
		}
		return all.Count() == machineHas
	}
	for _, m := range t.members {
		if m.exited {
			continue
		}
		if add(m.PID) {
			return all
		}
		for id := range m.threads {
			if add(id) {
				return all
			}
		}
	}
	return all
}
