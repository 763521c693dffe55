// Package fakegpu builds stand-ins for NVIDIA's library and for nvidia-smi, and
// scripts what they report. It also lays out the files of AMD's driver.
//
// A test calls [Isolate] to get a process in which the stand-in is found, and
// then describes the cards with a [Machine]. The first library that a process
// loads stays loaded, which is why each use needs a process of its own.
package fakegpu

import (
	"embed"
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

//go:embed testdata
var sources embed.FS

// stateVariable names the file in which the stand-ins find the cards' state.
const stateVariable = "FAKE_GPU_STATE"

// A Kind is one of the stand-ins.
type Kind int

// The stand-ins.
const (
	NVML    Kind = iota
	OldNVML      // lacks the functions that newer drivers added
	SMI
)

// Env builds a stand-in. It returns the variables with which a child process
// finds it, and no real driver. The last of them names the state's file.
func Env(t testing.TB, kind Kind) []string {
	t.Helper()
	testenv.Linux(t)
	dir := t.TempDir()
	testenv.Check(os.CopyFS(dir, sources))
	compile := func(args ...string) {
		cc := exec.Command(testenv.Tool(t, "gcc"), args...)
		cc.Dir = dir
		if out, err := cc.CombinedOutput(); err != nil {
			t.Fatalf("building a fake GPU: %v\n%s", err, out)
		}
	}
	const library = "libnvidia-ml.so.1"
	switch kind {
	case NVML:
		compile("-shared", "-fPIC", "-o", library, "testdata/nvml.c")
	case OldNVML:
		compile("-shared", "-fPIC", "-DOLD", "-o", library, "testdata/nvml.c")
	case SMI:
		compile("-o", "nvidia-smi", "testdata/smi.c")
		testenv.Tree(dir, map[string]string{library: "This file cannot be loaded, and hides a real library."})
	}
	return []string{"LD_LIBRARY_PATH=" + dir, "PATH=" + dir, stateVariable + "=" + filepath.Join(dir, "state")}
}

// Isolate runs t again in a child process that has the stand-in, and calls f
// there. Such tests mostly wait, so they run side by side.
func Isolate(t *testing.T, kind Kind, f func()) {
	t.Helper()
	if os.Getenv(stateVariable) != "" {
		f()
		return
	}
	t.Parallel()
	testenv.Rerun(t, testenv.RerunCommand(t, Env(t, kind)...))
}

// A Card holds the values that the stand-ins read, by key.
//
// Gauges are "memory", "total" and "reserved" in bytes, "utilization" in percent,
// "watts", "reasons", "lanes", "pcie_kb" and "nvlink_kib". A process of ours is
// listed by "pid", "graphics_pid" or "mps_pid", with "pid_memory" bytes. Others
// are counted by "strangers" and "graphics_strangers". The keys "model",
// "display", "mig", "c2c" and "no_gpm" say what kind of card it is. The key
// "fail_CALL" makes a call return that code, and "sleep_CALL" delays it by so
// many milliseconds.
type Card map[string]int64

// The values of "model" that give a card the name of a real product.
const (
	GB10  = 10
	GH200 = 200
)

// A Machine is the state that the stand-ins in this process read.
type Machine struct{ cards []Card }

// NewMachine makes that many idle cards, and unsets the variables that would hide them.
func NewMachine(cards int) *Machine {
	for _, variable := range visibilityVariables {
		testenv.Check(os.Unsetenv(variable))
	}
	m := &Machine{}
	for range cards {
		m.cards = append(m.cards, Card{
			"count":  int64(cards),
			"memory": 1 << 20,
			"watts":  50,
			"lanes":  16,
			"since":  time.Now().UnixNano(),
		})
	}
	m.Set()
	return m
}

// Set changes the first cards, all at one moment. Other keys keep their values.
func (m *Machine) Set(changes ...Card) {
	var state strings.Builder
	now := time.Now().UnixNano()
	for i, card := range m.cards {
		// The energy counter is brought up to date before the power changes.
		card["millijoules"] += card["watts"] * (now - card["since"]) / 1e6
		card["since"] = now
		if i < len(changes) {
			maps.Copy(card, changes[i])
		}
		for key, value := range card {
			fmt.Fprintln(&state, i, key, value)
		}
	}
	// A reader must never see half a state, so a link is swapped. Renaming the
	// file itself would make ext4 write it out, which can take a while.
	path := os.Getenv(stateVariable)
	next := fmt.Sprint(path, now)
	testenv.Check(os.WriteFile(next, []byte(state.String()), 0o644))
	testenv.Check(os.Symlink(next, path+".new"))
	testenv.Check(os.Rename(path+".new", path))
}

var visibilityVariables = []string{"CUDA_VISIBLE_DEVICES", "HIP_VISIBLE_DEVICES", "ROCR_VISIBLE_DEVICES", "CUDA_DEVICE_ORDER"}

// SetVisible sets the variables that choose cards, such as "HIP_VISIBLE_DEVICES=1",
// for the rest of the test. It unsets those that it is not given.
func SetVisible(t *testing.T, settings ...string) {
	t.Helper()
	for _, variable := range visibilityVariables {
		t.Setenv(variable, "") // This has it restored when the test ends.
		testenv.Check(os.Unsetenv(variable))
	}
	for _, setting := range settings {
		variable, value, _ := strings.Cut(setting, "=")
		t.Setenv(variable, value)
	}
}
