package summary

import (
	"fmt"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/scope/scope/internal/text"
)

// String lays s out for a terminal, with whatever one might obey escaped.
func (s *Summary) String() string {
	// A block is a run of lines. An empty line parts it from the next.
	blocks := [][]string{
		itemLines(s.Heading),
		itemLines(s.Verdicts...),
		itemLines(s.Findings...),
		itemLines(s.Stalls...),
	}
	for _, t := range s.Tables {
		blocks = append(blocks, escaped("", t.Before))
		blocks = append(blocks, slices.Concat(t.alignedRows(), escaped("", t.After)))
	}
	blocks = append(blocks, escaped("note: ", s.Notes))

	var paragraphs []string
	for _, lines := range blocks {
		if paragraph := strings.Join(lines, "\n"); paragraph != "" {
			paragraphs = append(paragraphs, paragraph)
		}
	}
	return strings.Join(paragraphs, "\n\n")
}

func itemLines(items ...Item) []string {
	var lines []string
	for _, item := range items {
		lines = append(lines, text.Printable(item.Head))
		lines = append(lines, escaped("  ", item.Lines)...)
	}
	return lines
}

// escaped returns each string made printable, behind the prefix.
func escaped(prefix string, raw []string) []string {
	var out []string
	for _, s := range raw {
		out = append(out, prefix+text.Printable(s))
	}
	return out
}

// alignedRows returns the header and the rows, padded into columns.
func (t *Table) alignedRows() []string {
	if len(t.Rows) == 0 {
		return nil
	}
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(w, strings.Join(escaped("", t.Header), "\t"))
	for _, row := range t.Rows {
		fmt.Fprintln(w, strings.Join(escaped("", row), "\t"))
	}
	_ = w.Flush() // Writing to a strings.Builder cannot fail.

	var lines []string
	for line := range strings.Lines(out.String()) {
		lines = append(lines, strings.TrimRight(line, " \n"))
	}
	return lines
}
