package merge

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/store/replay"
	"github.com/scope/scope/profile"
)

// MaxRuns is how many runs can be merged.
const MaxRuns = 10000

// A rank is one run, placed in the merged one's time.
type rank struct {
	*profile.Run
	name, path string
	// offset is how many nanoseconds after the first rank it started.
	offset int64
}

// readRanks loads the runs, and refuses those that would give wrong sums.
func readRanks(paths []string) ([]*rank, error) {
	if len(paths) == 0 {
		return nil, errors.New("there are no runs to merge")
	}
	if len(paths) > MaxRuns {
		return nil, fmt.Errorf("%d runs are more than the %d that can be merged", len(paths), MaxRuns)
	}
	var ranks []*rank
	pathOf := map[string]string{}
	timesNamed := map[string]int{}
	for _, path := range paths {
		r, err := readRank(path)
		if err != nil {
			return nil, err
		}
		if len(ranks) > 0 && !sameJob(ranks[0], r) {
			return nil, fmt.Errorf("%s is one of %d ranks and %s one of %d, so they are of different jobs",
				path, max(r.WorldSize, 1), ranks[0].path, max(ranks[0].WorldSize, 1))
		}
		id := cmp.Or(r.ID, fmt.Sprint(r.Host.Hostname, r.StartedAt, r.DurationS, r.Label))
		if first, twice := pathOf[id]; twice {
			return nil, fmt.Errorf("%s is the same run as %s, and would count twice", path, first)
		}
		pathOf[id] = path
		timesNamed[r.name]++
		ranks = append(ranks, r)
	}
	for _, r := range ranks {
		if timesNamed[r.name] > 1 {
			r.name = r.path
		}
	}
	return ranks, nil
}

func readRank(path string) (*rank, error) {
	run, _, err := replay.Load(path)
	switch {
	case err != nil:
		return nil, err
	case len(run.Ranks) > 0:
		return nil, fmt.Errorf("%s is a merged run: name the runs that it was made from", path)
	case run.Stretch != nil:
		return nil, fmt.Errorf("%s is a stretch of a run: name the whole run", path)
	case run.StartedAt.Unix() <= 0:
		return nil, fmt.Errorf("%s has no started_at", path)
	case run.Status == profile.StatusRunning:
		return nil, fmt.Errorf("%s is still running", path)
	}
	run.Sums = cmp.Or(run.Sums, &profile.Sums{})
	r := &rank{Run: run, path: filepath.Clean(path), name: filepath.Base(path)}
	if r.name == store.RunFile {
		r.name = filepath.Base(filepath.Dir(path))
	}
	return r, nil
}

// sameJob catches the ranks that a larger job has left in a folder, beside those of
// a smaller one that ran later. Runs from different folders are the user's own choice.
func sameJob(a, b *rank) bool {
	return filepath.Dir(a.path) != filepath.Dir(b.path) || a.WorldSize == b.WorldSize
}
