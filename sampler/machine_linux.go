package sampler

import (
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"time"

	"golang.org/x/sys/unix"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/system/cgroup"
	"github.com/scope/scope/internal/system/procfs"
	"github.com/scope/scope/profile"
)

const maxDisks = 32

// machineReader reads what the process shares with others: its cgroups, the
// processors, swap, disks and the network.
type machineReader struct {
	s      *Sampler
	reader procfs.Reader
	files  []*procfs.File

	stat, meminfo, vmstat, loadavg, diskstats, netdev *procfs.File
	pressure                                          map[string]*procfs.File
	disks, interfaces                                 []string

	rapl            *procfs.RAPL
	chains          cgroup.Chains
	limits          cgroup.Limits
	since, limitsAt time.Time
	counters        cgroup.Counters
	affinity        unix.CPUSet
	others          int64 // CPU time of other processes
	othersRaw       int64
	started         bool
}

func newMachineReader(s *Sampler) *machineReader {
	root := s.cfg.Root
	m := &machineReader{s: s, since: time.Now(), chains: cgroup.Locate(root, s.pid), pressure: map[string]*procfs.File{}}
	m.stat = m.hold("other processes' CPU time", filepath.Join(root, "proc/stat"))
	m.meminfo = m.hold("the machine's memory", filepath.Join(root, "proc/meminfo"))
	m.vmstat = m.hold("swapping", filepath.Join(root, "proc/vmstat"))
	m.loadavg = m.hold("the load average", filepath.Join(root, "proc/loadavg"))
	m.diskstats = m.hold("the disks' traffic", filepath.Join(root, "proc/diskstats"))
	m.netdev = m.hold("network traffic", filepath.Join(s.procDir(), "net/dev"))
	for name, resource := range map[string]string{series.CPUPressure: "cpu", series.MemoryPressure: "memory", series.IOPressure: "io"} {
		m.pressure[name] = m.holdPressure(resource)
	}
	m.disks, m.interfaces = procfs.PhysicalDisks(root), procfs.PhysicalInterfaces(root)
	if len(m.disks) > maxDisks {
		m.disks = m.disks[:maxDisks]
		s.note("disks lists only the first 32")
	}
	var err error
	if m.rapl, err = procfs.OpenRAPL(root); err != nil {
		s.note("CPU energy is not measured: " + err.Error())
	}
	if len(m.chains.Memory.Dirs) == 0 && len(m.chains.CPU.Dirs) == 0 {
		s.note("no cgroup is visible, so a container's limits and throttling are not measured")
	}
	return m
}

func (m *machineReader) hold(what, path string) *procfs.File {
	f := procfs.Hold(path)
	if _, err := m.reader.Read(f); err != nil {
		m.s.note(what + " is not measured: " + err.Error())
		f.Close()
	}
	m.files = append(m.files, f)
	return f
}

// holdPressure prefers the cgroup's own figures, which leave neighbours out.
func (m *machineReader) holdPressure(resource string) *procfs.File {
	paths := []string{filepath.Join(m.s.cfg.Root, "proc/pressure", resource)}
	if dirs := m.chains.Unified.Dirs; len(dirs) > 0 {
		paths = slices.Insert(paths, 0, filepath.Join(dirs[0], resource+".pressure"))
	}
	for _, path := range paths {
		f := procfs.Hold(path)
		if _, ok := procfs.ParsePressure(m.read(f)); ok {
			m.files = append(m.files, f)
			return f
		}
		f.Close()
	}
	m.s.note("pressure is not measured: this kernel has no PSI, or was booted without psi=1")
	return nil
}

func (m *machineReader) close() {
	m.counters.Close()
	if m.rapl != nil {
		m.rapl.Close()
	}
	for _, f := range m.files {
		f.Close()
	}
}

// read gives nothing for a file that is missing, which the parsers take as absent.
func (m *machineReader) read(f *procfs.File) []byte {
	if !f.Held() {
		return nil
	}
	data, _ := m.reader.Read(f)
	return data
}

// append adds the machine's readings. ours is the tree's CPU time so far.
func (m *machineReader) append(dst profile.Values, ours int64) profile.Values {
	m.refreshLimits()
	first := len(dst)
	dst = m.counters.Append(dst)
	_, hasRefaults := dst[first:].Get(series.Refaulted)
	dst = m.appendCPUs(dst, ours)
	dst = m.appendMemory(dst, !hasRefaults)
	for _, name := range []string{series.CPUPressure, series.MemoryPressure, series.IOPressure} {
		if ns, ok := procfs.ParsePressure(m.read(m.pressure[name])); ok {
			dst.Add(name, ns)
		}
	}
	if load, ok := procfs.ParseLoad(m.read(m.loadavg)); ok {
		dst = append(dst, profile.Value{Name: series.Load1, V: load})
	}
	if m.rapl != nil {
		if joules, ok := m.rapl.Joules(); ok {
			dst = append(dst, profile.Value{Name: series.Energy, V: joules})
		}
	}
	return m.appendNetwork(dst)
}

func (m *machineReader) refreshLimits() {
	first := m.limitsAt.IsZero()
	// A launcher often moves a new process to another cgroup before it starts its work.
	young := m.s.isNew && time.Since(m.since) < 2*time.Second
	if !first && ((!young && time.Since(m.limitsAt) < limitsEvery) || !m.s.running()) {
		return
	}
	if chains := cgroup.Locate(m.s.cfg.Root, m.s.pid); !first && m.s.running() && !reflect.DeepEqual(chains, m.chains) {
		m.chains, first = chains, true
	}
	m.limitsAt = time.Now()
	if limits := m.chains.Limits(); first || !reflect.DeepEqual(limits, m.limits) {
		m.limits = limits
		m.counters.Open(m.chains, limits)
	}
	if cpus := affinity(m.s.pid); cpus != m.affinity {
		m.affinity, m.started = cpus, false
	}
}

func (m *machineReader) appendCPUs(dst profile.Values, ours int64) profile.Values {
	busy, stolen, ok := procfs.ParseCPUs(m.read(m.stat), m.affinity.IsSet)
	if !ok {
		return dst
	}
	// Both terms come in 10 ms steps, so their difference jitters. A small fall
	// is remembered and set against the next rise.
	const jitter = int64(50 * time.Millisecond)
	raw := busy - ours
	if !m.started {
		m.started, m.othersRaw = true, raw
	}
	m.others += max(raw-m.othersRaw, 0)
	m.othersRaw = min(max(m.othersRaw, raw), raw+jitter)
	dst.Add(series.OtherCPU, m.others)
	dst.Add(series.StolenCPU, stolen)
	return dst
}

func (m *machineReader) appendMemory(dst profile.Values, refaults bool) profile.Values {
	meminfo := m.read(m.meminfo)
	if n, ok := procfs.Keyed(meminfo, "MemAvailable:"); ok {
		dst.Add(series.Available, n)
	}
	swap, hasSwap := procfs.Keyed(meminfo, "SwapTotal:")
	if free, ok := procfs.Keyed(meminfo, "SwapFree:"); ok && hasSwap {
		dst.Add(series.SwapUsed, swap-free)
	}
	if swap == 0 && !refaults {
		return dst // vmstat is the dearest file here
	}
	vmstat := m.read(m.vmstat)
	if in, ok := procfs.Keyed(vmstat, "pswpin"); ok {
		out, _ := procfs.Keyed(vmstat, "pswpout")
		dst.Add(series.SwapIn, in*int64(os.Getpagesize()))
		dst.Add(series.SwapOut, out*int64(os.Getpagesize()))
	}
	if n, ok := cgroup.Refaulted(vmstat, ""); ok && refaults {
		dst.Add(series.Refaulted, n)
	}
	return dst
}

func (m *machineReader) appendNetwork(dst profile.Values) profile.Values {
	type traffic struct {
		received, sent int64
		seen           bool
	}
	var physical, all traffic
	procfs.ParseNetDev(m.read(m.netdev), func(name []byte, received, sent int64) {
		if string(name) != "lo" {
			all = traffic{all.received + received, all.sent + sent, true}
		}
		if slices.Contains(m.interfaces, string(name)) {
			physical = traffic{physical.received + received, physical.sent + sent, true}
		}
	})
	if physical.seen {
		all = physical
	}
	if all.seen {
		dst.Add(series.Received, all.received)
		dst.Add(series.Sent, all.sent)
	}
	return dst
}

func (m *machineReader) sampleDisks() {
	from := time.Now()
	procfs.ParseDiskstats(m.read(m.diskstats), func(name []byte, t procfs.DiskTraffic) {
		if slices.Contains(m.disks, string(name)) && t.Read+t.Written > 0 {
			m.s.sink.Sample(series.DiskPrefix+string(name), from, profile.Values{
				{Name: series.Read, V: float64(t.Read)},
				{Name: series.Written, V: float64(t.Written)},
				{Name: series.DiskBusy, V: float64(t.Busy)},
			})
		}
	})
}
