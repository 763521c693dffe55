// Package fakegpu builds stand-ins for NVIDIA's library and nvidia-smi, and
// scripts what they report. The first library that a process loads stays, so
// each use needs a child process.
package fakegpu

import (
	_ "embed" // for the C source
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/scope/scope/internal/testkit/testenv"
)

// GoNVMLVersions are the oldest and newest go-nvml that scope is tested with.
var GoNVMLVersions = []string{"v0.12.9-0", "v0.13.5-0"}

//go:embed testdata/fake.c
var source string

// A Kind is something that can be built.
type Kind int

// What can be built.
const (
	NVML    Kind = iota
	OldNVML      // without newer drivers' functions
	SMI
)

// Env builds a stand-in, and returns the variables with which a child finds it
// and no real one.
func Env(t testing.TB, kind Kind) []string {
	t.Helper()
	testenv.Linux(t)
	dir := t.TempDir()
	build := func(flags ...string) {
		cc := exec.Command(testenv.Tool(t, "gcc"), append(flags, "-x", "c", "-")...)
		cc.Stdin, cc.Dir = strings.NewReader(source), dir
		if out, err := cc.CombinedOutput(); err != nil {
			t.Fatalf("building a fake GPU: %v\n%s", err, out)
		}
	}
	const library = "libnvidia-ml.so.1"
	switch kind {
	case NVML:
		build("-shared", "-fPIC", "-o", library)
	case OldNVML:
		build("-shared", "-fPIC", "-DOLD", "-o", library)
	case SMI:
		build("-DSMI", "-o", "nvidia-smi")
		testenv.Tree(dir, map[string]string{library: "hides a real one"})
	}
	return []string{"LD_LIBRARY_PATH=" + dir, "PATH=" + dir, "FAKE_GPU_STATE=" + filepath.Join(dir, "state")}
}

// A Card holds values by the keys that fake.c reads: memory, utilization,
// watts, fail_energy, sleep_memory and so on.
type Card map[string]int64

// A Machine is the state that the stand-ins in this process read.
type Machine struct{ cards []Card }

// NewMachine makes that many idle cards.
func NewMachine(cards int) *Machine {
	testenv.Check(os.Unsetenv("CUDA_VISIBLE_DEVICES"))
	m := &Machine{}
	for range cards {
		m.cards = append(m.cards, Card{"count": int64(cards), "memory": 1 << 20, "watts": 50, "lanes": 16, "since": time.Now().UnixNano()})
	}
	m.Set()
	return m
}

// Set changes the first cards, all at one moment.
func (m *Machine) Set(changes ...Card) {
	var state strings.Builder
	now := time.Now().UnixNano()
	for i, card := range m.cards {
		card["millijoules"] += card["watts"] * (now - card["since"]) / 1e6
		if card["since"] = now; i < len(changes) {
			maps.Copy(card, changes[i])
		}
		for key, value := range card {
			fmt.Fprintln(&state, i, key, value)
		}
	}
	path := os.Getenv("FAKE_GPU_STATE")
	// Renaming over a file makes ext4 write it out, which can take a while.
	next := fmt.Sprint(path, now)
	testenv.Check(os.WriteFile(next, []byte(state.String()), 0o644))
	testenv.Check(os.Symlink(next, path+".new"))
	testenv.Check(os.Rename(path+".new", path))
}

// Isolate runs t again in a child process that has the stand-in, and calls f
// there. Such tests mostly wait, so they run side by side.
func Isolate(t *testing.T, kind Kind, f func()) {
	t.Helper()
	if os.Getenv("FAKE_GPU_STATE") != "" {
		f()
		return
	}
	t.Parallel()
	testenv.Rerun(t, testenv.RerunCommand(t, Env(t, kind)...))
}
