package main

import (
	"cmp"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// daemonize defines a Python function that runs work in a daemon (fork, setsid,
// fork), and returns the daemon's id. gone waits until someone has reaped that.
const daemonize = `
import os, time
def daemonize(work):
    read, write = os.pipe()
    if os.fork() == 0:
        os.setsid()
        if os.fork() == 0:
            os.write(write, str(os.getpid()).encode())
            work()
        os._exit(0)
    os.wait()
    return int(os.read(read, 20))
def gone(pid):
    while os.path.exists(f"/proc/{pid}"):
        time.sleep(0.005)
`

func TestDaemonsMemoryIsCounted(t *testing.T) {
	t.Parallel()
	// Only a sample can see the two together: the kernel keeps a peak for each.
	r, _ := run(t, "--", testenv.Tool(t, "python3"), "-c", daemonize+`
def work():
    held = b"x" * (100 << 20)
    time.sleep(1.5)
for pid in [daemonize(work), daemonize(work)]:
    gone(pid)`)
	testenv.Near(t, "peak RSS", r.Total.Memory.RSSPeakBytes, 225*mib, 25*mib)
}

func TestBriefDaemonsAreReapedAndCountedOnce(t *testing.T) {
	t.Parallel()
	// Each spins until its own clock says 60 ms. Some are sampled, and most are not.
	r, out := run(t, "--", testenv.Tool(t, "python3"), "-c", daemonize+`
def work():
    while time.process_time() < 0.06:
        pass
for _ in range(10):
    gone(daemonize(work))
print(sum(os.times()[:4]))`)
	launcher := testenv.Must(strconv.ParseFloat(strings.TrimSpace(out), 64))
	testenv.Near(t, "CPU time", r.Total.CPU.Seconds, launcher+0.6, 0.08)
}

func TestDaemonThatOutlivesTheCommandIsLeftAlone(t *testing.T) {
	t.Parallel()
	cmd, result := command(t, "run", "--", "sh", "-c", `setsid sleep 60 >/dev/null 2>&1 & echo $!`)
	pid := testenv.Must(strconv.Atoi(strings.TrimSpace(string(testenv.Must(cmd.Output())))))
	defer func() { _ = syscall.Kill(pid, syscall.SIGKILL) }()
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	if err != nil || strings.Contains(string(stat), ") Z ") {
		t.Errorf("the daemon is dead: %s, %v", stat, err)
	}
	testenv.Mentions(t, result().Notes, "left 1 background job running")
}

// A container's entry point often starts something, and then becomes scope.
func TestJobsOfTheShellThatBecameScopeAreNotCounted(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	const stranger = `import os, time; held = b"x" * (100 << 20); open("ready", "w").close(); time.sleep(1.2)`
	cmd := exec.CommandContext(t.Context(), "sh", "-c",
		`"$0" -c "$1" & while [ ! -e ready ]; do sleep 0.01; done; exec scope run -q -o . -- sleep 1`, testenv.Tool(t, "python3"), stranger)
	cmd.Dir = dir
	testenv.Must(cmd.CombinedOutput())
	testenv.Near(t, "peak RSS", readRun(dir).Total.Memory.RSSPeakBytes, 0, 20*mib)
}

func readRun(dir string) *profile.Run {
	return testenv.Must(store.ReadRun(filepath.Join(dir, store.RunFile)))
}

// torchrun returns the arguments that launch two ranks, which meet on loopback.
func torchrun(t *testing.T, rest ...string) []string {
	testenv.Slow(t)
	t.Setenv("GLOO_SOCKET_IFNAME", "lo")
	t.Setenv("OMP_NUM_THREADS", "1")
	launch := []string{"-B", "-m", "torch.distributed.run", "--nproc-per-node", "2",
		"--rdzv-backend", "c10d", "--rdzv-endpoint", "127.0.0.1:0", "--local-addr", "127.0.0.1"}
	return slices.Concat([]string{torchPython(t)}, launch, rest)
}

func torchPython(t *testing.T) string {
	return testenv.Tool(t, cmp.Or(os.Getenv("SCOPE_TEST_PYTHON"), "python3"))
}

// rankReport returns the peak memory and CPU time that a rank of testdata/ranks.py printed.
func rankReport(t *testing.T, out string, rank int) (peakBytes, cpuS float64) {
	t.Helper()
	_, line, found := strings.Cut(out, fmt.Sprintf("rank %d: ", rank))
	if !found {
		t.Fatalf("rank %d printed nothing:\n%s", rank, out)
	}
	testenv.Must(fmt.Sscanf(line, "%f bytes, %f s", &peakBytes, &cpuS))
	return peakBytes, cpuS
}

func TestTorchrunUnderScopeListsEachRank(t *testing.T) {
	r, out := run(t, append([]string{"--"}, torchrun(t, "testdata/ranks.py")...)...)
	t.Log(r)
	var ranks []int64
	for _, p := range r.Processes {
		if p.Rank == nil {
			continue
		}
		ranks = append(ranks, *p.Rank)
		peak, cpu := rankReport(t, out, int(*p.Rank))
		testenv.Near(t, "a rank's peak", p.RSSPeakBytes, peak, 0.05*peak)
		testenv.Near(t, "a rank's CPU time", p.CPUS, cpu, 0.8) // Python's exit comes after the report
	}
	slices.Sort(ranks)
	if !slices.Equal(ranks, []int64{0, 1}) {
		t.Errorf("the ranks are %v", ranks)
	}
	blended := slices.ContainsFunc(r.Diagnosis.Findings, func(f profile.Finding) bool { return f.Rule == "ranks_blended" })
	if cause := r.Diagnosis.Verdicts[profile.TotalName].Cause; !blended || cause == "cpu_one_thread" {
		t.Errorf("the diagnosis takes the ranks for one program: %+v", r.Diagnosis)
	}
}

// This is the recipe in docs/command.md.
func TestScopeUnderTorchrunProfilesEachRank(t *testing.T) {
	dir := t.TempDir()
	args := torchrun(t, "--no-python", "scope", "run", "-q", "-o", dir, "--", torchPython(t), "-B", "testdata/ranks.py")
	out, err := exec.CommandContext(t.Context(), args[0], args[1:]...).CombinedOutput()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	merged := t.TempDir()
	testenv.Must(exec.Command("scope", "merge", "-o", merged, dir).CombinedOutput())
	ranks := readRun(merged).Ranks
	if len(ranks) != 2 {
		t.Fatalf("the merged run has the ranks %+v", ranks)
	}
	for i, rank := range ranks {
		peak, _ := rankReport(t, string(out), i)
		testenv.Near(t, rank.Name+"'s peak", rank.RSSPeakBytes, peak, 0.05*peak)
	}
}
