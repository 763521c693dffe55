package sweep

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/scope/scope/internal/render/figures"
	"github.com/scope/scope/internal/render/page"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/summary"
	"github.com/scope/scope/internal/text"
)

// shown are the figures of the table, with their headings. The first three are plotted.
var shown = [][2]string{
	{"tokens_per_s", "tokens/s"}, {"rss_peak_bytes", "peak RSS"}, {"gpu_memory_peak_bytes", "peak GPU"},
	{"prefill_tokens_per_s", "prefill tokens/s"}, {"steps_per_s", "steps/s"}, {"ttft_p50_ms", "TTFT p50"}, {"itl_p50_ms", "ITL p50"}, {"wall_s", "wall"},
}

// outcome is the worst result of a case's repeats.
func (s *Sweep) outcome(c *Case) *Result {
	for _, status := range []Status{OutOfMemory, Failed, OK, Skipped} {
		if i := slices.IndexFunc(s.results[c], func(r *Result) bool { return r.Status == status }); i >= 0 {
			return s.results[c][i]
		}
	}
	return &Result{Status: "not run"}
}

// median is over the repeats that ended as the case did.
func (s *Sweep) median(c *Case, figure string) *float64 {
	var values []float64
	status := s.outcome(c).Status
	for _, r := range s.results[c] {
		if v, ok := r.Figures[figure]; ok && r.Status == status {
			values = append(values, v)
		}
	}
	return figures.Median(values)
}

// Summary says what fits, and has a row for each case.
func (s *Sweep) Summary() *summary.Summary {
	t := summary.Table{Title: "Cases"}
	for _, p := range s.Params {
		t.Header = append(t.Header, p.Name)
	}
	t.Header = append(t.Header, "status")
	for _, f := range shown {
		t.Header = append(t.Header, f[1])
	}
	t.Header = append(t.Header, "verdict")
	var fitted []*Case
	for _, c := range s.Cases {
		r := s.outcome(c)
		row := append(slices.Clone(c.values), string(r.Status))
		for _, f := range shown {
			row = append(row, text.Or(s.median(c, f[0]), figures.Named(f[0]).Format))
		}
		t.Rows = append(t.Rows, append(row, cmp.Or(r.Verdict, text.Absent)))
		if note := "the server sent no token counts, so each chunk is taken as one token"; r.TokenSource == "chunks" && c.Load != nil && !slices.Contains(t.Before, note) {
			t.Before = append(t.Before, note)
		}
		switch r.Status {
		case OK:
			fitted = append(fitted, c)
		case Failed, OutOfMemory:
			t.After = append(t.After, c.Name+": "+r.Reason)
		}
	}
	if s.Repeats > 1 {
		t.Before = append(t.Before, fmt.Sprintf("medians of up to %d repeats", s.Repeats))
	}
	out := &summary.Summary{Heading: summary.NewItem(fmt.Sprintf("%d of %s ran to the end", len(fitted), text.Count(len(s.Cases), "case")), s.largest(fitted), s.fastest(fitted))}
	out.Add(t)
	return out
}

func (s *Sweep) largest(fitted []*Case) string {
	if len(s.tooLarge) == 0 || len(fitted) == 0 {
		return ""
	}
	var names []string
	for _, c := range fitted {
		if !slices.ContainsFunc(fitted, func(other *Case) bool { return other != c && s.covers(other, c) }) {
			names = append(names, c.Name)
		}
	}
	return "the largest that fit: " + text.List(names)
}

func (s *Sweep) fastest(fitted []*Case) (line string) {
	var best float64
	for _, c := range fitted {
		if rate := s.median(c, "tokens_per_s"); rate != nil && *rate > best && len(fitted) > 1 {
			best, line = *rate, fmt.Sprintf("the fastest: %s, at %s tokens/s", c.Name, text.Number(*rate))
		}
	}
	return line
}

// Files names what to open next.
func (s *Sweep) Files() string {
	return fmt.Sprintf("wrote %s and %s", filepath.Join(s.Dir, csvName), filepath.Join(s.Dir, pageFile))
}

func (s *Sweep) writePage() error {
	var d page.Doc
	sum := s.Summary()
	d.Begin(sum.Heading.Head)
	d.Printf("<main><h1>%s</h1>", sum.Heading.Head)
	d.Paragraphs(sum.Heading.Lines)
	s.plot(&d)
	for _, t := range sum.Tables {
		d.Table(t)
	}
	d.Printf("</main>")
	return store.WriteFile(filepath.Join(s.Dir, pageFile), d.End())
}

// plot draws a bar for each case and figure, and links each case to its report.
func (s *Sweep) plot(d *page.Doc) {
	var plotted [][2]string
	tops := map[string]float64{}
	for _, f := range shown[:3] {
		for _, c := range s.Cases {
			tops[f[0]] = max(tops[f[0]], *cmp.Or(s.median(c, f[0]), new(float64)))
		}
		if tops[f[0]] > 0 {
			plotted = append(plotted, f)
		}
	}
	d.Printf(`<table class="bars"><tr><th></th>`)
	for _, f := range plotted {
		d.Printf("<th>%s</th>", f[1])
	}
	for _, c := range s.Cases {
		r := s.outcome(c)
		if d.Printf(`</tr><tr class="%s"><th>`, string(r.Status)); r.Digest == "" {
			d.Printf("%s", c.Name)
		} else {
			d.Printf(`<a href="./%s/run-%d/%s">%s</a>`, c.Name, r.Repeat, store.PageFile, c.Name)
		}
		if r.Status != OK {
			d.Printf(" <b>%s</b>", string(r.Status))
		}
		d.Printf("</th>")
		for _, f := range plotted {
			d.Printf("<td>")
			if v := s.median(c, f[0]); v != nil {
				d.Printf(`<div style="--share: %.1f%%">%s</div>`, *v*100/tops[f[0]], figures.Named(f[0]).Format(*v))
			}
			d.Printf("</td>")
		}
	}
	d.Printf("</tr></table>\n")
}
