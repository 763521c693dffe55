package highwater

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/system/procfs"
)

// Unknown is the bound of an interval in which someone else reset the mark.
const Unknown = 1 << 53

// ErrNoMemory is the error for a process that has exited, and so has no memory to read.
var ErrNoMemory = errors.New("the process has no memory")

// slack covers the kernel's per-processor counts, by which the mark can seem
// to fall a little.
const slack = 4 << 20

// worthResetting is how far the mark must stand above resident memory.
const worthResetting = 128 << 10

// A process has one mark, so every Watch of it must see the mark before any
// of them resets it.
var (
	mu      sync.Mutex
	watches = map[*Watch]bool{}
)

// A Watch follows the mark of one process.
type Watch struct {
	dir    string
	status *procfs.File
	reader procfs.Reader
	// clear resets the mark. It is nil unless resets were asked for.
	clear *os.File
	// lateReset is a reset that was not waited for. It is closed when it has happened.
	lateReset <-chan struct{}

	last int64 // the mark as last seen, or 0
	// reached and bound are those of the interval under way.
	reached, bound int64
}

// A Reading is a process's memory, and its peak since the reading before.
type Reading struct {
	procfs.Status
	// Reached was attained and Bound was not exceeded. They are equal if the
	// mark rose or was reset. Both are 0 if the kernel keeps no mark.
	Reached, Bound int64
}

// Open watches the process whose /proc directory is dir.
func Open(dir string) *Watch {
	w := &Watch{dir: dir, status: procfs.Hold(filepath.Join(dir, "status")), reader: procfs.Reader{Quick: true}}
	mu.Lock()
	defer mu.Unlock()
	watches[w] = true
	return w
}

// ResetAtEachRead makes every later interval's peak exact. It also lowers the
// maximum that getrusage and tools such as time(1) report.
func (w *Watch) ResetAtEachRead() error {
	f, err := os.OpenFile(filepath.Join(w.dir, "clear_refs"), os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	mu.Lock()
	defer mu.Unlock()
	w.clear = f
	return nil
}

// Read ends an interval and begins the next.
func (w *Watch) Read() (Reading, error) {
	mu.Lock()
	defer mu.Unlock()
	if insisting.Load() > 0 {
		awaitLateResets()
	}
	// A late reset comes at an unknown moment, and may wipe out a peak.
	mayHaveLostPeak := w.lateReset != nil
	if mayHaveLostPeak && guard.Closed(w.lateReset) {
		w.lateReset = nil
	}
	status, err := w.readStatus()
	if err != nil || status.HighWater <= 0 {
		return Reading{Status: status}, err
	}
	w.observe(status.HighWater)
	if mayHaveLostPeak {
		w.bound = Unknown
	}
	reading := Reading{Status: status, Reached: max(w.reached, status.RSS), Bound: w.bound}

	mayReset := w.clear != nil && w.lateReset == nil
	if mayReset && status.HighWater > status.RSS+worthResetting {
		w.reset(status.HighWater)
	}
	w.reached = 0
	w.bound = 0
	return reading, nil
}

// awaitLateResets waits for those that were begun before [Insist] was called.
func awaitLateResets() {
	for w := range watches {
		if w.lateReset != nil {
			guard.Wait(longWait, w.lateReset)
		}
	}
}

func (w *Watch) readStatus() (procfs.Status, error) {
	data, err := w.reader.Read(w.status)
	status, ok := procfs.ParseStatus(data)
	if err == nil && !ok {
		err = fmt.Errorf("%s has no VmRSS: %w", w.status.Path(), ErrNoMemory)
	}
	return status, err
}

// observe takes a sight of the mark into the interval under way.
func (w *Watch) observe(mark int64) {
	w.bound = max(w.bound, mark)
	switch {
	case w.last == 0:
		// The first sight says nothing of when the mark was set.
	case mark > w.last:
		w.reached = max(w.reached, mark)
	case mark < w.last-slack:
		// Something other than a Watch has reset it.
		w.bound = Unknown
	}
	w.last = mark
}

// reset lowers the mark, after showing it to every Watch of the process. It
// writes from another goroutine, because the kernel makes the write wait for
// whoever holds the memory map, which a model's load can do for seconds.
func (w *Watch) reset(mark int64) {
	const resetPeak = "5" // This value resets the mark, as proc(5) describes for clear_refs.
	done := make(chan struct{})
	go func(file *os.File) {
		defer close(done)
		_, _ = file.WriteString(resetPeak) // On failure the mark stands, and bounds stay true.
	}(w.clear)
	inTime := guard.Wait(patience(), done)
	after, _ := w.readStatus()
	for other := range watches {
		if other.dir != w.dir {
			continue
		}
		other.observe(mark)
		if inTime {
			other.last = max(after.HighWater, 0)
		} else {
			other.lateReset = done
		}
	}
}

// Close releases the descriptors.
func (w *Watch) Close() {
	mu.Lock()
	defer mu.Unlock()
	delete(watches, w)
	w.status.Close()
	if w.clear != nil {
		_ = w.clear.Close() // Nothing is buffered.
		w.clear = nil
	}
}
