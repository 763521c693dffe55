package sampler

import (
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/system/procfs"
	"github.com/scope/scope/profile"
)

// machineReader reads what the process shares with others: its cgroups, the
// processors, memory and swap, disks and the network.
type machineReader struct {
	s      *Sampler
	reader procfs.Reader
	// A file that does not exist here is nil.
	stat, meminfo, vmstat, loadavg *procfs.File
	rapl                           *procfs.RAPL

	cgroups *cgroupReader
	cpus    cpuTimes
	disks   diskReader
	network networkReader
}

// openMachine finds out what can be read here, and leaves a note for each thing
// that cannot. It returns nil if descriptors ran out meanwhile, since a file
// that did not open then may well exist.
func openMachine(s *Sampler) *machineReader {
	shortages := procfs.Shortages()
	root := s.cfg.Root
	m := &machineReader{s: s}
	var notes []string
	m.cgroups, notes = openCgroups(s)

	hold := func(what, path string) *procfs.File {
		f := procfs.Hold(filepath.Join(root, path))
		if _, err := m.reader.Read(f); err != nil {
			notes = append(notes, what+" is not measured: "+err.Error())
			f.Close()
			return nil
		}
		return f
	}
	m.stat = hold("other processes' CPU time", "proc/stat")
	m.meminfo = hold("the machine's memory", "proc/meminfo")
	m.vmstat = hold("swapping", "proc/vmstat")
	m.loadavg = hold("the load average", "proc/loadavg")
	m.disks = newDiskReader(root, hold("the disks' traffic", "proc/diskstats"))
	m.network = newNetworkReader(root, s.procDir())
	if _, err := m.reader.Read(m.network.netdev); err != nil {
		notes = append(notes, "network traffic is not measured: "+s.reason(err))
	}
	rapl, err := procfs.OpenRAPL(root)
	if err != nil {
		notes = append(notes, "CPU energy is not measured: "+err.Error())
	}
	m.rapl = rapl

	if procfs.Shortages() != shortages {
		m.close()
		return nil
	}
	for _, note := range notes {
		s.note(note)
	}
	return m
}

func (m *machineReader) close() {
	m.cgroups.close()
	if m.rapl != nil {
		m.rapl.Close()
	}
	for _, f := range []*procfs.File{m.stat, m.meminfo, m.vmstat, m.loadavg, m.disks.diskstats, m.network.netdev} {
		f.Close()
	}
}

// append adds the machine's readings, and keeps the host's limits up to date.
// ours is the tree's CPU time so far.
func (m *machineReader) append(dst profile.Values, cores *allowedCores, ours int64) profile.Values {
	dst = m.cpus.append(dst, m.reader.Bytes(m.stat), &cores.mask, ours)
	dst = m.cgroups.append(dst, func() []byte { return m.reader.Bytes(m.vmstat) })
	dst, totalMemory := m.appendMemory(dst)
	if load, ok := procfs.ParseLoad(m.reader.Bytes(m.loadavg)); ok {
		dst = append(dst, profile.Value{Name: series.Load1, V: load})
	}
	if m.rapl != nil {
		if joules, ok := m.rapl.Joules(); ok {
			dst = append(dst, profile.Value{Name: series.Energy, V: joules})
		}
	}
	m.s.updateHost(func(host *profile.Host) {
		// Memory and processors can be added to a running machine.
		if totalMemory > 0 {
			host.MemoryTotalBytes = &totalMemory
		}
		if n := int64(m.cpus.count); n > 0 && (host.CPUCount == nil || n > *host.CPUCount) {
			host.CPUCount = &n
		}
		applyLimits(host, cores.usual(), m.cgroups.limits)
	})
	return m.network.append(dst, &m.reader)
}

// appendMemory also returns the machine's memory, or 0 if that is not known.
func (m *machineReader) appendMemory(dst profile.Values) (_ profile.Values, total int64) {
	meminfo := m.reader.Bytes(m.meminfo)
	total, _ = procfs.Keyed(meminfo, "MemTotal:")
	if n, ok := procfs.Keyed(meminfo, "MemAvailable:"); ok {
		dst.Add(series.Available, n)
	}
	swap, hasTotal := procfs.Keyed(meminfo, "SwapTotal:")
	free, hasFree := procfs.Keyed(meminfo, "SwapFree:")
	if hasTotal && hasFree {
		dst.Add(series.SwapUsed, swap-free)
	}
	if swap == 0 {
		// With no swap there is nothing to learn from vmstat, which is slow to read.
		return dst, total
	}
	vmstat := m.reader.Bytes(m.vmstat)
	pagesIn, hasIn := procfs.Keyed(vmstat, "pswpin")
	pagesOut, hasOut := procfs.Keyed(vmstat, "pswpout")
	if hasIn && hasOut {
		dst.Add(series.SwapIn, pagesIn*int64(os.Getpagesize()))
		dst.Add(series.SwapOut, pagesOut*int64(os.Getpagesize()))
	}
	return dst, total
}

// cpuTimes follows what else ran on the tree's cores. It keeps each core's
// counters apart, so a core that joins the mask brings none of its past.
type cpuTimes struct {
	count        int // of the machine's cores, at the last reading
	busy, stolen procfs.Counter[int]
	lastMask     unix.CPUSet
	// others is other processes' CPU time so far. It follows the rises of the
	// cores' busy time less the tree's, which stood at othersBase.
	others, othersBase int64
	started            bool
}

// append takes /proc/stat, the tree's cores, and its CPU time so far.
func (c *cpuTimes) append(dst profile.Values, stat []byte, mask *unix.CPUSet, ours int64) profile.Values {
	c.count = 0
	procfs.ParseCPUs(stat, func(cpu int, times procfs.CPUTimes) {
		c.count++
		if mask.IsSet(cpu) {
			c.busy.Add(cpu, times.Busy)
			c.stolen.Add(cpu, times.Stolen)
		}
	})
	stolen, _ := c.stolen.Total()
	busy, ok := c.busy.Total()
	if !ok {
		return dst
	}
	notOurs := busy - ours
	// When the mask has changed, the tree also ran on cores that were not added up.
	if !c.started || *mask != c.lastMask {
		c.started = true
		c.lastMask = *mask
		c.othersBase = notOurs
	}
	c.others += max(notOurs-c.othersBase, 0)
	// Both terms come in steps of 10 ms, so their difference jitters. A small
	// fall is remembered, and set against the next rise.
	const jitter = int64(50 * time.Millisecond)
	c.othersBase = min(max(c.othersBase, notOurs), notOurs+jitter)

	dst.Add(series.OtherCPU, c.others)
	dst.Add(series.StolenCPU, stolen)
	return dst
}
