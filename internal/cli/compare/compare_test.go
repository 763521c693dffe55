package compare

import (
	"encoding/json"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/scope/scope/internal/render/gate"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// side has a run for each rate of tokens.
func side(rates ...float64) *Side {
	s := &Side{Path: "dir", Runs: len(rates)}
	for _, rate := range rates {
		s.runs = append(s.runs, &profile.Run{Total: profile.Group{WallS: 1}, Throughput: &profile.Throughput{OutputTokensPerS: &rate}})
	}
	return s
}

// gated compares two sides under a bare limit of 5%.
func gated(base, next *Side) *Comparison {
	c := Compare(base, next)
	testenv.Check(c.Gate(testenv.Must(gate.Parse("5%"))))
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
		got := gated(c.base, c.next)
		if got.Rows[0].Result != c.want || (got.Regressions != nil) != c.fails {
			t.Errorf("%s:\n%v", name, got.Summary())
		}
		if c.want == TooFew {
			testenv.Mentions(t, got.Notes, "too few runs")
		}
	}
	// Two of the 70 orders of four and four are as far apart.
	testenv.Near(t, "p", gated(side(5, 6, 7, 8), side(1, 2, 3, 4)).Rows[0].P, 2.0/70, 1e-12)
}

func TestZeroAndAbsentFigures(t *testing.T) {
	absent := side(1, 1, 1, 1)
	for _, run := range absent.runs {
		run.Throughput = nil
	}
	for _, pair := range [][2]*Side{{side(0, 0, 0, 0), side(0, 0, 0, 0)}, {side(0, 0, 0, 0), side(1, 2, 3, 4)}, {side(1, 2, 3, 4), absent}, {absent, side(1)}} {
		c := Compare(pair[0], pair[1])
		if err := c.Gate(testenv.Must(gate.Parse("5%"))); (err != nil) != (pair[1] == absent) {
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
	next.runs[0].Host.CPUModel = "other"
	next.runs[0].Model = &profile.Model{Path: "a/m.gguf"}
	next.runs[0].Window = &profile.Window{Measure: 5}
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
			n += len(gated(draw(100), draw(mean)).Regressions)
		}
		return n
	}
	unchanged := failures(100)
	slower := failures(85)
	if unchanged > 10 || slower < 190 {
		t.Errorf("of 200 pairs, it failed %d unchanged and %d that were 15%% slower", unchanged, slower)
	}
}

// ending gives each run of s those requests.
func ending(s *Side, requests profile.Requests) *Side {
	for _, run := range s.runs {
		run.Throughput.Requests = requests
	}
	return s
}

func TestNothingIsBetterWhenLessSucceeds(t *testing.T) {
	lostRuns := side(200, 201, 202, 203)
	lostRuns.Failed = 4
	for name, next := range map[string]*Side{
		"half fail":          ending(side(200, 201, 202, 203), profile.Requests{OK: 50, Failed: 50}),
		"one in ten fails":   ending(side(200, 201, 202, 203), profile.Requests{OK: 9, Failed: 1}),
		"half give up":       ending(side(200, 201, 202, 203), profile.Requests{OK: 50, Cancelled: 50}),
		"half are empty":     ending(side(200, 201, 202, 203), profile.Requests{OK: 50, Empty: 50}),
		"half the runs fail": lostRuns,
	} {
		t.Run(name, func(t *testing.T) {
			base := ending(side(100, 101, 102, 103), profile.Requests{OK: 10})
			for _, c := range []*Comparison{Compare(base, next), gated(base, next)} {
				out := c.Summary().String()
				if c.Rows[0].Result != Misleading || strings.Contains(out, "better") {
					t.Error(out)
				}
			}
			if gated(base, next).Regressions == nil {
				t.Error("the gate passed")
			}
		})
	}
}

func TestTheShareOfFailedRunsCounts(t *testing.T) {
	base := side(1, 1, 1, 1, 1, 1, 1, 1)
	next := side(1)
	base.Failed = 2
	next.Failed = 2
	testenv.Mentions(t, gated(base, next).Regressions, "2 of the new runs")
}

func TestANamedFigureGetsARow(t *testing.T) {
	base := side(1)
	next := side(1)
	base.runs[0].Throughput.TPOTMS = &profile.Dist{P95: 10}
	next.runs[0].Throughput.TPOTMS = &profile.Dist{P95: 15}
	c := Compare(base, next)
	testenv.Check(c.Gate(testenv.Must(gate.Parse("tpot_p95=10%,tokens_per_s=1%"))))
	last := c.Rows[len(c.Rows)-1]
	if len(c.Rows) != 3 || last.Figure != "tpot_p95_ms" || len(c.Regressions) != 1 {
		t.Fatal(c.Summary())
	}
	testenv.Near(t, "the change", last.Change, 0.5, 1e-12)
}
