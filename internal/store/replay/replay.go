// Package replay turns a run's files back into a run, or into any stretch of one.
//
// A finished profile leaves a run.json, which is read as it is. A profile that
// was killed, or is still open, has only its recording. Replay passes that
// through the same fold and the same rules as the live profile did, so both
// give the same figures. Package store knows the files; this package knows
// what they mean.
//
// A stretch is a part of a run's time, and a [Range] chooses one. Its run is put
// together from pieces: summaries of whole intervals, and the detail where the
// stretch ends inside an interval. The package comment of store defines those terms.
package replay

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"github.com/scope/scope/analyze"
	"github.com/scope/scope/internal/system/cgroup"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// Load returns the run at path: a directory, a run.json or a recording. For a
// directory without a final run.json, it replays the recording and reports so.
func Load(path string) (run *profile.Run, replayed bool, err error) {
	h, err := Open(path)
	if err != nil {
		return nil, false, err
	}
	defer h.Close()
	run, err = h.Run(Range{}, nil)
	return run, err == nil && h.Replayed(), err
}

// LoadRange returns a stretch of the run at path.
func LoadRange(path string, r Range) (*profile.Run, error) {
	h, err := Open(path)
	if err != nil {
		return nil, err
	}
	defer h.Close()
	return h.Run(r, nil)
}

// Recording folds one file of a recording into a run, and diagnoses it. live says
// whether its profile is still open.
func Recording(path string, live bool) (*profile.Run, error) {
	h := &History{path: path, running: live}
	h.openFiles(filepath.Dir(path), filepath.Base(path))
	defer h.Close()
	return h.Run(Range{}, nil)
}

// whole returns the whole run.
func (h *History) whole(visit func(profile.Record)) (*profile.Run, error) {
	run := h.stored
	if h.live != nil {
		run = h.live.Run()
	}
	if run == nil {
		return h.replay(visit)
	}
	if visit == nil || !h.HasRecording() {
		return run, nil
	}
	notes, err := h.Records(Range{}, visit)
	if err != nil {
		return nil, err
	}
	withNotes := *run
	withNotes.Notes = slices.Concat(run.Notes, notes)
	return &withNotes, nil
}

// replay folds the newest file of the recording, which holds the totals of all.
func (h *History) replay(visit func(profile.Record)) (*profile.Run, error) {
	if err := h.needRecording(); err != nil {
		return nil, err
	}
	fold := analyze.New()
	add := fold.Add
	var notes []string
	switch {
	case visit == nil:
	case len(h.files.Parts) == 1 && h.detailIsEnough():
		// The records are those of this one file, so it is read only once.
		pass := h.passOn(visit)
		add = func(rec profile.Record) error {
			if err := fold.Add(rec); err != nil {
				return err
			}
			return pass(rec)
		}
	default:
		var err error
		notes, err = h.Records(Range{}, visit)
		if err != nil {
			return nil, err
		}
	}

	damage, err := h.files.Parts[len(h.files.Parts)-1].Scan(add)
	if err != nil {
		return nil, err
	}
	if damage != nil && !h.running {
		notes = append(notes, damage.Error()+"; what follows that is lost")
	}
	return h.diagnose(func() *profile.Run {
		run := fold.Run(h.running)
		run.Notes = append(run.Notes, notes...)
		h.explainEnd(run, fold, nanoseconds(run.DurationS))
		return run
	}), nil
}

// explainEnd adds what is known of how a run ended, if its recording, which
// reaches the time end, does not say.
func (h *History) explainEnd(run *profile.Run, fold *analyze.Fold, end int64) {
	if run.Status != profile.StatusInterrupted && run.Status != profile.StatusRunning {
		return
	}
	if h.missing.Until > end || h.missing.Stopped {
		run.Notes = slices.DeleteFunc(run.Notes, func(note string) bool {
			return strings.HasPrefix(note, "the process ended without Stop")
		})
		run.Notes = append(run.Notes, h.missingNote(end))
	}
	if run.Status == profile.StatusInterrupted && !h.missing.Stopped {
		if kills, ok := cgroup.OOMKills(h.files.Header.OOMFile, h.files.Header.BootID); ok {
			fold.CountOwnKill(run, kills)
		}
	}
}

func (h *History) missingNote(end int64) string {
	lasted := text.Seconds(seconds(h.missing.Until))
	lost := text.Seconds(seconds(h.missing.Until - end))
	fate := fmt.Sprintf("the process ended without Stop after at least %s, and at least the last %s", lasted, lost)
	switch {
	case h.missing.Stopped:
		fate = fmt.Sprintf("the run was stopped after %s, but the last %s", lasted, lost)
	case h.running:
		fate = fmt.Sprintf("the run has lasted %s so far, but the last %s", lasted, lost)
	}
	return fmt.Sprintf("%s could not be written (%s); the recording ends at %s, and what follows is missing from every figure",
		fate, h.missing.Reason, text.Seconds(seconds(end)))
}
