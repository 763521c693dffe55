package scope_test

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/scope/scope/internal/testkit/fakegpu"
	"github.com/scope/scope/internal/testkit/testenv"
)

// profiledWork is the body of each program below. It profiles into ./out.
const profiledWork = `
	defer scope.Start("out").Stop()
	scope.Phase("work").End()
`

// linkedPrograms are the files of a module outside this one, as a user would write it.
var linkedPrograms = map[string]string{
	// This is built as a program, and as a plugin.
	"plain/main.go": `package main

import "` + module + `"

func Run() {` + profiledWork + `}

func main() { Run() }`,

	"opener/main.go": `package main

import (
	"os"
	"plugin"

	_ "` + module + `"
)

func main() {
	p, err := plugin.Open(os.Args[1])
	if err != nil {
		panic(err)
	}
	run, _ := p.Lookup("Run")
	run.(func())()
}`,

	"shared/main.go": `package main

import "C"
import "` + module + `"

//export Run
func Run() {` + profiledWork + `}

func main() {}`,

	// This is C. Under a name ending in .c, Go would try to build it.
	"loader.txt": `#include <dlfcn.h>

int main(int argc, char **argv) {
	void (*run)(void) = dlsym(dlopen(argv[1], RTLD_NOW), "Run");
	run();
}`,

	// This one uses go-nvml itself, before and after scope does.
	"beside/main.go": `package main

import (
	"os"

	"github.com/NVIDIA/go-nvml/pkg/nvml"
	"` + module + `"
)

func useNVML() {
	code := nvml.Init()
	if code != nvml.SUCCESS {
		if os.Getenv("FAKE_GPU_STATE") != "" {
			panic(code)
		}
		return
	}
	defer nvml.Shutdown()
	if n, _ := nvml.DeviceGetCount(); n != 1 || code.Error() != "fake success" {
		panic("the program's own calls went wrong")
	}
}

func main() {
	useNVML()` + profiledWork + `	useNVML()
}`,
}

// A linkMode is one way of building a program that imports scope.
type linkMode struct {
	name string
	flag string
	// pkg is what to build, if not ./plain.
	pkg string
	// loader is the program that loads what was built, if it is a library.
	loader string
	// note is why NVML is not used, if it is not.
	note string
}

var linkModes = []linkMode{
	{name: "default"},
	{name: "PIE", flag: "-buildmode=pie"},
	{name: "bind-now", flag: "-ldflags=-extldflags=-Wl,-z,now"},
	{name: "gold", flag: "-ldflags=-extldflags=-fuse-ld=gold"},
	{name: "static", flag: "-ldflags=-extldflags=-static", note: "a static binary cannot load NVML"},
	{name: "nonvml", flag: "-tags=nonvml", note: "this build has no NVML"},
	{name: "plugin", flag: "-buildmode=plugin", loader: "open"},
	{name: "c-shared", flag: "-buildmode=c-shared", pkg: "./shared", loader: "load"},
	{name: "beside", pkg: "./beside"},
}

func TestEveryWayOfLinking(t *testing.T) {
	testenv.Slow(t)
	testenv.NoRace(t)
	withLibrary := fakegpu.Env(t, fakegpu.NVML)
	t.Setenv("FAKE_GPU_STATE", strings.TrimPrefix(withLibrary[2], "FAKE_GPU_STATE="))
	fakegpu.NewMachine(1)
	withoutLibrary := []string{"FAKE_GPU_STATE=", "PATH="}

	for i, version := range fakegpu.GoNVMLVersions {
		dir := outsideModule(t, linkedPrograms)
		goTool(t, dir, nil, "get", "github.com/NVIDIA/go-nvml@"+version)
		goTool(t, dir, nil, "build", "-o", "open", "./opener")
		testenv.Must(exec.Command("gcc", "-x", "c", filepath.Join(dir, "loader.txt"), "-o", filepath.Join(dir, "load")).Output())

		for _, mode := range linkModes {
			t.Run(version+" "+mode.name, func(t *testing.T) {
				command, warnings := mode.build(t, dir)
				// The go-nvml that scope asks for must build silently. But glibc
				// warns of dlopen in any static link.
				if warnings != "" && i == 0 && mode.name != "static" {
					t.Errorf("go build printed:\n%s", warnings)
				}
				mode.check(t, command, withoutLibrary, 0)
				mode.check(t, command, withLibrary, 1)
			})
		}
	}
}

// build returns the command that runs the program, and what the build printed.
// The build cache replays warnings, so they are seen each time.
func (m linkMode) build(t *testing.T, dir string) (command []string, warnings string) {
	t.Helper()
	binary := filepath.Join(t.TempDir(), "program")
	args := []string{"build", "-o", binary}
	if m.flag != "" {
		args = append(args, m.flag)
	}
	cmd := exec.Command("go", append(args, cmp.Or(m.pkg, "./plain"))...)
	cmd.Dir = dir
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("go build: %v\n%s", err, out)
	}
	if m.loader != "" {
		return []string{filepath.Join(dir, m.loader), binary}, string(out)
	}
	return []string{binary}, string(out)
}

// check runs the program with every symbol bound at start-up, and reads its profile.
func (m linkMode) check(t *testing.T, command, env []string, cards int) {
	t.Helper()
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir = t.TempDir()
	cmd.Env = slices.Concat(os.Environ(), []string{"LD_BIND_NOW=1"}, env)
	if out, err := cmd.CombinedOutput(); err != nil {
		t.Fatalf("with %d cards: %v\n%s", cards, err, out)
	}
	run := load(t, filepath.Join(cmd.Dir, "out"))
	if m.note != "" {
		testenv.Mentions(t, run.Notes, m.note)
		return
	}
	if len(run.Total.GPUs) != cards || run.Groups["work"] == nil {
		t.Errorf("want %d cards:\n%v", cards, run)
	}
	if notes := strings.Join(run.Notes, "\n"); strings.Contains(notes, "NVML error") {
		t.Errorf("the driver refused a call:\n%s", notes)
	}
}
