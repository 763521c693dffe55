package procfs

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/scope/scope/internal/testkit/testenv"
)

// A fakeProc is a /proc whose processes have two threads. Times are in hundredths of a second.
type fakeProc struct {
	t    *testing.T
	dir  string
	tree *Tree
}

func newFakeProc(t *testing.T) *fakeProc {
	p := &fakeProc{t: t, dir: t.TempDir()}
	p.set(1, 100, 0, 0, "")
	p.tree = NewTree(p.dir, 1, 0) // no held descriptors: they would outlive a removed file
	p.walk(0, 1)
	return p
}

// set lists the children under the second thread, as happens in Go programs.
func (p *fakeProc) set(pid, start, cpu, reaped int, children string) {
	testenv.Tree(filepath.Join(p.dir, fmt.Sprint(pid)), map[string]string{
		"stat":                               fmt.Sprintf("%d (x) S 1 1 1 0 -1 0 0 0 0 0 %d 0 %d 0 20 0 2 0 %d 0 10 0", pid, cpu, reaped, start),
		fmt.Sprintf("task/%d/children", pid): "",
		"task/9999/children":                 children,
	})
}

func (p *fakeProc) exit(pid int) { testenv.Check(os.RemoveAll(filepath.Join(p.dir, fmt.Sprint(pid)))) }

func (p *fakeProc) walk(wantCPU int64, wantPIDs ...int) {
	p.t.Helper()
	p.tree.Walk(1, 5e8)
	var pids []int
	for _, m := range p.tree.Members() {
		pids = append(pids, m.PID)
	}
	if got := p.tree.Children.CPU / tick; got != wantCPU || !slices.Equal(pids, wantPIDs) {
		p.t.Errorf("children used %d and the tree is %v; want %d and %v", got, pids, wantCPU, wantPIDs)
	}
}

func TestReapedChildCountsOnce(t *testing.T) {
	p := newFakeProc(t)
	p.set(1, 100, 50, 0, "2")
	p.set(2, 200, 30, 0, "")
	p.walk(30, 1, 2)
	p.exit(2)
	p.set(1, 100, 60, 45, "") // it ran on for 15 after it was last seen
	p.walk(45, 1)
	p.set(1, 100, 60, 52, "") // a child came and went between walks
	p.walk(52, 1)
}

func TestChildReapedBetweenTwoReads(t *testing.T) {
	p := newFakeProc(t)
	p.set(1, 100, 0, 0, "2")
	p.set(2, 200, 30, 0, "")
	p.walk(30, 1, 2)
	p.exit(2)
	p.walk(30, 1) // the parent's figure was read before it reaped
	p.set(1, 100, 0, 32, "")
	p.walk(32, 1)
}

func TestOrphanStaysAndKeepsItsTime(t *testing.T) {
	p := newFakeProc(t)
	p.set(1, 100, 0, 0, "2")
	p.set(2, 200, 5, 0, "3")
	p.set(3, 300, 10, 0, "")
	p.walk(15, 1, 2, 3)
	p.exit(2)
	p.set(1, 100, 0, 5, "")
	p.set(3, 300, 40, 0, "")
	p.walk(45, 1, 3)
	p.exit(3)
	p.walk(45, 1)
	p.walk(45, 1)
	p.set(1, 100, 0, 12, "")
	p.walk(52, 1)
}

func TestReusedPIDIsAStranger(t *testing.T) {
	p := newFakeProc(t)
	p.set(1, 100, 0, 0, "2")
	p.set(2, 200, 30, 0, "")
	p.walk(30, 1, 2)
	p.set(1, 100, 0, 30, "")
	p.set(2, 777, 5000, 0, "")
	p.walk(30, 1)
}

func TestReaderReadsPastOnePage(t *testing.T) {
	want := testenv.Must(os.ReadFile("/proc/self/smaps"))
	f := Hold("/proc/self/smaps")
	defer f.Close()
	if got := testenv.Must((&Reader{Quick: true}).Read(f)); len(want) < 8192 || len(got) < len(want)*9/10 {
		t.Errorf("read %d bytes of about %d", len(got), len(want))
	}
}
