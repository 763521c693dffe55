package compare

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// conditions are what should be the same in every run for a comparison to be fair.
var conditions = []struct {
	name string
	of   func(*profile.Run) string
}{
	{"machine", describeMachine},
	{"model", describeModel},
	{"counting of tokens", describeCounting},
	{"window", describeWindow},
}

func describeMachine(r *profile.Run) string {
	host := r.Host
	parts := []string{
		host.Hostname, host.CPUModel,
		text.Or(host.CPULimitCores, text.Cores) + " cores", text.Or(host.MemoryLimitBytes, text.Bytes),
	}
	for _, d := range r.Devices {
		parts = append(parts, d.Name)
	}
	return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ", ")
}

func describeModel(r *profile.Run) string {
	if r.Model == nil {
		return "not named"
	}
	// The run may have been made on Windows.
	name := path.Base(strings.ReplaceAll(r.Model.Path, `\`, "/"))
	return fmt.Sprintf("%s of %d bytes", name, r.Model.SizeBytes)
}

func describeCounting(r *profile.Run) string {
	if r.Throughput == nil {
		return "none"
	}
	return cmp.Or(r.Throughput.TokenSource, "none")
}

func describeWindow(r *profile.Run) string {
	if r.Window == nil {
		return "none"
	}
	return fmt.Sprintf("%d + %d of %s", r.Window.Skip, r.Window.Measure, cmp.Or(r.Window.Group, "requests"))
}

// notes returns what a reader should know before trusting the comparison.
func notes(base, next *Side) []string {
	out := append([]string{}, slices.Concat(base.notes, next.notes)...)
	for _, c := range conditions {
		before := base.distinct(c.of)
		after := next.distinct(c.of)
		if len(before) > 1 || !slices.Equal(before, after) {
			out = append(out, fmt.Sprintf("the %s differs: (%s) against (%s)", c.name, text.List(before), text.List(after)))
		}
	}
	if base.Stretch != nil || next.Stretch != nil {
		return append(out, stretchNotes(base, next)...)
	}
	if hasRepeat(slices.Concat(base.runs, next.runs)) {
		out = append(out, "a run is given more than once, so the statistics overstate what is known")
	}
	return out
}

// distinct returns the descriptions of the side's runs, each once.
func (s *Side) distinct(describe func(*profile.Run) string) (values []string) {
	for _, run := range s.runs {
		values = append(values, describe(run))
	}
	slices.Sort(values)
	return slices.Compact(values)
}

// hasRepeat reports whether two of the runs are copies of one.
func hasRepeat(runs []*profile.Run) bool {
	seen := map[string]bool{}
	for _, run := range runs {
		if run.ID != "" && seen[run.ID] {
			return true
		}
		seen[run.ID] = true
	}
	return false
}
