package sampler

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"time"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/system/procfs"
	"github.com/scope/scope/internal/system/subreaper"
	"github.com/scope/scope/profile"
)

// treeDescriptors is how many of the host program's descriptors the tree may hold.
const treeDescriptors = 96

// slowReader is the slow lane's source: the process tree, then its machine.
type slowReader struct {
	s           *Sampler
	tree        *procfs.Tree
	machine     *machineReader
	values      profile.Values
	last        time.Time
	busy        int64
	descriptors int
}

// startSlow starts the slow lane, and the blocking one that follows its tree.
func (s *Sampler) startSlow() (first <-chan struct{}) {
	r := &slowReader{s: s}
	every := period(s.cfg.SlowHz)
	duty, descriptors := 0.0, treeDescriptors
	if s.cfg.Outside { // the descriptors are scope's own, and a large tree must not be walked at every edge
		duty, descriptors = 0.005, 900
	}
	r.descriptors = descriptors
	first = s.startLane(&lane{
		name: "the sampler's slow lane", every: every, duty: duty, atEdges: true, last: true, close: r.close,
		read: func() { s.meter.Run(r.read) },
	})
	// Reading PSS walks every page with the process's memory map locked, so it
	// backs off as the process grows.
	s.startLane(&lane{name: "reading PSS", every: every, duty: 0.002, read: func() { s.meter.Run(r.readPSS) }})
	return first
}

func (r *slowReader) read() {
	from := time.Now()
	if r.tree == nil {
		r.tree = procfs.NewTree(filepath.Join(r.s.cfg.Root, "proc"), r.s.pid, r.descriptors)
		if r.tree.Self = !r.s.cfg.Outside; r.s.isNew {
			r.tree.CountFromBirth()
			r.tree.Adopted = subreaper.Adopted
			r.tree.Leader = r.s.cfg.Root == "/"
		}
		r.machine, r.last = newMachineReader(r.s), from
	}
	elapsed := int64(from.Sub(r.last))
	r.last = from
	r.values = r.appendTree(r.values[:0], elapsed)
	r.values = r.machine.append(r.values, r.tree.RootCPU+r.tree.Children.CPU)
	if ns, ok := r.s.meter.Total(); ok {
		r.values.Add(series.OwnCPU, ns)
	}
	r.s.sink.Sample("", from, r.values)
	r.machine.sampleDisks()
}

func (r *slowReader) close() {
	r.s.process.children.follow(nil)
	if r.tree != nil {
		r.tree.Close()
	}
	if r.machine != nil {
		r.machine.close()
	}
}

func (r *slowReader) appendTree(dst profile.Values, elapsed int64) profile.Values {
	t := r.tree
	t.Walk(r.s.pid, elapsed)
	members := t.Members()
	if len(members) == 0 && t.RootCPU > 0 {
		return dst // it has exited
	}
	if len(members) == 0 {
		r.s.note("threads and child processes are not measured: " + r.s.procDir() + " cannot be read")
		return dst
	}
	r.publish(members)
	r.s.process.children.orphans.Store(t.Orphans)
	if t.Unsettled {
		r.s.soon.Store(true)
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
	if t.HasSchedstat {
		r.busy += t.BusyThreads * elapsed
		dst.Add(series.RunQueue, t.RunQueue)
		dst.Add(series.BusyThreads, r.busy)
	} else {
		r.s.note("waiting for a core is not measured: this kernel has no schedstat")
	}
	if t.NoChildrenFile {
		r.s.note("running child processes are not measured: this kernel does not list them (CONFIG_PROC_CHILDREN)")
	}
	if t.Truncated {
		r.s.note("the process tree is too large to follow whole; its figures are lower bounds")
	}
	return dst
}

// publish tells the other lanes who is in the tree.
func (r *slowReader) publish(members []*procfs.Member) {
	if len(members) == 1 && len(*r.s.pids.Load()) == 1 && members[0].PID == r.s.pid {
		return
	}
	pids := make([]int, len(members))
	for i, m := range members {
		pids[i] = m.PID
	}
	r.s.pids.Store(&pids)
	r.s.process.children.follow(slices.DeleteFunc(slices.Clone(members), func(m *procfs.Member) bool { return m.PID == r.s.pid }))
}

func (r *slowReader) readPSS() {
	from := time.Now()
	var reader procfs.Reader
	var sum int64
	for _, pid := range *r.s.pids.Load() {
		data, err := reader.Read(procfs.At(filepath.Join(r.s.cfg.Root, "proc", fmt.Sprint(pid), "smaps_rollup")))
		pss, ok := procfs.Keyed(data, "Pss:")
		// A child that has exited holds nothing. One that is forbidden does.
		if !ok && pid == r.s.pid && !r.s.running() {
			return
		}
		if !ok && (pid == r.s.pid || isForbidden(err)) {
			r.s.note("PSS is not measured while a process's smaps_rollup cannot be read")
			return
		}
		sum += pss
	}
	r.s.sink.Sample("", from, profile.Values{{Name: series.PSS, V: float64(sum)}})
}

func isForbidden(err error) bool { return errors.Is(err, fs.ErrPermission) }
