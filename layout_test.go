package scope_test

import (
	"go/parser"
	"go/token"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/scope/scope/internal/testkit/testenv"
)

// layers lists the folders from the bottom up. A package may import from its
// own row and from the rows before it. CONTRIBUTING.md describes each row.
var layers = [][]string{
	{"internal/text", "internal/mask", "internal/guard", "internal/series", "internal/summary", "profile"},
	{"internal/system", "internal/format"},
	{"analyze", "diagnose", "phase", "sampler", "gpu"},
	{"internal/store"},
	{"internal/render"},
	{"internal/session"},
	{".", "scopehttp", "scopetest"},
	{"internal/cli", "cmd"},
	{"internal/testkit"},
}

// publicOnly lists the folders that must manage with what any user can import.
var publicOnly = []string{"scopeprom", "scopeotel", "examples", "bench"}

// within reports whether pkg is the folder or lies beneath it.
func within(pkg, folder string) bool { return pkg == folder || strings.HasPrefix(pkg, folder+"/") }

func withinAny(pkg string, folders []string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return within(pkg, folder) })
}

func layerOf(pkg string) int {
	return slices.IndexFunc(layers, func(row []string) bool { return withinAny(pkg, row) })
}

// A dependency is one import of a package of this repository.
type dependency struct{ file, from, to string }

// dependencies parses the source, so that it sees every module and every build tag.
func dependencies(t *testing.T) []dependency {
	t.Helper()
	var found []dependency
	err := filepath.WalkDir(".", func(file string, _ fs.DirEntry, err error) error {
		if err != nil || !strings.HasSuffix(file, ".go") {
			return err
		}
		parsed, err := parser.ParseFile(token.NewFileSet(), file, nil, parser.ImportsOnly)
		if err != nil {
			return err
		}
		file = filepath.ToSlash(file)
		for _, spec := range parsed.Imports {
			imported := testenv.Must(strconv.Unquote(spec.Path.Value))
			if within(imported, module) {
				to := path.Join(".", strings.TrimPrefix(imported, module))
				found = append(found, dependency{file, path.Dir(file), to})
			}
		}
		return nil
	})
	if err != nil || len(found) == 0 {
		t.Fatalf("found %d imports: %v", len(found), err)
	}
	return found
}

func TestImportGraph(t *testing.T) {
	// These meet only through records, which is why a replay equals the live run.
	apart := []string{"analyze", "diagnose", "phase", "sampler"}
	for _, d := range dependencies(t) {
		isTest := strings.HasSuffix(d.file, "_test.go")
		switch {
		case isTest && within(d.from, "examples"):
			// The examples' tests need real engines from the test kit.
		case withinAny(d.from, publicOnly):
			if within(d.to, "internal") {
				t.Errorf("%s imports %s, which users cannot", d.file, d.to)
			}
		case isTest:
		case layerOf(d.from) < 0:
			t.Errorf("%s is in no layer", d.from)
		case layerOf(d.to) > layerOf(d.from):
			t.Errorf("%s imports %s, which is in a higher layer", d.file, d.to)
		case slices.Contains(apart, d.from) && slices.Contains(apart, d.to):
			t.Errorf("%s imports %s, but the two may share only records", d.file, d.to)
		case d.from == "internal/store" && slices.Contains(apart, d.to):
			t.Errorf("%s imports %s: the store holds files, and replay gives them meaning", d.file, d.to)
		}
	}
}

func TestInternalHasFewEntries(t *testing.T) {
	entries := testenv.Must(os.ReadDir("internal"))
	if len(entries) > 12 {
		t.Errorf("internal has %d entries; put the new one in the folder for its role", len(entries))
	}
}

func TestImportsStayLight(t *testing.T) {
	dependsOn := func(pkg string) []string { return strings.Fields(goTool(t, ".", nil, "list", "-deps", pkg)) }
	for _, pkg := range []string{"./profile", "./phase", "./analyze", "./diagnose"} {
		for _, dep := range dependsOn(pkg) {
			host, _, _ := strings.Cut(dep, "/")
			if strings.Contains(host, ".") && !within(dep, module) {
				t.Errorf("%s depends on %s, which is outside the standard library", pkg, dep)
			}
		}
	}
	heavy := []string{"net/http", "html/template", "testing", "github.com/spf13/cobra", "github.com/prometheus/common/expfmt"}
	for _, dep := range dependsOn(".") {
		if slices.Contains(heavy, dep) {
			t.Errorf("the root package depends on %s", dep)
		}
	}
}
