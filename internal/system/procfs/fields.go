package procfs

import "bytes"

// field cuts the first blank-separated word off b.
func field(b []byte) (word, rest []byte) {
	i := 0
	for i < len(b) && b[i] <= ' ' {
		i++
	}
	j := i
	for j < len(b) && b[j] > ' ' {
		j++
	}
	return b[i:j], b[j:]
}

func number(word []byte) (n int64, ok bool) {
	for _, c := range word {
		digit := int64(c - '0')
		if digit > 9 || n > (1<<63-1-digit)/10 {
			return 0, false
		}
		n = n*10 + digit
	}
	return n, len(word) > 0
}

// Column returns the i'th word of b, from 0, as a number that is not negative.
func Column(b []byte, i int) (int64, bool) {
	word, rest := field(b)
	for ; i > 0 && len(word) > 0; i-- {
		word, rest = field(rest)
	}
	return number(word)
}

// columns fills dst from the words of b. A word that is no number gives -1.
func columns(b []byte, dst []int64) (complete bool) {
	for i := range dst {
		var word []byte
		if word, b = field(b); len(word) == 0 {
			return false
		}
		var ok bool
		if dst[i], ok = number(word); !ok {
			dst[i] = -1
		}
	}
	return true
}

// Keyed returns the number on the line that starts with the word key, as in
// status, meminfo, vmstat and a cgroup's statistics. kB become bytes.
func Keyed(b []byte, key string) (int64, bool) {
	for from := 0; ; {
		i := bytes.Index(b[from:], []byte(key))
		if i < 0 || key == "" {
			return 0, false
		}
		i += from
		from = i + len(key)
		if (i > 0 && b[i-1] != '\n') || from == len(b) || b[from] > ' ' {
			continue
		}
		word, rest := field(b[from:])
		n, ok := number(word)
		if bytes.HasPrefix(rest, []byte(" kB")) {
			return n << 10, ok && n < 1<<53
		}
		return n, ok
	}
}
