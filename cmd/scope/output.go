package main

import (
	"bufio"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/text"
)

// emit writes a result to the file at path, or to standard output.
func emit(path string, write func(io.Writer) error) error {
	if name := filepath.Base(path); (name == store.RunFile || name == store.RecordingFile || name == store.OlderFile) && store.HasRun(filepath.Dir(path)) {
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
	return cmp.Or(failure(to.err), err)
}

// A destination makes its file at the first write, so that an error before
// that leaves an earlier file as it was.
type destination struct {
	path string
	file *os.File
	err  error // of writing
}

func (d *destination) Write(p []byte) (n int, err error) {
	if d.file == nil {
		if d.file, err = os.Create(d.path); err != nil {
			return 0, err
		}
	}
	n, d.err = d.file.Write(p)
	return n, d.err
}

func emitText(path, s string) error {
	return emit(path, func(w io.Writer) error {
		_, err := io.WriteString(w, s)
		return err
	})
}

func emitJSON[T any](path string, v T) error {
	data, err := json.MarshalIndent(v, "", "  ")
	if err != nil {
		return err
	}
	return emitText(path, string(text.SafeJSON(data))+"\n")
}
