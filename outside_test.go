package scope_test

import (
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/scope/scope/internal/testkit/testenv"
)

const module = "github.com/scope/scope"

// goTool runs the go command in dir, and returns its output.
func goTool(t *testing.T, dir string, env []string, args ...string) string {
	t.Helper()
	cmd := exec.Command(testenv.Tool(t, "go"), args...)
	cmd.Dir = dir
	cmd.Env = append(os.Environ(), env...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("go %s with %v: %v\n%s", strings.Join(args, " "), env, err, &stderr)
	}
	return string(out)
}

// outsideModule writes a module that uses this one as the README says to.
func outsideModule(t *testing.T, files map[string]string) string {
	t.Helper()
	dir := testenv.Tree(t.TempDir(), files)
	goTool(t, dir, nil, "mod", "init", "example.com/outside")
	goTool(t, dir, nil, "mod", "edit", "-require", module+"@v0.0.0", "-replace", module+"="+testenv.Must(os.Getwd()))
	goTool(t, dir, nil, "mod", "tidy")
	return dir
}

func TestOutsideModuleBuilds(t *testing.T) {
	testenv.Slow(t)
	testenv.NoRace(t)
	dir := outsideModule(t, map[string]string{"main.go": `package main
import "` + module + `"
func main() { defer scope.Start("out").Stop(); scope.Phase("work").End() }`})
	for _, cgo := range []string{"0", "1"} {
		goTool(t, dir, []string{"CGO_ENABLED=" + cgo}, "run", ".")
		if g := load(t, dir+"/out").Groups["work"]; g.Memory.RSSPeakBytes == nil {
			t.Errorf("with CGO_ENABLED=%s the phase has no peak", cgo)
		}
	}
	for _, target := range []string{"darwin/arm64", "windows/amd64", "linux/arm64"} {
		goos, goarch, _ := strings.Cut(target, "/")
		goTool(t, dir, []string{"GOOS=" + goos, "GOARCH=" + goarch}, "build", "-o", os.DevNull, ".")
	}
}
