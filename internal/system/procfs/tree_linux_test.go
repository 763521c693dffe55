package procfs

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/scope/scope/internal/testkit/testenv"
)

// The root of a fakeProc has this id, and began at time 100. Counting begins at
// time 150, and walks are half a second apart. Times are in hundredths of a second.
const (
	root     = 10
	walkTime = 5e8
)

// A fakeProc is a /proc made of ordinary files.
type fakeProc struct {
	t    *testing.T
	dir  string
	tree *Tree
}

// A process is what a fakeProc shows of one. Its zero values stand for a new
// child of the root that has one thread and has used nothing.
type process struct {
	parent, session, start, threads int
	cpu, reaped, faults, read       int
	children                        string
}

func newFakeProc(t *testing.T) *fakeProc {
	p := &fakeProc{t: t, dir: t.TempDir()}
	testenv.Tree(p.dir, map[string]string{"uptime": "1.50 0.00\n"})
	p.set(1, process{parent: -1, session: 1, start: 1})
	p.setRoot(process{})
	p.tree = NewTree(p.dir, root, 0) // A held descriptor would outlive a removed file.
	return p
}

func (p *fakeProc) setRoot(is process) {
	is.parent = 1
	is.start = 100
	p.set(root, is)
}

func (p *fakeProc) set(pid int, is process) {
	stat := fmt.Sprintf("%d (name %[1]d) S %d 1 %d 0 -1 0 0 %d 0 0 %d 0 %d 0 20 0 %d 0 %d 0 10 0",
		pid, max(cmp.Or(is.parent, root), 0), cmp.Or(is.session, root), is.faults, is.cpu, is.reaped, cmp.Or(is.threads, 1), cmp.Or(is.start, 200))
	p.write(pid, "stat", stat)
	p.write(pid, "io", fmt.Sprintf("read_bytes: %d\nwrite_bytes: 0\n", is.read))
	p.write(pid, fmt.Sprintf("task/%d/children", pid), is.children)
}

func (p *fakeProc) write(pid int, name, content string) {
	testenv.Tree(filepath.Join(p.dir, fmt.Sprint(pid)), map[string]string{name: content})
}

func (p *fakeProc) remove(pid int, name string) {
	testenv.Check(os.RemoveAll(filepath.Join(p.dir, fmt.Sprint(pid), name)))
}

func (p *fakeProc) exit(pid int) { p.remove(pid, "") }

// walk checks the children's CPU time, and which of them are members.
func (p *fakeProc) walk(wantCPU int64, wantChildren ...int) {
	p.t.Helper()
	p.tree.Walk(root, walkTime)
	var children []int
	for _, m := range p.tree.Members()[1:] {
		children = append(children, m.PID)
	}
	if got := p.tree.Children.CPU / tick; got != wantCPU || !slices.Equal(children, wantChildren) {
		p.t.Errorf("children %v used %d; want %v and %d", children, got, wantChildren, wantCPU)
	}
}

func TestReapedChildCountsOnce(t *testing.T) {
	p := newFakeProc(t)
	p.walk(0)
	p.setRoot(process{cpu: 50, children: "20"})
	p.set(20, process{cpu: 30})
	p.walk(30, 20)
	p.exit(20)
	p.setRoot(process{cpu: 60, reaped: 45}) // It ran on for 15 after it was last seen.
	p.walk(45)
	p.setRoot(process{cpu: 60, reaped: 52}) // A child came and went between walks.
	p.walk(52)
}

func TestChildReapedBetweenTwoReads(t *testing.T) {
	p := newFakeProc(t)
	p.walk(0)
	p.setRoot(process{children: "20"})
	p.set(20, process{cpu: 30})
	p.walk(30, 20)
	p.exit(20)
	p.walk(30) // The parent's figure was read before it reaped.
	p.setRoot(process{reaped: 32})
	p.walk(32)
}

func TestChildThatWillNotBeReapedIsTold(t *testing.T) {
	p := newFakeProc(t)
	p.setRoot(process{children: "20"})
	p.set(20, process{})
	p.walk(0, 20)
	if p.tree.Unreaped {
		t.Error("an ordinary child is said to go unreaped")
	}
	// 65536 in field 33 is SIGCHLD.
	p.write(root, "stat", "10 (a) S 1 1 10 0 -1 0 0 0 0 0 0 0 0 0 20 0 1 0 100 0 10 0 0 0 0 0 0 0 0 65536 0")
	p.walk(0, 20)
	if !p.tree.Unreaped {
		t.Error("the parent ignores SIGCHLD, and that is not told")
	}
}

func TestChildOfAnyThreadIsFound(t *testing.T) {
	p := newFakeProc(t)
	p.setRoot(process{threads: 2})
	p.write(root, "task/11/children", "20 21 ")
	p.set(20, process{})
	p.set(21, process{})
	p.walk(0, 20, 21)
	if got := p.tree.Members()[1].Name; got != "name 20" {
		t.Errorf("the name is %q", got)
	}
}

func TestDaemonStaysAndKeepsItsTime(t *testing.T) {
	p := newFakeProc(t)
	p.walk(0)
	p.setRoot(process{children: "20"})
	p.set(20, process{cpu: 5, children: "30"})
	p.set(30, process{parent: 20, cpu: 10})
	p.walk(15, 20, 30)
	p.exit(20)
	p.setRoot(process{reaped: 5})
	p.set(30, process{parent: 1, cpu: 40})
	p.walk(45, 30)
	// The root never reaps the daemon, so its time must not cancel that of a brief child.
	p.exit(30)
	p.setRoot(process{reaped: 12})
	p.walk(52)
	if got := p.tree.Strays.CPU / tick; got != 40 {
		t.Errorf("strays used %d, want 40", got)
	}
}

func TestAdoptedOrphanCountsOnce(t *testing.T) {
	p := newFakeProc(t)
	orphans := []int{30}
	var reaped Usage
	p.tree.CountFromBirth()
	p.tree.Adopted = func() ([]int, Usage) { return orphans, reaped }
	p.set(30, process{parent: 1, cpu: 40})
	p.walk(40, 30)
	p.exit(30)
	orphans = nil
	reaped = Usage{CPU: 47 * tick}
	p.walk(47)
}

func TestUnseenDaemonIsSuspected(t *testing.T) {
	for name, c := range map[string]struct {
		newcomer     process
		cgroup       string
		reapedFaults int
		want         bool
	}{
		"a daemon":                  {process{parent: 1, session: 29}, "", 50, true},
		"no child came or went":     {process{parent: 1, session: 29}, "", 0, false},
		"init's own child":          {process{parent: 1, session: 1}, "", 50, false},
		"a service":                 {process{parent: 1, session: 30}, "0::/other", 50, false},
		"someone else's child":      {process{parent: 7, session: 29}, "", 50, false},
		"a daemon from before that": {process{parent: 1, session: 29, start: 120}, "", 50, false},
	} {
		t.Run(name, func(t *testing.T) {
			p := newFakeProc(t)
			p.walk(0)
			p.setRoot(process{faults: c.reapedFaults})
			p.set(30, c.newcomer)
			p.write(30, "cgroup", c.cgroup)
			p.walk(0)
			if p.tree.MayHaveLostDaemon != c.want {
				t.Errorf("got %t", p.tree.MayHaveLostDaemon)
			}
		})
	}
}

func TestReusedPIDIsAStranger(t *testing.T) {
	p := newFakeProc(t)
	p.walk(0)
	p.setRoot(process{children: "20"})
	p.set(20, process{cpu: 30})
	p.walk(30, 20)
	p.setRoot(process{reaped: 30})
	p.set(20, process{parent: 7, start: 777, cpu: 5000})
	p.walk(30)
}

func TestOldChildFoundLateBringsNoneOfItsPast(t *testing.T) {
	p := newFakeProc(t)
	p.walk(0)
	p.setRoot(process{children: "20"})
	p.set(20, process{start: 120, cpu: 9000, reaped: 800, read: 1 << 30})
	p.walk(0, 20)
	p.set(20, process{start: 120, cpu: 9007, reaped: 800, read: 1<<30 + 5})
	p.walk(7, 20)
	if got := p.tree.Children.Read; got != 5 {
		t.Errorf("read %d bytes, want 5", got)
	}
}

func TestTrafficThatBecomesReadableBringsNoneOfItsPast(t *testing.T) {
	p := newFakeProc(t)
	p.remove(root, "io")
	p.walk(0)
	for _, read := range []int{1000, 1005} {
		p.setRoot(process{read: read})
		p.walk(0)
	}
	if got := p.tree.Children.Read; got != 5 {
		t.Errorf("read %d bytes, want 5", got)
	}
}

func TestChildrenAreFoundWhereTheKernelDoesNotListThem(t *testing.T) {
	p := newFakeProc(t)
	p.remove(root, "task/10/children")
	p.walk(0)
	p.set(15, process{parent: 20, cpu: 1}) // Ids have wrapped, so it comes before its parent.
	p.set(20, process{cpu: 2})
	p.set(21, process{parent: 1, cpu: 4})
	p.walk(3, 20, 15)
}

func (p *fakeProc) setThread(id int, ran, waited float64) {
	p.write(root, fmt.Sprintf("task/%d/schedstat", id), fmt.Sprintf("%.0f %.0f 1\n", ran*tick, waited*tick))
}

func (p *fakeProc) wantThreadTimes(waited, busy int64) {
	p.t.Helper()
	got := p.tree.Totals
	if !got.ThreadsRead || got.RunQueue != waited*tick || got.BusyTime != busy*tick {
		p.t.Errorf("got %+v; want a wait of %d and a busy time of %d", got, waited, busy)
	}
}

func TestThreadsAreCountedFromTheFirstWalk(t *testing.T) {
	p := newFakeProc(t)
	p.setThread(root, 500, 300)
	p.walk(0)
	p.setRoot(process{threads: 2})
	p.setThread(root, 530, 315) // runnable for 90% of the time
	p.setThread(11, 10, 2)
	p.walk(0)
	p.wantThreadTimes(17, 50)
}

func TestCrowdIsSearchedOnlyWhenAQuietThreadWakes(t *testing.T) {
	const threads = 2*quietThreadsPerWalk + 10
	const worker, sleeper = root + 1, root + 2
	p := newFakeProc(t)
	for i := range threads {
		p.setThread(root+i, 0.01, 0.5)
	}
	p.setThread(worker, 100, 7)
	p.setRoot(process{threads: threads, cpu: 100})
	walksUntilRead := func() (n int) {
		for n = 1; n < 10; n++ {
			p.walk(0)
			if p.tree.ThreadsRead {
				break
			}
		}
		return n
	}
	if n := walksUntilRead(); n != 3 {
		t.Errorf("the baseline took %d walks, want 3", n)
	}
	p.wantThreadTimes(0, 0)

	// The worker explains the CPU time, so the wait planted in the sleeper is not read.
	p.setThread(worker, 140, 17)
	p.setThread(sleeper, 0.01, 3.5)
	p.setRoot(process{threads: threads, cpu: 140})
	p.walk(0)
	p.wantThreadTimes(10, 50)

	p.setThread(sleeper, 30.01, 3.5)
	p.setRoot(process{threads: threads, cpu: 170})
	if n := walksUntilRead(); n != 3 {
		t.Errorf("the search took %d walks, want 3", n)
	}
	p.wantThreadTimes(13, 50)
}

func TestCrowdsChildIsFoundByItsParent(t *testing.T) {
	p := newFakeProc(t)
	p.setRoot(process{threads: crowd + 1})
	p.walk(0)
	p.set(5000, process{cpu: 9})
	p.walk(9, 5000)
}

func TestReaderReadsPastOnePage(t *testing.T) {
	want := testenv.Must(os.ReadFile("/proc/self/smaps"))
	f := Hold("/proc/self/smaps")
	defer f.Close()
	got := testenv.Must((&Reader{Quick: true}).Read(f))
	if len(want) < 8192 || len(got) < len(want)*9/10 {
		t.Errorf("read %d bytes of about %d", len(got), len(want))
	}
}
