package sampler

import (
	"maps"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/system/cgroup"
	"github.com/scope/scope/internal/system/procfs"
	"github.com/scope/scope/profile"
)

const (
	// In a crowded tree, the threads' masks are read only once in crowdedMasksEvery.
	crowdedMasksEvery = 5 * time.Second
	// maskMemory is about how far back the usual number of cores looks.
	maskMemory = 10 * time.Minute
)

func kernelRelease() string {
	var u unix.Utsname
	_ = unix.Uname(&u) // On failure the release is empty, and so absent.
	return unix.ByteSliceToString(u.Release[:])
}

// applyFirstLimits gives the host the limits that can be known before the first walk.
func (s *Sampler) applyFirstLimits(host *profile.Host) {
	var mainThread unix.CPUSet
	_ = unix.SchedGetaffinity(s.pid, &mainThread) // On failure it is empty.
	applyLimits(host, mainThread.Count(), cgroup.Locate(s.cfg.Root, s.pid).Limits())
}

// applyLimits narrows the machine's figures to what the process may use. cores is
// what the affinity masks allow, or 0 if that is not known.
func applyLimits(host *profile.Host, cores int, limits cgroup.Limits) {
	if cores > 0 {
		host.CPULimitCores = ptr(float64(cores))
	}
	host.CPUQuotaCores = nil
	if quota := limits.CPUCores; quota > 0 {
		host.CPUQuotaCores = &quota
		host.CPULimitCores = ptr(min(quota, *host.CPULimitCores))
	}

	if total := host.MemoryTotalBytes; total != nil {
		host.MemoryLimitBytes = total
		host.MemoryLimitSource = "machine"
	}
	if n := limits.MemoryBytes; n > 0 && (host.MemoryTotalBytes == nil || n < *host.MemoryTotalBytes) {
		host.MemoryLimitBytes = &n
		host.MemoryLimitSource = "cgroup"
	}
	host.MemoryHighBytes = nil
	if n := limits.HighBytes; n > 0 {
		host.MemoryHighBytes = &n
	}
}

// allowedCores follows the cores on which the tree may run. Each thread has an
// affinity mask of its own, and an engine may pin each to one core, so the tree's
// cores are the union of them all.
type allowedCores struct {
	mask    unix.CPUSet
	maskAge time.Duration
	// timeWith is for how long the mask had each size.
	timeWith map[int]time.Duration
}

// append reads the masks, elapsed after it last did, on a machine of that many cores.
func (a *allowedCores) append(dst profile.Values, tree *procfs.Tree, machineHas int, elapsed time.Duration) profile.Values {
	a.maskAge += elapsed
	if !tree.Crowded || a.mask.Count() == 0 || a.maskAge >= crowdedMasksEvery {
		mask := tree.AllowedCPUs(machineHas)
		if mask.Count() == 0 {
			return dst // Every process has exited.
		}
		a.mask = mask
		a.maskAge = 0
	}
	a.remember(a.mask.Count(), elapsed)
	dst.Add(series.AllowedCores, int64(a.mask.Count()))
	return dst
}

func (a *allowedCores) remember(cores int, elapsed time.Duration) {
	if a.timeWith == nil {
		a.timeWith = map[int]time.Duration{}
	}
	a.timeWith[cores] += elapsed
	// The distant past fades, so that a container that was resized gets its new size.
	if a.totalTime() > maskMemory {
		for size := range a.timeWith {
			a.timeWith[size] /= 2
		}
	}
}

func (a *allowedCores) totalTime() (total time.Duration) {
	for _, d := range a.timeWith {
		total += d
	}
	return total
}

// usual returns the most cores that the tree could use for a third of the time.
// The first or the last mask would mislead: a launcher such as taskset narrows it
// just after the start, and pinned workers exit just before the end.
func (a *allowedCores) usual() int {
	total := a.totalTime()
	var atLeast time.Duration
	for _, size := range slices.Backward(slices.Sorted(maps.Keys(a.timeWith))) {
		atLeast += a.timeWith[size]
		if 3*atLeast >= total {
			return size
		}
	}
	return 0
}
