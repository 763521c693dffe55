package sweep

import (
	"cmp"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/scope/scope/internal/mask"
	"github.com/scope/scope/internal/text"
)

// A Param is one axis of the grid.
type Param struct {
	Name   string   `yaml:"name"`
	Values []string `yaml:"values,flow"`
	// Grows means that each value needs more memory than the one before.
	Grows bool `yaml:"grows"`

	// labels are what is stored and shown for each of Values. Most are the value itself.
	labels []string
}

var paramName = regexp.MustCompile(`^[A-Za-z_][\w-]{0,39}$`)

func (s *Spec) readGrid(grid, grows field) {
	names, fields := grid.entries()
	growing := grows.texts()
	runs := s.Repeats
	for _, name := range names {
		f := fields[name]
		checkParam(name, f)
		runs *= len(f.items())
		if runs > MaxRuns {
			f.fail("this takes the grid past %d runs, repeats included", MaxRuns)
			return
		}
		p := Param{Name: name, Values: readValues(f)}
		// Unless the spec says which parameters grow, those with amounts do.
		allAmounts := !slices.ContainsFunc(p.Values, func(v string) bool { return math.IsNaN(amount(v)) })
		p.Grows = slices.Contains(growing, name) || (allAmounts && !grows.given())
		if p.Grows && allAmounts {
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

func checkParam(name string, f field) {
	if !paramName.MatchString(name) || name == "port" || name == "dir" {
		f.fail("a parameter's name has up to 40 letters, digits, - and _, and is not port or dir")
	}
	if mask.Secret(name) && strings.Contains(strings.ToLower(name), "api") {
		f.fail("is named like a secret, and a grid's values are stored: pass it in env")
	}
	isUnquoted := f.given() && f.node.Kind == yaml.ScalarNode && f.node.Style == 0
	if isUnquoted && strings.Contains(f.raw(), ",") {
		f.fail("write several values as [%s], or quote a single one", f.raw())
	}
}

func readValues(f field) (values []string) {
	for _, item := range f.items() {
		if slices.Contains(values, item.raw()) {
			item.fail("has %.40q twice", item.raw())
		}
		values = append(values, item.raw())
	}
	if values == nil {
		f.fail("has no values")
	}
	return values
}

// amount reads a number or a size, or returns NaN. 0 and -1 are no amounts, since
// they often mean "no limit".
func amount(s string) float64 {
	if n, err := strconv.ParseFloat(s, 64); err == nil && n > 0 {
		return n
	}
	if n, err := text.ParseSize(s); err == nil {
		return float64(n)
	}
	return math.NaN()
}

// advance moves a position in the grid to the next case, as an odometer does: the
// last parameter changes fastest. It returns false after the last case.
func (s *Spec) advance(position []int) bool {
	for i := len(position) - 1; i >= 0; i-- {
		position[i]++
		if position[i] < len(s.Params[i].Values) {
			return true
		}
		position[i] = 0
	}
	return false
}

// covers reports whether case a is at least as large as b, and otherwise the same.
func (s *Spec) covers(a, b *Case) bool {
	for i, p := range s.Params {
		if a.position[i] < b.position[i] || (!p.Grows && a.position[i] != b.position[i]) {
			return false
		}
	}
	return true
}
