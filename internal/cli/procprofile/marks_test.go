package procprofile

import (
	"strings"
	"testing"
)

func TestBenchTokens(t *testing.T) {
	for args, want := range map[string]int{"b -m x": 512, "b -p 64 -n 8": 64, "b -p 1,2": 0, "b -p 1 -p 2": 0, "b -pg 4,4": 0} {
		if got := benchTokens(strings.Fields(args), 512, "-p"); got != want {
			t.Errorf("%s: got %d, want %d", args, got, want)
		}
	}
}
