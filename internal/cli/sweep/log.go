package sweep

import (
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

// logFile holds all that a case's command printed, unmasked. That may include keys
// and prompts, so only its owner may read it, and no line of it goes into another file.
const (
	logFile = "log.txt"
	logMode = 0o600
)

// createLog starts a new log in dir, and keeps the last one as log.txt.previous.
func createLog(dir string) (*os.File, error) {
	path := filepath.Join(dir, logFile)
	if info, err := os.Lstat(path); err == nil {
		if info.Mode().IsRegular() {
			_ = os.Chmod(path, logMode) // The first release let everyone read it.
		}
		if err := os.Rename(path, path+".previous"); err != nil {
			return nil, err
		}
	}
	// O_EXCL, because opening a file that exists would keep its mode.
	return os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY|os.O_APPEND, logMode)
}

// endOfLog returns the lines of a log's last 64 KiB, or none if it cannot be read.
func endOfLog(path string) []string {
	const most = 64 << 10
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer f.Close()
	_, _ = f.Seek(-most, io.SeekEnd) // This fails on a shorter log, which is read from its start.
	data, _ := io.ReadAll(io.LimitReader(f, most))
	return strings.FieldsFunc(string(data), func(r rune) bool { return r == '\n' || r == '\r' })
}

func lastLines(lines []string, n int) []string { return lines[max(len(lines)-n, 0):] }

var (
	// outOfMemoryPhrase is how allocators, CUDA, ROCm and the engines say it. A match
	// is stored, so it must consist of fixed words only.
	outOfMemoryPhrase = regexp.MustCompile(`(?i)(CUDA |HIP )?out of memory|OutOfMemory|OUT_OF_(DEVICE_|HOST_)?MEMORY|` +
		`bad_alloc|\bMemoryError|(cannot|can't) allocate memory|(failed|unable) to allocate|cudaMalloc failed|` +
		`ALLOC_FAILED|RESOURCE_EXHAUSTED|no available memory for the cache|insufficient memory`)
	// kvCacheTooSmall is vLLM's refusal to start. A healthy start prints its first words too.
	kvCacheTooSmall = regexp.MustCompile(`(?i)available KV cache memory\b.*\bincreas`)
	// harmless marks a line about an allocation that the program did without.
	harmless = regexp.MustCompile(`(?i)\bwarn(ing)?\b|^\S+ W |fall(ing)? ?back|retrying`)
)

// outOfMemoryIn returns the words in which a line says that memory ran out, or "".
func outOfMemoryIn(line string) (phrase string) {
	if kvCacheTooSmall.MatchString(line) {
		return "too little available KV cache memory"
	}
	for _, found := range outOfMemoryPhrase.FindAllString(line, -1) {
		if len(found) > len(phrase) {
			phrase = found
		}
	}
	return phrase
}

// saysOutOfMemory returns those words from the last fatal line near the end of a
// log. It need not be the very last line, since a long traceback can follow it.
func saysOutOfMemory(log []string) string {
	for _, line := range slices.Backward(lastLines(log, 200)) {
		if phrase := outOfMemoryIn(line); phrase != "" && !harmless.MatchString(line) {
			return phrase
		}
	}
	return ""
}
