package scope_test

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/scope/scope/internal/testkit/fakegpu"
	"github.com/scope/scope/internal/testkit/testenv"
)

// The outside module's programs. Each profiles into ./out.
var linkedPrograms = map[string]string{
	"plain/main.go": `package main
import "` + module + `"
func Run() { defer scope.Start("out").Stop(); scope.Phase("work").End() }
func main() { Run() }`,
	"opener/main.go": `package main
import ("os"; "plugin"; _ "` + module + `")
func main() {
	p, err := plugin.Open(os.Args[1])
	if err != nil { panic(err) }
	run, _ := p.Lookup("Run")
	run.(func())()
}`,
	"shared/main.go": `package main
import "C"
import "` + module + `"
//export Run
func Run() { defer scope.Start("out").Stop(); scope.Phase("work").End() }
func main() {}`,
	"loader.txt": `#include <dlfcn.h>
int main(int argc, char **argv) { ((void (*)(void))dlsym(dlopen(argv[1], RTLD_NOW), "Run"))(); }`,
	"beside/main.go": `package main
import ("os"; "github.com/NVIDIA/go-nvml/pkg/nvml"; "` + module + `")
func use() {
	if code := nvml.Init(); code == nvml.SUCCESS {
		defer nvml.Shutdown()
		if n, _ := nvml.DeviceGetCount(); n != 1 || code.Error() != "fake success" { panic("the host's own calls went wrong") }
	} else if os.Getenv("FAKE_GPU_STATE") != "" { panic(code) }
}
func main() { use(); defer scope.Start("out").Stop(); use(); scope.Phase("work").End() }`,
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
		testenv.Must(exec.Command("gcc", "-x", "c", filepath.Join(dir, "loader.txt"), "-o", filepath.Join(dir, "load")).Output())
		goTool(t, dir, nil, "build", "-o", "open", "./opener")
		for name, c := range map[string]struct{ flags, pkg, host, note string }{
			"default":  {},
			"PIE":      {flags: "-buildmode=pie"},
			"bind-now": {flags: "-ldflags=-extldflags=-Wl,-z,now"},
			"gold":     {flags: "-ldflags=-extldflags=-fuse-ld=gold"},
			"static":   {flags: "-ldflags=-extldflags=-static", note: "a static binary cannot load NVML"},
			"nonvml":   {flags: "-tags=nonvml", note: "this build has no NVML"},
			"plugin":   {flags: "-buildmode=plugin", host: "open"},
			"c-shared": {flags: "-buildmode=c-shared", pkg: "./shared", host: "load"},
			"beside":   {pkg: "./beside"},
		} {
			t.Run(version+" "+name, func(t *testing.T) {
				binary := filepath.Join(t.TempDir(), "program")
				build := exec.Command("go", "build", cmp.Or(c.flags, "-a=false"), "-o", binary, cmp.Or(c.pkg, "./plain"))
				build.Dir = dir
				// The build cache replays warnings. glibc warns of dlopen in any static link.
				if out, err := build.CombinedOutput(); err != nil || (len(out) > 0 && i == 0 && name != "static") {
					t.Fatalf("go build: %v\n%s", err, out)
				}
				for cards, env := range [][]string{withoutLibrary, withLibrary} {
					cmd := exec.Command(binary)
					if c.host != "" {
						cmd = exec.Command(filepath.Join(dir, c.host), binary)
					}
					cmd.Dir, cmd.Env = t.TempDir(), append(append(os.Environ(), "LD_BIND_NOW=1"), env...)
					if out, err := cmd.CombinedOutput(); err != nil {
						t.Fatalf("with %d cards: %v\n%s", cards, err, out)
					}
					run := load(t, filepath.Join(cmd.Dir, "out"))
					if c.note != "" {
						testenv.Mentions(t, run.Notes, c.note)
					} else if len(run.Total.GPUs) != cards || run.Groups["work"] == nil {
						t.Errorf("want %d cards:\n%v", cards, run)
					}
				}
			})
		}
	}
}
