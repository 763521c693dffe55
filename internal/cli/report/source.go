package report

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/scope/scope/internal/render/anonymous"
	"github.com/scope/scope/internal/render/chart"
	"github.com/scope/scope/internal/render/page"
	"github.com/scope/scope/internal/series/heaviest"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/store/replay"
	"github.com/scope/scope/internal/summary"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// chartDetail bounds the compressed readings that are read to draw charts. It is
// about an hour's. Before that, summaries are finer than a chart's points anyway.
const chartDetail = 4 << 20

// A Source is a run that has been read, with what one format needs of its records.
type Source struct {
	Run *profile.Run

	opts    Options
	origin  origin
	view    *chart.View       // nil without a recording, or if the format draws nothing
	samples *samples          // nil unless the format writes them
	filter  *anonymous.Filter // nil unless the report is anonymous
	// cardUUIDs are those of Run.Devices as the records have them, before any filter.
	cardUUIDs []string
}

// Open reads the whole run at path. If that takes a replay, it saves the result as
// run.json and report.html, unless the profile is still open. tell takes what it did.
func Open(path string, tell func(string)) (*Source, error) {
	s, err := read(path, format{}, Options{Tell: tell})
	if err != nil {
		return nil, err
	}
	s.close()
	return s, nil
}

// read gets the run and all that the format needs, in one pass over the recording.
func read(name string, f format, opts Options) (*Source, error) {
	maxDetail := int64(chartDetail)
	if f.samples {
		maxDetail = 0
	}
	from, err := openOrigin(name, maxDetail)
	if err != nil {
		return nil, err
	}
	s := &Source{opts: opts, origin: from}
	if err := s.collect(name, f); err != nil {
		s.close()
		return nil, err
	}
	if opts.Anonymize {
		s.anonymize()
	}
	return s, nil
}

func (s *Source) collect(name string, f format) (err error) {
	var visitors []func(profile.Record)
	newChart := func(points int) *chart.Chart {
		c := chart.New(points)
		if !s.opts.Stretch.IsZero() {
			c.BeginAtFirstTick()
		}
		visitors = append(visitors, c.Add)
		return c
	}

	var forFormat, forSaving *chart.Chart
	if f.chartPoints > 0 && s.origin.HasRecording() {
		forFormat = newChart(f.chartPoints)
	}
	if s.origin.NeedsSaving() && s.opts.Stretch.IsZero() {
		forSaving = newChart(chart.PagePoints)
	}
	if f.samples && s.origin.HasRecording() {
		s.samples, err = newSamples()
		if err != nil {
			return err
		}
		visitors = append(visitors, s.samples.add)
	}

	s.Run, err = s.origin.Run(s.opts.Stretch, visitAll(visitors))
	if err != nil {
		return err
	}
	for _, device := range s.Run.Devices {
		s.cardUUIDs = append(s.cardUUIDs, device.UUID)
	}
	if forFormat != nil {
		s.view = forFormat.View(s.Run.Devices)
	}
	if forSaving != nil && s.Run.Status != profile.StatusRunning {
		s.saveRebuilt(name, forSaving.View(s.Run.Devices))
	}
	return nil
}

// visitAll joins visitors into one. With none it returns nil, so that no record is read for nothing.
func visitAll(visitors []func(profile.Record)) func(profile.Record) {
	if len(visitors) == 0 {
		return nil
	}
	return func(r profile.Record) {
		for _, visit := range visitors {
			visit(r)
		}
	}
}

func (s *Source) close() {
	s.origin.Close()
	if s.samples != nil {
		s.samples.close()
	}
}

func (s *Source) tell(notes ...string) {
	for _, note := range notes {
		if s.opts.Tell != nil {
			s.opts.Tell(note)
		}
	}
}

// saveRebuilt stores a run that was killed, so that later readers need no replay.
// The report goes on if that fails, as it does in a folder that is read-only.
func (s *Source) saveRebuilt(dir string, view *chart.View) {
	file := filepath.Join(dir, store.RunFile)
	var err error
	if _, unreadable := store.ReadRun(file); unreadable != nil && !errors.Is(unreadable, fs.ErrNotExist) {
		// Someone may have been editing it, so it is not thrown away.
		s.tell(unreadable.Error() + "; keeping it as run.json.damaged")
		err = os.Rename(file, file+".damaged")
	}
	if err == nil {
		err = save(dir, s.Run, view)
	}
	if err != nil {
		s.tell("read the recording, but could not save the run: " + err.Error())
		return
	}
	s.tell("rebuilt " + file + " from the recording")
}

// Save writes run.json and report.html in dir.
func (s *Source) Save(dir string) error { return save(dir, s.Run, s.view) }

func save(dir string, run *profile.Run, view *chart.View) error {
	data, err := store.Marshal(run)
	if err != nil {
		return err
	}
	if err := store.WriteFile(filepath.Join(dir, store.RunFile), data); err != nil {
		return err
	}
	html, err := page.Render(run, view, false)
	if err != nil {
		return err
	}
	return store.WriteFile(filepath.Join(dir, store.PageFile), html)
}

// anonymize filters the run, and the names in its charts. Samples and requests
// are filtered as they are written.
func (s *Source) anonymize() {
	s.filter = anonymous.Apply(s.Run)
	if s.view != nil {
		s.view.Rename(s.filter.Name)
	}
}

// name returns a user's name for something as the report may show it.
func (s *Source) name(name string) string {
	if s.filter == nil {
		return name
	}
	return s.filter.Name(name)
}

// split returns the figures for each value of the attribute that was asked for.
func (s *Source) split() map[string]*profile.Throughput {
	values := s.Run.Attrs[s.opts.By]
	if values == nil && s.opts.By == summary.Labels {
		return s.Run.Labels
	}
	return values
}

// checkSplit refuses an attribute that no request has, which is most likely misspelt.
func (s *Source) checkSplit() error {
	if s.opts.By == "" || len(s.split()) > 0 {
		return nil
	}
	known := slices.Sorted(maps.Keys(s.Run.Attrs))
	if len(s.Run.Labels) > 0 {
		known = append(known, summary.Labels)
	}
	if len(known) == 0 {
		return fmt.Errorf("--by %.40q: no request here has an attribute; a timer gets one from SetAttr", s.opts.By)
	}
	if len(s.Run.Attrs) >= heaviest.MaxKeys {
		return fmt.Errorf("--by %.40q: only %d attributes have figures, and they are %s; scope requests --attr finds the requests with any other",
			s.opts.By, heaviest.MaxKeys, text.Printable(strings.Join(known, ", ")))
	}
	return fmt.Errorf("--by %.40q: no request here has that attribute; they have %s", s.opts.By, text.List(known))
}

// stretchOf returns the exact times that a run covers. A later question about a
// live run must use these, because "the last five minutes" will have moved on.
func stretchOf(run *profile.Run) replay.Range {
	offset := func(seconds float64) replay.Moment { return replay.Offset(time.Duration(math.Round(seconds * 1e9))) }
	switch {
	case run.Stretch != nil:
		return replay.Range{From: offset(run.Stretch.FromS), To: offset(run.Stretch.ToS)}
	case run.Status == profile.StatusRunning && run.DurationS > 0:
		return replay.Range{To: offset(run.DurationS)}
	}
	return replay.Range{}
}
