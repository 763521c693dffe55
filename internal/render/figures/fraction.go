package figures

import (
	"math"

	"github.com/scope/scope/profile"
)

// A Fraction is a number of requests out of a larger number.
type Fraction struct{ Part, Whole int64 }

// Pool adds up one of the [Outcomes] over runs. A median over the runs would
// not do: it is 0 even if every request failed in two runs out of five.
func (k Kind) Pool(runs []*profile.Run) (f Fraction) {
	for _, run := range runs {
		part, whole := k.Count(requests(run).Requests)
		f.Part += part
		f.Whole += whole
	}
	return f
}

// Share returns the fraction as a number from 0 to 1. Whole must be above 0.
func (f Fraction) Share() float64 { return float64(f.Part) / float64(f.Whole) }

// P returns the chance that two fractions would differ as much as these do if
// each request had the same odds, by the two-sided z-test of two proportions.
func (f Fraction) P(o Fraction) float64 {
	both := Fraction{f.Part + o.Part, f.Whole + o.Whole}.Share()
	variance := both * (1 - both) * (1/float64(f.Whole) + 1/float64(o.Whole))
	if !(variance > 0) {
		return 1 // Every request ended the same way.
	}
	return math.Erfc(math.Abs(f.Share()-o.Share()) / math.Sqrt(2*variance))
}

// Differs reports whether chance alone is unlikely to explain the difference.
func (f Fraction) Differs(o Fraction) bool { return f.P(o) < 0.05 }
