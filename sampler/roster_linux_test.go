package sampler

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/phase"
)

// firstFakePID is above any real one, so the kernel knows none of the made-up processes.
const firstFakePID = 5_000_000

// A fakeProcess has one thread. Its sizes are in MiB, and its CPU time is in hundredths of a second.
type fakeProcess struct {
	pid                     int
	name, environ           string
	cpu, rss, mark, hugetlb int
	children                []int
}

func (p fakeProcess) files() files {
	dir := fmt.Sprintf("proc/%d/", p.pid)
	pages := p.rss << 20 / os.Getpagesize()
	faults := p.mark + p.hugetlb
	return files{
		dir + "stat":    fmt.Sprintf("%d (%s) S 1 1 1 0 -1 0 %d 0 0 0 %d 0 0 0 20 0 1 0 5 0 %d 0", p.pid, p.name, faults, p.cpu, pages),
		dir + "statm":   fmt.Sprintf("%d %[1]d 1", pages),
		dir + "status":  fmt.Sprintf("VmHWM: %d kB\nVmRSS: %d kB\nHugetlbPages: %d kB\n", p.mark<<10, p.rss<<10, p.hugetlb<<10),
		dir + "environ": p.environ + "\x00",
		dir + fmt.Sprintf("task/%d/children", p.pid): strings.Trim(fmt.Sprint(p.children), "[]"),
	}
}

func show(root string, processes ...fakeProcess) {
	all := files{}
	for _, p := range processes {
		maps.Copy(all, p.files())
	}
	testenv.Tree(root, all)
}

func TestRanksAreListedOneByOne(t *testing.T) {
	root := t.TempDir()
	launcher := fakeProcess{pid: firstFakePID, name: "torchrun", cpu: 10, rss: 20, mark: 20, hugetlb: 2}
	rank0 := fakeProcess{pid: firstFakePID + 1, name: "python", environ: "RANK=0\x00WORLD_SIZE=2", cpu: 50, rss: 100, mark: 100, hugetlb: 64}
	rank1 := fakeProcess{pid: firstFakePID + 2, name: "python", environ: "RANK=1\x00WORLD_SIZE=2", cpu: 70, rss: 200, mark: 200}
	glimpsed := fakeProcess{pid: firstFakePID + 3, name: "sh", rss: 1, mark: 1}
	launcher.children = []int{rank0.pid, rank1.pid, glimpsed.pid}
	show(root, launcher, rank0, rank1, glimpsed)

	exit := func(p fakeProcess) {
		dir := filepath.Join(root, "proc", fmt.Sprint(p.pid))
		// A descriptor that is held must fail too, as it does for a real process.
		testenv.Tree(dir, files{"stat": "", "statm": ""})
		testenv.Check(os.RemoveAll(dir))
	}
	run := sample(t, Config{Root: root, Outside: true}, func(s *Sampler, _ *phase.Recorder) {
		s.Follow(launcher.pid, true)
		exit(glimpsed)
		time.Sleep(750 * time.Millisecond)
		// Between two walks, rank 1 had a spike that only its mark shows. It has also retitled itself.
		rank1.cpu = 120
		rank1.mark = 350
		rank1.name = "worker_1"
		rank1.environ = ""
		show(root, rank1)
		time.Sleep(time.Second)
		exit(rank1)
		time.Sleep(time.Second)
	})

	var got []string
	for _, p := range run.Processes {
		line := fmt.Sprintf("%d %s %d MiB %.1f s", p.PID-firstFakePID, p.Name, *p.RSSPeakBytes>>20, *p.CPUS)
		if p.Rank != nil {
			line += fmt.Sprint(" rank ", *p.Rank)
		}
		got = append(got, line)
	}
	const want = "0 torchrun 20 MiB 0.1 s\n1 python 100 MiB 0.5 s rank 0\n2 worker_1 350 MiB 1.2 s rank 1"
	if strings.Join(got, "\n") != want {
		t.Errorf("got %q, want %q", got, want)
	}
	testenv.Near(t, "hugetlb pages of the whole tree", run.Total.Memory.HugetlbPeakBytes, 66<<20, 0)
}

func TestAttachedProcessIsListedWithoutItsPast(t *testing.T) {
	root := t.TempDir()
	server := fakeProcess{pid: firstFakePID, name: "server", cpu: 90000, rss: 100, mark: 900}
	show(root, server)
	run := sample(t, Config{Root: root, Outside: true}, func(s *Sampler, _ *phase.Recorder) {
		s.Follow(server.pid, false)
		server.cpu += 30
		server.rss = 120
		time.Sleep(710 * time.Millisecond)
		show(root, server)
		time.Sleep(time.Second)
	})
	testenv.Near(t, "CPU time", run.Processes[0].CPUS, 0.3, 1e-9)
	testenv.Near(t, "peak", run.Processes[0].RSSPeakBytes, 120<<20, 0)
	testenv.Absent(t, "hugetlb pages", run.Total.Memory.HugetlbPeakBytes)
}

func TestListKeepsTheLargestAndTheBusiest(t *testing.T) {
	var r roster
	for pid := range 3 * maxListed {
		e := &entry{pid: pid}
		e.peak.Store(1 << 20)
		r.entries = append(r.entries, e)
	}
	r.entries[0].peak.Store(1) // The main process stays, however small.
	r.entries[300].peak.Store(1 << 30)
	r.entries[301].cpu.Store(1e9)
	r.forgetLeast()
	list := r.list()
	if len(r.entries) != maxListed || !r.truncated {
		t.Fatalf("kept %d entries; truncated is %t", len(r.entries), r.truncated)
	}
	if list[0].PID != 0 || list[maxListed-2].PID != 300 || list[maxListed-1].PID != 301 {
		t.Errorf("got %+v", list)
	}
}
