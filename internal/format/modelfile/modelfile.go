// Package modelfile describes a model's files without loading them.
package modelfile

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

const (
	maxShards  = 1024
	maxTensors = 1 << 18
	// maxHeader is several times that of the largest vocabularies.
	maxHeader = 64 << 20
)

// Files returns the weights that path stands for: itself, all the parts of a
// split file, or a folder's safetensors or GGUF files.
func Files(path string) (files []string, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	split := regexp.MustCompile(`-\d{5}-of-(\d{5})\.(gguf|safetensors)$`)
	dir, same := path, func(string) bool { return true }
	if !info.IsDir() {
		if !split.MatchString(path) {
			return []string{path}, nil
		}
		stem := split.ReplaceAllString(filepath.Base(path), "")
		dir, same = filepath.Dir(path), func(name string) bool { return split.ReplaceAllString(name, "") == stem }
	}
	entries, err := os.ReadDir(dir)
	for _, extension := range []string{".safetensors", ".gguf"} {
		for _, e := range entries {
			// Some publishers add a second, single-file copy of the same weights.
			copied := strings.HasPrefix(e.Name(), "consolidated") && exists(filepath.Join(dir, "model.safetensors.index.json"))
			if filepath.Ext(e.Name()) == extension && (info.IsDir() || filepath.Ext(path) == extension) && same(e.Name()) && !copied {
				files = append(files, filepath.Join(dir, e.Name()))
			}
		}
		switch {
		case len(files) > maxShards:
			return nil, fmt.Errorf("%s has over %d files of weights", dir, maxShards)
		case extension == ".gguf" && len(files) > 1 && split.ReplaceAllString(files[0], "") != split.ReplaceAllString(files[len(files)-1], ""):
			return nil, fmt.Errorf("%s has several GGUF models: name one", dir)
		case files != nil && !info.IsDir() && fmt.Sprintf("%05d", len(files)) != split.FindStringSubmatch(path)[1]:
			return nil, fmt.Errorf("only %d of the parts of %s are there", len(files), path)
		case files != nil:
			return files, nil
		}
	}
	return nil, errors.Join(err, fmt.Errorf("%s has no .safetensors or .gguf file", dir))
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Inspect describes the model at path. It calls measured once it no longer
// matters whether the model is being loaded. With an error, it may still
// return what it found before.
func Inspect(path string, measured func()) (*profile.Model, error) {
	files, err := Files(path)
	var m *profile.Model
	if err == nil {
		m, err = measure(path, files)
	}
	if measured(); err != nil {
		return nil, err
	}
	var w weights
	for _, file := range files {
		if err := w.read(file); err != nil {
			return m, fmt.Errorf("%s: %w; bytes per token are not known", file, err)
		}
	}
	m.Format, m.Architecture, m.Parameters = w.format, text.Clip(w.architecture, 64), &w.parameters
	m.BytesPerToken, err = w.perToken()
	return m, err
}

func measure(path string, files []string) (*profile.Model, error) {
	m := &profile.Model{Path: text.Clip(path, 1024), Disk: diskOf(files[0])}
	cached, known := 0.0, true
	for _, file := range files {
		info, err := os.Stat(file)
		if err != nil {
			return nil, err
		}
		if !info.Mode().IsRegular() { // opening a pipe would wait for ever
			return nil, fmt.Errorf("%s is not a regular file", file)
		}
		share, ok := cachedShare(file, info)
		m.SizeBytes, cached, known = m.SizeBytes+info.Size(), cached+share*float64(info.Size()), known && ok
	}
	if known && m.SizeBytes > 0 {
		share := min(cached/float64(m.SizeBytes), 1)
		m.CachedShare = &share
	}
	return m, nil
}

// weights adds up tensors by how a decode step uses them.
type weights struct {
	format, architecture  string
	parameters            int64
	dense, experts, table int64 // bytes; table is the token embedding
	hasHead               bool
	expertCount, used     int64
}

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
	_, _ = f.ReadAt(start[:], 0) // a short file matches neither
	switch {
	case string(start[:4]) == "GGUF":
		err = w.readGGUF(f, info.Size())
	case start[8] == '{':
		w.readConfig(filepath.Join(filepath.Dir(path), "config.json"))
		err = w.readSafetensors(f, info.Size())
	default:
		return errors.New("it is neither GGUF nor safetensors")
	}
	if errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return fmt.Errorf("its header is cut short, or over %d MiB", maxHeader>>20)
	}
	return err
}

func (w *weights) add(name string, dims []int64, size int64) error {
	elements := int64(1)
	for _, d := range dims {
		if d < 0 || d > 1<<44/max(elements, 1) {
			return fmt.Errorf("tensor %.64q has an impossible shape", name)
		}
		elements *= d
	}
	if size < elements/8 { // no format takes under a bit for each
		return fmt.Errorf("tensor %.64q does not fit in the file", name)
	}
	w.parameters += elements
	has := func(parts ...string) bool {
		return slices.ContainsFunc(parts, func(part string) bool { return strings.Contains("."+name, part) })
	}
	switch {
	case has(".position_embd.", ".per_layer_token_embd.", ".embed_tokens_per_layer.", ".wpe.", ".embed_positions.", ".vision_tower.", ".vision_model.", ".visual."):
		// One row, or none, is read for a token.
	case has(".token_embd.", ".embed_tokens.", ".wte.", ".word_embeddings.", ".tok_embeddings.", ".embed_in."):
		w.table += size
	case has("_exps.", ".experts."):
		w.experts += size
	default:
		w.hasHead = w.hasHead || name == "output.weight" || has(".lm_head.", ".embed_out.")
		w.dense += size
	}
	return nil
}

// perToken counts the experts that a token is routed to, and the embedding
// table only if it doubles as the output layer.
func (w *weights) perToken() (*int64, error) {
	bytes := w.dense
	if !w.hasHead {
		bytes += w.table
	}
	if w.expertCount > 1 && w.experts == 0 {
		return nil, errors.New("its experts' tensors were not recognised; bytes per token are not known")
	}
	if w.experts > 0 {
		if w.used <= 0 || w.used > w.expertCount {
			return nil, errors.New("it has experts, but does not say how many a token uses; bytes per token are not known")
		}
		bytes += w.experts / w.expertCount * w.used
	}
	if bytes <= 0 {
		return nil, errors.New("it holds no weights")
	}
	return &bytes, nil
}
