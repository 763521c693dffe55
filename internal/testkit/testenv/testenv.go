// Package testenv gives tests what they need of the machine, or skips them
// with the reason.
package testenv

import (
	"flag"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"
)

// Update is the -update flag, with which tests rewrite their golden files.
var Update = flag.Bool("update", false, "rewrite golden files")

// Missing skips t for lack of something. Under SCOPE_TEST_ALL, which CI sets,
// it fails t instead, so that no test goes unrun there.
func Missing(t testing.TB, format string, args ...any) {
	t.Helper()
	if os.Getenv("SCOPE_TEST_ALL") != "" {
		t.Fatalf(format, args...)
	}
	t.Skipf(format, args...)
}

// Linux skips t on other systems.
func Linux(t testing.TB) {
	t.Helper()
	if runtime.GOOS != "linux" {
		t.Skip("needs Linux")
	}
}

// Slow skips a test that takes long, unless SCOPE_TEST_ALL is set.
func Slow(t testing.TB) {
	t.Helper()
	if os.Getenv("SCOPE_TEST_ALL") == "" {
		t.Skip("slow, or needs a quiet machine: set SCOPE_TEST_ALL=1 to run it")
	}
}

// NoRace skips a test of memory or speed, both of which the race detector distorts.
func NoRace(t testing.TB) {
	t.Helper()
	if Race {
		t.Skip("the race detector distorts what this measures")
	}
}

// Tool returns the path of a program on PATH.
func Tool(t testing.TB, name string) string {
	t.Helper()
	path, err := exec.LookPath(name)
	if err != nil {
		Missing(t, "needs %s on PATH", name)
	}
	return path
}

// LlamaLib returns the folder of llama.cpp's shared libraries.
func LlamaLib(t testing.TB) string {
	t.Helper()
	dir := os.Getenv("YZMA_LIB")
	if dir == "" {
		Missing(t, "needs llama.cpp: set YZMA_LIB to the folder of libllama")
	}
	return dir
}

const childVariable = "SCOPE_TEST_CHILD"

// Main is a TestMain that lets [Child] run the test binary as one of programs.
func Main(m *testing.M, programs map[string]func(args []string)) {
	if name := os.Getenv(childVariable); name != "" {
		programs[name](os.Args[1:])
		os.Exit(0)
	}
	os.Exit(m.Run())
}

// Child returns a command for one of Main's programs. It is killed with t.
func Child(t testing.TB, name string, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), Must(os.Executable()), args...)
	cmd.Env = append(os.Environ(), childVariable+"="+name, "GORACE=atexit_sleep_ms=0")
	return cmd
}

// Must is for set-up that has no reason to fail.
func Must[T any](v T, err error) T {
	Check(err)
	return v
}

// Check is Must for a call with no result.
func Check(err error) {
	if err != nil {
		panic(err)
	}
}

// Tree writes files, given by slash-separated path, under root, and returns root.
func Tree(root string, files map[string]string) string {
	for name, content := range files {
		path := filepath.Join(root, filepath.FromSlash(name))
		Check(os.MkdirAll(filepath.Dir(path), 0o755))
		Check(os.WriteFile(path, []byte(content), 0o644))
	}
	return root
}

// Golden compares got with the file at path.
func Golden(t testing.TB, path, got string) {
	t.Helper()
	if *Update {
		Check(os.WriteFile(path, []byte(got), 0o644))
	}
	want := strings.ReplaceAll(string(Must(os.ReadFile(path))), "\r\n", "\n")
	if got != want {
		t.Errorf("%s is out of date (go test -update rewrites it):\n%s", path, Diff(got, want))
	}
}

// Diff shows the first line in which two texts differ.
func Diff(got, want string) string {
	g := strings.Split(got+"\n(end)", "\n")
	w := strings.Split(want+"\n(end)", "\n")
	for i := range min(len(g), len(w)) {
		if g[i] != w[i] {
			return fmt.Sprintf("line %d:\n  got  %s\n  want %s", i+1, g[i], w[i])
		}
	}
	return ""
}

// Near fails t unless got is present and within tolerance of want.
func Near[N int64 | float64](t testing.TB, what string, got *N, want, tolerance float64) {
	t.Helper()
	if got == nil {
		t.Errorf("%s is absent, want %v", what, want)
	} else if !(math.Abs(float64(*got)-want) <= tolerance) {
		t.Errorf("%s = %v, want %v ± %v", what, *got, want, tolerance)
	}
}

// Absent fails t if a figure is present.
func Absent[T any](t testing.TB, what string, got *T) {
	t.Helper()
	if got != nil {
		t.Errorf("%s = %v, want it absent", what, *got)
	}
}

// Mentions fails t unless exactly one of the notes contains part.
func Mentions(t testing.TB, notes []string, part string) {
	t.Helper()
	n := 0
	for _, note := range notes {
		if strings.Contains(note, part) {
			n++
		}
	}
	if n != 1 {
		t.Errorf("%d notes mention %q, want 1: %q", n, part, notes)
	}
}

// RerunCommand returns a command that runs t alone, with more variables.
func RerunCommand(t testing.TB, env ...string) *exec.Cmd {
	t.Helper()
	pattern := "^" + strings.ReplaceAll(regexp.QuoteMeta(t.Name()), "/", "$/^") + "$"
	cmd := exec.CommandContext(t.Context(), Must(os.Executable()), "-test.run="+pattern, "-test.v")
	cmd.Env = append(append(os.Environ(), "GORACE=atexit_sleep_ms=0"), env...)
	return cmd
}

// Rerun runs a RerunCommand, and fails t unless it passes there.
func Rerun(t testing.TB, cmd *exec.Cmd) {
	t.Helper()
	out, err := cmd.CombinedOutput()
	t.Logf("%s", out)
	if err != nil || !strings.Contains(string(out), "--- PASS: "+t.Name()) {
		t.Errorf("in a child process: %v", err)
	}
}

// LiveHeap returns the bytes of Go's heap that survive a collection.
func LiveHeap() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}
