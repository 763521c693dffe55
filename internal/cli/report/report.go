// Package report is the work behind "scope report" and "scope requests".
//
// A run comes from an origin: a directory on disk, or the address of a live
// scopehttp.Debug. [Write] asks the origin once for the stretch that is wanted.
// As the records go by, it collects what the format needs of them, such as the
// lines of the page, and then it writes the format.
package report

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/scope/scope/internal/render/chart"
	"github.com/scope/scope/internal/render/page"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/store/replay"
	"github.com/scope/scope/internal/summary"
)

// Options say what to report.
type Options struct {
	// Format is one of [Formats].
	Format string
	// Rows says what the rows of the csv format are: "samples", the default, or "groups".
	Rows string
	// Stretch is the part of the run to report. The zero value is all of it.
	Stretch replay.Range
	// By names an attribute to split the requests by.
	By string
	// Anonymize leaves out host names, paths and card UUIDs.
	Anonymize bool
	// Tell takes what the reader should know that the format has no place for.
	Tell func(string)
}

// A format is one way to write a run.
type format struct {
	write func(io.Writer, *Source) error
	// chartPoints is the resolution of the lines over time that it draws, or 0 for none.
	chartPoints int
	// samples says that it writes every reading.
	samples bool
	// splits says that it can show the requests by an attribute.
	splits bool
}

var formats = map[string]format{
	"text":      {write: writeText, splits: true},
	"md":        {write: writeMarkdown, splits: true},
	"json":      {write: writeJSON, splits: true},
	"html":      {write: writePage, splits: true, chartPoints: chart.PagePoints},
	"csv":       {write: writeSamples, samples: true},
	"trace":     {write: writeTrace, chartPoints: tracePoints},
	"benchstat": {write: writeBenchmarks},
}

// Formats returns the names of the formats.
func Formats() []string { return slices.Sorted(maps.Keys(formats)) }

func (o *Options) format() (format, error) {
	f, known := formats[o.Format]
	switch {
	case !known:
		return f, fmt.Errorf("unknown format %q: use one of %s", o.Format, strings.Join(Formats(), ", "))
	case o.Rows != "" && (o.Format != "csv" || (o.Rows != "samples" && o.Rows != "groups")):
		return f, errors.New("--rows is samples or groups, and goes with --format csv")
	case o.Rows != "" && o.By != "":
		return f, errors.New("--by and --rows both say what the rows are: give one of them")
	case o.Rows == "groups":
		return format{write: writeGroups}, nil
	case o.Format == "csv" && o.By != "":
		return format{write: writeSplit}, nil
	case o.By != "" && !f.splits:
		return f, fmt.Errorf("--format %s cannot be split --by an attribute", o.Format)
	}
	return f, nil
}

// Write reports the run at a path or URL. If the run had to be rebuilt from its
// recording, that also saves it as run.json and report.html.
func Write(w io.Writer, name string, opts Options) error {
	f, err := opts.format()
	if err != nil {
		return err
	}
	s, err := read(name, f, opts)
	if err != nil {
		return err
	}
	defer s.close()
	if err := s.checkSplit(); err != nil {
		return err
	}
	return f.write(w, s)
}

func (s *Source) words() *summary.Summary {
	return summary.Of(s.Run, summary.Options{Rows: summary.Brief, By: s.opts.By})
}

func writeText(w io.Writer, s *Source) error {
	_, err := fmt.Fprintln(w, s.words())
	return err
}

func writeMarkdown(w io.Writer, s *Source) error {
	_, err := io.WriteString(w, s.words().Markdown())
	return err
}

func writeJSON(w io.Writer, s *Source) error {
	data, err := store.Marshal(s.Run)
	if err != nil {
		return err
	}
	_, err = w.Write(data)
	return err
}

func writePage(w io.Writer, s *Source) error {
	data, err := page.RenderBy(s.Run, s.view, false, s.opts.By)
	if err != nil {
		return err
	}
	_, err = w.Write(data)
	return err
}
