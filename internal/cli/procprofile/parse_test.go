package procprofile

import (
	"fmt"
	"strings"
	"testing"

	"github.com/scope/scope/phase"
)

func TestBenchTokens(t *testing.T) {
	for args, want := range map[string]int{"b -m x": 512, "b -p 64 -n 8": 64, "b -p 1,2": 0, "b -p 1 -p 2": 0, "b -pg 4,4": 0} {
		if got := benchTokens(strings.Fields(args), 512, "-p"); got != want {
			t.Errorf("%s: got %d, want %d", args, got, want)
		}
	}
}

func FuzzParsers(f *testing.F) {
	f.Add(" 6972.939621:  7f49 f (int) (/lib/c.so)", uint8(9))
	f.Add(`{"event":"request","id":"a","t":1}`+"\n"+`{"event":"token","id":"a"}`+"\r\n"+`{"event":"end","id":"a"}`+"\nload\n{\"tokens\":2}", uint8(5))
	f.Fuzz(func(t *testing.T, input string, cut uint8) {
		parseSample(input)
		remote := phase.NewRecorder(nil).NewRemote()
		read := func(pieces ...string) (got []string) {
			l := lines{each: func(line []byte, _ bool) { got, _ = append(got, string(line)), remote.Apply(line) }}
			for _, piece := range pieces {
				l.add([]byte(piece))
			}
			l.flush()
			return got
		}
		i := min(int(cut), len(input))
		if whole, split := read(input), read(input[:i], input[i:]); fmt.Sprintf("%q", whole) != fmt.Sprintf("%q", split) {
			t.Errorf("whole: %q, split: %q", whole, split)
		}
	})
}
