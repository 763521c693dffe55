// Package session runs an open profile: it joins the hot path, the sampler, the
// fold and the files.
package session

import (
	"cmp"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"sync"
	"time"

	"github.com/scope/scope/analyze"
	"github.com/scope/scope/internal/format/cmdline"
	"github.com/scope/scope/internal/format/modelfile"
	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/mask"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/system/cgroup"
	"github.com/scope/scope/internal/system/hotspots"
	"github.com/scope/scope/phase"
	"github.com/scope/scope/profile"
	"github.com/scope/scope/sampler"
)

// refreshEvery is how often run.json is written while the profile is open.
const refreshEvery = 10 * time.Second

// A Session is one open profile.
type Session struct {
	Recorder *phase.Recorder
	Sampler  *sampler.Sampler
	// BeforeEnd, if set, can add records once the clock has stopped.
	BeforeEnd func()

	cfg               Config
	journal           *store.Journal
	flush             chan struct{}
	stop              chan struct{}
	pumped, inspected <-chan struct{}
	logged            sync.Once
	failed            sync.Once
	stopped           sync.Once
	stopErr           error

	mu        sync.Mutex
	fold      *analyze.Fold
	recording *recording
	ended     bool
	endErr    error
}

// Start opens a profile. Whatever goes wrong, the Session can be used.
func Start(cfg Config) *Session {
	s := &Session{fold: analyze.New(), flush: make(chan struct{}, 1), stop: make(chan struct{})}
	notes := cfg.normalize()
	s.cfg = cfg
	cfg.Sampler.Flush = s.flushSoon
	s.Sampler = sampler.New(cfg.Sampler)
	s.Recorder = phase.NewRecorder(s.Sampler.Edge)
	s.Recorder.SetLimits(cfg.TTFTLimit, cfg.TPOTLimit)
	if w := cfg.Window; w != nil {
		s.Recorder.SetWindow(w.Group, w.Skip, w.Measure)
	}
	header := &profile.Header{
		Format: profile.Format, ID: fmt.Sprintf("%016x", rand.Uint64()), Tool: profile.Tool{Name: "scope", Version: Version()},
		Label: cfg.Label, Command: cmdline.Mask(cfg.Command, cfg.CommandDir), StartedAt: s.Recorder.Origin().UTC(),
		FastHz: cfg.Sampler.FastHz, SlowHz: cfg.Sampler.SlowHz, Silenced: cfg.Silenced, WorldSize: cfg.worldSize,
	}
	if !cfg.Sampler.Outside {
		header.OOMFile, header.BootID = cgroup.OOMWitness(os.Getpid())
	}
	if cfg.Hotspots {
		s.startCPUProfile()
	}
	s.Sampler.Start(s.Recorder)
	if cfg.Model != "" {
		s.inspectModel()
	}
	for _, note := range notes {
		s.warn(note)
	}
	s.journal = store.Open(cfg.Files, s.warn)
	s.recording = newRecording(s.journal, s.fold, header, cfg.DiskLimit)
	s.flushToDisk()
	s.pumped = guard.Go("recording", s.warn, s.pump)
	return s
}

func (s *Session) startCPUProfile() {
	stop, err := hotspots.StartGo()
	if err != nil {
		s.warn("no hot spots: " + err.Error())
		return
	}
	s.Recorder.LabelGoroutines()
	s.BeforeEnd = func() {
		raw, top, err := stop()
		if err != nil {
			s.Note("no hot spots: " + err.Error())
			return
		}
		s.journal.Replace(store.CPUProfileFile, raw)
		s.Recorder.Add(profile.Record{Hotspots: top})
	}
}

// inspectModel waits only for what must precede the load: how much is cached.
func (s *Session) inspectModel() {
	measured := make(chan struct{})
	s.inspected = guard.Go("reading the model's header", s.Note, func() {
		m, err := modelfile.Inspect(s.cfg.Model, func() { close(measured) })
		if m != nil {
			s.Recorder.Add(profile.Record{Model: m})
		}
		if err != nil {
			s.warn("the model: " + mask.Error(err))
		}
	})
	guard.Wait(time.Second, measured)
}

// Version returns the version of this module in the running program.
var Version = sync.OnceValue(func() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
			if m.Path == "github.com/scope/scope" && m.Replace == nil && m.Version != "(devel)" && m.Version != "" {
				return m.Version
			}
		}
	}
	return "devel"
})

// Dir returns the directory that the profile was started with.
func (s *Session) Dir() string { return s.cfg.Dir }

// Note adds a note to the run.
func (s *Session) Note(note string) { s.Recorder.Add(profile.Record{Note: note}) }

// warn is for what the program's author should hear of without reading run.json.
func (s *Session) warn(note string) {
	s.Note(note)
	if !s.cfg.Quiet {
		slog.Warn("scope: " + note)
	}
}

// Fail marks the run as failed. The first reason is kept.
func (s *Session) Fail(reason string) {
	s.failed.Do(func() {
		s.Recorder.Add(profile.Record{Failure: reason})
		s.flushToDisk()
	})
}

// flushToDisk is for moments after which a program often exits at once.
func (s *Session) flushToDisk() {
	s.flushNow()
	s.journal.Settle()
}

func (s *Session) flushSoon() {
	select {
	case s.flush <- struct{}{}:
	default:
	}
}

// pump moves records from the hot path to the fold and the journal.
func (s *Session) pump() {
	ticker := time.NewTicker(s.cfg.FlushEvery)
	defer ticker.Stop()
	for refreshed := time.Now(); ; {
		select {
		case <-s.stop:
			return
		case <-s.flush:
		case <-ticker.C:
		}
		s.Sampler.Charge(s.flushNow)
		if time.Since(refreshed) >= refreshEvery {
			refreshed = time.Now()
			s.Sampler.Charge(func() { _ = s.save(s.Snapshot()) }) // Stop reports what still fails then
		}
	}
}

func (s *Session) flushNow() {
	s.locked(func() {
		if !s.ended {
			s.Recorder.Drain(s.recording.add)
			s.recording.flush(false)
		}
	})
	s.logOnce(s.Err())
}

func (s *Session) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

func (s *Session) logOnce(err error) {
	if err != nil && !s.cfg.Quiet {
		s.logged.Do(func() { slog.Warn(err.Error()) })
	}
}

// Err returns why the profile is not being written, which GPU is missing, or
// why the window failed.
func (s *Session) Err() (err error) {
	if s.locked(func() { err = s.endErr }); err == nil {
		err = s.journal.Err()
	}
	if err != nil {
		return fmt.Errorf("scope: not recording to %s: %w", s.cfg.Dir, err)
	}
	if err := cmp.Or(s.Sampler.Err(), s.Recorder.WindowErr()); err != nil {
		return fmt.Errorf("scope: %w", err)
	}
	return nil
}

// Stop ends the profile and writes run.json. Later calls return the same result.
func (s *Session) Stop() error {
	s.stopped.Do(func() {
		err := guard.Call(s.end)
		if closed := s.journal.Close(); err == nil {
			err = closed
		}
		s.locked(func() { s.ended, s.endErr = true, cmp.Or(s.endErr, err) })
		s.stopErr = s.Err()
		s.logOnce(s.stopErr)
	})
	return s.stopErr
}

func (s *Session) end() {
	s.leave()
	close(s.stop)
	s.Recorder.Stop()
	s.Sampler.Stop()
	if s.BeforeEnd != nil {
		s.BeforeEnd()
	}
	if s.inspected != nil && !guard.Wait(time.Second, s.inspected) {
		s.Note("the model's header was still being read when the run ended")
	}
	s.locked(func() {
		s.ended = true
		s.Recorder.Drain(s.recording.add)
		s.recording.add(profile.Record{End: true})
		s.recording.flush(true)
	})
	s.Sampler.Close()
	// The pump may hold an older snapshot, which must not land after the final one.
	guard.Wait(time.Second, s.pumped)
	run := s.Snapshot()
	var pageErr error
	paged := guard.Go("writing the page", s.warn, func() { pageErr = s.savePage(run) })
	err := s.save(run)
	<-paged
	err = cmp.Or(err, pageErr)
	s.locked(func() { s.endErr = err })
}
