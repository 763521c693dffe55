package scopetest

import (
	"errors"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/scope/scope/internal/system/highwater"
	"github.com/scope/scope/internal/system/procfs"
)

// self is the process's directory in /proc, by the name that profiles use for it.
var self = "/proc/" + strconv.Itoa(os.Getpid())

// A meter finds the peak of the process tree. This process's own peak is exact,
// as it comes from the kernel's high-water mark. Children's peaks are polled.
type meter struct {
	mark    *highwater.Watch
	statm   *procfs.File
	tree    *procfs.Tree
	reader  procfs.Reader
	runtime goReader

	// These were read when the meter was opened.
	baseFile     int64
	baseGo       goMemory
	baseFaults   int64         // the page faults of children that had been waited for
	baseChildren map[int]int64 // the resident memory of each child, by its pid

	most peak
	// seenFaults has each child's page faults at its last poll. The kernel gives
	// their final sum once they are waited for, which tells how much the polls missed.
	seenFaults map[int]int64
	// savedProcs is GOMAXPROCS as it was before makeRoom, or 0 if it is unchanged.
	savedProcs int
}

func openMeter() (*meter, error) {
	m := &meter{
		mark:         highwater.Open(self),
		statm:        procfs.Hold(self + "/statm"),
		tree:         procfs.NewTree("/proc", os.Getpid(), 64),
		runtime:      newGoReader(),
		baseFaults:   procfs.Reaped().Minor,
		baseChildren: map[int]int64{},
		seenFaults:   map[int]int64{},
	}
	m.tree.Self = true
	if schedulerIsBusy() {
		m.makeRoom()
	}
	if err := m.readBase(); err != nil {
		m.close()
		return nil, err
	}
	return m, nil
}

// readBase takes the readings that a rise is measured from.
func (m *meter) readBase() error {
	m.tree.Walk(os.Getpid(), 0)
	for _, child := range m.tree.Members() {
		m.baseChildren[child.PID] = child.RSS
	}
	if err := m.mark.ResetAtEachRead(); err != nil {
		return err
	}
	debug.FreeOSMemory()
	now, err := m.mark.Read()
	if err != nil {
		return err
	}
	if now.Bound == 0 || now.Anon < 0 {
		return errors.New("this kernel keeps no high-water mark")
	}
	m.most.base = now.RSS
	m.baseFile = now.RSS - now.Anon
	m.baseGo = m.runtime.read()
	return nil
}

// schedulerIsBusy reports whether goroutines occupy every processor, in which
// case a short sleep ends late. It tries a few times, as one may come free by chance.
func schedulerIsBusy() bool {
	for range 4 {
		start := time.Now()
		time.Sleep(50 * time.Microsecond)
		if time.Since(start) > 3*time.Millisecond {
			return true
		}
	}
	return false
}

// makeRoom raises GOMAXPROCS until the meter is closed. Behind busy goroutines,
// polls would come 20 ms apart or more.
func (m *meter) makeRoom() {
	if m.savedProcs == 0 {
		m.savedProcs = runtime.GOMAXPROCS(0)
		runtime.GOMAXPROCS(m.savedProcs + min(runtime.NumGoroutine(), 64))
	}
}

func (m *meter) close() {
	if m.savedProcs > 0 {
		runtime.GOMAXPROCS(m.savedProcs)
	}
	m.mark.Close()
	m.statm.Close()
	m.tree.Close()
}

// poll notes how far each kind of memory has risen.
func (m *meter) poll() {
	data, _ := m.reader.Read(m.statm) // ParseStatm refuses what a failed read gives.
	rss, fileBacked, ok := procfs.ParseStatm(data)
	if !ok {
		return
	}
	rise := rss - m.most.base
	file := fileBacked - m.baseFile
	children := m.childrenRise()
	// Go may hold pages that it never touched, which are not resident.
	goHeap := max(min(m.runtime.read().held-m.baseGo.held, rise-file), 0)

	most := &m.most
	most.rise = max(most.rise, rise+children)
	most.children = max(most.children, children)
	most.goHeap = max(most.goHeap, goHeap)
	most.file = max(most.file, file)
	most.anonymous = max(most.anonymous, rise-file-goHeap)
}

// childrenRise returns how much memory the children have added.
func (m *meter) childrenRise() (rise int64) {
	if len(m.tree.Members()) == 1 && !procfs.HasChildren() {
		return 0
	}
	m.makeRoom()
	m.tree.Walk(os.Getpid(), 0)
	for _, child := range m.tree.Members() {
		if child.PID == os.Getpid() || child.RSS == 0 {
			continue
		}
		m.seenFaults[child.PID] = child.Faults()
		if before, ok := m.baseChildren[child.PID]; ok {
			rise += max(child.RSS-before, 0)
			continue
		}
		// A new child counts with its own high-water mark, so one sight of it after
		// its peak is enough. If it has just ended, the mark reads as zero.
		data, _ := m.reader.Read(procfs.At(child.File("status")))
		status, _ := procfs.ParseStatus(data)
		rise += max(child.RSS, status.HighWater)
	}
	return rise
}

// peak returns the most that memory has risen since the meter was opened.
func (m *meter) peak() (peak, error) {
	m.poll()
	now, err := m.mark.Read()
	if err != nil {
		return peak{}, err
	}
	if now.Bound == highwater.Unknown {
		return peak{}, errors.New("something else in the process reset the kernel's high-water mark")
	}
	unseenFaults := procfs.Reaped().Minor - m.baseFaults
	for _, faults := range m.seenFaults {
		unseenFaults -= faults
	}
	m.most.rise = max(m.most.rise, now.Reached-m.most.base)
	m.most.unseen = max(unseenFaults, 0) * int64(os.Getpagesize())
	m.most.allocated = m.runtime.read().allocated - m.baseGo.allocated
	return m.most, nil
}

// resident returns the process's memory, in RAM or in swap.
func resident() (int64, error) {
	data, err := os.ReadFile(self + "/status")
	if err != nil {
		return 0, err
	}
	status, ok := procfs.ParseStatus(data)
	if !ok {
		return 0, errors.New(self + "/status has no VmRSS")
	}
	return status.RSS + max(status.Swap, 0), nil
}
