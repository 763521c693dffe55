package cgroup

import (
	"os"
	"path/filepath"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/system/procfs"
	"github.com/scope/scope/profile"
)

// Counters reads the figures of a process's cgroups through held descriptors.
type Counters struct {
	reader           procfs.Reader
	v2               bool
	usage, stat, oom *procfs.File
	quotas           []*quota
	total            throttling
}

type quota struct {
	stat *procfs.File
	last throttling
	read bool
}

type throttling struct{ periods, throttled, time int64 }

// Open holds the files of the cgroups that set the limits.
func (c *Counters) Open(chains Chains, limits Limits) {
	c.Close()
	c.v2 = chains.Memory.V2
	if len(chains.Memory.Dirs) > 0 {
		dir, usage := limits.MemoryDir, "memory.usage_in_bytes"
		if c.v2 {
			usage = "memory.current"
		}
		if dir == "" {
			dir = chains.Memory.Dirs[0]
		} else {
			c.usage = procfs.Hold(filepath.Join(dir, usage))
		}
		c.stat, c.oom = procfs.Hold(filepath.Join(dir, "memory.stat")), procfs.Hold(chains.OOMFile())
	}
	for _, dir := range limits.QuotaDirs {
		c.quotas = append(c.quotas, &quota{stat: procfs.Hold(filepath.Join(dir, "cpu.stat"))})
	}
}

// Close releases the descriptors.
func (c *Counters) Close() {
	c.usage.Close()
	c.stat.Close()
	c.oom.Close()
	for _, q := range c.quotas {
		q.stat.Close()
	}
	c.usage, c.stat, c.oom, c.quotas = nil, nil, nil, nil
}

// Append adds the readings that the cgroups have.
func (c *Counters) Append(dst profile.Values) profile.Values {
	if c.stat.Held() {
		prefix := "total_" // in version 1, the plain keys leave descendants out
		if c.v2 {
			prefix = ""
		}
		stat, _ := c.reader.Read(c.stat)
		inactive, hasInactive := procfs.Keyed(stat, prefix+"inactive_file")
		if bytes, ok := Refaulted(stat, prefix); ok {
			dst.Add(series.Refaulted, bytes)
		}
		if c.usage.Held() && hasInactive {
			if usage, ok := c.reader.Int(c.usage); ok {
				dst.Add(series.CgroupMemory, max(usage-inactive, 0))
			}
		}
	}
	if c.oom.Held() {
		data, _ := c.reader.Read(c.oom)
		if kills, ok := procfs.Keyed(data, "oom_kill"); ok {
			dst.Add(series.OOMKills, kills)
		}
	}
	if c.readThrottling() {
		dst.Add(series.Periods, c.total.periods)
		dst.Add(series.ThrottledPeriods, c.total.throttled)
		dst.Add(series.Throttled, c.total.time)
	}
	return dst
}

// Refaulted returns the bytes that were read again after eviction, from a
// memory.stat or /proc/vmstat.
func Refaulted(stat []byte, prefix string) (int64, bool) {
	pages, ok := procfs.Keyed(stat, prefix+"workingset_refault_file")
	anon, _ := procfs.Keyed(stat, prefix+"workingset_refault_anon")
	if !ok { // before Linux 5.9
		pages, ok = procfs.Keyed(stat, prefix+"workingset_refault")
	}
	return (pages + anon) * int64(os.Getpagesize()), ok
}

// readThrottling adds the figures of whichever cgroup throttled most since
// the last reading.
func (c *Counters) readThrottling() (ok bool) {
	var worst throttling
	for _, q := range c.quotas {
		data, _ := c.reader.Read(q.stat)
		var now throttling
		var has bool
		if now.periods, has = procfs.Keyed(data, "nr_periods"); !has {
			continue
		}
		now.throttled, _ = procfs.Keyed(data, "nr_throttled")
		if now.time, has = procfs.Keyed(data, "throttled_time"); !has {
			micros, _ := procfs.Keyed(data, "throttled_usec")
			now.time = micros * 1000
		}
		d := throttling{max(now.periods-q.last.periods, 0), max(now.throttled-q.last.throttled, 0), max(now.time-q.last.time, 0)}
		if q.read && (d.time > worst.time || worst.periods == 0) {
			worst = d
		}
		q.last, q.read, ok = now, true, true
	}
	c.total = throttling{c.total.periods + worst.periods, c.total.throttled + worst.throttled, c.total.time + worst.time}
	return ok
}
