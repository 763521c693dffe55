package cgroup

import (
	"path/filepath"

	"github.com/scope/scope/internal/system/procfs"
)

// Version 1 writes "no limit" as the largest multiple of the page size.
const unlimited = 1 << 62

// Limits are the tightest limits along a process's chains. Zero means none.
type Limits struct {
	MemoryBytes int64
	MemoryDir   string // the cgroup that sets it, or the topmost visible one
	CPUCores    float64
	QuotaDirs   []string // every cgroup with a quota: any of them can throttle
}

// Limits reads the limits now in force.
func (c Chains) Limits() Limits {
	var l Limits
	var r procfs.Reader
	read := func(dir, name string) []byte {
		data, _ := r.Read(procfs.At(filepath.Join(dir, name)))
		return data
	}
	for _, dir := range c.Memory.Dirs {
		tighten := func(n int64, ok bool) {
			if ok && n > 0 && n < unlimited && (l.MemoryBytes == 0 || n < l.MemoryBytes) {
				l.MemoryBytes, l.MemoryDir = n, dir
			}
		}
		if c.Memory.V2 {
			tighten(procfs.Column(read(dir, "memory.max"), 0))
			tighten(procfs.Column(read(dir, "memory.high"), 0))
			continue
		}
		tighten(procfs.Column(read(dir, "memory.limit_in_bytes"), 0))
		if dir == c.Memory.Dirs[len(c.Memory.Dirs)-1] { // covers ancestors that a container cannot see
			tighten(procfs.Keyed(read(dir, "memory.stat"), "hierarchical_memory_limit"))
		}
	}
	for _, dir := range c.CPU.Dirs {
		var quota, period int64 // "max" and -1 are no numbers, and leave 0
		if c.CPU.V2 {
			data := read(dir, "cpu.max")
			quota, _ = procfs.Column(data, 0)
			period, _ = procfs.Column(data, 1)
		} else {
			quota, _ = procfs.Column(read(dir, "cpu.cfs_quota_us"), 0)
			period, _ = procfs.Column(read(dir, "cpu.cfs_period_us"), 0)
		}
		if quota > 0 && period > 0 {
			l.QuotaDirs = append(l.QuotaDirs, dir)
			if cores := float64(quota) / float64(period); l.CPUCores == 0 || cores < l.CPUCores {
				l.CPUCores = cores
			}
		}
	}
	return l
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
