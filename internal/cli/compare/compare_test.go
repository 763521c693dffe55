package compare

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

func side(rates ...float64) *Side {
	s := &Side{Path: "dir", Runs: len(rates)}
	for _, rate := range rates {
		s.runs = append(s.runs, &profile.Run{Total: profile.Group{WallS: 1}, Throughput: &profile.Throughput{OutputTokensPerS: &rate}})
	}
	return s
}

func gate(base, next *Side) *Comparison {
	c := Compare(base, next)
	testenv.Check(c.Gate(0.05))
	return c
}

func TestResults(t *testing.T) {
	for name, c := range map[string]struct {
		base, next *Side
		want       Result
		fails      bool
	}{
		"slower":               {side(100, 101, 102, 103), side(80, 81, 82, 83), Worse, true},
		"within the limit":     {side(100, 100.1, 100.2, 100.3), side(97, 97.1, 97.2, 97.3), Worse, false},
		"faster":               {side(80, 81, 82, 83), side(100, 101, 102, 103), Better, false},
		"noise":                {side(70, 100, 110, 130), side(60, 90, 95, 140), Same, false},
		"equal":                {side(1, 1, 1, 1), side(1, 1, 1, 1), Same, false},
		"one run, much slower": {side(100), side(50), TooFew, true},
		"few runs, noisy":      {side(80, 120), side(70, 90), TooFew, false},
	} {
		got := gate(c.base, c.next)
		if got.Rows[0].Result != c.want || (got.Regressions != nil) != c.fails {
			t.Errorf("%s:\n%v", name, got.Summary())
		}
		if c.want == TooFew {
			testenv.Mentions(t, got.Notes, "too few runs")
		}
	}
	// Two of the 70 orders of four and four are as far apart.
	testenv.Near(t, "p", gate(side(5, 6, 7, 8), side(1, 2, 3, 4)).Rows[0].P, 2.0/70, 1e-12)
}

func TestZeroAndAbsentFigures(t *testing.T) {
	absent := side(1, 1, 1, 1)
	for _, run := range absent.runs {
		run.Throughput = nil
	}
	for _, pair := range [][2]*Side{{side(0, 0, 0, 0), side(0, 0, 0, 0)}, {side(0, 0, 0, 0), side(1, 2, 3, 4)}, {side(1, 2, 3, 4), absent}, {absent, side(1)}} {
		c := Compare(pair[0], pair[1])
		if err := c.Gate(0.05); (err != nil) != (pair[1] == absent) {
			t.Errorf("%v, but only new runs without tokens are beyond judging", err)
		}
		out := string(testenv.Must(json.Marshal(c))) + c.Summary().String()
		if c.Regressions != nil || c.Rows[0].Change != nil || strings.Contains(out, "NaN") || strings.Contains(out, "Inf") {
			t.Error(out)
		}
	}
}

func TestSaysWhatDiffers(t *testing.T) {
	next := side(1)
	next.runs[0].Host.CPUModel, next.runs[0].Model, next.runs[0].Window = "other", &profile.Model{Path: "a/m.gguf"}, &profile.Window{Measure: 5}
	for _, what := range []string{"the machine differs", "against (m.gguf of 0 bytes)", "(none) against (0 + 5 of requests)"} {
		testenv.Mentions(t, Compare(side(1), next).Notes, what)
	}
}

func TestGateOnNoisyRuns(t *testing.T) {
	random := rand.New(rand.NewPCG(5, 6))
	failures := func(mean float64) (n int) {
		draw := func(mean float64) *Side {
			rates := make([]float64, 10)
			for i := range rates {
				rates[i] = mean * (1 + 0.05*random.NormFloat64())
			}
			return side(rates...)
		}
		for range 200 {
			n += len(gate(draw(100), draw(mean)).Regressions)
		}
		return n
	}
	if unchanged, slower := failures(100), failures(85); unchanged > 10 || slower < 190 {
		t.Errorf("of 200 pairs, it failed %d unchanged and %d that were 15%% slower", unchanged, slower)
	}
}
