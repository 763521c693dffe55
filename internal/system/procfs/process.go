package procfs

import (
	"bytes"
	"os"
	"slices"
)

// tick is the unit of times in /proc, in nanoseconds. USER_HZ is 100 on every
// architecture that Go supports.
const tick = 1e7

var pageSize = int64(os.Getpagesize())

// Stat is /proc/PID/stat. Times are in nanoseconds, and "reaped" figures are
// those of children that the process has waited for.
type Stat struct {
	Zombie                   bool
	Forked                   bool // and has not called exec since
	Parent                   int64
	Start                    int64
	Threads                  int64
	CPU, System, ReapedCPU   int64
	Minor, Major             int64
	ReapedMinor, ReapedMajor int64
	RSS                      int64
}

// ParseStat reads from the last ')', since a name can hold anything.
func ParseStat(b []byte) (Stat, bool) {
	end := bytes.LastIndexByte(b, ')')
	state, rest := field(b[end+1:])
	var f [21]int64 // f[0] is field 4 of proc(5)
	if end < 0 || !columns(rest, f[:]) || slices.Min(f[5:14]) < 0 || f[18] < 0 {
		return Stat{}, false
	}
	const forkNoExec = 0x40
	return Stat{
		Zombie: string(state) == "Z",
		Parent: f[0],
		Forked: f[5]&forkNoExec != 0,
		Minor:  f[6], ReapedMinor: f[7], Major: f[8], ReapedMajor: f[9],
		CPU: (f[10] + f[11]) * tick, System: f[11] * tick, ReapedCPU: (f[12] + f[13]) * tick,
		Threads: f[16], Start: f[18], RSS: max(f[20], 0) * pageSize,
	}, true
}

// ParseStatm returns resident bytes, and those of them that are file-backed
// or shared. A process that has exited has none, and gives false.
func ParseStatm(b []byte) (rss, file int64, ok bool) {
	var f [3]int64
	if !columns(b, f[:]) || f[1] <= 0 || f[2] < 0 {
		return 0, 0, false
	}
	return f[1] * pageSize, f[2] * pageSize, true
}

// Status is the memory in /proc/PID/status, in bytes. Only RSS is in every
// kernel's; the others are -1 where absent.
type Status struct {
	RSS, HighWater, Anon, Swap int64
}

// ParseStatus reads /proc/PID/status.
func ParseStatus(b []byte) (Status, bool) {
	get := func(key string) int64 {
		if n, ok := Keyed(b, key); ok {
			return n
		}
		return -1
	}
	s := Status{get("VmRSS:"), get("VmHWM:"), get("RssAnon:"), get("VmSwap:")}
	return s, s.RSS > 0
}
