package cgroup

import (
	"path/filepath"

	"github.com/scope/scope/internal/system/procfs"
)

// Version 1 writes "no limit" as the largest multiple of the page size.
const unlimited = 1 << 62

// Limits are the tightest limits along a process's chains. Zero means none.
type Limits struct {
	// MemoryBytes is the most memory that can be used without being killed or slowed.
	MemoryBytes int64
	// MemoryDir is the cgroup that sets it, or the topmost visible one.
	MemoryDir string
	// HighBytes is version 2's memory.high. Above it the kernel kills nothing, but
	// makes the process reclaim memory, and then puts it to sleep.
	HighBytes int64
	// HighDirs lists every cgroup that sets memory.high.
	HighDirs []string

	CPUCores float64
	// QuotaDirs lists every cgroup with a CPU quota, since any of them can throttle.
	QuotaDirs []string
}

// Limits reads the limits now in force.
func (c Chains) Limits() Limits {
	var l Limits
	for i, dir := range c.Memory.Dirs {
		if c.Memory.V2 {
			l.readMemoryV2(dir)
		} else {
			l.readMemoryV1(dir, i == len(c.Memory.Dirs)-1)
		}
	}
	for _, dir := range c.CPU.Dirs {
		l.readQuota(dir, c.CPU.V2)
	}
	return l
}

// numberIn returns word i of a cgroup's file. It returns 0 for a missing file,
// and for "max" and -1, which mean no limit.
func numberIn(dir, name string, i int) int64 {
	n, _ := procfs.Column(procfs.ReadOnce(filepath.Join(dir, name)), i)
	return n
}

// isTighter reports whether n is a limit, and below the one so far.
func isTighter[N int64 | float64](n, soFar N) bool {
	return n > 0 && n < unlimited && (soFar == 0 || n < soFar)
}

func (l *Limits) limitMemory(dir string, bytes int64) {
	if isTighter(bytes, l.MemoryBytes) {
		l.MemoryBytes = bytes
		l.MemoryDir = dir
	}
}

func (l *Limits) readMemoryV2(dir string) {
	l.limitMemory(dir, numberIn(dir, "memory.max", 0))
	high := numberIn(dir, "memory.high", 0)
	if high == 0 {
		return
	}
	l.limitMemory(dir, high)
	l.HighDirs = append(l.HighDirs, dir)
	if isTighter(high, l.HighBytes) {
		l.HighBytes = high
	}
}

func (l *Limits) readMemoryV1(dir string, isTopmost bool) {
	l.limitMemory(dir, numberIn(dir, "memory.limit_in_bytes", 0))
	if isTopmost {
		// This figure covers the ancestors that a container cannot see.
		inherited, _ := procfs.Keyed(procfs.ReadOnce(filepath.Join(dir, "memory.stat")), "hierarchical_memory_limit")
		l.limitMemory(dir, inherited)
	}
}

// readQuota reads how much CPU time a cgroup may use in each period.
func (l *Limits) readQuota(dir string, v2 bool) {
	var quota, period int64
	if v2 {
		quota = numberIn(dir, "cpu.max", 0)
		period = numberIn(dir, "cpu.max", 1)
	} else {
		quota = numberIn(dir, "cpu.cfs_quota_us", 0)
		period = numberIn(dir, "cpu.cfs_period_us", 0)
	}
	if quota == 0 || period == 0 {
		return
	}
	l.QuotaDirs = append(l.QuotaDirs, dir)
	if cores := float64(quota) / float64(period); isTighter(cores, l.CPUCores) {
		l.CPUCores = cores
	}
}

// OOMFile returns the file whose "oom_kill" line counts kills in the
// process's own cgroup, or "".
func (c Chains) OOMFile() string {
	switch {
	case len(c.Memory.Dirs) == 0:
		return ""
	case c.Memory.V2:
		return filepath.Join(c.Memory.Dirs[0], "memory.events")
	}
	return filepath.Join(c.Memory.Dirs[0], "memory.oom_control")
}
