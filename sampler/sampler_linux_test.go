package sampler

import (
	"fmt"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scope/scope/analyze"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/phase"
	"github.com/scope/scope/profile"
)

// sample runs a sampler around f, on a fake clock.
func sample(t *testing.T, cfg Config, f func(*Sampler, *phase.Recorder)) (run *profile.Run) {
	cfg.FastHz = 50
	cfg.SlowHz = 2
	cfg.GPUs = []string{"none"}
	synctest.Test(t, func(*testing.T) {
		s := New(cfg)
		r := phase.NewRecorder(s.Edge)
		s.Start(r)
		f(s, r)
		r.Stop()
		s.Stop()
		fold := analyze.New()
		r.Drain(func(rec profile.Record) { testenv.Check(fold.Add(rec)) })
		s.Close()
		run = fold.Run(true)
	})
	return run
}

// own is the path of one of this process's files, under a made-up root.
func own(file string) string { return fmt.Sprintf("proc/%d/%s", os.Getpid(), file) }

func TestMissingFilesAreAbsentWithOneNoteEach(t *testing.T) {
	run := sample(t, Config{Root: t.TempDir()}, func(*Sampler, *phase.Recorder) { time.Sleep(3 * time.Second) })
	g := run.Total
	testenv.Absent(t, "peak", g.Memory.RSSPeakBytes)
	testenv.Absent(t, "PSS", g.Memory.PSSPeakBytes)
	testenv.Absent(t, "pressure", g.Pressure.CPUShare)
	testenv.Absent(t, "run queue", g.CPU.WaitingCores)
	testenv.Absent(t, "network", g.Network.SentBytes)
	for _, what := range []string{"resident memory", "PSS", "pressure", "threads", "network", "cgroup", "GPU"} {
		testenv.Mentions(t, run.Notes, what)
	}
	testenv.Near(t, "rate", run.Sampler.HzAchieved, 50, 0.01)
}

func TestMachineFromFixtures(t *testing.T) {
	state := func(n int) map[string]string {
		return map[string]string{
			own("status"): fmt.Sprintf("VmHWM: 9000 kB\nVmRSS: 8000 kB\nRssAnon: 6000 kB\nVmSwap: %d kB\n", 1000*n),
			"sys/class/powercap/intel-rapl:0/energy_uj":   fmt.Sprint((2 + 7*n) % 10 * 1000000), // it wraps
			"sys/class/powercap/intel-rapl:0:0/energy_uj": fmt.Sprint(n * 5000000),
			"sys/class/powercap/intel-rapl:0:1/energy_uj": fmt.Sprint(n * 1000000),
			"proc/meminfo":     "MemAvailable: 5 kB\nSwapTotal: 100 kB\nSwapFree: 40 kB\n",
			"proc/vmstat":      fmt.Sprintf("pswpin %d\npswpout %d\n", 2*n, 3*n),
			"proc/pressure/io": fmt.Sprintf("some avg10=0 total=%d\nfull total=1\n", 250000*n),
			"proc/diskstats":   fmt.Sprintf("8 0 sda 1 0 %d 0 1 0 8 0 0 %d\n8 1 sda1 1 0 %[1]d 0 1 0 8 0 0 0\n", 100*n, 500*n),
			own("net/dev"):     fmt.Sprintf("h|\n lo: %d 0 0 0 0 0 0 0 0\n eth0: %[1]d 0 0 0 0 0 0 0 %d\n br0: %[1]d 0 0 0 0 0 0 0 0\n", 70*n, 1000-n),
		}
	}
	root := testenv.Tree(t.TempDir(), state(1))
	testenv.Tree(root, map[string]string{
		"sys/block/sda/size": "1", "sys/class/net/eth0/device": "", "sys/class/net/br0/mtu": "",
		own("cgroup"): "0::/\n", "proc/self/mountinfo": "1 1 0:1 / /cg rw - cgroup2 none rw\n",
		"sys/class/powercap/intel-rapl:0/name": "package-0\n", "sys/class/powercap/intel-rapl:0/max_energy_range_uj": "10000000",
		"sys/class/powercap/intel-rapl:0:0/name": "core\n", "sys/class/powercap/intel-rapl:0:1/name": "dram\n",
		"cg/memory.max": "1048576\n", "cg/cpu.max": "25000 100000\n",
	})
	run := sample(t, Config{Root: root}, func(*Sampler, *phase.Recorder) {
		time.Sleep(750 * time.Millisecond)
		testenv.Tree(root, state(2))
		time.Sleep(1250 * time.Millisecond)
	})
	g := run.Total
	page := float64(os.Getpagesize())
	testenv.Near(t, "memory limit", run.Host.MemoryLimitBytes, 1<<20, 0)
	testenv.Near(t, "CPU limit", run.Host.CPULimitCores, 0.25, 0)
	testenv.Near(t, "growth hidden in swap", g.Memory.AnonGrowthBytes, 1000<<10, 0)
	testenv.Near(t, "energy of the package and DRAM", g.CPU.EnergyJ, 7+1, 0)
	testenv.Near(t, "swap in", g.Memory.SwapInBytes, 2*page, 0)
	testenv.Near(t, "swap out", g.Memory.SwapOutBytes, 3*page, 0)
	testenv.Near(t, "swap used", run.MachineAfter.SwapUsedBytes, 60<<10, 0)
	testenv.Near(t, "I/O pressure", g.Pressure.IOShare, 0.125, 1e-9)
	testenv.Near(t, "received, without loopback or the bridge", g.Network.ReceivedBytes, 70, 0)
	testenv.Near(t, "a counter that fell", g.Network.SentBytes, 0, 0)
	if len(run.Disks) != 1 {
		t.Fatalf("disks = %+v, want sda alone", run.Disks)
	}
	testenv.Near(t, "disk read", run.Disks[0].ReadBytes, 100*512, 0)
	testenv.Near(t, "disk busy", run.Disks[0].BusyShare, 0.25, 1e-9)
}
