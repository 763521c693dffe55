package procfs

import (
	"bytes"
	"strconv"
)

// CPUTimes is one processor's line of /proc/stat.
type CPUTimes struct {
	// Busy is the time for which it ran anything. Stolen is the time for which
	// the hypervisor ran another guest in its place.
	Busy, Stolen int64
}

// ParseCPUs calls each for every processor in /proc/stat.
func ParseCPUs(b []byte, each func(cpu int, times CPUTimes)) {
	const (
		user = iota
		nice
		system
		idle
		iowait
		irq
		softirq
		steal
		count
	)
	for line := range bytes.Lines(b) {
		name, rest := field(line)
		id, isCPU := bytes.CutPrefix(name, []byte("cpu"))
		if !isCPU {
			return // The processors come first.
		}
		// The line without a number is the sum of the others.
		cpu, numbered := number(id)
		var f [count]int64
		if !numbered || !columns(rest, f[:]) {
			continue
		}
		if f[user]+f[system]+f[idle] <= 0 {
			continue // gVisor writes zeros.
		}
		busy := f[user] + f[nice] + f[system] + f[irq] + f[softirq]
		each(int(cpu), CPUTimes{Busy: busy * tick, Stolen: f[steal] * tick})
	}
}

// ParsePressure returns the time in which some task was stalled, from a file of
// the kernel's pressure stall information (PSI).
func ParsePressure(b []byte) (int64, bool) {
	line, _, _ := bytes.Cut(b, []byte("\n"))
	if !bytes.HasPrefix(line, []byte("some")) {
		return 0, false
	}
	_, total, _ := bytes.Cut(line, []byte("total="))
	micros, ok := Column(total, 0)
	return micros * 1000, ok
}

// ParseLoad returns the one-minute load average in /proc/loadavg.
func ParseLoad(b []byte) (float64, bool) { return firstDecimal(b) }

// parseUptime returns the time since boot in /proc/uptime, in the unit of [Stat.Start].
func parseUptime(b []byte) (ticks int64, ok bool) {
	seconds, ok := firstDecimal(b)
	return int64(seconds * 1e9 / tick), ok
}

func firstDecimal(b []byte) (float64, bool) {
	word, _ := field(b)
	n, err := strconv.ParseFloat(string(word), 64)
	return n, err == nil
}

// DiskTraffic is one device's line of /proc/diskstats.
type DiskTraffic struct {
	Read, Written int64
	// Busy is the time with a request in flight.
	Busy int64
}

// ParseDiskstats calls each for every device.
func ParseDiskstats(b []byte, each func(name []byte, t DiskTraffic)) {
	// These are positions after the device's name.
	const sectorsRead, sectorsWritten, busyMS = 2, 6, 9
	const sector = 512 // The unit is the same whatever the hardware's own size is.
	for line := range bytes.Lines(b) {
		_, afterMajor := field(line)
		_, afterMinor := field(afterMajor)
		name, rest := field(afterMinor)
		var f [busyMS + 1]int64
		if !columns(rest, f[:]) || min(f[sectorsRead], f[sectorsWritten], f[busyMS]) < 0 {
			continue
		}
		each(name, DiskTraffic{Read: f[sectorsRead] * sector, Written: f[sectorsWritten] * sector, Busy: f[busyMS] * 1e6})
	}
}

// ParseNetDev calls each for every interface in /proc/net/dev.
func ParseNetDev(b []byte, each func(name []byte, received, sent int64)) {
	// These are positions after the interface's name.
	const received, sent = 0, 8
	for line := range bytes.Lines(b) {
		name, rest, _ := bytes.Cut(line, []byte(":"))
		var f [sent + 1]int64
		if columns(rest, f[:]) && min(f[received], f[sent]) >= 0 {
			each(bytes.TrimSpace(name), f[received], f[sent])
		}
	}
}
