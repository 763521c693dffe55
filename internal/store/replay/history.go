package replay

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/scope/scope/diagnose"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/profile"
)

// A History answers questions about one run: the whole of it, or any stretch. It
// sees a run that is still going as it was when the History was opened. It is not
// safe for concurrent use.
type History struct {
	// MaxDetail, unless it is 0, bounds the compressed bytes of detail that are read to
	// give a stretch's records. The older part of a longer stretch comes from summaries.
	MaxDetail int64

	path     string
	live     *Live
	running  bool
	stored   *profile.Run // run.json, if it is to be used as it is
	replayed bool

	files    *store.Snapshot // nil if there is no recording that can be read
	filesErr error           // why not
	missing  store.Missing

	// These are set by index, which only a stretch needs.
	indexed bool
	detail  []store.Block
	clock   wallClock

	// What queries have found to be damaged is left out of later plans.
	damagedSummaries []store.Block
	damagedDetail    []store.Span
}

// Live is what an open profile lends to its History.
type Live struct {
	// Run returns the whole run so far.
	Run func() *profile.Run
	// Diagnose applies the profile's own rules to the run that build returns. It may
	// call build more than once.
	Diagnose func(build func() *profile.Run) *profile.Run
}

// OfLive returns the History of an open profile. It closes files when it is closed.
func OfLive(files *store.Snapshot, live Live) *History {
	return &History{path: "the profile", live: &live, running: true, files: files}
}

// Open opens the run at path, which is a directory, a run.json or a recording. The
// run may have finished, been killed, or still be going.
func Open(path string) (*History, error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	h := &History{path: path}
	switch {
	case info.IsDir():
		err = h.openDir(path)
	case strings.HasSuffix(path, ".gz"):
		h.running = store.Live(filepath.Dir(path))
		h.openFiles(filepath.Dir(path), filepath.Base(path))
		err = h.filesErr
	default:
		h.stored, err = store.ReadRun(path)
		if filepath.Base(path) == store.RunFile {
			h.running = store.Live(filepath.Dir(path))
			h.openFiles(filepath.Dir(path), store.RecordingFile)
		}
	}
	if err != nil {
		h.Close()
		return nil, err
	}
	return h, nil
}

func (h *History) openDir(dir string) error {
	// This is asked first, because a profile writes its last run.json before it lets go.
	h.running = store.Live(dir)
	run, err := store.ReadRun(filepath.Join(dir, store.RunFile))
	if errors.Is(err, store.ErrNewer) {
		return err
	}
	h.openFiles(dir, store.RecordingFile)
	hasRecording := !errors.Is(h.filesErr, fs.ErrNotExist)
	switch {
	case err == nil && (run.Status != profile.StatusRunning || !hasRecording):
		h.stored = run
		return nil
	case hasRecording:
		h.replayed = true
		return h.filesErr
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	if runs, _ := store.Find(dir); len(runs) > 0 {
		return fmt.Errorf("%s is a folder of runs, such as %s: name one, or join them with scope merge", dir, runs[0])
	}
	return fmt.Errorf("%s has no %s or %s", dir, store.RunFile, store.RecordingFile)
}

// openFiles opens the recording of that name. Only one under its own name has an
// older part and a history.
func (h *History) openFiles(dir, name string) {
	folder := store.DiskFolder(dir)
	var err error
	if name == store.RecordingFile {
		h.files, err = store.OpenRun(folder, nil)
		h.missing = store.ReadMissing(folder)
	} else {
		h.files, err = store.OpenParts(folder, name)
	}
	if err == nil && h.stored != nil && h.stored.ID != h.files.Header.ID {
		h.Close()
		err = fmt.Errorf("%s: %w", name, store.ErrOtherRun)
	}
	if err != nil {
		h.files = nil
		h.filesErr = fmt.Errorf("%s%c%w", dir, filepath.Separator, err) // err begins with the file's name.
	}
}

// Close closes the run's files.
func (h *History) Close() {
	if h.files != nil {
		h.files.Close()
	}
}

// HasRecording reports whether the run has a recording, sound or not. A merged run
// has none, nor has a run.json that was copied on its own.
func (h *History) HasRecording() bool {
	return h.files != nil || (h.filesErr != nil && !errors.Is(h.filesErr, fs.ErrNotExist))
}

// Replayed reports whether the run is a directory without a final run.json, so that
// the whole run comes from its recording.
func (h *History) Replayed() bool { return h.replayed }

// needRecording returns why there is no recording to read, or nil.
func (h *History) needRecording() error {
	switch {
	case h.files != nil:
		return nil
	case h.HasRecording():
		return h.filesErr
	}
	return fmt.Errorf("%s has no recording, so only its whole run is known, and no stretch or list of requests", h.path)
}

// index finds the times of the detail, the run's end and the steps of its clock.
func (h *History) index() error {
	if err := h.needRecording(); err != nil || h.indexed {
		return err
	}
	h.indexed = true
	var end int64
	for _, part := range h.files.Parts {
		for _, b := range part.Blocks() {
			if b.To >= end { // A file that is out of order is left out.
				h.detail = append(h.detail, b)
				end = b.To
			}
		}
	}
	var steps []profile.ClockStep
	h.clock = newWallClock(h.files.Header.StartedAt, nil, end)
	if last, ok := h.files.LastSummary(); ok {
		end = max(end, last.To)
		// One that cannot be read is reported by any query that needs it.
		if fold, err := h.readSummary(last); err == nil {
			steps = fold.Run(true).ClockSteps
		}
	}
	h.clock = newWallClock(h.files.Header.StartedAt, steps, end)
	return nil
}

// resolve returns the offsets of a range.
func (h *History) resolve(r Range) (store.Span, error) {
	if err := h.index(); err != nil {
		return store.Span{}, err
	}
	if r.IsZero() {
		return store.Span{To: h.clock.end}, nil
	}
	return h.clock.resolve(r)
}

// Run returns the run of a range, with its own diagnosis. visit, unless it is nil,
// gets the range's records too, as from [History.Records].
func (h *History) Run(r Range, visit func(profile.Record)) (*profile.Run, error) {
	if r.IsZero() {
		return h.whole(visit)
	}
	return h.stretch(r, visit)
}

// diagnose returns the run that build gives, with its diagnosis.
func (h *History) diagnose(build func() *profile.Run) *profile.Run {
	if h.live != nil {
		return h.live.Diagnose(build)
	}
	run := build()
	diagnose.Diagnose(run, diagnose.Without(diagnose.Rules(), h.files.Header.Silenced...))
	return run
}
