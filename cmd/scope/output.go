package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"

	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/text"
)

// emit writes a result to the file at path, or to standard output if path is "" or "-".
func emit(path string, write func(io.Writer) error) error {
	if isPartOfRun(path) {
		return fmt.Errorf("%s belongs to a run: choose another name", path)
	}
	to := &destination{path: path}
	if path == "" || path == "-" {
		to.file = os.Stdout
	}
	w := bufio.NewWriterSize(to, 64<<10)
	err := write(w)
	if err == nil {
		err = w.Flush()
	}
	if to.file != nil && to.file != os.Stdout {
		to.err = cmp.Or(to.err, to.file.Close())
	}
	// A write that failed is a failure of the work. Other errors keep their own kind.
	return cmp.Or(failure(to.err), err)
}

// isPartOfRun reports whether writing to path would destroy a run's own data.
func isPartOfRun(path string) bool {
	runFiles := []string{store.RunFile, store.RecordingFile, store.OlderFile}
	return slices.Contains(runFiles, filepath.Base(path)) && store.HasRun(filepath.Dir(path))
}

// A destination makes its file at the first write, so that an error before
// that leaves an earlier file as it was.
type destination struct {
	path string
	file *os.File
	err  error // of writing
}

func (d *destination) Write(p []byte) (int, error) {
	if d.file == nil {
		file, err := os.Create(d.path)
		if err != nil {
			return 0, err // The path is wrong, which is a mistake of usage.
		}
		d.file = file
	}
	n, err := d.file.Write(p)
	d.err = err
	return n, err
}

func emitText(path, s string) error {
	return emit(path, func(w io.Writer) error {
		_, err := io.WriteString(w, s)
		return err
	})
}

// emitJSON writes v indented, and escaped so that a terminal obeys nothing in it.
func emitJSON[T any](path string, v T) error {
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	return emitText(path, string(text.SafeJSON(data))+"\n")
}
