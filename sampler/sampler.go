// Package sampler reads a process, its machine and its GPUs in the background.
//
// Readings are split into lanes by cost. The fast lane paces the others, and
// each has its own goroutine, so a slow or hung read delays only its own lane.
// Programs use this package through package scope.
package sampler

import (
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/system/cputime"
	"github.com/scope/scope/profile"
)

const (
	// baselineWait is how long Start waits for the slow lane's first reading.
	baselineWait = 20 * time.Millisecond
	// stopWait is how long Stop waits for a lane that may have hung.
	stopWait = 300 * time.Millisecond
)

// Config says what to sample.
type Config struct {
	// FastHz and SlowHz are the lanes' rates. SlowHz is at most FastHz.
	FastHz, SlowHz float64
	// Outside leaves the choice of process to [Sampler.Follow].
	Outside bool
	// ExactPeaks resets the kernel's high-water mark at each reading of it.
	ExactPeaks bool
	// Flush is called when the recording should reach the disk early. It must
	// not block.
	Flush func()
	// Bandwidth is the machine's speed of reading memory in bytes a second, or 0.
	Bandwidth float64
	// GPUs chooses cards, as in gpu.Options.
	GPUs []string
	// Root is that of the file system; the default is "/".
	Root string
}

// A Sink takes readings. *phase.Recorder is one.
type Sink interface {
	// Tick calls read, and reports whether a phase began or ended lately.
	Tick(read func(profile.Values) profile.Values) (edged bool)
	// Probe takes a reading through [Sampler.Edge].
	Probe()
	// Sample takes values whose reading began at from.
	Sample(source string, from time.Time, values profile.Values)
	// Add takes a host, a device or a note.
	Add(profile.Record)
}

// A Sampler reads one process tree.
type Sampler struct {
	cfg     Config
	pid     int
	isNew   bool
	sink    Sink
	meter   cputime.Meter
	stop    chan struct{}
	stopped sync.Once
	soon    atomic.Bool           // run the slow lanes ahead of their time
	pids    atomic.Pointer[[]int] // the tree, at its last walk
	opening atomic.Bool           // the GPUs are not open yet
	gpuErr  atomic.Pointer[error]

	fastMu  sync.Mutex // edges come from the program's goroutines
	closed  bool
	process *processReader
	runtime *goRuntime

	mu     sync.Mutex
	lanes  []*lane
	done   []<-chan struct{}
	gauges map[string]*gauge
}

// New returns a Sampler. It reads nothing before Start.
func New(cfg Config) *Sampler {
	if cfg.Root == "" {
		cfg.Root = "/"
	}
	s := &Sampler{cfg: cfg, stop: make(chan struct{}), gauges: map[string]*gauge{}}
	s.pids.Store(&[]int{})
	return s
}

// Start takes the first slow readings, and starts the lanes.
func (s *Sampler) Start(sink Sink) {
	s.sink = sink
	if !s.cfg.Outside {
		s.runtime = newGoRuntime()
		s.Follow(os.Getpid(), false)
	}
	gpus := s.startGPUs()
	s.spawn("the sampler's fast lane", s.pace)
	guard.Wait(gpuWait, gpus)
}

// Follow starts on the tree of process pid, once. If it is new, all that it has
// used so far counts.
func (s *Sampler) Follow(pid int, isNew bool) {
	s.pid, s.isNew = pid, isNew
	s.pids.Store(&[]int{pid})
	process := newProcessReader(s)
	s.fastMu.Lock()
	s.process = process
	s.fastMu.Unlock()
	s.sink.Probe()
	slow := s.startSlow()
	s.startHost()
	guard.Wait(baselineWait, slow)
}

// Expect records that a process which is about to start has used nothing yet.
func (s *Sampler) Expect() {
	zeros := profile.Values{{Name: series.CPU}, {Name: series.ChildrenCPU}}
	s.sink.Sample("", time.Now(), append(zeros, zeroCounters...))
}

// Stop takes last readings in the slow lanes, and ends them all.
func (s *Sampler) Stop() {
	s.mu.Lock()
	s.stopped.Do(func() { close(s.stop) })
	done := s.done
	s.mu.Unlock()
	if !guard.Wait(stopWait, done...) {
		s.noteHungLanes()
	}
	if s.opening.Load() {
		s.note("no GPU figures: the driver had not answered when the run ended")
	}
}

// Close releases what Edge reads. It follows Stop and the last edge.
func (s *Sampler) Close() {
	s.fastMu.Lock()
	defer s.fastMu.Unlock()
	if !s.closed && s.process != nil {
		s.process.close()
	}
	s.closed = true
}

// Edge appends the cheap counters and the peak since the last edge. It is a
// phase.Probe.
func (s *Sampler) Edge(dst profile.Values, closing bool) profile.Values {
	if s.cfg.Outside { // no caller is waiting, and children and disks matter more
		s.wakeSlow()
	}
	return s.readFast(dst, true, closing)
}

// Charge runs f and counts its CPU time as the sampler's.
func (s *Sampler) Charge(f func()) { s.meter.Run(f) }

func (s *Sampler) readFast(dst profile.Values, peak, cpuFirst bool) profile.Values {
	s.fastMu.Lock()
	defer s.fastMu.Unlock()
	if s.closed || s.process == nil {
		return dst
	}
	if cpuFirst {
		dst = s.process.appendCPU(dst)
	}
	dst, anon := s.process.appendMemory(dst, peak)
	if s.runtime != nil {
		dst = s.runtime.append(dst, anon)
	} else if anon >= 0 {
		dst.Add(series.Native, anon)
	}
	if s.process.childrenChanged() {
		s.soon.Store(true)
	}
	if !cpuFirst {
		dst = s.process.appendCPU(dst)
	}
	return dst
}

func (s *Sampler) note(note string) { s.sink.Add(profile.Record{Note: note}) }

// spawn starts a goroutine that Stop waits for. After Stop it returns nil.
func (s *Sampler) spawn(what string, f func()) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !guard.Open(s.stop) {
		return nil
	}
	done := guard.Go(what, s.note, f)
	s.done = append(s.done, done)
	return done
}

func period(hz float64) time.Duration { return time.Duration(float64(time.Second) / hz) }
