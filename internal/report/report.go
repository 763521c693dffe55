// Package report writes a stored run in the formats of "scope report".
package report

import (
	"fmt"
	"io"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/profile"
)

// A Source is a run that was read from disk.
type Source struct {
	Run *profile.Run
}

// Open reads the run at path. If that takes a replay, it saves the result as
// run.json, unless the profile is still open. tell takes what it did.
func Open(path string, tell func(string)) (*Source, error) {
	run, replayed, err := store.Load(path)
	if err != nil {
		return nil, err
	}
	if replayed && run.Status != profile.StatusRunning {
		file := filepath.Join(path, store.RunFile)
		data, err := store.Marshal(run)
		if err == nil {
			err = store.WriteFile(file, data)
		}
		if err != nil {
			tell("read the recording, but could not save run.json: " + err.Error())
		} else {
			tell("rebuilt " + file + " from the recording")
		}
	}
	return &Source{Run: run}, nil
}

// A Writer writes a run in one format.
type Writer func(io.Writer, *Source) error

var formats = map[string]Writer{"text": writeText, "json": writeJSON}

// Formats returns the names of the formats.
func Formats() []string { return slices.Sorted(maps.Keys(formats)) }

// Format returns the Writer of that name.
func Format(name string) (Writer, error) {
	if w := formats[name]; w != nil {
		return w, nil
	}
	return nil, fmt.Errorf("unknown format %q: use one of %s", name, strings.Join(Formats(), ", "))
}

func writeText(w io.Writer, s *Source) error {
	_, err := fmt.Fprintln(w, s.Run)
	return err
}

func writeJSON(w io.Writer, s *Source) error {
	data, err := store.Marshal(s.Run)
	if err == nil {
		_, err = w.Write(data)
	}
	return err
}
