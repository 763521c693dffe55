package sampler

import (
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/system/procfs"
	"github.com/scope/scope/internal/system/subreaper"
	"github.com/scope/scope/profile"
)

// These are how many descriptors the tree may hold. Inside the program they are
// the program's, and outside they are scope's own.
const (
	descriptorsInside  = 96
	descriptorsOutside = 900
)

const shortageNote = "file descriptors ran out, so some readings of the process, its children, its cgroups and the machine are missing for that time"

// reason words why one of the process's files could not be read.
func (s *Sampler) reason(err error) string {
	switch {
	case procfs.IsShortage(err):
		return "file descriptors had run out"
	case !s.running():
		return "the process had already exited"
	}
	return err.Error()
}

// slowReader is the slow lane's source: the process tree, then its machine.
type slowReader struct {
	s       *Sampler
	tree    *procfs.Tree
	roster  roster
	cores   allowedCores
	machine *machineReader // nil until it could be opened
	values  profile.Values
	readAt  time.Time
	// explainedSchedstat says that the kernel has been asked why it gives no thread's times.
	explainedSchedstat bool
}

// startSlowLanes returns a channel for each lane whose first reading is a baseline.
func (s *Sampler) startSlowLanes() (firstReads []<-chan struct{}) {
	r := &slowReader{s: s}
	counters := s.startLane(s.countersLane())
	slow := s.startLane(&lane{
		name:    "the sampler's slow lane",
		read:    func() { s.meter.Run(r.read) },
		every:   period(s.cfg.SlowHz),
		budget:  s.slowLaneBudget(),
		atEdges: true,
		last:    true,
		close:   r.close,
	})
	s.startLane(s.pssLane())
	return []<-chan struct{}{counters, slow}
}

func (s *Sampler) newTree() *procfs.Tree {
	descriptors := descriptorsInside
	if s.cfg.Outside {
		descriptors = descriptorsOutside
	}
	tree := procfs.NewTree(filepath.Join(s.cfg.Root, "proc"), s.pid, descriptors)
	tree.Self = !s.cfg.Outside
	if s.isNew {
		tree.CountFromBirth()
		// These two ask the kernel, which knows nothing of a made-up root.
		if s.cfg.Root == "/" {
			tree.Leader = true
			tree.Adopted = subreaper.Adopted
		}
	}
	return tree
}

func (r *slowReader) read() {
	s := r.s
	from := time.Now()
	shortages := procfs.Shortages()
	if r.tree == nil {
		r.tree = s.newTree()
		r.readAt = from
	}
	if r.machine == nil {
		r.machine = openMachine(s)
	}
	elapsed := from.Sub(r.readAt)
	r.readAt = from

	r.tree.Walk(s.pid, elapsed.Nanoseconds())
	r.values = r.appendTree(r.values[:0])
	if r.machine != nil {
		r.values = r.cores.append(r.values, r.tree, r.machine.cpus.count, elapsed)
		r.values = r.machine.append(r.values, &r.cores, r.tree.RootCPU+r.tree.Children.CPU)
	}
	if ns, ok := s.meter.Total(); ok {
		r.values.Add(series.OwnCPU, ns)
	}
	s.sink.Sample("", from, r.values)
	if r.machine != nil {
		r.machine.disks.sample(s, &r.machine.reader)
	}
	r.roster.record(s, guard.Closed(s.stop))
	if procfs.Shortages() != shortages {
		s.note(shortageNote)
	}
}

func (r *slowReader) close() {
	r.s.process.children.follow(nil, 0)
	if r.tree != nil {
		r.tree.Close()
	}
	if r.machine != nil {
		r.machine.close()
	}
}

// appendTree adds what the last walk found.
func (r *slowReader) appendTree(dst profile.Values) profile.Values {
	t := r.tree
	members := t.Members()
	r.share(r.roster.update(members))
	if len(r.roster.entries) == 0 {
		// No process has ever been read. If descriptors ran out, the root is still a member.
		if len(members) == 0 {
			err := fmt.Errorf("%s cannot be read", r.s.procDir())
			r.s.note("threads and child processes are not measured: " + r.s.reason(err))
		}
		return dst
	}
	if len(members) == 0 {
		return dst // They have all exited.
	}

	dst.Add(series.Processes, int64(len(members)))
	dst.Add(series.Threads, t.Threads)
	dst.Add(series.ChildrenCPU, t.Children.CPU)
	dst.Add(series.ChildrenMinor, t.Children.Minor)
	dst.Add(series.ChildrenMajor, t.Children.Major)
	switch {
	case t.IOForbidden:
		r.s.note("a process's storage traffic is not measured: only its owner may read it")
	case t.Self:
		dst.Add(series.ChildrenRead, t.Children.Read)
		dst.Add(series.ChildrenWritten, t.Children.Written)
	default:
		dst.Add(series.TreeRead, t.Children.Read)
		dst.Add(series.TreeWritten, t.Children.Written)
	}
	if t.ThreadsRead {
		dst.Add(series.RunQueue, t.RunQueue)
		dst.Add(series.BusyThreads, t.BusyTime)
	}
	r.noteGaps()
	return dst
}

// noteGaps says what the walks cannot see.
func (r *slowReader) noteGaps() {
	s := r.s
	t := r.tree
	if t.Crowded {
		s.note("the process tree had too many threads to read each at every walk, so waiting for a core may be absent, or booked a few seconds late")
	}
	if t.Truncated {
		s.note("the process tree is too large to follow whole; its figures are lower bounds")
	}
	if t.Unreaped {
		s.note("a process ignored SIGCHLD, so the kernel kept no account of its children once they exited; their CPU time, faults and storage traffic are lower bounds")
	}
	if t.MayHaveLostDaemon {
		s.note("a child process may have left a daemon behind, whose memory and CPU time are not counted; scope run counts such workers")
	}
	if !t.HasSchedstat && !r.explainedSchedstat {
		// A process that is starting or exiting has no such times either. scope's own tells the two apart.
		var reader procfs.Reader
		data, err := reader.Read(procfs.At(filepath.Join(s.cfg.Root, "proc/self/schedstat")))
		r.explainedSchedstat = !procfs.IsShortage(err)
		if ran, _ := procfs.Column(data, 0); ran == 0 && r.explainedSchedstat {
			s.note("waiting for a core is not measured: this kernel has no schedstat")
		}
	}
}

// share tells the other lanes who is in the tree.
func (r *slowReader) share(entries []*entry) {
	s := r.s
	pids := make([]int, 0, len(entries))
	var children []*entry
	for _, e := range entries {
		pids = append(pids, e.pid)
		if e.pid == s.pid {
			raise(&e.peak, s.process.peak.Load())
		} else {
			children = append(children, e)
		}
	}
	if len(pids) > 0 {
		s.pids.Store(&pids)
	}
	most := followedInside
	if s.cfg.Outside {
		most = followedOutside
	}
	s.process.children.follow(children, most)
	hasStrays := slices.ContainsFunc(children, func(e *entry) bool { return e.member.IsStray() })
	s.process.children.setStrays(hasStrays, r.tree.Strays)
	s.threads.Store(r.tree.Threads)
	s.treeCrowded.Store(r.tree.Crowded)
	if r.tree.Unsettled {
		s.soon.Store(true)
	}
}
