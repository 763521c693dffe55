package compare

import (
	"cmp"
	"fmt"

	"github.com/scope/scope/internal/summary"
	"github.com/scope/scope/internal/text"
)

// Summary puts the comparison into words and tables.
func (c *Comparison) Summary() *summary.Summary {
	s := &summary.Summary{
		Heading: summary.NewItem(fmt.Sprintf("base %s, new %s", c.Base.title(), c.New.title())),
		Notes:   c.Notes,
	}
	for _, line := range c.Regressions {
		s.Findings = append(s.Findings, summary.NewItem("regression: "+line))
	}
	for _, line := range c.Unjudged {
		s.Findings = append(s.Findings, summary.NewItem(line))
	}

	rows := summary.Table{Header: []string{"group", "figure", "base", "new", "change", "p", "result"}}
	for _, r := range c.Rows {
		rows.Rows = append(rows.Rows, []string{
			r.Group, r.Figure, r.Base.cell(r.kind.Format), r.New.cell(r.kind.Format), r.changeCell(),
			text.Or(r.P, func(p float64) string { return fmt.Sprintf("%.3f", p) }), string(r.Result),
		})
	}
	s.Add(rows)

	verdicts := summary.Table{Header: []string{"verdict of", "base", "new"}}
	for _, v := range c.Verdicts {
		verdicts.Rows = append(verdicts.Rows, []string{v.Group, cmp.Or(v.Base, text.Absent), cmp.Or(v.New, text.Absent)})
	}
	s.Add(verdicts)
	return s
}

// title names the side and, for a stretch of one run, its times.
func (s *Side) title() string {
	if s.Stretch != nil && s.Runs == 1 {
		return fmt.Sprintf("%s (%s)", s.Path, describeStretch(s.Stretch))
	}
	return fmt.Sprintf("%s (%s)", s.Path, text.Count(s.Runs, "run"))
}

// changeCell gives the change of a share in points, as a gate's limit on it is.
func (r Row) changeCell() string {
	if r.kind.Count != nil && r.Result != OneSide {
		return fmt.Sprintf("%+.1f points", (r.New.Median-r.Base.Median)*100)
	}
	return text.Or(r.Change, func(change float64) string { return fmt.Sprintf("%+.1f%%", change*100) })
}

// cell writes the median, and the wider side of its interval if it has one.
func (s *Sample) cell(format func(float64) string) string {
	switch {
	case s == nil:
		return text.Absent
	case s.Low == nil || s.Median <= 0:
		return format(s.Median)
	}
	spread := max(*s.High-s.Median, s.Median-*s.Low)
	return fmt.Sprintf("%s ±%s", format(s.Median), text.Percent(spread/s.Median))
}
