package sweep

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	// MaxRuns bounds the cases of a grid times its repeats.
	MaxRuns = 10000
	maxSpec = 1 << 20
)

// topKeys are the keys that a spec may have.
var topKeys = []string{
	"grid", "grows", "repeats", "command", "env", "timeout", "memory_limit", "model", "gpus", "marks",
	"metrics", "metrics_key_env", "server", "load", "window",
}

// A Spec is a grid with every case worked out.
type Spec struct {
	Repeats int     `yaml:"repeats"`
	Params  []Param `yaml:"grid"`
	Cases   []*Case `yaml:"cases"`
}

// Read reads and checks a spec. It starts nothing.
func Read(path string) (*Spec, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, maxSpec+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxSpec {
		return nil, fmt.Errorf("%s is over %d MiB, which no spec is", path, maxSpec>>20)
	}
	return parse(path, data)
}

// parse reads the spec once for each case, with that case's values filled in.
func parse(path string, data []byte) (*Spec, error) {
	root, err := document(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	r := &reader{path: path}
	top := field{reader: r, node: root, line: root.Line}.section(topKeys...)
	s := &Spec{Repeats: top["repeats"].integer(1, 1, MaxRuns)}
	s.readGrid(top["grid"], top["grows"])
	if r.err != nil {
		return nil, r.err
	}
	for i := range s.Params {
		s.Params[i].chooseLabels(top["command"], top["env"])
	}
	b := newBuilder(top)
	position := make([]int, len(s.Params))
	for more := true; more && r.err == nil; more = s.advance(position) {
		r.params = map[string]string{"port": portMark, "dir": dirMark}
		for i, p := range s.Params {
			r.params[p.Name] = p.Values[position[i]]
		}
		s.Cases = append(s.Cases, b.build(s.Params, slices.Clone(position)))
	}
	return s, r.err
}

// document returns the root of a file's only YAML document.
func document(data []byte) (*yaml.Node, error) {
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	var first, second yaml.Node
	err := decoder.Decode(&first)
	if errors.Is(err, io.EOF) {
		return nil, errors.New("it is empty")
	}
	if err != nil {
		return nil, fmt.Errorf("%s (%s)", strings.TrimPrefix(err.Error(), "yaml: "), hint(err.Error()))
	}
	// A closing "---" makes a second document, which is empty and does no harm.
	err = decoder.Decode(&second)
	isEmpty := len(second.Content) > 0 && second.Content[0].Tag == nullTag
	if !errors.Is(err, io.EOF) && !isEmpty {
		return nil, errors.New("it has more than one YAML document")
	}
	return first.Content[0], nil
}

// hint says how a complaint of the YAML parser is usually mended.
func hint(problem string) string {
	switch {
	case strings.Contains(problem, "UTF"):
		return "save the file as UTF-8"
	case strings.Contains(problem, "escape"), strings.Contains(problem, "hexdecimal"): // This is how the parser spells it.
		return "put a value with backslashes in single quotes"
	}
	return "there or just below: indent with spaces, and quote a value that holds {name} among other letters"
}
