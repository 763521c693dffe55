package sweep

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/scope/scope/internal/mask"
	"github.com/scope/scope/internal/text"
)

const (
	// MaxRuns bounds the cases of a grid times its repeats.
	MaxRuns = 10000
	maxSpec = 1 << 20
)

// A Spec is a grid with every case worked out.
type Spec struct {
	Repeats int     `yaml:"repeats"`
	Params  []Param `yaml:"grid"`
	Cases   []*Case `yaml:"cases"`
}

// A Param is one axis of the grid.
type Param struct {
	Name   string   `yaml:"name"`
	Values []string `yaml:"values,flow"`
	// Grows means that each value needs more memory than the one before.
	Grows bool `yaml:"grows"`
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

func parse(path string, data []byte) (*Spec, error) {
	root, err := document(data)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	r := &reader{path: path}
	top := field{r, "", root, root.Line}.section(
		"grid", "grows", "repeats", "command", "env", "timeout", "memory_limit", "model", "gpus", "marks", "metrics", "server", "load", "window")
	s := &Spec{Repeats: top["repeats"].integer(1, 1, MaxRuns)}
	s.readGrid(top["grid"], top["grows"])
	if r.err != nil {
		return nil, r.err
	}
	b := &builder{top: top, checked: map[string]error{}, prompts: map[string]promptFile{}}
	for at := make([]int, len(s.Params)); r.err == nil; {
		r.params = map[string]string{"port": portMark, "dir": dirMark}
		for i, p := range s.Params {
			r.params[p.Name] = p.Values[at[i]]
		}
		s.Cases = append(s.Cases, b.build(s.Params, slices.Clone(at)))
		if !s.advance(at) {
			break
		}
	}
	return s, r.err
}

func document(data []byte) (*yaml.Node, error) {
	var first, second yaml.Node
	d := yaml.NewDecoder(bytes.NewReader(data))
	switch err := d.Decode(&first); {
	case errors.Is(err, io.EOF):
		return nil, errors.New("it is empty")
	case err != nil:
		return nil, fmt.Errorf("%s (%s)", strings.TrimPrefix(err.Error(), "yaml: "), hint(err.Error()))
	case !errors.Is(d.Decode(&second), io.EOF) && (len(second.Content) == 0 || second.Content[0].Tag != "!!null"):
		return nil, errors.New("it has more than one YAML document")
	}
	return first.Content[0], nil
}

func hint(problem string) string {
	switch {
	case strings.Contains(problem, "UTF"):
		return "save the file as UTF-8"
	case strings.Contains(problem, "escape"), strings.Contains(problem, "hexdecimal"):
		return "put a value with backslashes in single quotes"
	}
	return "there or just below: indent with spaces, and quote a value that holds {name} among other letters"
}

var paramName = regexp.MustCompile(`^[A-Za-z_][\w-]{0,39}$`)

func (s *Spec) readGrid(grid, grows field) {
	names, fields := grid.entries()
	runs, growing := s.Repeats, grows.texts()
	for _, name := range names {
		f, p := fields[name], Param{Name: name}
		if !paramName.MatchString(name) || name == "port" || name == "dir" {
			f.fail("a parameter's name has up to 40 letters, digits, - and _, and is not port or dir")
		}
		if mask.Secret(name) && strings.Contains(strings.ToLower(name), "api") {
			f.fail("is named like a secret, and a grid's values are stored: pass it in env")
		}
		if f.given() && f.node.Kind == yaml.ScalarNode && f.node.Style == 0 && strings.Contains(f.raw(), ",") {
			f.fail("write several values as [%s], or quote a single one", f.raw())
		}
		items := f.items()
		if runs *= len(items); runs > MaxRuns {
			f.fail("this takes the grid past %d runs, repeats included", MaxRuns)
			return
		}
		for _, item := range items {
			if slices.Contains(p.Values, item.raw()) {
				item.fail("has %.40q twice", item.raw())
			}
			p.Values = append(p.Values, item.raw())
		}
		if p.Values == nil {
			f.fail("has no values")
		}
		numeric := !slices.ContainsFunc(p.Values, func(v string) bool { return math.IsNaN(amount(v)) })
		if p.Grows = slices.Contains(growing, name) || (numeric && !grows.given()); p.Grows && numeric {
			slices.SortStableFunc(p.Values, func(a, b string) int { return cmp.Compare(amount(a), amount(b)) })
		}
		s.Params = append(s.Params, p)
	}
	for _, name := range growing {
		if !slices.Contains(names, name) {
			grows.fail("%.40q is not in the grid", name)
		}
	}
}

// amount is NaN for a value that is not one. Nor are 0 and -1, which often mean "no limit".
func amount(s string) float64 {
	if n, err := strconv.ParseFloat(s, 64); err == nil && n > 0 {
		return n
	}
	if n, err := text.ParseSize(s); err == nil {
		return float64(n)
	}
	return math.NaN()
}

// advance moves to the next case, the last parameter fastest.
func (s *Spec) advance(at []int) bool {
	for i := len(at) - 1; i >= 0; i-- {
		if at[i]++; at[i] < len(s.Params[i].Values) {
			return true
		}
		at[i] = 0
	}
	return false
}

// covers reports whether case a is at least as large as b, and otherwise the same.
func (s *Spec) covers(a, b *Case) bool {
	for i, p := range s.Params {
		if a.at[i] < b.at[i] || (!p.Grows && a.at[i] != b.at[i]) {
			return false
		}
	}
	return true
}
