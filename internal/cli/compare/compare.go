// Package compare sets two lots of runs side by side. It is the work of "scope compare".
//
// Each lot is a [Side]: the base, and the new. A side is one run, repeats of a
// run, or a stretch of time within a run. [Compare] makes a [Row] for each figure
// of package figures and says whether it changed by more than noise.
// [Comparison.Gate] then holds the rows to the user's limits, through package gate.
package compare

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/scope/scope/internal/render/figures"
	"github.com/scope/scope/internal/render/gate"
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
	// Regressions are the figures that broke a gate's limits.
	Regressions []string `json:"regressions,omitempty"`
	// Unjudged are the figures that a gate needed and could not check.
	Unjudged []string `json:"unjudged,omitempty"`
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
	for _, group := range figures.Groups(slices.Concat(base.runs, next.runs)) {
		for _, kind := range figures.Kinds(group) {
			c.addRow(group, kind)
		}
		if group == profile.TotalName {
			c.addOutcomes()
		}
		c.Verdicts = append(c.Verdicts, Verdict{Group: group, Base: base.cause(group), New: next.cause(group)})
	}
	if slices.ContainsFunc(c.Rows, func(r Row) bool { return r.Result == TooFew }) {
		c.Notes = append(c.Notes, c.tooFewNote())
	}
	if c.moreRunsFailed() || slices.ContainsFunc(c.Rows, Row.fewerSucceed) {
		c.withholdPraise()
	}
	return c
}

// tooFewNote says what to do about rows that could not be tested.
func (c *Comparison) tooFewNote() string {
	if c.Base.Stretch != nil && c.Base.Runs == 1 {
		return "a stretch counts as one run, which cannot tell a change from noise; to see the usual noise, compare two earlier stretches"
	}
	return "there are too few runs to tell a change from noise: that takes at least 4 on each side, and ideally 10"
}

// addRow adds a figure, if either side has it.
func (c *Comparison) addRow(group string, kind figures.Kind) {
	row := newRow(group, kind, c.Base, c.New)
	if (row.Base != nil || row.New != nil) && c.unusable(kind) == "" {
		c.Rows = append(c.Rows, row)
	}
}

// addOutcomes always shows errors, and the other outcomes if any request had them.
func (c *Comparison) addOutcomes() {
	for _, kind := range figures.Outcomes {
		if kind.Name == figures.Errors.Name || kind.Pool(c.Base.runs).Part+kind.Pool(c.New.runs).Part > 0 {
			c.addRow(profile.TotalName, kind)
		}
	}
}

// unusable returns why a figure says nothing about these two sides, or "".
func (c *Comparison) unusable(kind figures.Kind) string {
	if kind.Cumulative && (c.Base.Stretch != nil || c.New.Stretch != nil) {
		return "it grows with the length of a stretch"
	}
	return ""
}

// moreRunsFailed reports whether the new side lost more of its runs, by number or by share.
func (c *Comparison) moreRunsFailed() bool {
	return c.New.Failed > c.Base.Failed || c.New.Failed*c.Base.Runs > c.Base.Failed*c.New.Runs
}

// withholdPraise is for a new side on which less succeeds. Its figures describe
// only the work that survived, on a machine with less to do.
func (c *Comparison) withholdPraise() {
	const note = "less succeeds on the new side, and figures leave out what failed, so none counts as an improvement"
	for i := range c.Rows {
		if c.Rows[i].Result == Better {
			c.Rows[i].Result = Misleading
		}
	}
	if !slices.Contains(c.Notes, note) {
		c.Notes = append(c.Notes, note)
	}
}

// Gate holds the new side to g's limits, and sets Regressions and Unjudged. It
// returns an error if anything is unjudged.
func (c *Comparison) Gate(g *gate.Gate) error {
	for _, limit := range g.Named {
		shown := slices.ContainsFunc(c.Rows, func(r Row) bool { return r.Group == limit.Group && r.Figure == limit.Kind.Name })
		if !shown {
			c.addRow(limit.Group, limit.Kind)
		}
	}
	if c.moreRunsFailed() {
		c.Regressions = append(c.Regressions, fmt.Sprintf("%d of the new runs did not end well", c.New.Failed))
	}

	g.Test = differ
	g.Unusable = c.unusable
	verdict := g.Judge(c.Base.runs, c.New.runs)
	c.Regressions = append(c.Regressions, verdict.Regressions...)
	c.Unjudged = verdict.Unjudged
	c.Notes = append(c.Notes, verdict.Notes...)
	if verdict.FewerSucceed || c.moreRunsFailed() || slices.ContainsFunc(c.Rows, Row.fewerSucceed) {
		c.withholdPraise()
	}
	if c.Unjudged != nil {
		return errors.New(strings.Join(c.Unjudged, "; "))
	}
	return nil
}
