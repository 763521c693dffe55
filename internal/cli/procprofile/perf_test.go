package procprofile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/scope/scope/profile"
)

func TestSamplesGoToThePhasesThatWereOpen(t *testing.T) {
	const script = ` 100.500000:  7f49 read (/lib/libc.so)
 101.500000:  7f4a dot(int, float) (/lib/libggml.so)
 101.750000:  7f4b [unknown] (/lib/libblas.so)
a warning of perf's own
 103.000000:  7f49 read (/lib/libc.so)
`
	phases := []profile.Phase{
		{Group: "load", StartS: 0, EndS: 1},
		{Group: "request", StartS: 1, EndS: 2},
		{Group: "request", StartS: 1.6, EndS: 3},
	}
	got := fmt.Sprint(countSamples(strings.NewReader(script), phases, 100))
	const want = "map[load:map[read:1] request:map[(libblas.so):1 dot(int, float):1] total:map[(libblas.so):1 dot(int, float):1 read:2]]"
	if got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func FuzzParseSample(f *testing.F) {
	f.Add(" 6972.939621:  7f49 f (int) (/lib/c.so)")
	f.Fuzz(func(t *testing.T, line string) {
		if _, function, ok := parseSample(line); !ok && function != "" {
			t.Errorf("a line that was refused gave %q", function)
		}
	})
}
