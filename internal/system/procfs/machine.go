package procfs

import (
	"bytes"
	"strconv"
)

// ParseCPUs sums /proc/stat over the processors that use allows, in nanoseconds.
func ParseCPUs(b []byte, use func(cpu int) bool) (busy, stolen int64, ok bool) {
	for line := range bytes.Lines(b) {
		name, rest := field(line)
		id, isCPU := bytes.CutPrefix(name, []byte("cpu"))
		if !isCPU {
			break
		}
		var f [8]int64 // user nice system idle iowait irq softirq steal
		if cpu, numbered := number(id); numbered && use(int(cpu)) && columns(rest, f[:]) {
			busy += (f[0] + f[1] + f[2] + f[5] + f[6]) * tick
			stolen += f[7] * tick
			ok = ok || f[0]+f[2]+f[3] > 0 // gVisor writes zeros
		}
	}
	return busy, stolen, ok
}

// ParsePressure returns the nanoseconds in which some task was stalled.
func ParsePressure(b []byte) (int64, bool) {
	some, _, _ := bytes.Cut(b, []byte("\n"))
	_, total, _ := bytes.Cut(some, []byte("total="))
	micros, ok := Column(total, 0)
	return micros * 1000, ok && bytes.HasPrefix(some, []byte("some"))
}

// ParseLoad returns the one-minute load average.
func ParseLoad(b []byte) (float64, bool) {
	word, _ := field(b)
	load, err := strconv.ParseFloat(string(word), 64)
	return load, err == nil
}

// DiskTraffic is one device's line of /proc/diskstats, in bytes and nanoseconds.
type DiskTraffic struct {
	Read, Written, Busy int64
}

// ParseDiskstats calls each for every device.
func ParseDiskstats(b []byte, each func(name []byte, t DiskTraffic)) {
	const sector = 512 // whatever the hardware's
	for line := range bytes.Lines(b) {
		_, rest := field(line)
		_, rest = field(rest)
		name, rest := field(rest)
		var f [10]int64
		if columns(rest, f[:]) && f[2] >= 0 && f[6] >= 0 && f[9] >= 0 {
			each(name, DiskTraffic{f[2] * sector, f[6] * sector, f[9] * 1e6})
		}
	}
}

// ParseNetDev calls each for every interface in /proc/net/dev.
func ParseNetDev(b []byte, each func(name []byte, received, sent int64)) {
	for line := range bytes.Lines(b) {
		name, rest, _ := bytes.Cut(line, []byte(":"))
		var f [9]int64
		if columns(rest, f[:]) && f[0] >= 0 && f[8] >= 0 {
			each(bytes.TrimSpace(name), f[0], f[8])
		}
	}
}
