package gate

import (
	"fmt"
	"math"
	"slices"

	"github.com/scope/scope/internal/render/figures"
)

// A pair is one figure's value in each run of both sides, with its limit. A side
// that lacks the figure is nil. The methods other than hasRatio need both sides.
type pair struct {
	Limit
	base, next []float64
}

func (t *trial) pair(limit Limit) pair {
	return pair{Limit: limit, base: limit.Kind.Values(t.base, limit.Group), next: limit.Kind.Values(t.next, limit.Group)}
}

func (p pair) medians() (base, next float64) {
	return *figures.Median(p.base), *figures.Median(p.next)
}

// hasRatio reports whether the new median can be given as a multiple of the base's.
func (p pair) hasRatio() bool {
	return p.base != nil && p.next != nil && *figures.Median(p.base) > 0
}

// difference returns how far apart the medians are, in the figure's unit.
func (p pair) difference() float64 {
	base, next := p.medians()
	return math.Abs(next - base)
}

// worsening returns how much worse the new median is, as a share of the base's.
// It is negative for an improvement, and infinite for any change from zero.
func (p pair) worsening() float64 {
	base, next := p.medians()
	switch {
	case base == next:
		return 0
	case p.Kind.Higher:
		return 1 - next/base
	}
	return next/base - 1
}

// easedBase returns the base's values, each made worse by half of the limit.
func (p pair) easedBase() []float64 {
	factor := 1 + p.Share/2
	if p.Kind.Higher {
		factor = 1 - p.Share/2
	}
	eased := make([]float64, len(p.base))
	for i, v := range p.base {
		eased[i] = v * factor
	}
	return eased
}

// allWorseThan reports whether even the best new value is worse than all the others.
func (p pair) allWorseThan(others []float64) bool {
	if p.Kind.Higher {
		return slices.Max(p.next) < slices.Min(others)
	}
	return slices.Min(p.next) > slices.Max(others)
}

// describe says how the figure changed.
func (p pair) describe() string {
	base, next := p.medians()
	values := fmt.Sprintf("from %s to %s", p.Kind.Format(base), p.Kind.Format(next))
	if base == 0 {
		return fmt.Sprintf("%v changed %s", p.Limit, values)
	}
	return fmt.Sprintf("%v changed by %+.1f%% (%s)", p.Limit, (next/base-1)*100, values)
}
