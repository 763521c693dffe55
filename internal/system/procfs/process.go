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

// Stat is /proc/PID/stat. To reap a child is to wait for it after it has
// exited. The kernel then adds what it used to the parent's reaped figures.
type Stat struct {
	// Zombie says that the main thread has exited, and the process is not yet reaped.
	Zombie bool
	// Forked says that it has not called exec since it was forked.
	Forked bool
	// IgnoresChildren says that it ignores SIGCHLD. The kernel then discards a child
	// that exits, and adds nothing to the reaped figures.
	IgnoresChildren bool
	Parent, Session int64
	// Start is when it began, in hundredths of a second since boot.
	Start                    int64
	Threads                  int64
	CPU, System, ReapedCPU   int64
	Minor, Major             int64 // page faults
	ReapedMinor, ReapedMajor int64
	RSS                      int64
}

// These are the numbers that proc(5) gives to the fields of stat.
const (
	statParent       = 4
	statSession      = 6
	statFlags        = 9
	statMinor        = 10
	statReapedMinor  = 11
	statMajor        = 12
	statReapedMajor  = 13
	statUser         = 14
	statSystem       = 15
	statReapedUser   = 16
	statReapedSystem = 17
	statThreads      = 20
	statStart        = 22
	statRSS          = 24
	statIgnored      = 33
)

// ParseStat reads /proc/PID/stat.
func ParseStat(b []byte) (Stat, bool) {
	// A name can hold spaces and parentheses, so the fields start after the last one.
	nameEnd := bytes.LastIndexByte(b, ')')
	if nameEnd < 0 {
		return Stat{}, false
	}
	state, rest := field(b[nameEnd+1:])
	var f [statRSS + 1]int64
	if !columns(rest, f[statParent:]) {
		return Stat{}, false
	}
	if slices.Min(f[statFlags:statReapedSystem+1]) < 0 || f[statStart] < 0 {
		return Stat{}, false
	}
	const forkNoExec = 0x40
	const sigchld = 1 << (17 - 1)
	ignored, _ := Column(rest, statIgnored-statParent)
	return Stat{
		Zombie:          string(state) == "Z",
		Forked:          f[statFlags]&forkNoExec != 0,
		IgnoresChildren: ignored&sigchld != 0,
		Parent:          f[statParent],
		Session:         f[statSession],
		Start:           f[statStart],
		Threads:         f[statThreads],
		CPU:             (f[statUser] + f[statSystem]) * tick,
		System:          f[statSystem] * tick,
		ReapedCPU:       (f[statReapedUser] + f[statReapedSystem]) * tick,
		Minor:           f[statMinor],
		Major:           f[statMajor],
		ReapedMinor:     f[statReapedMinor],
		ReapedMajor:     f[statReapedMajor],
		RSS:             max(f[statRSS], 0) * pageSize,
	}, true
}

// parseName returns the process's name in /proc/PID/stat.
func parseName(b []byte) []byte {
	start := bytes.IndexByte(b, '(')
	end := bytes.LastIndexByte(b, ')')
	if start < 0 || end < start {
		return nil
	}
	return b[start+1 : end]
}

// ParseStatm returns resident bytes, and those of them that are file-backed
// or shared. A process that has exited has none, and gives false.
func ParseStatm(b []byte) (rss, file int64, ok bool) {
	const resident, shared = 1, 2
	var f [shared + 1]int64
	if !columns(b, f[:]) || f[resident] <= 0 || f[shared] < 0 {
		return 0, 0, false
	}
	return f[resident] * pageSize, f[shared] * pageSize, true
}

// Status is the memory in /proc/PID/status. Every kernel gives RSS. The others
// can be [Absent].
type Status struct {
	RSS int64
	// HighWater is the most that RSS has been.
	HighWater int64
	// Anon is the part of RSS that no file backs.
	Anon int64
	Swap int64
	// Hugetlb is in reserved huge pages, which are not part of RSS.
	Hugetlb int64
	// Threads is here too. Unlike stat, this file costs no more to read when there are many.
	Threads int64
}

// ParseStatus reads /proc/PID/status. A process that has exited gives false.
func ParseStatus(b []byte) (Status, bool) {
	get := func(key string) int64 {
		if n, ok := Keyed(b, key); ok {
			return n
		}
		return Absent
	}
	s := Status{
		RSS:       get("VmRSS:"),
		HighWater: get("VmHWM:"),
		Anon:      get("RssAnon:"),
		Swap:      get("VmSwap:"),
		Hugetlb:   get("HugetlbPages:"),
		Threads:   get("Threads:"),
	}
	return s, s.RSS > 0
}
