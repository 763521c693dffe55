package sampler

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/system/cgroup"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/phase"
	"github.com/scope/scope/profile"
)

// files are paths under a made-up root, with their contents.
type files = map[string]string

// sampleStates shows the sampler each state for one second, so for two walks.
func sampleStates(t *testing.T, root string, states ...files) *profile.Run {
	testenv.Tree(root, states[0])
	return sample(t, Config{Root: root}, func(*Sampler, *phase.Recorder) {
		time.Sleep(750 * time.Millisecond)
		for _, state := range states[1:] {
			testenv.Tree(root, state)
			time.Sleep(time.Second)
		}
		time.Sleep(250 * time.Millisecond)
	})
}

func TestCoreThatJoinsTheMaskBringsNoneOfItsPast(t *testing.T) {
	var cpus cpuTimes
	var mask unix.CPUSet
	var last profile.Values
	read := func(busy0, stolen0, busy1, stolen1 int, ours time.Duration) {
		stat := fmt.Sprintf("cpu0 %d 0 0 1 0 0 0 %d\ncpu1 %d 0 0 1 0 0 0 %d\n", busy0, stolen0, busy1, stolen1)
		last = cpus.append(nil, []byte(stat), &mask, ours.Nanoseconds())
	}
	mask.Set(0)
	read(100, 10, 90000, 7000, 0)
	read(150, 11, 90050, 7050, 400*time.Millisecond)
	mask.Set(1)
	read(200, 12, 90100, 7100, 900*time.Millisecond)
	read(250, 13, 90150, 7102, 1700*time.Millisecond)

	stolen, _ := last.Get(series.StolenCPU)
	testenv.Near(t, "stolen", &stolen, 30e6+20e6, 0)
	others, _ := last.Get(series.OtherCPU)
	testenv.Near(t, "other processes", &others, 100e6+200e6, 0)
}

func TestUsualCores(t *testing.T) {
	type spell struct {
		cores int
		lasts time.Duration
	}
	for name, c := range map[string]struct {
		spells []spell
		want   int
	}{
		"one reading":           {[]spell{{8, 0}}, 8},
		"taskset narrows it":    {[]spell{{8, 0}, {1, time.Second}}, 1},
		"pinned workers exit":   {[]spell{{2, 12 * time.Second}, {1, time.Second}}, 2},
		"pinned and then freed": {[]spell{{1, time.Second}, {2, time.Second}}, 2},
		"resized long ago":      {[]spell{{8, 9 * time.Minute}, {4, 9 * time.Minute}, {4, 9 * time.Minute}}, 4},
	} {
		var cores allowedCores
		for _, s := range c.spells {
			cores.remember(s.cores, s.lasts)
		}
		if got := cores.usual(); got != c.want {
			t.Errorf("%s: got %d, want %d", name, got, c.want)
		}
	}
}

func TestLimitsThatAreLiftedAreForgotten(t *testing.T) {
	host := profile.Host{MemoryTotalBytes: ptr(int64(900))}
	applyLimits(&host, 4, cgroup.Limits{MemoryBytes: 100, HighBytes: 100, CPUCores: 1.5})
	testenv.Near(t, "cores", host.CPULimitCores, 1.5, 0)
	testenv.Near(t, "memory", host.MemoryLimitBytes, 100, 0)
	applyLimits(&host, 4, cgroup.Limits{})
	testenv.Near(t, "cores", host.CPULimitCores, 4, 0)
	testenv.Near(t, "memory", host.MemoryLimitBytes, 900, 0)
	testenv.Absent(t, "the quota", host.CPUQuotaCores)
	testenv.Absent(t, "memory.high", host.MemoryHighBytes)
}

// cgroupAt gives a cgroup whose counters all stand at n of their units.
func cgroupAt(name string, n int) files {
	return files{
		"cg/" + name + "/memory.pressure": fmt.Sprintf("some avg10=0 total=%d\n", n*100000),
		"cg/" + name + "/memory.events":   fmt.Sprintf("high %d\noom_kill %[1]d\n", n),
		"cg/" + name + "/memory.stat":     fmt.Sprintf("workingset_refault_file %d\n", n),
		"cg/" + name + "/cpu.stat":        fmt.Sprintf("nr_periods %d\nnr_throttled %[1]d\nthrottled_usec %d\n", n, n*100000),
	}
}

func TestMoveToAnotherCgroupBringsNoneOfItsPast(t *testing.T) {
	root := testenv.Tree(t.TempDir(), files{
		own("cgroup"):         "0::/a\n",
		"proc/self/mountinfo": "1 1 0:1 / /cg rw - cgroup2 none rw\n",
		"cg/a/memory.high":    "9000000\n",
		"cg/a/cpu.max":        "90000 100000\n",
		"cg/b/memory.high":    "5000000\n",
		"cg/b/cpu.max":        "50000 100000\n",
	})
	testenv.Tree(root, cgroupAt("b", 7000))
	run := sampleStates(t, root,
		cgroupAt("a", 50),
		cgroupAt("a", 51),
		files{own("cgroup"): "0::/b\n"},
		cgroupAt("a", 90), // It is no longer there.
		cgroupAt("b", 7002),
	)
	g := run.Total
	testenv.Near(t, "pressure", g.Pressure.MemoryShare, 0.3/5, 1e-9)
	testenv.Near(t, "events of memory.high", g.Memory.HighEvents, 3, 0)
	testenv.Near(t, "kills", g.Memory.OOMKills, 3, 0)
	testenv.Near(t, "refaults", g.Memory.RefaultBytes, 3*float64(os.Getpagesize()), 0)
	testenv.Near(t, "throttling", g.CPU.ThrottledS, 0.3, 1e-9)
	testenv.Near(t, "memory.high", run.Host.MemoryHighBytes, 5e6, 0)
	testenv.Near(t, "the quota", run.Host.CPUQuotaCores, 0.5, 0)
}

func TestQuotaThatIsLeftStopsThrottling(t *testing.T) {
	root := testenv.Tree(t.TempDir(), files{
		own("cgroup"):         "0::/a\n",
		"proc/self/mountinfo": "1 1 0:1 / /cg rw - cgroup2 none rw\n",
		"cg/a/cpu.max":        "50000 100000\n",
		"cg/b/cpu.max":        "max 100000\n",
	})
	run := sampleStates(t, root, cgroupAt("a", 0), cgroupAt("a", 8), files{own("cgroup"): "0::/b\n"}, files{})
	testenv.Near(t, "throttled cores", run.Total.CPU.ThrottledCores, 0.8/4, 1e-9)
	testenv.Mentions(t, run.Notes, "changed during the run")
}

func netdev(received map[string]int) files {
	text := "Inter-|\n"
	for name, n := range received {
		text += fmt.Sprintf(" %s: %d 0 0 0 0 0 0 0 0\n", name, n)
	}
	return files{own("net/dev"): text}
}

func TestInterfacesComeAndGo(t *testing.T) {
	run := sampleStates(t, t.TempDir(),
		netdev(map[string]int{"eth0": 100}),
		netdev(map[string]int{"eth0": 110, "eth1": 5e9}),
		netdev(map[string]int{"eth1": 5e9 + 7}),
	)
	testenv.Near(t, "received", run.Total.Network.ReceivedBytes, 17, 0)
}

func TestAnotherNetworkNamespaceBringsNoneOfItsPast(t *testing.T) {
	root := t.TempDir()
	link := filepath.Join(root, own("ns/net"))
	testenv.Check(os.MkdirAll(filepath.Dir(link), 0o755))
	enter := func(namespace string, received int) {
		testenv.Check(os.RemoveAll(link))
		testenv.Check(os.Symlink(namespace, link))
		testenv.Check(os.RemoveAll(filepath.Join(root, own("net/dev"))))
		testenv.Tree(root, netdev(map[string]int{"eth0": received}))
	}
	enter("net:[1]", 100)
	run := sample(t, Config{Root: root}, func(*Sampler, *phase.Recorder) {
		time.Sleep(750 * time.Millisecond)
		enter("net:[2]", 9000)
		time.Sleep(time.Second)
		testenv.Tree(root, netdev(map[string]int{"eth0": 9005}))
		time.Sleep(time.Second)
	})
	testenv.Near(t, "received", run.Total.Network.ReceivedBytes, 5, 0)
}

func TestDiskThatIsPluggedInIsFound(t *testing.T) {
	line := func(sectors int) string { return fmt.Sprintf("8 16 sdb 1 0 %d 0 1 0 8 0 0 0\n", sectors) }
	run := sampleStates(t, t.TempDir(),
		files{"proc/diskstats": ""},
		files{"proc/diskstats": line(1e6), "sys/block/sdb/size": "1"},
		files{}, files{},
		files{"proc/diskstats": line(1e6 + 4)},
	)
	if len(run.Disks) != 1 {
		t.Fatalf("disks = %+v", run.Disks)
	}
	testenv.Near(t, "read", run.Disks[0].ReadBytes, 4*512, 0)
}
