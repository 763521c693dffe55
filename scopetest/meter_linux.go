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

// A meter finds the peak of the process tree: exactly for this process, from
// the kernel's high-water mark, and for children from polls of theirs.
type meter struct {
	mark    *highwater.Watch
	statm   *procfs.File
	tree    *procfs.Tree
	reader  procfs.Reader
	runtime goReader

	baseFile int64
	baseGo   goMemory
	earlier  map[int]int64 // children that were there before, and their memory
	most     peak

	procs      int           // GOMAXPROCS as it was, if it has been raised
	baseFaults int64         // of reaped children
	seenFaults map[int]int64 // each child's, when last seen
}

func openMeter() (*meter, error) {
	m := &meter{
		mark: highwater.Open(self), statm: procfs.Hold(self + "/statm"), runtime: newGoReader(),
		tree: procfs.NewTree("/proc", os.Getpid(), 64), earlier: map[int]int64{},
		baseFaults: procfs.Reaped().Minor, seenFaults: map[int]int64{},
	}
	m.tree.Self = true
	for range 4 { // a sleep ends late if every P is busy, unless one happens to come free
		start := time.Now()
		if time.Sleep(50 * time.Microsecond); time.Since(start) > 3*time.Millisecond {
			m.makeRoom()
			break
		}
	}
	m.tree.Walk(os.Getpid(), 0)
	for _, child := range m.tree.Members() {
		m.earlier[child.PID] = child.RSS
	}
	err := m.mark.ResetAtEachRead()
	if err == nil {
		debug.FreeOSMemory()
		var r highwater.Reading
		if r, err = m.mark.Read(); err == nil && (r.Bound == 0 || r.Anon < 0) {
			err = errors.New("this kernel keeps no high-water mark")
		}
		m.most.base, m.baseFile, m.baseGo = r.RSS, r.RSS-r.Anon, m.runtime.read()
	}
	if err != nil {
		m.close()
		return nil, err
	}
	return m, nil
}

// makeRoom gives polls a P: behind busy goroutines they would come 20 ms apart or more.
func (m *meter) makeRoom() {
	if m.procs == 0 {
		m.procs = runtime.GOMAXPROCS(runtime.GOMAXPROCS(0) + min(runtime.NumGoroutine(), 64))
	}
}

func (m *meter) close() {
	if m.procs > 0 {
		runtime.GOMAXPROCS(m.procs)
	}
	m.mark.Close()
	m.statm.Close()
	m.tree.Close()
}

func (m *meter) poll() {
	data, _ := m.reader.Read(m.statm)
	rss, file, ok := procfs.ParseStatm(data)
	if !ok {
		return
	}
	rise, file, children := rss-m.most.base, file-m.baseFile, m.children()
	// Go may hold pages that it never touched.
	goHeap := max(min(m.runtime.read().held-m.baseGo.held, rise-file), 0)
	p := &m.most
	p.rise, p.children = max(p.rise, rise+children), max(p.children, children)
	p.goHeap, p.file, p.anonymous = max(p.goHeap, goHeap), max(p.file, file), max(p.anonymous, rise-file-goHeap)
}

// children returns how much they have added. A new one counts with its own
// high-water mark, so a single sight of it after its peak is enough.
func (m *meter) children() (rise int64) {
	if len(m.tree.Members()) == 1 && !procfs.HasChildren() {
		return 0
	}
	m.makeRoom()
	m.tree.Walk(os.Getpid(), 0)
	for _, child := range m.tree.Members() {
		if child.PID != os.Getpid() && child.RSS > 0 {
			m.seenFaults[child.PID] = child.Faults()
		}
		if before, ok := m.earlier[child.PID]; child.PID == os.Getpid() || child.RSS == 0 {
			continue
		} else if ok {
			rise += max(child.RSS-before, 0)
			continue
		}
		data, _ := m.reader.Read(procfs.At(child.File("status")))
		status, _ := procfs.ParseStatus(data)
		rise += max(child.RSS, status.HighWater)
	}
	return rise
}

func (m *meter) peak() (peak, error) {
	m.poll()
	r, err := m.mark.Read()
	if err == nil && r.Bound == highwater.Unknown {
		err = errors.New("something else in the process reset the kernel's high-water mark")
	}
	m.most.rise = max(m.most.rise, r.Reached-m.most.base)
	unseen := procfs.Reaped().Minor - m.baseFaults
	for _, faults := range m.seenFaults {
		unseen -= faults
	}
	m.most.unseen = max(unseen, 0) * int64(os.Getpagesize())
	m.most.allocated = m.runtime.read().allocated - m.baseGo.allocated
	return m.most, err
}

// resident returns the process's memory, in RAM or in swap.
func resident() (int64, error) {
	data, err := os.ReadFile(self + "/status")
	status, ok := procfs.ParseStatus(data)
	if err == nil && !ok {
		err = errors.New(self + "/status has no VmRSS")
	}
	return status.RSS + max(status.Swap, 0), err
}
