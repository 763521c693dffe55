package compare

import (
	"fmt"
	"strings"

	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/store/replay"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// maxRuns is how many runs a side can have.
const maxRuns = 1000

// A Side is a run, repeats of one, or a stretch of one.
type Side struct {
	Path string `json:"path"`
	// Stretch is the part of the run that is compared, or nil for all of it.
	Stretch *Stretch `json:"stretch,omitzero"`
	// Runs counts those that are compared. Failed counts those that are not,
	// because they failed or were cut short.
	Runs   int `json:"runs"`
	Failed int `json:"failed"`

	runs  []*profile.Run
	notes []string
}

type Stretch struct{}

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
	var lastFailure string
	for _, path := range paths {
		run, _, err := replay.Load(path)
		if err != nil {
			return nil, err
		}
		if run.Status != profile.StatusOK {
			s.Failed++
			lastFailure = strings.TrimSuffix(fmt.Sprintf("%s is %s: %s", path, run.Status, run.Error), ": ")
			continue
		}
		run.Sums = nil // the sketches are most of a run's memory, and are not needed
		s.runs = append(s.runs, run)
		s.Runs++
	}
	if s.Runs == 0 {
		return nil, NoRunError{fmt.Errorf("%s has no run that ended well (%s)", dir, lastFailure)}
	}
	if s.Failed > 0 {
		s.notes = append(s.notes, fmt.Sprintf("left out of %s: %s (%s)", dir, text.Count(s.Failed, "run"), lastFailure))
	}
	return s, nil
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
