package sweep

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/scope/scope/internal/testkit/testenv"
)

func TestSummaryTableAndPage(t *testing.T) {
	spec := mustParse(`{grid: {n: [1, 2, 4], status: ["<b>"]}, repeats: 3, command: [go]}`)
	s := &Sweep{Spec: spec, Options: Options{Dir: t.TempDir()}, results: map[*Case][]*Result{}}
	for i, rates := range [][]float64{{10, 900, 40}, {20, 20, 20}} {
		for repeat, rate := range rates {
			s.add(spec.Cases[i], &Result{Repeat: repeat + 1, Status: OK, Figures: map[string]float64{"tokens_per_s": rate}})
		}
	}
	// One repeat that ran out of memory outweighs one that did not.
	s.add(spec.Cases[2], &Result{Repeat: 1, Status: OK, Figures: map[string]float64{"tokens_per_s": 1000}})
	s.add(spec.Cases[2], &Result{Repeat: 2, Status: OutOfMemory, Reason: "=too big"})

	testenv.Check(testenv.Must(s.startCSV()).close())
	testenv.Check(s.writePage())
	read := func(name string) string { return string(testenv.Must(os.ReadFile(filepath.Join(s.Dir, name)))) }
	for output, parts := range map[string][]string{
		s.Summary().String(): {"2 of 3 cases ran", "the largest that fit: n=2,", "the fastest: n=1,", "at 40.0 tokens/s"},
		read(csvName):        {"case,n,grid.status,repeat,status,", ",'=too big\n"},
		read(pageFile):       {"--share: 100.0%", "--share: 50.0%", "&lt;b&gt;"},
	} {
		for _, part := range parts {
			if !strings.Contains(output, part) {
				t.Errorf("%q is missing from\n%.2000s", part, output)
			}
		}
	}
	if err := s.Err(); err != nil {
		t.Errorf("running out of memory failed the sweep: %v", err)
	}
}
