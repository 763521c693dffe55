package store

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// maxRunFile is several times the largest run.json that scope writes.
const maxRunFile = 64 << 20

// ErrNewer is wrapped by the error for a run.json of a later schema.
var ErrNewer = errors.New("use a newer scope")

// Marshal returns a run as the content of run.json.
func Marshal(run *profile.Run) ([]byte, error) {
	const readable = 3 << 20 // Indenting a larger one would only make it larger.
	data, err := json.Marshal(run)
	if err == nil && len(data) <= readable {
		var indented bytes.Buffer
		err = json.Indent(&indented, data, "", "  ")
		data = indented.Bytes()
	}
	return append(text.SafeJSON(data), '\n'), err
}

// Find returns path if it is a run, and otherwise the runs in that folder.
func Find(path string) (runs []string, err error) {
	info, err := os.Stat(path)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return []string{path}, nil
	}
	entries, err := os.ReadDir(path)
	if HasRun(path) {
		i := slices.IndexFunc(entries, func(e fs.DirEntry) bool { return strings.HasPrefix(e.Name(), RankPrefix) })
		if i >= 0 && exists(filepath.Join(path, RecordingFile)) {
			return nil, fmt.Errorf("%s holds a run of its own beside %s: name the runs that you mean, such as %s or %s",
				path, entries[i].Name(), filepath.Join(path, RankPrefix+"*"), filepath.Join(path, RunFile))
		}
		return []string{path}, nil
	}
	for _, e := range entries {
		if dir := filepath.Join(path, e.Name()); e.Name() != previousDir && HasRun(dir) {
			runs = append(runs, dir)
		}
	}
	if err == nil && runs == nil {
		err = fmt.Errorf("%s has no %s, and no folder with one (of a sweep, name a case's folder)", path, RunFile)
	}
	// Shorter names go first, so that rank-2 comes before rank-10.
	slices.SortStableFunc(runs, func(a, b string) int { return cmp.Compare(len(a), len(b)) })
	return runs, err
}

// Recordings returns the parts of the recording in dir, oldest first. The last
// is enough for the totals.
func Recordings(dir string) (paths []string) {
	for _, name := range []string{OlderFile, RecordingFile} {
		if path := filepath.Join(dir, name); exists(path) {
			paths = append(paths, path)
		}
	}
	return paths
}

// ReadRun reads a run.json.
func ReadRun(path string) (*profile.Run, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return DecodeRun(f, path)
}

// DecodeRun reads the content of a run.json. name is for its errors.
func DecodeRun(r io.Reader, name string) (*profile.Run, error) {
	data, err := io.ReadAll(io.LimitReader(r, maxRunFile+1))
	if err != nil {
		return nil, err
	}
	if len(data) > maxRunFile {
		return nil, fmt.Errorf("%s is over %d MiB, which no run.json is", name, maxRunFile>>20)
	}
	if err := guard.CheckJSON(data); err != nil {
		return nil, fmt.Errorf("%s is not a run.json: %w", name, err)
	}
	var run profile.Run
	err = json.Unmarshal(bytes.TrimPrefix(data, []byte("\uFEFF")), &run)
	switch {
	case run.Schema != profile.Schema && strings.HasPrefix(run.Schema, "scope.run/"):
		return nil, fmt.Errorf("%s has schema %.64q, and this scope reads %q: %w", name, run.Schema, profile.Schema, ErrNewer)
	case err != nil:
		return nil, fmt.Errorf("%s is not a run.json: %w", name, err)
	case run.Schema != profile.Schema:
		return nil, fmt.Errorf("%s is not a run.json: its schema is not %q", name, profile.Schema)
	}
	if err := checkNoNulls(&run); err != nil {
		return nil, fmt.Errorf("%s: %w", name, err)
	}
	return &run, nil
}

// checkNoNulls spares every user of a run from checking the values of its maps.
func checkNoNulls(run *profile.Run) error {
	errs := []error{nullIn("group", run.Groups), nullIn("label", run.Labels)}
	for _, values := range run.Attrs {
		errs = append(errs, nullIn("attribute value", values))
	}
	return cmp.Or(errs...)
}

func nullIn[T any](what string, entries map[string]*T) error {
	for name, entry := range entries {
		if entry == nil {
			return fmt.Errorf("%s %.64q is null", what, name)
		}
	}
	return nil
}

// checkpointTime returns the time that a checkpoint reaches, or 0 if it does not say.
func checkpointTime(rec profile.Record) int64 {
	var state struct {
		Now int64 `json:"now"`
	}
	_ = json.Unmarshal(rec.Checkpoint, &state) // The fold reports one that cannot be read.
	return max(state.Now, 0)
}

// Scan passes each record of a recording to visit. damage says where it ended
// early; the records before that are sound.
func Scan(path string, visit func(profile.Record) error) (damage, err error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	return scan(path, f, visit)
}

func scan(name string, from io.Reader, visit func(profile.Record) error) (damage, err error) {
	r := profile.NewReader(from)
	for {
		rec, err := r.Read()
		switch {
		case errors.Is(err, profile.ErrDamaged):
			return err, nil
		case err == io.EOF: //nolint:errorlint // a wrapped EOF is a file cut before its header
			return nil, nil
		case err != nil:
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		if err := visit(rec); err != nil {
			return fmt.Errorf("%w: %w", profile.ErrDamaged, err), nil
		}
	}
}
