package sampler

import (
	"os"
	"path/filepath"

	"golang.org/x/sys/unix"

	"github.com/scope/scope/internal/system/cgroup"
	"github.com/scope/scope/internal/system/procfs"
	"github.com/scope/scope/profile"
)

func kernelRelease() string {
	var u unix.Utsname
	_ = unix.Uname(&u) // on failure the release is empty, and so absent
	return unix.ByteSliceToString(u.Release[:])
}

// affinity is empty if it cannot be read.
func affinity(pid int) (cpus unix.CPUSet) {
	_ = unix.SchedGetaffinity(pid, &cpus)
	return cpus
}

// applyLimits narrows the machine's figures to what the process may use. It
// reports whether the process still runs: one that has exited has left its cgroup.
func (s *Sampler) applyLimits(host *profile.Host) (current bool) {
	if cpus := affinity(s.pid); cpus.Count() > 0 {
		host.CPULimitCores = ptr(float64(cpus.Count()))
	}
	limits := cgroup.Locate(s.cfg.Root, s.pid).Limits()
	if limits.CPUCores > 0 {
		host.CPUQuotaCores = &limits.CPUCores
		host.CPULimitCores = ptr(min(limits.CPUCores, *host.CPULimitCores))
	}
	if n := limits.MemoryBytes; n > 0 && (host.MemoryLimitBytes == nil || n < *host.MemoryLimitBytes) {
		host.MemoryLimitBytes, host.MemoryLimitSource = &n, "cgroup"
	}
	return s.running()
}

func (s *Sampler) running() bool {
	if !s.cfg.Outside {
		return true
	}
	data, _ := os.ReadFile(filepath.Join(s.procDir(), "statm"))
	_, _, ok := procfs.ParseStatm(data)
	return ok
}
