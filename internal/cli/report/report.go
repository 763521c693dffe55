// Package report writes a stored run in the formats of "scope report".
package report

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/summary"
)

// A Writer writes a run in one format.
type Writer func(io.Writer, *Source) error

var formats = map[string]Writer{
	"text":      whole(func(s *Source) ([]byte, error) { return []byte(s.Run.String() + "\n"), nil }),
	"json":      whole(func(s *Source) ([]byte, error) { return store.Marshal(s.Run) }),
	"md":        whole(func(s *Source) ([]byte, error) { return []byte(summary.Of(s.Run, summary.Options{Rows: summary.Brief}).Markdown()), nil }),
	"html":      whole((*Source).page),
	"csv":       writeSamples,
	"trace":     writeTrace,
	"benchstat": writeBenchmarks,
}

// Formats returns the names of the formats.
func Formats() []string { return slices.Sorted(maps.Keys(formats)) }

// Format returns the Writer of that name.
func Format(name string) (Writer, error) {
	if w := formats[name]; w != nil {
		return w, nil
	}
	return nil, fmt.Errorf("unknown format %q: use one of %s", name, strings.Join(Formats(), ", "))
}

func whole(render func(*Source) ([]byte, error)) Writer {
	return func(w io.Writer, s *Source) error {
		data, err := render(s)
		if err == nil {
			_, err = w.Write(data)
		}
		return err
	}
}
