package sweep

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"

	"github.com/scope/scope/internal/render/figures"
	"github.com/scope/scope/internal/summary"
	"github.com/scope/scope/internal/text"
)

// A column is a figure in the table of cases.
type column struct {
	figure, heading string
	plotted         bool // the page also draws it as bars
}

var columns = []column{
	{"tokens_per_s", "tokens/s", true},
	{"rss_peak_bytes", "peak RSS", true},
	{"gpu_memory_peak_bytes", "peak GPU", true},
	{"prefill_tokens_per_s", "prefill tokens/s", false},
	{"steps_per_s", "steps/s", false},
	{"ttft_p50_ms", "TTFT p50", false},
	{"itl_p50_ms", "ITL p50", false},
	{"wall_s", "wall", false},
}

func (c column) format(value float64) string { return figures.Named(c.figure).Format(value) }

// outcome returns the result that stands for a case: the worst of those that ran.
func (s *Sweep) outcome(c *Case) *Result {
	for _, status := range []Status{OutOfMemory, Failed, OK, Skipped} {
		for _, r := range s.results[c] {
			if r.Status == status {
				return r
			}
		}
	}
	return &Result{Status: "not run"}
}

// median returns a figure's median over the repeats that ended as the case did, or nil.
func (s *Sweep) median(c *Case, figure string) *float64 {
	var values []float64
	status := s.outcome(c).Status
	for _, r := range s.results[c] {
		if value, ok := r.Figures[figure]; ok && r.Status == status {
			values = append(values, value)
		}
	}
	return figures.Median(values)
}

// Summary says what fits and what is fastest, and has a row for each case.
func (s *Sweep) Summary() *summary.Summary {
	var fitted []*Case
	for _, c := range s.Cases {
		if s.outcome(c).Status == OK {
			fitted = append(fitted, c)
		}
	}
	head := fmt.Sprintf("%d of %s ran to the end", len(fitted), text.Count(len(s.Cases), "case"))
	out := &summary.Summary{Heading: summary.NewItem(head, s.largest(fitted), s.fastest(fitted))}
	out.Add(s.table())
	return out
}

func (s *Sweep) table() summary.Table {
	t := summary.Table{Title: "Cases"}
	for _, p := range s.Params {
		t.Header = append(t.Header, p.Name)
	}
	t.Header = append(t.Header, "status")
	for _, column := range columns {
		t.Header = append(t.Header, column.heading)
	}
	t.Header = append(t.Header, "verdict")

	countedChunks := false
	for _, c := range s.Cases {
		r := s.outcome(c)
		row := append(slices.Clone(c.labels), string(r.Status))
		for _, column := range columns {
			row = append(row, text.Or(s.median(c, column.figure), column.format))
		}
		t.Rows = append(t.Rows, append(row, cmp.Or(r.Verdict, text.Absent)))
		if r.Status == Failed || r.Status == OutOfMemory {
			t.After = append(t.After, c.Name+": "+r.Reason)
		}
		if r.TokenSource == "chunks" && c.Load != nil {
			countedChunks = true
		}
	}
	if countedChunks {
		t.Before = append(t.Before, "the server sent no token counts, so each chunk is taken as one token")
	}
	if s.Repeats > 1 {
		t.Before = append(t.Before, fmt.Sprintf("medians of up to %d repeats", s.Repeats))
	}
	return t
}

// largest names the cases that fitted and that no other such case covers. It
// returns "" unless the sweep found a limit.
func (s *Sweep) largest(fitted []*Case) string {
	if len(s.tooLarge) == 0 || len(fitted) == 0 {
		return ""
	}
	var names []string
	for _, c := range fitted {
		isLarger := func(other *Case) bool { return other != c && s.covers(other, c) }
		if !slices.ContainsFunc(fitted, isLarger) {
			names = append(names, c.Name)
		}
	}
	return "the largest that fit: " + text.List(names)
}

// fastest names the case with the most tokens a second, if there is a choice.
func (s *Sweep) fastest(fitted []*Case) (line string) {
	if len(fitted) < 2 {
		return ""
	}
	var best float64
	for _, c := range fitted {
		if rate := s.median(c, "tokens_per_s"); rate != nil && *rate > best {
			best = *rate
			line = fmt.Sprintf("the fastest: %s, at %s tokens/s", c.Name, text.Number(best))
		}
	}
	return line
}

// Files names what to open next.
func (s *Sweep) Files() string {
	return fmt.Sprintf("wrote %s and %s", filepath.Join(s.Dir, csvName), filepath.Join(s.Dir, pageFile))
}
