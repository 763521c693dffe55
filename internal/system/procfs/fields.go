package procfs

import (
	"bytes"
	"math"
)

// The parsers work on bytes in place, because they run at every tick and must
// not make garbage for the host program to collect.

// Absent stands for a number that a file does not hold.
const Absent = -1

// field cuts the first word off b. Blanks and line ends separate words.
func field(b []byte) (word, rest []byte) {
	start := 0
	for start < len(b) && b[start] <= ' ' {
		start++
	}
	end := start
	for end < len(b) && b[end] > ' ' {
		end++
	}
	return b[start:end], b[end:]
}

// number parses decimal digits. It refuses a sign, and a number that overflows.
func number(word []byte) (n int64, ok bool) {
	for _, c := range word {
		if c < '0' || c > '9' {
			return 0, false
		}
		digit := int64(c - '0')
		if n > (math.MaxInt64-digit)/10 {
			return 0, false
		}
		n = n*10 + digit
	}
	return n, len(word) > 0
}

// Column returns word i of b, counted from 0, as a number that is not negative.
func Column(b []byte, i int) (int64, bool) {
	word, rest := field(b)
	for ; i > 0 && len(word) > 0; i-- {
		word, rest = field(rest)
	}
	return number(word)
}

// columns fills dst from the words of b, and reports whether there were enough
// of them. A word that is not a number gives Absent.
func columns(b []byte, dst []int64) (complete bool) {
	for i := range dst {
		word, rest := field(b)
		if len(word) == 0 {
			return false
		}
		n, ok := number(word)
		if !ok {
			n = Absent
		}
		dst[i] = n
		b = rest
	}
	return true
}

// Keyed returns the number on the line that starts with the word key, as in
// status, meminfo, vmstat and a cgroup's statistics. It turns kB into bytes.
func Keyed(b []byte, key string) (int64, bool) {
	after, found := afterKey(b, key)
	if !found {
		return 0, false
	}
	word, unit := field(after)
	n, ok := number(word)
	if !bytes.HasPrefix(unit, []byte(" kB")) {
		return n, ok
	}
	if n > math.MaxInt64/1024 {
		return 0, false
	}
	return n * 1024, ok
}

// afterKey returns what follows key, where key is the whole first word of a line.
func afterKey(b []byte, key string) (after []byte, found bool) {
	if key == "" {
		return nil, false
	}
	for from := 0; ; {
		offset := bytes.Index(b[from:], []byte(key))
		if offset < 0 {
			return nil, false
		}
		start := from + offset
		end := start + len(key)
		startsLine := start == 0 || b[start-1] == '\n'
		endsWord := end < len(b) && b[end] <= ' '
		if startsLine && endsWord {
			return b[end:], true
		}
		from = end
	}
}
