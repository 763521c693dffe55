// Package sampler reads a process, its children, its machine and its GPUs in the
// background. It stands at the start of the flow, beside package phase: what it
// reads goes to a [Sink] as records, which package analyze folds into figures.
// Programs use it through package scope.
//
// Readings are split into lanes by what they cost. A lane is a goroutine, so a
// read that is slow or hangs delays only its own lane.
//
//   - The fast lane reads memory and CPU time at every tick, and wakes the others.
//   - The slow lane walks the process tree, and reads the cgroups and the machine.
//   - PSS, each of the program's gauges and each kind of GPU reading have their own.
//
// An edge is the moment at which a group of phases opens or closes. The fast
// lane's readings are taken there too, on the program's own goroutine.
//
// A lane whose cost grows with the process has a budget, and reads less often
// when it would exceed that. A process with many threads or children is crowded.
// The kernel is then slow to add up its CPU time, so that moves to a lane too.
package sampler

import (
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/system/cputime"
	"github.com/scope/scope/profile"
)

const (
	// baselineWait is how long Start waits for the slow lanes' first readings.
	baselineWait = 20 * time.Millisecond
	// stopWait is how long Stop waits for a lane that may have hung.
	stopWait = 300 * time.Millisecond
)

// Config says what to sample.
type Config struct {
	// FastHz and SlowHz are the lanes' rates. SlowHz is at most FastHz.
	FastHz, SlowHz float64
	// Outside says that another process is measured, which [Sampler.Follow] names.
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
	// Add takes a host, a device, a list of processes or a note.
	Add(profile.Record)
}

// A Sampler reads one process tree.
type Sampler struct {
	cfg   Config
	pid   int
	isNew bool // the process was started to be measured
	sink  Sink
	meter cputime.Meter // the sampler's own CPU time
	host  hostRecord

	stop     chan struct{}
	stopOnce sync.Once

	// These pass news from one lane to another.
	soon        atomic.Bool           // run the slow lanes ahead of their time
	pids        atomic.Pointer[[]int] // the tree, at its last walk
	crowded     atomic.Bool           // the process is crowded
	treeCrowded atomic.Bool           // the tree as a whole has too many threads to read each
	threads     atomic.Int64          // of the tree, at its last walk
	opening     atomic.Bool           // the GPUs are not open yet
	gpuErr      atomic.Pointer[error]

	// fastMu guards what the fast lane reads, since edges come from the program's goroutines.
	fastMu  sync.Mutex
	closed  bool
	process *processReader
	runtime *goRuntime // nil for another process

	mu    sync.Mutex
	lanes []*lane
	done  []<-chan struct{} // of the goroutines that Stop waits for

	gauges gaugeSet
}

// New returns a Sampler. It reads nothing before Start.
func New(cfg Config) *Sampler {
	if cfg.Root == "" {
		cfg.Root = "/"
	}
	s := &Sampler{cfg: cfg, stop: make(chan struct{})}
	s.gauges.s = s
	s.pids.Store(&[]int{})
	return s
}

// Start takes the first readings, and starts the lanes.
func (s *Sampler) Start(sink Sink) {
	s.sink = sink
	if !s.cfg.Outside {
		s.runtime = newGoRuntime()
		s.Follow(os.Getpid(), false)
	}
	gpusRead := s.startGPUs()
	s.spawn(fastLaneName, s.pace)
	guard.Wait(gpuWait, gpusRead)
}

// Follow starts on the tree of process pid. Call it once. If the process is new,
// all that it has used so far counts.
func (s *Sampler) Follow(pid int, isNew bool) {
	s.pid = pid
	s.isNew = isNew
	s.pids.Store(&[]int{pid})

	process := newProcessReader(s)
	s.fastMu.Lock()
	s.process = process
	s.fastMu.Unlock()
	s.sink.Probe()

	s.startHost()
	guard.Wait(baselineWait, s.startSlowLanes()...)
}

// Expect records that a process which is about to start has used nothing yet.
func (s *Sampler) Expect() {
	zeros := profile.Values{{Name: series.CPU}, {Name: series.ChildrenCPU}}
	s.sink.Sample("", time.Now(), append(zeros, zeroCounters...))
}

// Stop takes last readings in the slow lanes, and ends them all. It waits at most
// 300 ms, and leaves a note for each lane that has hung.
func (s *Sampler) Stop() {
	s.mu.Lock()
	s.stopOnce.Do(func() { close(s.stop) })
	done := slices.Clone(s.done)
	s.mu.Unlock()

	guard.Wait(stopWait, append(done, s.gauges.recentCalls(stopWait)...)...)
	s.noteHungLanes()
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

// Charge runs f and counts its CPU time as the sampler's.
func (s *Sampler) Charge(f func()) { s.meter.Run(f) }

func (s *Sampler) note(note string) { s.sink.Add(profile.Record{Note: note}) }

// spawn starts a goroutine that Stop waits for. After Stop it returns nil.
func (s *Sampler) spawn(what string, f func()) <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	if guard.Closed(s.stop) {
		return nil
	}
	done := guard.Go(what, s.note, f)
	s.done = append(s.done, done)
	return done
}

func period(hz float64) time.Duration { return time.Duration(float64(time.Second) / hz) }

func ptr[T any](v T) *T { return &v }
