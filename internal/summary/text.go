package summary

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/scope/scope/internal/text"
)

// String lays s out for a terminal, with whatever one might obey escaped.
func (s *Summary) String() string {
	var blocks []string
	add := func(lines []string) {
		if len(lines) > 0 {
			blocks = append(blocks, strings.Join(lines, "\n"))
		}
	}
	for _, items := range [][]Item{{s.Heading}, s.Verdicts, s.Findings, s.Stalls} {
		var lines []string
		for _, item := range items {
			lines = append(append(lines, escaped("", item.Head)...), escaped("  ", item.Lines...)...)
		}
		add(lines)
	}
	for _, t := range s.Tables {
		add(escaped("", t.Before...))
		add(append(t.columns(), escaped("", t.After...)...))
	}
	add(escaped("note: ", s.Notes...))
	return strings.TrimLeft(strings.Join(blocks, "\n\n"), "\n")
}

func escaped(prefix string, lines ...string) (out []string) {
	for _, line := range lines {
		out = append(out, prefix+text.Printable(line))
	}
	return out
}

func (t *Table) columns() []string {
	if len(t.Rows) == 0 {
		return nil
	}
	var out strings.Builder
	w := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{t.Header}, t.Rows...) {
		fmt.Fprintln(w, strings.Join(escaped("", row...), "\t"))
	}
	_ = w.Flush() // a strings.Builder takes everything
	lines := strings.Split(strings.TrimSuffix(out.String(), "\n"), "\n")
	for i := range lines {
		lines[i] = strings.TrimRight(lines[i], " ")
	}
	return lines
}
