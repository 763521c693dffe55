package compare

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/scope/scope/internal/cli/report"
	"github.com/scope/scope/internal/mask"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/store/replay"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// maxRuns is how many runs a side can have.
const maxRuns = 1000

// A Side is a run or repeats of one, either whole or over a stretch of time.
type Side struct {
	Path string `json:"path"`
	// Stretch is the part of the first run that is compared, or nil for whole runs.
	Stretch *profile.Coverage `json:"stretch,omitzero"`
	// Runs counts those that are compared, and Failed those that failed or were cut
	// short. A whole run that failed is not compared, but a stretch of one is.
	Runs   int `json:"runs"`
	Failed int `json:"failed"`

	runs  []*profile.Run
	notes []string
}

// A NoRunError is for a side whose runs all failed.
type NoRunError struct{ error }

// Read reads a run, a folder of runs, or the URL of a live server. It takes that
// range of each run, or all of it for the zero Range.
func Read(name string, within replay.Range) (*Side, error) {
	paths, err := find(name)
	if err != nil {
		return nil, err
	}
	s := &Side{Path: shown(name)}
	var lastFailure string
	for _, path := range paths {
		run, err := report.Load(path, within)
		if err != nil {
			return nil, err
		}
		// A server is meant to be running, while a benchmark that still is has not finished.
		mayRun := !within.IsZero() || report.IsURL(path)
		endedWell := run.Status == profile.StatusOK || (run.Status == profile.StatusRunning && mayRun)
		if !endedWell {
			s.Failed++
			lastFailure = strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", shown(path), run.Status, run.Error), ": ")
		}
		if endedWell || !within.IsZero() {
			s.add(run)
		}
	}

	switch {
	case s.Runs == 0:
		return nil, NoRunError{fmt.Errorf("%s has no run that ended well (%s)", s.Path, lastFailure)}
	case s.Failed > 0 && within.IsZero():
		s.notes = append(s.notes, fmt.Sprintf("left out of %s: %s (%s)", s.Path, text.Count(s.Failed, "run"), lastFailure))
	case s.Failed > 0:
		s.notes = append(s.notes, fmt.Sprintf("a stretch reaches the end of a run that did not end well (%s)", lastFailure))
	}
	return s, nil
}

// find returns the runs that a name stands for.
func find(name string) ([]string, error) {
	if report.IsURL(name) {
		return []string{name}, nil
	}
	paths, err := store.Find(name)
	if len(paths) > maxRuns {
		return nil, fmt.Errorf("%s has %d runs, and at most %d can be compared", name, len(paths), maxRuns)
	}
	return paths, err
}

// shown returns a name without the parts of a URL that can hold a password or a key.
func shown(name string) string {
	if !report.IsURL(name) {
		return name
	}
	scheme, address, _ := strings.Cut(name, "://")
	return scheme + "://" + mask.Address(address)
}

func (s *Side) add(run *profile.Run) {
	run.Sums = nil // The sketches are most of a run's memory, and are not needed.
	if run.Stretch != nil {
		run.Window = nil // Its rate is not the stretch's.
	}
	s.Stretch = cmp.Or(s.Stretch, run.Stretch)
	s.runs = append(s.runs, run)
	s.Runs++
}

// cause returns the verdict that a group had most often, or "" if it never had one.
func (s *Side) cause(group string) (commonest string) {
	counts := map[string]int{}
	for _, run := range s.runs {
		cause := run.Diagnosis.Verdicts[group].Cause
		if cause == "" {
			continue
		}
		counts[cause]++
		if counts[cause] > counts[commonest] {
			commonest = cause
		}
	}
	return commonest
}
