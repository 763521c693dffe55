package sampler

import (
	"cmp"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"

	"golang.org/x/sys/unix"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/system/cputime"
	"github.com/scope/scope/internal/system/highwater"
	"github.com/scope/scope/internal/system/procfs"
	"github.com/scope/scope/profile"
)

// processReader is the fast lane's source. Nothing that it reads can block.
type processReader struct {
	reader      procfs.Reader
	statm       *procfs.File
	mark        *highwater.Watch
	stat        *procfs.File // of another process; nil for this one
	pid         int
	children    childMemory
	hadChildren bool
}

func (s *Sampler) procDir() string { return filepath.Join(s.cfg.Root, "proc", strconv.Itoa(s.pid)) }

func newProcessReader(s *Sampler) *processReader {
	dir := s.procDir()
	p := &processReader{
		reader: procfs.Reader{Quick: true},
		statm:  procfs.Hold(filepath.Join(dir, "statm")),
		mark:   highwater.Open(dir),
	}
	if s.cfg.Outside {
		p.pid, p.stat = s.pid, procfs.Hold(filepath.Join(dir, "stat"))
	}
	if reading, err := p.mark.Read(); err != nil {
		s.note("resident memory is not measured: " + err.Error())
	} else if reading.Bound == 0 {
		s.note("this kernel keeps no high-water mark, so memory peaks are sampled and can miss a spike")
	}
	if s.cfg.ExactPeaks {
		if err := p.mark.ResetAtEachRead(); err != nil {
			s.note("peaks below an earlier one are sampled, not exact: " + err.Error())
		}
	}
	return p
}

func (p *processReader) close() {
	p.statm.Close()
	p.stat.Close()
	p.mark.Close()
}

func (p *processReader) appendCPU(dst profile.Values) profile.Values {
	if p.stat != nil {
		return p.appendOthersCPU(dst)
	}
	var u unix.Rusage
	if unix.Getrusage(unix.RUSAGE_SELF, &u) != nil {
		return dst
	}
	own := procfs.UsageOf(&u)
	dst.Add(series.CPU, own.CPU)
	dst.Add(series.SystemCPU, u.Stime.Nano())
	if own.Minor == 0 {
		return dst // every process has faulted: this kernel fills in the times only
	}
	dst.Add(series.MinorFaults, own.Minor)
	dst.Add(series.MajorFaults, own.Major)
	dst.Add(series.Read, own.Read)
	dst.Add(series.Written, own.Written)
	dst.Add(series.Sleeps, procfs.Wide(u.Nvcsw))
	dst.Add(series.Preemptions, procfs.Wide(u.Nivcsw))
	return dst
}

// zeroCounters are the others that a new process starts from.
var zeroCounters = profile.Values{
	{Name: series.SystemCPU}, {Name: series.MinorFaults}, {Name: series.MajorFaults},
	{Name: series.ChildrenMinor}, {Name: series.ChildrenMajor}, {Name: series.TreeRead}, {Name: series.TreeWritten},
}

func (p *processReader) appendOthersCPU(dst profile.Values) profile.Values {
	// The clock is finer, but goes by PID. The held file then shows that the PID was not reused.
	cpu, fine := cputime.Process(p.pid)
	data, _ := p.reader.Read(p.stat)
	stat, ok := procfs.ParseStat(data)
	if !ok {
		return dst
	}
	if !fine {
		cpu = stat.CPU
	}
	dst.Add(series.CPU, cpu)
	dst.Add(series.SystemCPU, stat.System)
	dst.Add(series.MinorFaults, stat.Minor)
	dst.Add(series.MajorFaults, stat.Major)
	return dst
}

// appendMemory adds resident memory and, with peak, what only the dearer
// status file has. It returns the anonymous part, or -1.
func (p *processReader) appendMemory(dst profile.Values, peak bool) (_ profile.Values, anon int64) {
	var rss int64
	if peak {
		r, err := p.mark.Read()
		if err != nil {
			return dst, -1
		}
		rss, anon = r.RSS, r.Anon
		dst = appendStatus(dst, r)
	} else {
		data, _ := p.reader.Read(p.statm)
		resident, file, ok := procfs.ParseStatm(data)
		if !ok {
			return dst, -1
		}
		if rss, anon = resident, resident-file; file == 0 {
			anon = -1 // a program's own code is file-backed: this kernel does not tell
		}
	}
	var children int64
	if peak && p.stat == nil && !procfs.HasChildren() && !p.children.orphans.Load() {
		dst = appendReaped(dst)
	} else {
		children = p.children.read(&p.reader)
	}
	dst.Add(series.RSS, rss+children)
	if children > 0 {
		dst.Add(series.ChildrenRSS, children)
	}
	if anon >= 0 {
		dst.Add(series.File, rss-anon)
	}
	return dst, anon
}

func appendStatus(dst profile.Values, r highwater.Reading) profile.Values {
	if r.Bound > 0 {
		dst.Add(series.RSSReached, r.Reached)
		dst.Add(series.RSSBound, r.Bound)
	}
	swap := max(r.Swap, 0)
	dst.Add(series.Held, r.RSS+swap)
	if r.Anon >= 0 {
		dst.Add(series.AnonHeld, r.Anon+swap)
	}
	if r.Swap >= 0 {
		dst.Add(series.Swap, r.Swap)
	}
	return dst
}

// appendReaped is for moments with no child alive. Between two of those, what
// reaped children used is exactly what all children used.
func appendReaped(dst profile.Values) profile.Values {
	used := procfs.Reaped()
	dst.Add(series.ReapedCPU, used.CPU)
	dst.Add(series.ReapedMinor, used.Minor)
	dst.Add(series.ReapedMajor, used.Major)
	dst.Add(series.ReapedRead, used.Read)
	dst.Add(series.ReapedWritten, used.Written)
	return dst
}

// childrenChanged reports whether a first child has appeared since the last
// call, or one that was followed has gone.
func (p *processReader) childrenChanged() bool {
	had := p.hadChildren
	p.hadChildren = p.stat == nil && procfs.HasChildren()
	return p.children.stale.Swap(false) || (p.hadChildren && !had)
}

// childMemory lets the fast lane follow the largest children, which the slow
// lane finds. The others count as they were at its last walk.
type childMemory struct {
	mu      sync.Mutex
	largest []*procfs.File
	rest    int64
	stale   atomic.Bool // a child has gone since the walk
	orphans atomic.Bool // the tree has members that the process cannot wait for
}

const followedChildren = 4

func (c *childMemory) read(r *procfs.Reader) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	var sum int64
	for _, statm := range c.largest {
		data, _ := r.Read(statm)
		rss, _, ok := procfs.ParseStatm(data)
		if sum += rss; !ok {
			c.rest = 0 // the others may have gone too, and must not count toward a later peak
			c.stale.Store(true)
		}
	}
	return sum + c.rest
}

func (c *childMemory) follow(children []*procfs.Member) {
	children = slices.SortedFunc(slices.Values(children), func(a, b *procfs.Member) int { return cmp.Compare(b.RSS, a.RSS) })
	var largest []*procfs.File
	var rest int64
	for i, child := range children {
		if i < followedChildren && child.RSS > 0 {
			if statm := procfs.Hold(child.File("statm")); statm.Held() {
				largest = append(largest, statm)
				continue
			}
		}
		rest += child.RSS
	}
	c.mu.Lock()
	c.largest, largest, c.rest = largest, c.largest, rest
	c.mu.Unlock()
	for _, statm := range largest {
		statm.Close()
	}
}
