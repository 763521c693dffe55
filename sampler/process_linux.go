package sampler

import (
	"errors"
	"path/filepath"
	"strconv"
	"sync/atomic"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/system/highwater"
	"github.com/scope/scope/internal/system/procfs"
	"github.com/scope/scope/profile"
)

// maxUncrowded is how many threads and children a process may have before it is
// crowded. The kernel spends about 0.2 µs on each, whenever it is asked for the
// process's CPU time or whether it has children.
const maxUncrowded = 128

// processReader is the fast lane's source. Nothing that it reads can block.
type processReader struct {
	s        *Sampler
	reader   procfs.Reader
	statm    *procfs.File
	mark     *highwater.Watch
	counters *counterReader
	children childWatch

	hadChildren bool // at the last reading
	hadHugetlb  bool // at any reading
	// peak is the most resident memory that the main process is known to have had.
	peak atomic.Int64
}

func (s *Sampler) procDir() string { return s.procDirOf(s.pid) }

func (s *Sampler) procDirOf(pid int) string {
	return filepath.Join(s.cfg.Root, "proc", strconv.Itoa(pid))
}

// running reports whether the main process has not exited.
func (s *Sampler) running() bool { return !s.cfg.Outside || s.isRunning(s.pid) }

func (s *Sampler) isRunning(pid int) bool {
	var reader procfs.Reader
	data, err := reader.Read(procfs.At(filepath.Join(s.procDirOf(pid), "statm")))
	if err != nil {
		return !procfs.IsGone(err)
	}
	size, _ := procfs.Column(data, 0)
	return size > 0
}

func newProcessReader(s *Sampler) *processReader {
	dir := s.procDir()
	p := &processReader{
		s:        s,
		reader:   procfs.Reader{Quick: true},
		statm:    procfs.Hold(filepath.Join(dir, "statm")),
		mark:     highwater.Open(dir),
		counters: newCounterReader(s),
	}
	p.checkMark()
	if s.cfg.ExactPeaks {
		if err := p.mark.ResetAtEachRead(); err != nil {
			s.note("peaks below an earlier one are sampled, not exact: " + s.reason(err))
		}
	}
	return p
}

// checkMark says at the start what will be missing from the memory figures.
func (p *processReader) checkMark() {
	s := p.s
	reading, err := p.mark.Read()
	p.judgeCrowd(reading.Threads)
	switch {
	case err == nil && reading.Bound == 0:
		s.note("this kernel keeps no high-water mark, so memory peaks are sampled and can miss a spike")
	case err == nil:
	case procfs.IsShortage(err):
		s.note(shortageNote)
	case errors.Is(err, highwater.ErrNoMemory) && s.isNew && s.running():
		// It is in the middle of exec, and will have memory by the next tick.
	default:
		s.note("resident memory is not measured: " + s.reason(err))
	}
}

func (p *processReader) close() {
	p.statm.Close()
	p.mark.Close()
	p.counters.close()
}

// judgeCrowd takes the number of threads now, and the children as the last walk found them.
func (p *processReader) judgeCrowd(threads int64) {
	children := int64(len(*p.s.pids.Load()) - 1)
	if p.s.cfg.Outside {
		children = 0 // The kernel is never asked whether another process has any.
	}
	p.s.crowded.Store(threads+children > maxUncrowded)
}

func (p *processReader) appendCounters(dst profile.Values) profile.Values {
	return p.counters.append(dst)
}

// appendMemory adds the tree's resident memory. It returns the main process's
// anonymous memory, or unknownAnon.
func (p *processReader) appendMemory(dst profile.Values, when occasion) (_ profile.Values, anon int64) {
	var own procfs.Status
	if when.readsPeak() {
		reading, err := p.mark.Read()
		if err != nil {
			return dst, unknownAnon
		}
		own = reading.Status
		p.judgeCrowd(own.Threads)
		dst = p.appendPeak(dst, reading)
	} else {
		var ok bool
		own, ok = p.readStatm()
		if !ok {
			return dst, unknownAnon
		}
	}
	raise(&p.peak, own.RSS)

	dst, children := p.appendChildren(dst, when)
	dst.Add(series.RSS, own.RSS+children)
	if children > 0 {
		dst.Add(series.ChildrenRSS, children)
	}
	if own.Anon == procfs.Absent {
		return dst, unknownAnon
	}
	dst.Add(series.File, own.RSS-own.Anon)
	return dst, own.Anon
}

// readStatm gets RSS and Anon at a fifth of the cost of the status file.
func (p *processReader) readStatm() (procfs.Status, bool) {
	resident, file, ok := procfs.ParseStatm(p.reader.Bytes(p.statm))
	status := procfs.Status{RSS: resident, Anon: resident - file}
	if file == 0 {
		// A program's own code is file-backed, so this kernel does not tell the two apart.
		status.Anon = procfs.Absent
	}
	return status, ok
}

// appendPeak adds what only the status file has.
func (p *processReader) appendPeak(dst profile.Values, r highwater.Reading) profile.Values {
	if r.Bound > 0 {
		dst.Add(series.RSSReached, r.Reached)
		dst.Add(series.RSSBound, r.Bound)
		raise(&p.peak, r.Reached)
	}
	swap := max(r.Swap, 0)
	dst.Add(series.Held, r.RSS+swap)
	if r.Anon != procfs.Absent {
		dst.Add(series.AnonHeld, r.Anon+swap)
	}
	if r.Swap != procfs.Absent {
		dst.Add(series.Swap, r.Swap)
	}
	hugetlb := max(r.Hugetlb, 0) + p.children.hugetlb.Load()
	p.hadHugetlb = p.hadHugetlb || hugetlb > 0
	if p.hadHugetlb {
		dst.Add(series.Hugetlb, hugetlb)
	}
	return dst
}

// appendChildren returns the children's resident memory. It hurries the slow
// lane when a first child has appeared, or a followed one has gone.
func (p *processReader) appendChildren(dst profile.Values, when occasion) (_ profile.Values, rss int64) {
	if mayAsk := !p.s.cfg.Outside && !p.s.crowded.Load(); mayAsk {
		has := procfs.HasChildren()
		if has && !p.hadChildren {
			p.s.soon.Store(true)
		}
		p.hadChildren = has
		if !has && when.readsPeak() && !p.children.hasStrays.Load() {
			return appendReaped(dst, p.children.strayUsage()), 0
		}
	}
	rss, someGone := p.children.read(&p.reader, when)
	if someGone {
		p.s.soon.Store(true)
	}
	return dst, rss
}

// appendReaped is for moments with no descendant alive. Between two of those, the
// children used exactly what the reaped ones did, with the strays that others reaped.
func appendReaped(dst profile.Values, strays procfs.Usage) profile.Values {
	used := procfs.Reaped().Plus(strays)
	dst.Add(series.ReapedCPU, used.CPU)
	dst.Add(series.ReapedMinor, used.Minor)
	dst.Add(series.ReapedMajor, used.Major)
	dst.Add(series.ReapedRead, used.Read)
	dst.Add(series.ReapedWritten, used.Written)
	return dst
}

// raise makes most at least v.
func raise(most *atomic.Int64, v int64) {
	for old := most.Load(); v > old; old = most.Load() {
		if most.CompareAndSwap(old, v) {
			return
		}
	}
}
