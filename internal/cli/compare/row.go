package compare

import (
	"math"
	"math/big"

	"golang.org/x/perf/benchmath"

	"github.com/scope/scope/internal/render/figures"
)

// A Row is one figure of one group.
type Row struct {
	Group  string  `json:"group"`
	Figure string  `json:"figure"`
	Base   *Sample `json:"base,omitzero"`
	New    *Sample `json:"new,omitzero"`
	// Change is that of the median, as a share of the base's.
	Change *float64 `json:"change,omitzero"`
	// P is the chance of such a change between sides that are really the same.
	P      *float64 `json:"p,omitzero"`
	Result Result   `json:"result"`

	kind figures.Kind
}

// Result says what a row shows.
type Result string

// The results.
const (
	Better     Result = "better"
	Worse      Result = "worse"
	Same       Result = "no clear change"
	TooFew     Result = "too few runs"
	OneSide    Result = "on one side only"
	Misleading Result = "not comparable" // it would be Better, but less succeeds
)

// A Sample is a figure over the runs of one side.
type Sample struct {
	Runs int `json:"runs"`
	// Median is the middle run's value. A share of the requests, such as errors,
	// is taken over the requests of all the runs instead.
	Median float64 `json:"median"`
	// Low and High bound the median with 95% confidence, which takes six runs.
	Low  *float64 `json:"low,omitzero"`
	High *float64 `json:"high,omitzero"`

	values   []float64
	requests figures.Fraction
}

// sample returns nil if none of the side's runs has the figure.
func (s *Side) sample(group string, kind figures.Kind) *Sample {
	values := kind.Values(s.runs, group)
	if values == nil {
		return nil
	}
	out := &Sample{Runs: len(values), values: values}
	if kind.Count != nil {
		out.requests = kind.Pool(s.runs)
		if out.requests.Whole <= 0 {
			return nil
		}
		out.Median = out.requests.Share()
		return out
	}
	summary := benchmath.AssumeNothing.Summary(newSample(values), 0.95)
	out.Median = summary.Center
	if !math.IsInf(summary.Lo, 0) && !math.IsInf(summary.Hi, 0) {
		out.Low = &summary.Lo
		out.High = &summary.Hi
	}
	return out
}

func newSample(values []float64) *benchmath.Sample {
	return benchmath.NewSample(values, &benchmath.DefaultThresholds)
}

func newRow(group string, kind figures.Kind, base, next *Side) Row {
	r := Row{Group: group, Figure: kind.Name, Base: base.sample(group, kind), New: next.sample(group, kind), kind: kind}
	if r.Base == nil || r.New == nil {
		r.Result = OneSide
		return r
	}
	if r.Base.Median > 0 {
		change := r.New.Median/r.Base.Median - 1
		r.Change = &change
	}
	r.P = r.chance()
	rose := r.New.Median > r.Base.Median
	switch {
	case r.P == nil:
		r.Result = TooFew
	case !significant(*r.P) || r.New.Median == r.Base.Median:
		r.Result = Same
	case rose == kind.Higher:
		r.Result = Better
	default:
		r.Result = Worse
	}
	return r
}

// chance tests a share by its requests, and any other figure by its runs.
func (r Row) chance() *float64 {
	if r.kind.Count == nil {
		return mannWhitney(r.Base.values, r.New.values)
	}
	p := r.Base.requests.P(r.New.requests)
	return &p
}

// fewerSucceed reports whether the row is a share of bad outcomes that has risen:
// by more than chance or, for errors, by more than one request in a hundred.
func (r Row) fewerSucceed() bool {
	if r.kind.Count == nil || r.Result == OneSide {
		return false
	}
	return r.Result == Worse || (r.Figure == figures.Errors.Name && r.New.Median-r.Base.Median > 0.01)
}

func significant(p float64) bool { return p < benchmath.DefaultThresholds.CompareAlpha }

// mannWhitney returns the p-value of the U test, or nil if there are too few
// values for any result to be significant.
func mannWhitney(a, b []float64) *float64 {
	// Even samples that do not overlap at all come about by chance in two of
	// the orders in which the values can stand.
	orders, _ := new(big.Int).Binomial(int64(len(a)+len(b)), int64(len(a))).Float64()
	if !significant(2 / orders) {
		return nil
	}
	p := benchmath.AssumeNothing.Compare(newSample(a), newSample(b)).P
	return &p
}

// differ is the test that a gate uses.
func differ(a, b []float64) (differs, decided bool) {
	p := mannWhitney(a, b)
	return p != nil && significant(*p), p != nil
}
