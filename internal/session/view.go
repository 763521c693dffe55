package session

import (
	"github.com/scope/scope/diagnose"
	"github.com/scope/scope/internal/render/chart"
	"github.com/scope/scope/internal/render/page"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/profile"
)

// Snapshot returns the run as of the last flush, without a reading of its own.
func (s *Session) Snapshot() (run *profile.Run) {
	s.locked(func() { run = s.fold.Run(true) })
	diagnose.Diagnose(run, s.cfg.Rules)
	return run
}

func (s *Session) save(run *profile.Run) error {
	data, err := store.Marshal(run)
	if err == nil {
		s.journal.Replace(store.RunFile, data)
	}
	return err
}

func (s *Session) savePage(run *profile.Run) error {
	data, err := page.Render(run, s.Chart(run), false)
	if err == nil {
		s.journal.Replace(store.PageFile, data)
	}
	return err
}

// Report returns the run so far, or the final one.
func (s *Session) Report() *profile.Run {
	s.locked(func() {
		if !s.ended {
			s.Recorder.Probe()
			s.Recorder.Drain(s.recording.add)
			s.recording.bound()
		}
	})
	run := s.Snapshot()
	if s.Recorder.UsedAfterStop() {
		run.Notes = append(run.Notes, "the profile was used after Stop; that was not recorded")
	}
	return run
}

// Chart returns the readings over time of a run that Report gave.
func (s *Session) Chart(run *profile.Run) (view *chart.View) {
	s.locked(func() { view = s.recording.chart.View(run.Devices) })
	return view
}

// Latest returns a value of the last regular tick that was flushed.
func (s *Session) Latest(name string) (v float64, ok bool) {
	s.locked(func() { v, ok = s.recording.latest.Get(name) })
	return v, ok
}
