package session

import (
	"time"

	"github.com/scope/scope/internal/render/chart"
	"github.com/scope/scope/internal/render/page"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/store/replay"
	"github.com/scope/scope/profile"
)

const (
	// liveDetail bounds the compressed detail that one query of an open profile reads
	// for its charts. It is some five minutes of a busy server.
	liveDetail = 6 << 20
	// queryWait is how long a query waits for the latest records to reach the disk.
	queryWait = time.Second
)

// Snapshot returns the run as of the last flush, without a reading of its own.
func (s *Session) Snapshot() *profile.Run {
	return s.doctor.diagnose(func() (run *profile.Run) {
		s.locked(func() { run = s.writer.Run() })
		return run
	})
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
		if s.ended {
			return
		}
		s.Recorder.Probe()
		s.drain()
		if s.writer.Unflushed() > maxUnflushed {
			s.writer.Flush(false)
		}
	})
	run := s.Snapshot()
	if s.Recorder.UsedAfterStop() {
		run.Notes = append(run.Notes, "the profile was used after Stop; that was not recorded")
	}
	return run
}

// History returns the profile's history up to this moment, which the caller must close.
//
// Its queries read the files and hold no lock, so they never stall the recording.
// Where the files fall short, the summaries in memory stand in, and they cover the
// whole run. The error is always nil today.
func (s *Session) History() (*replay.History, error) {
	var unsaved []store.Summary
	s.locked(func() {
		if !s.ended {
			s.Recorder.Probe()
			s.drain()
			s.writer.Flush(false)
		}
		unsaved = s.writer.Unsaved()
	})
	s.journal.Settle(queryWait)

	h := replay.OfLive(s.openFiles(unsaved), replay.Live{Run: s.Report, Diagnose: s.doctor.diagnose})
	h.MaxDetail = liveDetail
	return h, nil
}

func (s *Session) openFiles(unsaved []store.Summary) *store.Snapshot {
	folder, queued := s.journal.Folder()
	unsaved = append(unsaved, queued...)
	if folder == nil {
		return store.InMemory(*s.header, unsaved)
	}
	files, err := store.OpenRun(folder, unsaved)
	if err != nil {
		return store.InMemory(*s.header, unsaved)
	}
	if files.Header.ID != s.header.ID { // Since Stop, another run has taken the directory.
		files.Close()
		return store.InMemory(*s.header, unsaved)
	}
	return files
}

// Chart returns the readings over time of a run that Report gave.
func (s *Session) Chart(run *profile.Run) (view *chart.View) {
	s.locked(func() { view = s.chart.View(run.Devices) })
	return view
}

// Latest returns a value of the last regular tick that was flushed.
func (s *Session) Latest(name string) (v float64, ok bool) {
	s.locked(func() { v, ok = s.latest.Get(name) })
	return v, ok
}
