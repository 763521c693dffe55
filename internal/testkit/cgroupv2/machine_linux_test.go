package cgroupv2

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

const (
	mib = 1 << 20
	// hierarchy is where the machine mounts cgroup v2.
	hierarchy = "/sys/fs/cgroup"
	// disk is the machine's only disk. It holds nothing of value.
	disk = "/dev/nvme0n1"
)

func TestMain(m *testing.M) { testenv.Main(m, programs) }

// A group is the directory of a cgroup.
type group string

// limits holds the contents of a cgroup's files, by name.
type limits map[string]string

func megabytes(n int) string { return fmt.Sprint(n * mib) }

// newGroup makes a cgroup below the top of the hierarchy. It skips the test
// outside the virtual machine.
func newGroup(t *testing.T, l limits) group {
	t.Helper()
	if os.Getenv("SCOPE_TEST_VM") == "" {
		t.Skip("runs in the virtual machine that .ci/cgroup2.sh boots")
	}
	return group(hierarchy).child(l)
}

// child makes a cgroup inside g. It goes away with the machine.
func (g group) child(l limits) group {
	g.write("cgroup.subtree_control", "+cpu +memory")
	child := group(testenv.Must(os.MkdirTemp(string(g), "test-")))
	for name, value := range l {
		child.write(name, value)
	}
	return child
}

func (g group) write(name, value string) {
	testenv.Check(os.WriteFile(filepath.Join(string(g), name), []byte(value), 0))
}

// count returns the number after a key in one of the cgroup's files.
func (g group) count(name, key string) float64 {
	content := string(testenv.Must(os.ReadFile(filepath.Join(string(g), name))))
	_, after, _ := strings.Cut("\n"+content, "\n"+key+" ")
	var n float64
	testenv.Must(fmt.Sscan(after, &n))
	return n
}

// run has cmd begin in the cgroup, and waits for it. It returns what it printed.
func (g group) run(cmd *exec.Cmd) (string, error) {
	dir := testenv.Must(os.Open(string(g)))
	defer dir.Close()
	if cmd.SysProcAttr == nil {
		cmd.SysProcAttr = &syscall.SysProcAttr{}
	}
	cmd.SysProcAttr.UseCgroupFD = true
	cmd.SysProcAttr.CgroupFD = int(dir.Fd())
	out, err := cmd.CombinedOutput()
	return string(out), err
}

// profile runs a workload that profiles itself with the library.
func (g group) profile(t *testing.T, workload ...string) *profile.Run {
	t.Helper()
	dir := t.TempDir()
	return g.profileInto(t, dir, testenv.Child(t, "profiled", slices.Concat([]string{dir}, workload)...))
}

// profileInContainer is like profile, in the namespaces that a container has.
func (g group) profileInContainer(t *testing.T, workload ...string) *profile.Run {
	t.Helper()
	dir := t.TempDir()
	cmd := testenv.Child(t, "container", slices.Concat([]string{dir}, workload)...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWCGROUP | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID}
	return g.profileInto(t, dir, cmd)
}

func (g group) profileInto(t *testing.T, dir string, cmd *exec.Cmd) *profile.Run {
	t.Helper()
	if out, err := g.run(cmd); err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	return readRun(t, filepath.Join(dir, store.RunFile))
}

// readRun reads a run, and shows it if the test fails.
func readRun(t *testing.T, path string) *profile.Run {
	t.Helper()
	run := testenv.Must(store.ReadRun(path))
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("%v\n%s", run, testenv.Must(json.Marshal(run.Groups)))
		}
	})
	return run
}

// useSwap makes the disk the machine's swap for the rest of the test.
func useSwap(t *testing.T) {
	t.Helper()
	testenv.Must(exec.Command("mkswap", disk).Output())
	testenv.Must(exec.Command("swapon", disk).Output())
	t.Cleanup(func() { testenv.Must(exec.Command("swapoff", disk).Output()) })
}

func wantVerdict(t *testing.T, run *profile.Run, group, want string) {
	t.Helper()
	if got := run.Diagnosis.Verdicts[group].Cause; got != want {
		t.Errorf("the verdict on %s is %q, want %q", group, got, want)
	}
}

func wantFinding(t *testing.T, run *profile.Run, rule string) {
	t.Helper()
	if !slices.ContainsFunc(run.Diagnosis.Findings, func(f profile.Finding) bool { return f.Rule == rule }) {
		t.Errorf("%s was not found", rule)
	}
}

// wantBetween fails t unless a figure is present and in that range.
func wantBetween[N int64 | float64](t *testing.T, what string, got *N, low, high float64) {
	t.Helper()
	switch {
	case got == nil:
		t.Errorf("%s is absent, want %v to %v", what, low, high)
	case float64(*got) < low || float64(*got) > high:
		t.Errorf("%s = %v, want %v to %v", what, *got, low, high)
	}
}
