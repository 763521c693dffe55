package report

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/scope/scope/analyze"
	"github.com/scope/scope/internal/render/anonymous"
	"github.com/scope/scope/internal/render/chart"
	"github.com/scope/scope/internal/render/page"
	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/store/replay"
	"github.com/scope/scope/profile"
)

// A Source is a run that was read from disk.
type Source struct {
	Run *profile.Run

	recordings []string
	filter     *anonymous.Filter
	tell       func(string)
	told       map[string]bool
}

// Open reads the run at path. If that takes a replay, it saves the result as
// run.json and report.html, unless the profile is still open. tell takes what it did.
func Open(path string, tell func(string)) (*Source, error) {
	run, replayed, err := replay.Load(path)
	if err != nil {
		return nil, err
	}
	s := &Source{Run: run, recordings: store.Recordings(path), tell: tell, told: map[string]bool{}}
	if filepath.Base(path) == store.RunFile {
		s.recordings = store.Recordings(filepath.Dir(path))
	} else if s.recordings == nil && strings.HasSuffix(path, ".gz") {
		s.recordings = []string{path}
	}
	if replayed && run.Status != profile.StatusRunning {
		if err := s.replace(path); err != nil {
			tell("read the recording, but could not save the run: " + err.Error())
		} else {
			tell("rebuilt " + filepath.Join(path, store.RunFile) + " from the recording")
		}
	}
	return s, nil
}

// replace keeps a run.json that cannot be read: someone may have been editing it.
func (s *Source) replace(dir string) error {
	file := filepath.Join(dir, store.RunFile)
	if _, err := store.ReadRun(file); err != nil && !errors.Is(err, fs.ErrNotExist) {
		s.tell(err.Error() + "; keeping it as run.json.damaged")
		if err := os.Rename(file, file+".damaged"); err != nil {
			return err
		}
	}
	return s.Save(dir)
}

// Save writes run.json and report.html in dir.
func (s *Source) Save(dir string) error {
	data, err := store.Marshal(s.Run)
	if err == nil {
		err = store.WriteFile(filepath.Join(dir, store.RunFile), data)
	}
	if err == nil {
		data, err = s.page()
	}
	if err == nil {
		err = store.WriteFile(filepath.Join(dir, store.PageFile), data)
	}
	return err
}

// Anonymize leaves out host names, paths and card UUIDs from now on.
func (s *Source) Anonymize() { s.filter = anonymous.Apply(s.Run) }

var errOtherRun = errors.New("it is of another run")

// scan visits the records of the run's recording, up to the run's end: that of
// an open profile is still growing.
func (s *Source) scan(visit func(profile.Record)) error {
	for i, path := range s.recordings {
		foreign, last := false, i == len(s.recordings)-1
		damage, err := store.Scan(path, func(r profile.Record) error {
			if foreign = r.Header != nil && r.Header.ID != s.Run.ID; foreign {
				return errOtherRun
			}
			if r.Checkpoint != nil {
				visit(r)
				r = openAt(r)
			}
			if r.Tick == nil || float64(r.Tick.T)/1e9 <= s.Run.DurationS {
				s.rename(r)
				visit(r)
			}
			return nil
		})
		if foreign {
			err = fmt.Errorf("%s: %w", path, errOtherRun)
		}
		// A kill tears the end, as does reading while it is written.
		torn := last && (s.Run.Status == profile.StatusInterrupted || s.Run.Status == profile.StatusRunning)
		if err != nil && last {
			return err
		}
		if problem := cmp.Or(err, damage); problem != nil && !torn && !s.told[path] {
			s.told[path] = true
			s.tell("samples are missing from " + path + ": " + problem.Error())
		}
	}
	return nil
}

// openAt returns a tick that opens the groups which were open at a checkpoint.
func openAt(checkpoint profile.Record) profile.Record {
	fold := analyze.New()
	if fold.Add(checkpoint) != nil {
		return profile.Record{}
	}
	run := fold.Run(true)
	t := &profile.Tick{T: int64(run.DurationS * 1e9)}
	for _, name := range run.GroupNames() {
		t.Groups = append(t.Groups, profile.Activity{Group: name, Open: run.Groups[name].Open})
	}
	return profile.Record{Tick: t}
}

func (s *Source) rename(r profile.Record) {
	if s.filter == nil {
		return
	}
	if t := r.Tick; t != nil {
		if uuid, ok := strings.CutPrefix(t.Source, series.GPUPrefix); ok {
			t.Source = series.GPUPrefix + s.filter.Name(uuid)
		}
		for i := range t.Groups {
			t.Groups[i].Group = s.filter.Name(t.Groups[i].Group)
		}
		for i := 0; t.Source == series.GaugeSource && i < len(t.Values); i++ {
			t.Values[i].Name = s.filter.Name(t.Values[i].Name)
		}
	}
	for i := 0; r.Batch != nil && i < len(r.Batch.Listed); i++ {
		r.Batch.Listed[i].Label = s.filter.Name(r.Batch.Listed[i].Label)
	}
}

func (s *Source) page() ([]byte, error) {
	if s.recordings == nil {
		return page.Render(s.Run, nil, false)
	}
	c := chart.New(chart.PagePoints)
	if err := s.scan(c.Add); err != nil {
		return nil, err
	}
	return page.Render(s.Run, c.View(s.Run.Devices), false)
}
