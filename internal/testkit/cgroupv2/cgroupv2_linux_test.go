package cgroupv2

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// halfACore is a value for cpu.max: 50 ms in each 100 ms.
const halfACore = "50000 100000"

func TestNoLimit(t *testing.T) {
	run := newGroup(t, nil).profile(t, "compute", megabytes(8))
	testenv.Absent(t, "the quota", run.Host.CPUQuotaCores)
	testenv.Absent(t, "memory.high", run.Host.MemoryHighBytes)
	testenv.Absent(t, "throttling", run.Total.CPU.ThrottledS)
	testenv.Near(t, "the cores", run.Host.CPULimitCores, 1, 0)
	testenv.Near(t, "kills", run.Total.Memory.OOMKills, 0, 0)
	wantVerdict(t, run, "decode", "cpu")
	if run.Host.MemoryLimitSource != "machine" {
		t.Errorf("the memory limit is the %s's", run.Host.MemoryLimitSource)
	}
}

// wantQuota checks a run that was held to half a core by the cgroup g.
func wantQuota(t *testing.T, run *profile.Run, g group) {
	t.Helper()
	testenv.Near(t, "the quota", run.Host.CPUQuotaCores, 0.5, 0)
	wantVerdict(t, run, "decode", "cpu_quota")
	// The kernel's count also covers the program's start and its exit.
	throttled := g.count("cpu.stat", "throttled_usec") / 1e6
	wantBetween(t, "the time throttled", run.Total.CPU.ThrottledS, 0.9*throttled, 1.001*throttled)
}

func TestCPUQuota(t *testing.T) {
	g := newGroup(t, limits{"cpu.max": halfACore})
	wantQuota(t, g.profile(t, "compute", megabytes(1)), g)
}

// A Kubernetes pod has limits like these, around those of its containers.
func TestNestedLimits(t *testing.T) {
	outer := newGroup(t, limits{"cpu.max": halfACore, "memory.max": megabytes(400)})
	middle := outer.child(limits{"memory.max": megabytes(200)})
	inner := middle.child(limits{"cpu.max": "150000 100000", "memory.max": megabytes(300)})
	run := inner.profile(t, "compute", megabytes(32))
	wantQuota(t, run, outer)
	testenv.Near(t, "the memory limit", run.Host.MemoryLimitBytes, 200*mib, 0)
	wantBetween(t, "the cgroup's peak", run.Total.Memory.CgroupPeakBytes, 32*mib, 64*mib)
}

// In its own namespace a cgroup is the root, and has files that the real root lacks.
func TestContainer(t *testing.T) {
	g := newGroup(t, nil).child(limits{"cpu.max": halfACore, "memory.max": megabytes(200)})
	run := g.profileInContainer(t, "compute", megabytes(32))
	wantQuota(t, run, g)
	testenv.Near(t, "the memory limit", run.Host.MemoryLimitBytes, 200*mib, 0)
	wantBetween(t, "the cgroup's peak", run.Total.Memory.CgroupPeakBytes, 32*mib, 64*mib)
	wantBetween(t, "pressure for CPU", run.Groups["decode"].Pressure.CPUShare, 0.1, 1)
}

func TestOOMKillUnderScopeRun(t *testing.T) {
	g := newGroup(t, limits{"memory.max": megabytes(64)})
	dir := t.TempDir()
	victim := testenv.Child(t, "grow")
	cmd := exec.CommandContext(t.Context(), "scope", "run", "--gpus", "none", "-o", dir, "--", victim.Path)
	cmd.Env = victim.Env
	out, _ := g.run(cmd)
	if code := cmd.ProcessState.ExitCode(); code != 137 {
		t.Errorf("scope run exited with %d, want the 137 of a killed command\n%s", code, out)
	}
	run := readRun(t, filepath.Join(dir, store.RunFile))
	testenv.Near(t, "kills", run.Total.Memory.OOMKills, g.count("memory.events", "oom_kill"), 0)
	wantFinding(t, run, "oom_killed")
}

// The killed program cannot write its report, so the kill is found afterwards.
func TestOOMKillOfTheProgramItself(t *testing.T) {
	g := newGroup(t, limits{"memory.max": megabytes(64)})
	dir := t.TempDir()
	if out, err := g.run(testenv.Child(t, "profiled", dir, "grow", "")); err == nil {
		t.Fatalf("the program was not killed\n%s", out)
	}
	report := filepath.Join(t.TempDir(), "report.json")
	if out, err := exec.CommandContext(t.Context(), "scope", "report", "--format", "json", "-o", report, dir).CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	run := readRun(t, report)
	testenv.Near(t, "kills", run.Total.Memory.OOMKills, 1, 0)
	wantFinding(t, run, "oom_killed")
}

func TestSwap(t *testing.T) {
	g := newGroup(t, limits{"memory.max": megabytes(24)})
	useSwap(t)
	run := g.profile(t, "walk", megabytes(24))
	memory := run.Groups["decode"].Memory
	wantBetween(t, "the peak in swap", memory.SwapPeakBytes, mib, 40*mib)
	// The kernel's count also covers the time before this phase.
	faults := g.count("memory.stat", "pgmajfault")
	wantBetween(t, "major faults", memory.MajorFaults, 0.3*faults, faults)
	wantVerdict(t, run, "decode", "memory_thrash")
	wantFinding(t, run, "swapping")
}

func TestWeightsThatDoNotFit(t *testing.T) {
	run := newGroup(t, limits{"memory.max": megabytes(32)}).profile(t, "weights", megabytes(40))
	wantVerdict(t, run, "decode", "memory_thrash")
}

func TestUnderMemoryHigh(t *testing.T) {
	run := newGroup(t, limits{"memory.high": megabytes(64)}).profile(t, "compute", megabytes(8))
	testenv.Near(t, "the times over it", run.Total.Memory.HighEvents, 0, 0)
	wantVerdict(t, run, "decode", "cpu")
}

// With nothing to reclaim, the kernel puts the process to sleep at each allocation.
func TestMemoryHigh(t *testing.T) {
	g := newGroup(t, limits{"memory.high": megabytes(24)})
	checkThrottled(t, g, g, "creep", megabytes(14))
}

func TestMemoryHighOfAnAncestorWithSwap(t *testing.T) {
	g := newGroup(t, limits{"memory.high": megabytes(24)})
	useSwap(t)
	checkThrottled(t, g, g.child(nil), "walk", megabytes(24))
}

// checkThrottled profiles a workload in the cgroup home. It goes over the 24 MiB
// of memory.high that the cgroup limited has.
func checkThrottled(t *testing.T, limited, home group, workload ...string) {
	t.Helper()
	t.Setenv(snapshotVariable, string(limited))
	run := home.profile(t, workload...)
	testenv.Near(t, "memory.high", run.Host.MemoryHighBytes, 24*mib, 0)
	// The kernel goes on counting while the report is written.
	beforeStop := group(filepath.Dir(snapshotPath)).count("memory.events", "high")
	atExit := limited.count("memory.events", "high")
	wantBetween(t, "the times over it", run.Total.Memory.HighEvents, beforeStop, atExit)
	wantVerdict(t, run, "decode", "memory_throttled")
	t.Log(run.Diagnosis.Verdicts["decode"].Detail)
}

// The new cgroup has a past, which must not be booked to the run.
func TestMoveBetweenCgroups(t *testing.T) {
	to := newGroup(t, limits{"cpu.max": halfACore, "memory.max": megabytes(32)})
	if out, err := to.run(testenv.Child(t, "grow")); err == nil {
		t.Fatalf("the cgroup's first tenant was not killed\n%s", out)
	}
	to.profile(t, "compute", megabytes(1))
	throttledBefore := to.count("cpu.stat", "throttled_usec") / 1e6

	run := newGroup(t, nil).profile(t, "move", string(to))
	testenv.Near(t, "kills", run.Total.Memory.OOMKills, 0, 0)
	testenv.Near(t, "the memory limit", run.Host.MemoryLimitBytes, 32*mib, 0)
	wantVerdict(t, run, "after", "cpu_quota")
	if cause := run.Diagnosis.Verdicts["before"].Cause; cause == "cpu_quota" {
		t.Errorf("the verdict before the move is %s", cause)
	}
	after := run.Groups["after"]
	throttled := to.count("cpu.stat", "throttled_usec")/1e6 - throttledBefore
	// The kernel's count also covers the wait between the two phases, in which nothing runs.
	wantBetween(t, "the time throttled after it", after.CPU.ThrottledS, 0.8*throttled, 1.001*throttled)
	// The old cgroup is empty by then, and has no pressure.
	wantBetween(t, "pressure for CPU after it", after.Pressure.CPUShare, 0.1, 1)
}

func TestHugePages(t *testing.T) {
	g := newGroup(t, nil)
	reserve := func(pages string) { testenv.Check(os.WriteFile("/proc/sys/vm/nr_hugepages", []byte(pages), 0)) }
	reserve("40")
	defer reserve("0")
	run := g.profile(t, "huge pages", megabytes(64))
	testenv.Near(t, "memory in huge pages", run.Total.Memory.HugetlbPeakBytes, 64*mib, 0)
}
