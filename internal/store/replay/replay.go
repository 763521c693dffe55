// Package replay turns a run's files back into a run.
//
// A finished profile leaves a run.json, which is read as it is. A profile that
// was killed, or is still open, has only its recording. Replay passes that
// through the same fold and the same rules as the live profile did, so both
// give the same figures. Package store knows the files; this package knows
// what they mean.
package replay

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/scope/scope/analyze"
	"github.com/scope/scope/diagnose"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/system/cgroup"
	"github.com/scope/scope/profile"
)

// Load returns the run at path: a directory, a run.json or a recording. For a
// directory without a final run.json, it replays the recording and reports so.
func Load(path string) (run *profile.Run, replayed bool, err error) {
	info, err := os.Stat(path)
	switch {
	case err != nil:
		return nil, false, err
	case !info.IsDir() && strings.HasSuffix(path, ".gz"):
		run, err = Recording(path, store.Live(filepath.Dir(path)))
		return run, false, err
	case !info.IsDir():
		run, err = store.ReadRun(path)
		return run, false, err
	}

	live := store.Live(path) // asked first: a profile writes its last run.json before it lets go
	run, err = store.ReadRun(filepath.Join(path, store.RunFile))
	if errors.Is(err, store.ErrNewer) || (err == nil && run.Status != profile.StatusRunning) {
		return run, false, err
	}
	if recordings := store.Recordings(path); len(recordings) > 0 {
		run, err = Recording(recordings[len(recordings)-1], live)
		return run, err == nil, err
	}
	if errors.Is(err, fs.ErrNotExist) {
		if runs, _ := store.Find(path); len(runs) > 0 {
			return nil, false, fmt.Errorf("%s is a folder of runs, such as %s: name one, or join them with scope merge", path, runs[0])
		}
		return nil, false, fmt.Errorf("%s has no %s or %s", path, store.RunFile, store.RecordingFile)
	}
	return run, false, err
}

// Recording folds a recording into a run, and diagnoses it.
func Recording(path string, live bool) (*profile.Run, error) {
	fold := analyze.New()
	var header profile.Header
	damage, err := store.Scan(path, func(rec profile.Record) error {
		if rec.Header != nil {
			header = *rec.Header
		}
		return fold.Add(rec)
	})
	if err != nil {
		return nil, err
	}
	run := fold.Run(live)
	if damage != nil && !live {
		run.Notes = append(run.Notes, damage.Error()+"; what follows that is lost")
	}
	if kills, ok := cgroup.OOMKills(header.OOMFile, header.BootID); ok && run.Status == profile.StatusInterrupted {
		fold.CountOwnKill(run, kills)
	}
	diagnose.Diagnose(run, diagnose.Without(diagnose.Rules(), header.Silenced...))
	return run, nil
}
