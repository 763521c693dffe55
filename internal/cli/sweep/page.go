package sweep

import (
	"path/filepath"

	"github.com/scope/scope/internal/render/page"
	"github.com/scope/scope/internal/store"
)

// writePage writes sweep.html: the summary, with bars to compare the cases.
func (s *Sweep) writePage() error {
	sum := s.Summary()
	var doc page.Doc
	doc.Begin(sum.Heading.Head)
	doc.Printf("<main><h1>%s</h1>", sum.Heading.Head)
	doc.Paragraphs(sum.Heading.Lines)
	s.plot(&doc)
	for _, t := range sum.Tables {
		doc.Table(t)
	}
	doc.Printf("</main>")
	return store.WriteFile(filepath.Join(s.Dir, pageFile), doc.End())
}

// A scale is a plotted column, and the value that fills its width.
type scale struct {
	column
	top float64
}

// scales leaves out the figures that no case has.
func (s *Sweep) scales() (scales []scale) {
	for _, column := range columns {
		var top float64
		for _, c := range s.Cases {
			if value := s.median(c, column.figure); value != nil {
				top = max(top, *value)
			}
		}
		if column.plotted && top > 0 {
			scales = append(scales, scale{column, top})
		}
	}
	return scales
}

// plot draws a row of bars for each case.
func (s *Sweep) plot(doc *page.Doc) {
	scales := s.scales()
	doc.Printf(`<table class="bars"><tr><th></th>`)
	for _, scale := range scales {
		doc.Printf("<th>%s</th>", scale.heading)
	}
	doc.Printf("</tr>")
	for _, c := range s.Cases {
		r := s.outcome(c)
		doc.Printf(`<tr class="%s">`, string(r.Status))
		caseHeading(doc, c, r)
		for _, scale := range scales {
			doc.Printf("<td>")
			if value := s.median(c, scale.figure); value != nil {
				doc.Printf(`<div style="--share: %.1f%%">%s</div>`, *value*100/scale.top, scale.format(*value))
			}
			doc.Printf("</td>")
		}
		doc.Printf("</tr>")
	}
	doc.Printf("</table>\n")
}

// caseHeading links a case that ran to its own report.
func caseHeading(doc *page.Doc, c *Case, r *Result) {
	doc.Printf("<th>")
	if r.Digest == "" {
		doc.Printf("%s", c.Name)
	} else {
		doc.Printf(`<a href="./%s/run-%d/%s">%s</a>`, c.Name, r.Repeat, store.PageFile, c.Name)
	}
	if r.Status != OK {
		doc.Printf(" <b>%s</b>", string(r.Status))
	}
	doc.Printf("</th>")
}
