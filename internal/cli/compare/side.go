package compare

import (
	"cmp"
	"fmt"
	"math"
	"path"
	"slices"
	"strings"

	"golang.org/x/perf/benchmath"

	"github.com/scope/scope/internal/render/figures"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/store/replay"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

const maxRuns = 1000

// A Side is a run, or repeats of one.
type Side struct {
	Path string `json:"path"`
	// Runs are compared. Failed ones, and those cut short, are not.
	Runs   int `json:"runs"`
	Failed int `json:"failed"`

	runs  []*profile.Run
	notes []string
}

// A NoRunError is for a side whose runs all failed.
type NoRunError struct{ error }

// Read reads a run, or a folder of runs.
func Read(dir string) (*Side, error) {
	paths, err := store.Find(dir)
	if err != nil {
		return nil, err
	}
	if len(paths) > maxRuns {
		return nil, fmt.Errorf("%s has %d runs, and at most %d can be compared", dir, len(paths), maxRuns)
	}
	s := &Side{Path: dir}
	var why string
	for _, p := range paths {
		run, _, err := replay.Load(p)
		if err != nil {
			return nil, err
		}
		if run.Status == profile.StatusOK {
			run.Sums, s.runs = nil, append(s.runs, run)
			continue
		}
		s.Failed, why = s.Failed+1, strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", p, run.Status, run.Error), ": ")
	}
	if s.Runs = len(s.runs); s.Runs == 0 {
		return nil, NoRunError{fmt.Errorf("%s has no run that ended well (%s)", dir, why)}
	}
	if s.Failed > 0 {
		s.notes = append(s.notes, fmt.Sprintf("left out of %s: %s (%s)", dir, text.Count(s.Failed, "run"), why))
	}
	return s, nil
}

func (s *Side) sample(group string, k figures.Kind) *Sample {
	var values []float64
	for _, run := range s.runs {
		if g := run.Group(group); g != nil {
			if v := k.Of(run, g); v != nil && math.Abs(*v) < 1e100 && (*v == 0 || *v > 1e-100) {
				values = append(values, *v)
			}
		}
	}
	if values == nil {
		return nil
	}
	out := &Sample{Runs: len(values), Sample: benchmath.NewSample(values, &benchmath.DefaultThresholds)}
	summary := benchmath.AssumeNothing.Summary(out.Sample, 0.95)
	if out.Median = summary.Center; !math.IsInf(summary.Lo, 0) && !math.IsInf(summary.Hi, 0) {
		out.Low, out.High = &summary.Lo, &summary.Hi
	}
	return out
}

func (s *Side) cause(group string) (commonest string) {
	counts := map[string]int{}
	for _, run := range s.runs {
		cause := run.Diagnosis.Verdicts[group].Cause
		if counts[cause]++; cause != "" && (commonest == "" || counts[cause] > counts[commonest]) {
			commonest = cause
		}
	}
	return commonest
}

// conditions are what should be the same on both sides.
var conditions = []struct {
	name string
	of   func(*profile.Run) string
}{
	{"machine", func(r *profile.Run) string {
		h := r.Host
		parts := []string{h.Hostname, h.CPUModel, text.Or(h.CPULimitCores, text.Cores) + " cores", text.Or(h.MemoryLimitBytes, text.Bytes)}
		for _, d := range r.Devices {
			parts = append(parts, d.Name)
		}
		return strings.Join(slices.DeleteFunc(parts, func(s string) bool { return s == "" }), ", ")
	}},
	{"model", func(r *profile.Run) string {
		if r.Model == nil {
			return "not named"
		}
		return fmt.Sprintf("%s of %d bytes", path.Base(strings.ReplaceAll(r.Model.Path, `\`, "/")), r.Model.SizeBytes)
	}},
	{"counting of tokens", func(r *profile.Run) string {
		return cmp.Or(cmp.Or(r.Throughput, &profile.Throughput{}).TokenSource, "none")
	}},
	{"window", func(r *profile.Run) string {
		if r.Window == nil {
			return "none"
		}
		return fmt.Sprintf("%d + %d of %s", r.Window.Skip, r.Window.Measure, cmp.Or(r.Window.Group, "requests"))
	}},
}

func notes(base, next *Side) []string {
	out := append(append([]string{}, base.notes...), next.notes...)
	for _, c := range conditions {
		distinct := func(s *Side) (values []string) {
			for _, run := range s.runs {
				values = append(values, c.of(run))
			}
			return slices.Compact(slices.Sorted(slices.Values(values)))
		}
		if a, b := distinct(base), distinct(next); len(a) > 1 || !slices.Equal(a, b) {
			out = append(out, fmt.Sprintf("the %s differs: (%s) against (%s)", c.name, text.List(a), text.List(b)))
		}
	}
	ids := map[string]bool{}
	for _, run := range slices.Concat(base.runs, next.runs) {
		if ids[run.ID] && run.ID != "" {
			return append(out, "a run is given more than once, so the statistics overstate what is known")
		}
		ids[run.ID] = true
	}
	return out
}
