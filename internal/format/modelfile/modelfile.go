// Package modelfile describes a model's files without loading them.
//
// A profile that is told its model calls [Inspect] as it starts, and records
// the result. The rules then set the speed of decoding against the bytes that
// each token must read, and the time of loading against the page cache.
//
// A model is a set of named arrays, called tensors. Both formats, GGUF and
// safetensors, begin with a header that lists them, and only that is read. A
// large model is split over several files, called shards. A parameter is one
// number of the model. A quantised model packs several into each stored element.
//
// A figure that the headers do not settle is left out, with the reason.
package modelfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// Inspect describes the model at path, which is a file, a shard or a folder.
//
// It calls measured once it has looked at the page cache. From then on, loading
// the model no longer changes the result. With an error it may still return a
// model, which lacks the figures that the error names.
func Inspect(path string, measured func()) (*profile.Model, error) {
	files, err := Files(path)
	var m *profile.Model
	if err == nil {
		m, err = measure(path, files)
	}
	measured()
	if err != nil {
		return nil, err
	}

	var w weights
	for _, file := range files {
		if err := w.read(file); err != nil {
			return m, fmt.Errorf("%s: %w; bytes per token are not known", file, err)
		}
	}
	m.Format = w.format
	m.Architecture = text.Clip(w.config.architecture, 64)

	var unknown []string
	if parameters, err := w.parameters(); err == nil {
		m.Parameters = &parameters
	} else {
		unknown = append(unknown, err.Error()+"; its parameters are not counted")
	}
	if bytes, err := w.bytesPerToken(); err == nil {
		m.BytesPerToken = &bytes
	} else {
		unknown = append(unknown, err.Error()+"; bytes per token are not known")
	}
	if unknown != nil {
		return m, errors.New(strings.Join(unknown, ". Also, "))
	}
	return m, nil
}

// measure finds the files' size and their share in the page cache, without reading them.
func measure(path string, files []string) (*profile.Model, error) {
	m := &profile.Model{Path: text.Clip(path, 1024), Disk: diskOf(files[0])}
	var cachedBytes float64
	cacheKnown := true
	for _, file := range files {
		info, err := os.Stat(file)
		if err != nil {
			return nil, err
		}
		// Opening a pipe would wait for ever.
		if !info.Mode().IsRegular() {
			return nil, fmt.Errorf("%s is not a regular file", file)
		}
		m.SizeBytes += info.Size()
		share, known := cachedShare(file, info)
		cachedBytes += share * float64(info.Size())
		cacheKnown = cacheKnown && known
	}
	if cacheKnown && m.SizeBytes > 0 {
		share := min(cachedBytes/float64(m.SizeBytes), 1)
		m.CachedShare = &share
	}
	return m, nil
}

// read adds the tensors of one file. The format is told by its first bytes.
func (w *weights) read(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return err
	}

	var start [9]byte
	_, _ = f.ReadAt(start[:], 0) // A file that is too short matches neither format.
	switch {
	case string(start[:4]) == "GGUF":
		err = w.readGGUF(f, info.Size())
	case start[8] == '{':
		if w.format == "" {
			w.config = readConfig(filepath.Dir(path))
		}
		err = w.readSafetensors(f, info.Size())
	default:
		return errors.New("it is neither GGUF nor safetensors")
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return errors.New("its header is cut short")
	}
	return err
}
