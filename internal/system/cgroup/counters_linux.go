package cgroup

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/system/procfs"
	"github.com/scope/scope/profile"
)

// Counters reads the figures of a process's cgroups. Its totals carry on when it
// is opened again on other cgroups, whose counts until then are not the process's.
type Counters struct {
	reader procfs.Reader
	files

	// Each of these is keyed by the path of the file that it reads.
	refaulted, kills, highEvents procfs.Counter[string]

	// killsBefore is the first count of kills that was read. It is added to the
	// total, so that a reader can compare the recording with the cgroup's own file.
	killsBefore *int64

	// lastThrottling is the last reading of each quota, and throttling the total so far.
	lastThrottling map[string]throttling
	throttling     throttling
}

// files are those of the cgroups that were last opened. A nil one is not read.
type files struct {
	// statPrefix begins the keys in memory.stat that include the cgroup's descendants.
	statPrefix       string
	usage, stat, oom *procfs.File
	highs, quotas    []*procfs.File
}

// throttling is what a CPU quota did.
type throttling struct{ periods, throttledPeriods, ns int64 }

func (t throttling) since(before throttling) throttling {
	return throttling{
		periods:          max(t.periods-before.periods, 0),
		throttledPeriods: max(t.throttledPeriods-before.throttledPeriods, 0),
		ns:               max(t.ns-before.ns, 0),
	}
}

// Open begins to read the cgroups that set the limits.
func (c *Counters) Open(chains Chains, limits Limits) {
	c.Close()
	for _, dir := range limits.QuotaDirs {
		c.quotas = append(c.quotas, procfs.Hold(filepath.Join(dir, "cpu.stat")))
	}
	for _, dir := range limits.HighDirs {
		c.highs = append(c.highs, procfs.Hold(ownEvents(dir)))
	}
	if len(chains.Memory.Dirs) == 0 {
		return
	}
	usage := "memory.current"
	if !chains.Memory.V2 {
		usage = "memory.usage_in_bytes"
		c.statPrefix = "total_"
	}
	// Usage matters only beside a limit.
	if limits.MemoryDir != "" {
		c.usage = procfs.Hold(filepath.Join(limits.MemoryDir, usage))
	}
	c.stat = procfs.Hold(filepath.Join(cmp.Or(limits.MemoryDir, chains.Memory.Dirs[0]), "memory.stat"))
	c.oom = procfs.Hold(chains.OOMFile())
}

// ownEvents returns the file that counts the events of one cgroup's own limits.
// Since Linux 5.2, memory.events also counts those of its descendants.
func ownEvents(dir string) string {
	local := filepath.Join(dir, "memory.events.local")
	if _, err := os.Stat(local); err == nil {
		return local
	}
	return filepath.Join(dir, "memory.events")
}

// Close releases the descriptors.
func (c *Counters) Close() {
	c.usage.Close()
	c.stat.Close()
	c.oom.Close()
	for _, f := range slices.Concat(c.highs, c.quotas) {
		f.Close()
	}
	c.files = files{}
}

// Append adds the readings that the cgroups have. machineStat returns
// /proc/vmstat, whose count of refaults stands in where the cgroup has none.
func (c *Counters) Append(dst profile.Values, machineStat func() []byte) profile.Values {
	dst = c.appendMemory(dst, machineStat)
	dst = c.appendEvents(dst)
	return c.appendThrottling(dst)
}

func (c *Counters) appendMemory(dst profile.Values, machineStat func() []byte) profile.Values {
	stat := c.reader.Bytes(c.stat)
	inactive, hasInactive := procfs.Keyed(stat, c.statPrefix+"inactive_file")
	if bytes, ok := refaulted(stat, c.statPrefix); ok {
		c.refaulted.Add(c.stat.Path(), bytes)
	} else if bytes, ok := refaulted(machineStat(), ""); ok {
		c.refaulted.Add("the machine", bytes)
	}
	if total, ok := c.refaulted.Total(); ok {
		dst.Add(series.Refaulted, total)
	}
	// Inactive file pages are cache that the kernel drops when it needs room.
	if usage, ok := c.reader.Int(c.usage); ok && hasInactive {
		dst.Add(series.CgroupMemory, max(usage-inactive, 0))
	}
	return dst
}

// refaulted returns the bytes that were read again after eviction, from a
// memory.stat or /proc/vmstat.
func refaulted(stat []byte, prefix string) (int64, bool) {
	pages, ok := procfs.Keyed(stat, prefix+"workingset_refault_file")
	if !ok {
		// Before Linux 5.9 only file pages were counted, under this name.
		pages, ok = procfs.Keyed(stat, prefix+"workingset_refault")
	}
	anon, _ := procfs.Keyed(stat, prefix+"workingset_refault_anon")
	return (pages + anon) * int64(os.Getpagesize()), ok
}

func (c *Counters) appendEvents(dst profile.Values) profile.Values {
	if kills, ok := procfs.Keyed(c.reader.Bytes(c.oom), "oom_kill"); ok {
		c.killsBefore = cmp.Or(c.killsBefore, &kills)
		c.kills.Add(c.oom.Path(), kills)
	}
	if total, ok := c.kills.Total(); ok {
		dst.Add(series.OOMKills, *c.killsBefore+total)
	}
	for _, f := range c.highs {
		if events, ok := procfs.Keyed(c.reader.Bytes(f), "high"); ok {
			c.highEvents.Add(f.Path(), events)
		}
	}
	if total, ok := c.highEvents.Total(); ok {
		dst.Add(series.HighEvents, total)
	}
	return dst
}

// appendThrottling counts, for each interval, whichever cgroup throttled most in
// it. Their times overlap, so a sum would count some twice.
func (c *Counters) appendThrottling(dst profile.Values) profile.Values {
	var worst throttling
	latest := map[string]throttling{}
	for _, f := range c.quotas {
		now, ok := parseThrottling(c.reader.Bytes(f))
		if !ok {
			continue
		}
		latest[f.Path()] = now
		before, known := c.lastThrottling[f.Path()]
		if rise := now.since(before); known && (rise.ns > worst.ns || worst.periods == 0) {
			worst = rise
		}
	}
	// Once a quota is lifted the totals stand still, since nothing is throttled any more.
	lifted := len(c.quotas) == 0 && c.lastThrottling != nil
	if len(latest) == 0 && !lifted {
		return dst
	}
	c.lastThrottling = latest
	c.throttling.periods += worst.periods
	c.throttling.throttledPeriods += worst.throttledPeriods
	c.throttling.ns += worst.ns
	dst.Add(series.Periods, c.throttling.periods)
	dst.Add(series.ThrottledPeriods, c.throttling.throttledPeriods)
	dst.Add(series.Throttled, c.throttling.ns)
	return dst
}

// parseThrottling reads cpu.stat of either version.
func parseThrottling(stat []byte) (t throttling, ok bool) {
	t.periods, ok = procfs.Keyed(stat, "nr_periods")
	t.throttledPeriods, _ = procfs.Keyed(stat, "nr_throttled")
	if micros, isV2 := procfs.Keyed(stat, "throttled_usec"); isV2 {
		t.ns = micros * 1000
	} else {
		t.ns, _ = procfs.Keyed(stat, "throttled_time")
	}
	return t, ok
}
