package highwater

import (
	"errors"
	"os"
	"path/filepath"
	"sync"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/system/procfs"
)

// Unknown is the bound of an interval in which someone else reset the mark.
const Unknown = 1 << 53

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
	clear  *os.File
	late   chan struct{} // a reset that was not waited for; closed when it has happened

	last           int64 // the mark as last seen, or 0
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
	if insisting.Load() > 0 { // a reset from before that could still be to come
		for other := range watches {
			if other.late != nil {
				guard.Wait(longWait, other.late)
			}
		}
	}
	blind := w.late != nil
	select {
	case <-w.late:
		w.late = nil
	default:
	}
	status, err := w.readStatus()
	if err != nil || status.HighWater <= 0 {
		return Reading{Status: status}, err
	}
	w.observe(status.HighWater)
	if blind {
		w.bound = Unknown
	}
	reading := Reading{status, max(w.reached, status.RSS), w.bound}
	if w.clear != nil && w.late == nil && status.HighWater > status.RSS+worthResetting {
		w.reset(status.HighWater)
	}
	w.reached, w.bound = 0, 0
	return reading, nil
}

func (w *Watch) readStatus() (procfs.Status, error) {
	data, err := w.reader.Read(w.status)
	status, ok := procfs.ParseStatus(data)
	if err == nil && !ok {
		err = errors.New(w.dir + "/status has no VmRSS")
	}
	return status, err
}

func (w *Watch) observe(mark int64) {
	w.bound = max(w.bound, mark)
	switch {
	case w.last == 0:
	case mark > w.last:
		w.reached = max(w.reached, mark)
	case mark < w.last-slack:
		w.bound = Unknown
	}
	w.last = mark
}

// reset writes from another goroutine, because the kernel makes it wait for
// whoever holds the memory map, which a model's load can do for seconds.
func (w *Watch) reset(mark int64) {
	done := make(chan struct{})
	go func(file *os.File) {
		defer close(done)
		_, _ = file.WriteString("5") // on failure the mark stands, and bounds stay true
	}(w.clear)
	inTime := guard.Wait(patience(), done)
	after, _ := w.readStatus()
	for other := range watches {
		if other.dir != w.dir {
			continue
		}
		if other.observe(mark); inTime {
			other.last = max(after.HighWater, 0)
		} else {
			other.late = done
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
		_ = w.clear.Close() // nothing is buffered
		w.clear = nil
	}
}
