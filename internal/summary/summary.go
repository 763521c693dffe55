// Package summary is a run put into words and tables, once, for the text,
// Markdown and HTML reports to lay out. Its strings are not escaped.
package summary

import (
	"slices"

	"github.com/scope/scope/internal/text"
)

// Brief is how many rows a table has where there is no scrolling.
const Brief = 20

// Of returns the summary of a *profile.Run, with tables of about that many rows.
// Package profile sets it, since Run.String needs the same and so must import this.
var Of func(run any, rows int) *Summary

// A Summary has the parts of a report, in the order in which they are read.
type Summary struct {
	Heading                    Item
	Verdicts, Findings, Stalls []Item
	Tables                     []Table
	Notes                      []string
}

// An Item is a headline and the lines beneath it.
type Item struct {
	Head  string
	Lines []string
	// Tone is a run's status or a finding's severity. Group is a verdict's.
	Tone, Group string
}

// NewItem leaves out lines that are empty.
func NewItem(head string, lines ...string) Item {
	return Item{Head: head, Lines: slices.DeleteFunc(lines, func(s string) bool { return s == "" })}
}

// A Table has a row for each thing named in its first column.
type Table struct {
	Title         string
	Before, After []string // lines of prose
	Header        []string
	Rows          [][]string
}

// Add appends a table without the columns in which every figure is absent. It
// leaves out one with nothing to say.
func (s *Summary) Add(t Table) {
	for i := len(t.Header) - 1; i >= 0; i-- {
		if !slices.ContainsFunc(t.Rows, func(row []string) bool { return row[i] != text.Absent }) {
			t.Header = slices.Delete(t.Header, i, i+1)
			for j := range t.Rows {
				t.Rows[j] = slices.Delete(t.Rows[j], i, i+1)
			}
		}
	}
	if len(t.Rows)+len(t.Before) > 0 {
		s.Tables = append(s.Tables, t)
	}
}
