package figures

import (
	"slices"

	"github.com/scope/scope/profile"
)

// Groups returns "total", and then each group that any of the runs has.
func Groups(runs []*profile.Run) []string {
	names := []string{profile.TotalName}
	seen := map[string]bool{}
	for _, run := range runs {
		for _, name := range run.GroupNames() {
			if !seen[name] {
				seen[name] = true
				names = append(names, name)
			}
		}
	}
	return names
}

// Values returns the figure of a group in each of the runs that has it.
func (k Kind) Values(runs []*profile.Run, group string) (values []float64) {
	for _, run := range runs {
		g := run.Group(group)
		if g == nil {
			continue
		}
		if v := k.Of(run, g); v != nil && plausible(*v) {
			values = append(values, *v)
		}
	}
	return values
}

// plausible rules out what only a damaged file can hold. The ratio of two
// plausible values is always a finite number.
func plausible(v float64) bool { return v == 0 || (v > 1e-100 && v < 1e100) }

// Median returns the middle of values, which it sorts, or nil for none.
func Median(values []float64) *float64 {
	n := len(values)
	if n == 0 {
		return nil
	}
	slices.Sort(values)
	median := (values[(n-1)/2] + values[n/2]) / 2
	return &median
}

// Highest returns the higher of two figures, either of which may be absent.
func Highest[N int64 | float64](a, b *N) *N {
	if a == nil || (b != nil && *b > *a) {
		return b
	}
	return a
}

// quotient is absent if there is nothing to divide by.
func quotient(a int64, b float64) *float64 {
	if b <= 0 {
		return nil
	}
	q := float64(a) / b
	return &q
}

func float(n *int64) *float64 {
	if n == nil {
		return nil
	}
	f := float64(*n)
	return &f
}
