// Package compare sets two lots of runs side by side: it is the work of "scope compare".
package compare

import (
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"

	"golang.org/x/perf/benchmath"

	"github.com/scope/scope/internal/render/figures"
	"github.com/scope/scope/profile"
)

// A Comparison is also the command's JSON: add to it, but never rename.
type Comparison struct {
	Schema   string    `json:"schema"`
	Base     *Side     `json:"base"`
	New      *Side     `json:"new"`
	Rows     []Row     `json:"rows"`
	Verdicts []Verdict `json:"verdicts"`
	Notes    []string  `json:"notes"`
	// Regressions are why a gate failed.
	Regressions []string `json:"regressions,omitempty"`
}

// A Row is one figure of one group.
type Row struct {
	Group  string  `json:"group"`
	Figure string  `json:"figure"`
	Base   *Sample `json:"base,omitzero"`
	New    *Sample `json:"new,omitzero"`
	// Change is that of the median, as a share of the base's.
	Change *float64 `json:"change,omitzero"`
	// P is that of the Mann-Whitney U test.
	P      *float64 `json:"p,omitzero"`
	Result Result   `json:"result"`

	kind figures.Kind
}

// Result says what a row shows.
type Result string

// The results.
const (
	Better  Result = "better"
	Worse   Result = "worse"
	Same    Result = "no clear change"
	TooFew  Result = "too few runs"
	OneSide Result = "on one side only"
)

// A Sample is a figure over the runs of one side.
type Sample struct {
	Runs   int     `json:"runs"`
	Median float64 `json:"median"`
	// Low and High bound the median with 95% confidence, which takes six runs.
	Low  *float64 `json:"low,omitzero"`
	High *float64 `json:"high,omitzero"`

	*benchmath.Sample `json:"-"`
}

// A Verdict is the cause that a group had most often on each side.
type Verdict struct {
	Group string `json:"group"`
	Base  string `json:"base,omitempty"`
	New   string `json:"new,omitempty"`
}

// Compare compares the figures of the runs that ended well.
func Compare(base, next *Side) *Comparison {
	c := &Comparison{Schema: "scope.compare/1", Base: base, New: next, Notes: notes(base, next)}
	groups := []string{profile.TotalName}
	seen := map[string]bool{}
	for _, run := range slices.Concat(base.runs, next.runs) {
		for _, name := range run.GroupNames() {
			if !seen[name] {
				groups, seen[name] = append(groups, name), true
			}
		}
	}
	for _, group := range groups {
		for _, k := range figures.Kinds(group) {
			if row := (Row{Group: group, Figure: k.Name, Base: base.sample(group, k), New: next.sample(group, k), kind: k}); row.Base != nil || row.New != nil {
				row.judge()
				c.Rows = append(c.Rows, row)
			}
		}
		c.Verdicts = append(c.Verdicts, Verdict{group, base.cause(group), next.cause(group)})
	}
	if slices.ContainsFunc(c.Rows, func(r Row) bool { return r.Result == TooFew }) {
		c.Notes = append(c.Notes, "there are too few runs to tell a change from noise: that takes 4 on each side, and 10 are better")
	}
	return c
}

func (r *Row) judge() {
	if r.Base == nil || r.New == nil {
		r.Result = OneSide
		return
	}
	if r.Base.Median > 0 {
		change := r.New.Median/r.Base.Median - 1
		r.Change = &change
	}
	test := benchmath.AssumeNothing.Compare(r.Base.Sample, r.New.Sample)
	// Even runs that do not overlap at all come about by chance in two of so many orders.
	orders, _ := new(big.Int).Binomial(int64(test.N1+test.N2), int64(test.N1)).Float64()
	if 2/orders > test.Alpha {
		r.Result = TooFew
		return
	}
	switch r.P = &test.P; {
	case !(test.P < test.Alpha) || r.New.Median == r.Base.Median:
		r.Result = Same
	case (r.New.Median > r.Base.Median) == r.kind.Higher:
		r.Result = Better
	default:
		r.Result = Worse
	}
}

// Gate sets Regressions to the steady figures that got worse by more than
// limit. It is an error if there was none to judge by.
func (c *Comparison) Gate(limit float64) error {
	if c.New.Failed > c.Base.Failed {
		c.Regressions = append(c.Regressions, fmt.Sprintf("%d of the new runs did not end well", c.New.Failed))
	}
	hasRate := slices.ContainsFunc(c.Rows, func(r Row) bool { return r.kind.Higher && r.Change != nil })
	if !hasRate && slices.ContainsFunc(c.Rows, func(r Row) bool { return r.Figure == "tokens_per_s" && r.New == nil }) {
		return fmt.Errorf("%s has tokens a second and %s has none, so its speed cannot be judged", c.Base.Path, c.New.Path)
	}
	judged := false
	for i := range c.Rows {
		r := &c.Rows[i]
		// With no tokens to count, speed is how long the run took.
		if r.Change == nil || (!r.kind.Steady && (hasRate || r.Group != profile.TotalName || r.Figure != "wall_s")) {
			continue
		}
		if judged = true; r.regressed(limit, c.shareOfRun(r.Group)) {
			line := fmt.Sprintf("%s of %s changed by %+.1f%%", r.Figure, r.Group, *r.Change*100)
			if r.Result == TooFew {
				line += ", though in too few runs to rule out noise"
			}
			c.Regressions = append(c.Regressions, line)
		}
	}
	if !judged && c.Regressions == nil {
		return fmt.Errorf("%s and %s have no figure in common to judge by", c.Base.Path, c.New.Path)
	}
	return nil
}

// regressed asks more of a row than the table does, since a gate tests several
// at once: it must still be worse after the base is given half of the limit.
func (r *Row) regressed(limit, shareOfRun float64) bool {
	sign := map[bool]float64{true: -1, false: 1}[r.kind.Higher]
	switch gap := math.Abs(r.New.Median - r.Base.Median); {
	case sign**r.Change <= limit, shareOfRun < 0.05:
		return false
	case strings.HasSuffix(r.Figure, "_bytes") && gap < 8<<20, strings.HasSuffix(r.Figure, "_ms") && gap < 1:
		return false // a process's own start-up, and a scheduler, vary by that much
	}
	eased := slices.Clone(r.Base.Values)
	for i := range eased {
		eased[i] *= 1 + sign*limit/2
	}
	if r.Result == TooFew { // then every new run must be worse than every old one
		return !slices.ContainsFunc(eased, func(old float64) bool {
			return slices.ContainsFunc(r.New.Values, func(v float64) bool { return sign*(v-old) <= 0 })
		})
	}
	test := benchmath.AssumeNothing.Compare(benchmath.NewSample(eased, r.Base.Thresholds), r.New.Sample)
	return r.Result == Worse && test.P < test.Alpha
}

// shareOfRun is the larger part of either side's first run that a group took.
func (c *Comparison) shareOfRun(group string) (share float64) {
	for _, run := range []*profile.Run{c.Base.runs[0], c.New.runs[0]} {
		if g := run.Group(group); g != nil && run.Total.WallS > 0 {
			share = max(share, g.WallS/run.Total.WallS)
		}
	}
	return share
}
