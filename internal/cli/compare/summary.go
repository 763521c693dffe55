package compare

import (
	"cmp"
	"fmt"

	"github.com/scope/scope/internal/summary"
	"github.com/scope/scope/internal/text"
)

// Summary puts the comparison into words and tables.
func (c *Comparison) Summary() *summary.Summary {
	s := &summary.Summary{Notes: c.Notes, Heading: summary.NewItem(fmt.Sprintf("base %s (%s), new %s (%s)",
		c.Base.Path, text.Count(c.Base.Runs, "run"), c.New.Path, text.Count(c.New.Runs, "run")))}
	for _, line := range c.Regressions {
		s.Findings = append(s.Findings, summary.NewItem("regression: "+line))
	}
	t := summary.Table{Header: []string{"group", "figure", "base", "new", "change", "p", "result"}}
	for _, r := range c.Rows {
		t.Rows = append(t.Rows, []string{
			r.Group, r.Figure, r.Base.cell(r.kind.Format), r.New.cell(r.kind.Format),
			text.Or(r.Change, func(v float64) string { return fmt.Sprintf("%+.1f%%", v*100) }),
			text.Or(r.P, func(p float64) string { return fmt.Sprintf("%.3f", p) }), string(r.Result),
		})
	}
	s.Add(t)
	t = summary.Table{Header: []string{"verdict of", "base", "new"}}
	for _, v := range c.Verdicts {
		t.Rows = append(t.Rows, []string{v.Group, cmp.Or(v.Base, text.Absent), cmp.Or(v.New, text.Absent)})
	}
	s.Add(t)
	return s
}

func (s *Sample) cell(format func(float64) string) string {
	switch {
	case s == nil:
		return text.Absent
	case s.Low == nil || s.Median <= 0:
		return format(s.Median)
	}
	return fmt.Sprintf("%s ±%s", format(s.Median), text.Percent(max(*s.High-s.Median, s.Median-*s.Low)/s.Median))
}
