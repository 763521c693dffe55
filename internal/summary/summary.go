// Package summary holds a run that has been put into words and tables.
//
// Package profile decides what a report says, once, as a [Summary]. This package
// lays that out as text or Markdown, and package page lays it out as HTML, so
// the three formats cannot disagree. A Summary's strings are raw: each layout
// escapes them in its own way.
package summary

import (
	"slices"

	"github.com/scope/scope/internal/text"
)

// Brief is how many rows a table has where the reader cannot scroll it.
const Brief = 20

// Labels is the name by which requests' labels are asked for, as if they were an attribute.
const Labels = "label"

// Options say how much a summary holds.
type Options struct {
	// Rows is about how many rows a table may have.
	Rows int
	// By names the one attribute to split requests by. If it is empty, each
	// attribute with several values gets a few rows.
	By string
}

// Of returns the summary of a *profile.Run.
//
// Package profile sets this variable. Run.String is a summary too, so profile
// imports this package and cannot be imported by it. An exported method on Run
// would do the same job, but would be public API for good.
var Of func(run any, opts Options) *Summary

// A Summary has the parts of a report, in the order in which they are read.
type Summary struct {
	Heading  Item
	Verdicts []Item
	Findings []Item
	Stalls   []Item
	Tables   []Table
	Notes    []string
}

// An Item is a headline and the lines beneath it.
type Item struct {
	Head  string
	Lines []string
	// Tone is a run's status or a finding's severity. The page colours by it.
	Tone string
	// Group is the group that a verdict is about.
	Group string
}

// NewItem returns an Item without the lines that are empty.
func NewItem(head string, lines ...string) Item {
	return Item{Head: head, Lines: slices.DeleteFunc(lines, func(s string) bool { return s == "" })}
}

// A Table has a row for each thing named in its first column.
type Table struct {
	Title string
	// Before and After are lines of prose around the rows.
	Before []string
	After  []string
	Header []string
	Rows   [][]string
}

// Add appends a table, unless it has nothing to say. Columns in which every
// figure is absent are left out.
func (s *Summary) Add(t Table) {
	if len(t.Rows) == 0 && len(t.Before) == 0 {
		return
	}
	for column := range slices.Backward(t.Header) {
		measured := slices.ContainsFunc(t.Rows, func(row []string) bool { return row[column] != text.Absent })
		if !measured {
			t.deleteColumn(column)
		}
	}
	s.Tables = append(s.Tables, t)
}

func (t *Table) deleteColumn(column int) {
	t.Header = slices.Delete(t.Header, column, column+1)
	for i, row := range t.Rows {
		t.Rows[i] = slices.Delete(row, column, column+1)
	}
}
