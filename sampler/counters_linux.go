package sampler

import (
	"fmt"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/system/cputime"
	"github.com/scope/scope/internal/system/procfs"
	"github.com/scope/scope/profile"
)

// The kernel keeps a process's counters, such as CPU time and faults, in each of
// its threads, and adds them up at every read. The fast lane reads them as a rule.
// In a crowded process, a lane with a budget does.

// zeroCounters are those that a new process starts from, besides CPU time.
var zeroCounters = profile.Values{
	{Name: series.SystemCPU},
	{Name: series.MinorFaults},
	{Name: series.MajorFaults},
	{Name: series.ChildrenMinor},
	{Name: series.ChildrenMajor},
	{Name: series.TreeRead},
	{Name: series.TreeWritten},
}

var crowdedNote = fmt.Sprintf("the process had more than %d threads and children, which makes its CPU time slow to read. "+
	"The sampler read it a few times a second in the background, so short phases may lack CPU time, faults and storage traffic", maxUncrowded)

// A counterReader reads the counters of the main process.
type counterReader struct {
	pid    int
	reader procfs.Reader
	stat   *procfs.File // nil if the process is this one
	// coarse says that steps of 10 ms will do for another process's CPU time, which halves the cost.
	coarse bool
}

func newCounterReader(s *Sampler) *counterReader {
	c := &counterReader{pid: s.pid, reader: procfs.Reader{Quick: true}}
	if s.cfg.Outside {
		c.stat = procfs.Hold(filepath.Join(s.procDir(), "stat"))
	}
	return c
}

func (c *counterReader) close() { c.stat.Close() }

func (c *counterReader) append(dst profile.Values) profile.Values {
	if c.stat == nil {
		return appendOwnCounters(dst)
	}
	var cpu int64
	var isFine bool
	if !c.coarse {
		// This clock goes by PID. Reading the held file afterwards shows that the PID was not reused.
		cpu, isFine = cputime.Process(c.pid)
	}
	stat, ok := procfs.ParseStat(c.reader.Bytes(c.stat))
	if !ok {
		return dst
	}
	if !isFine {
		cpu = stat.CPU
	}
	dst.Add(series.CPU, cpu)
	dst.Add(series.SystemCPU, stat.System)
	dst.Add(series.MinorFaults, stat.Minor)
	dst.Add(series.MajorFaults, stat.Major)
	return dst
}

func appendOwnCounters(dst profile.Values) profile.Values {
	var u unix.Rusage
	if err := unix.Getrusage(unix.RUSAGE_SELF, &u); err != nil {
		return dst
	}
	own := procfs.UsageOf(&u)
	dst.Add(series.CPU, own.CPU)
	dst.Add(series.SystemCPU, u.Stime.Nano())
	if own.Minor == 0 {
		// Every process has faulted, so this kernel fills in only the times.
		return dst
	}
	dst.Add(series.MinorFaults, own.Minor)
	dst.Add(series.MajorFaults, own.Major)
	dst.Add(series.Read, own.Read)
	dst.Add(series.Written, own.Written)
	dst.Add(series.Sleeps, procfs.Wide(u.Nvcsw))
	dst.Add(series.Preemptions, procfs.Wide(u.Nivcsw))
	return dst
}

// countersLane reads the counters while the process is crowded, and is idle otherwise.
func (s *Sampler) countersLane() *lane {
	counters := newCounterReader(s)
	counters.coarse = true
	counters.reader.Quick = false
	goMetrics := newGoRuntime()
	var values profile.Values
	read := func() {
		s.note(crowdedNote)
		from := time.Now()
		values = counters.append(values[:0])
		if !s.cfg.Outside {
			values = goMetrics.appendMutexWait(values)
		}
		s.sink.Sample("", from, values)
	}
	return &lane{
		name: "reading the process's CPU time",
		read: func() {
			if s.crowded.Load() {
				s.meter.Run(read)
			}
		},
		// Regular reads are few, which saves most of the budget for the edges.
		every:   2 * period(s.cfg.SlowHz),
		budget:  &budget{share: s.shareAtRate(countersShare)},
		atEdges: true,
		last:    true,
		close:   counters.close,
	}
}
