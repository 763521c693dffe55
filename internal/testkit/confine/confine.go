// Package confine runs a test's child process under real cgroup limits.
package confine

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/scope/scope/internal/system/cgroup"
	"github.com/scope/scope/internal/testkit/testenv"
)

// Memory makes cmd run in a new cgroup with that limit and no swap.
func Memory(t testing.TB, cmd *exec.Cmd, bytes int64) {
	t.Helper()
	chain := cgroup.Locate("/", os.Getpid()).Memory
	dir := confine(t, cmd, chain)
	if chain.V2 {
		limit(t, dir, "memory.max", bytes)
		_ = os.WriteFile(filepath.Join(dir, "memory.swap.max"), []byte("0"), 0) // The file is absent on a machine without swap.
		return
	}
	limit(t, dir, "memory.limit_in_bytes", bytes)
	limit(t, dir, "memory.swappiness", 0)
}

// CPU makes cmd run in a new cgroup with a quota for each period.
func CPU(t testing.TB, cmd *exec.Cmd, quota, period time.Duration) {
	t.Helper()
	chain := cgroup.Locate("/", os.Getpid()).CPU
	dir := confine(t, cmd, chain)
	if chain.V2 {
		limit(t, dir, "cpu.max", fmt.Sprint(quota.Microseconds(), period.Microseconds()))
		return
	}
	limit(t, dir, "cpu.cfs_period_us", period.Microseconds())
	limit(t, dir, "cpu.cfs_quota_us", quota.Microseconds())
}

// Reads makes cmd run in a new cgroup that reads from a disk at that speed at most.
// The disk is given as "MAJOR:MINOR".
func Reads(t testing.TB, cmd *exec.Cmd, disk string, bytesPerS int64) {
	t.Helper()
	chain := cgroup.Locate("/", os.Getpid()).IO
	dir := confine(t, cmd, chain)
	if chain.V2 {
		limit(t, dir, "io.max", fmt.Sprintf("%s rbps=%d", disk, bytesPerS))
		return
	}
	limit(t, dir, "blkio.throttle.read_bps_device", fmt.Sprintf("%s %d", disk, bytesPerS))
}

// confine makes a cgroup beneath the test's own, and has a shell join it and
// then become cmd.
func confine(t testing.TB, cmd *exec.Cmd, chain cgroup.Chain) string {
	t.Helper()
	testenv.Linux(t)
	if len(chain.Dirs) == 0 {
		testenv.Missing(t, "needs cgroups")
	}
	dir, err := os.MkdirTemp(chain.Dirs[0], "scope-test-")
	if err != nil {
		testenv.Missing(t, "needs the right to make a cgroup, which root has: %v", err)
	}
	t.Cleanup(func() {
		// A killed process leaves its cgroup a moment after it is reaped.
		deadline := time.Now().Add(5 * time.Second)
		for time.Now().Before(deadline) {
			if err := os.Remove(dir); err == nil {
				return
			}
			time.Sleep(10 * time.Millisecond)
		}
		t.Errorf("a process was left behind in %s", dir)
	})
	cmd.Args = append([]string{"sh", "-c", `echo $$ > "$0" && exec "$@"`, filepath.Join(dir, "cgroup.procs"), cmd.Path}, cmd.Args[1:]...)
	cmd.Path = "/bin/sh"
	return dir
}

func limit(t testing.TB, dir, file string, value any) {
	t.Helper()
	if err := os.WriteFile(filepath.Join(dir, file), fmt.Append(nil, value), 0); err != nil {
		testenv.Missing(t, "needs a cgroup whose controllers are delegated: %v", err)
	}
}
