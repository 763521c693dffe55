// Package session runs an open profile. It joins the parts that measure to the parts
// that store, and it is what the root package and the commands call.
//
// The recorder (package phase) collects spans and timers from the program's
// goroutines, and readings from the sampler. About once a second, a goroutine called
// the pump drains the recorder's records into a writer (package tiers), which folds
// them and queues them for the disk. That step is called a flush. Nothing that the
// program supplies, such as a rule or a log handler, ever runs on the pump.
//
// The current profile is the one that the root package's functions record to.
package session

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime/debug"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/scope/scope/internal/format/cmdline"
	"github.com/scope/scope/internal/format/modelfile"
	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/mask"
	"github.com/scope/scope/internal/render/chart"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/store/tiers"
	"github.com/scope/scope/internal/system/cgroup"
	"github.com/scope/scope/internal/system/hotspots"
	"github.com/scope/scope/phase"
	"github.com/scope/scope/profile"
	"github.com/scope/scope/sampler"
)

// A Session is one open profile.
type Session struct {
	Recorder *phase.Recorder
	Sampler  *sampler.Sampler
	// BeforeEnd, if set, can add records once the clock has stopped.
	BeforeEnd func()

	cfg       Config
	header    *profile.Header
	journal   *store.Journal
	doctor    *doctor
	stopHooks func()

	flush     chan struct{}   // asks the pump for an early flush
	stop      chan struct{}   // closed as Stop begins
	inspected <-chan struct{} // closed once the model's header has been read

	logged  atomic.Bool
	failed  sync.Once
	stopped sync.Once
	stopErr error
	// saveMu orders the last refresh of run.json before the final one.
	saveMu sync.Mutex

	mu     sync.Mutex
	writer *tiers.Writer
	chart  *chart.Chart
	clock  *clockWatch
	latest profile.Values // of the last regular tick
	ended  bool
	endErr error
}

// Start opens a profile. Whatever goes wrong, the Session can be used.
func Start(cfg Config) *Session {
	notes := cfg.normalize()
	s := &Session{
		cfg:    cfg,
		doctor: newDoctor(cfg.splitRules()),
		chart:  chart.New(chart.PagePoints),
		clock:  newClockWatch(),
		flush:  make(chan struct{}, 1),
		stop:   make(chan struct{}),
	}
	s.startMeasuring()
	for _, note := range notes {
		s.warn(note)
	}

	s.writer = tiers.Open(cfg.Files, s.header, cfg.DiskLimit, s.warn)
	s.journal = s.writer.Journal()
	s.chart.Add(profile.Record{Header: s.header})
	s.flushToDisk()
	guard.Go("recording", s.warn, s.pump)
	guard.Go("refreshing run.json", s.warn, s.refresh)
	return s
}

func (s *Session) startMeasuring() {
	sampling := s.cfg.Sampler
	sampling.Flush = s.flushSoon
	s.Sampler = sampler.New(sampling)
	s.Recorder = phase.NewRecorder(s.Sampler.Edge)
	s.Recorder.SetLimits(s.cfg.TTFTLimit, s.cfg.TPOTLimit)
	if w := s.cfg.Window; w != nil {
		s.Recorder.SetWindow(w.Group, w.Skip, w.Measure)
	}
	s.stopHooks = s.startHooks()
	s.header = s.newHeader()
	if s.cfg.Hotspots {
		s.startCPUProfile()
	}
	s.Sampler.Start(s.Recorder)
	if s.cfg.Model != "" {
		s.inspectModel()
	}
}

func (s *Session) newHeader() *profile.Header {
	header := &profile.Header{
		Format:    profile.Format,
		ID:        fmt.Sprintf("%016x", rand.Uint64()),
		Tool:      profile.Tool{Name: "scope", Version: Version()},
		Label:     s.cfg.Label,
		Command:   cmdline.Mask(s.cfg.Command, s.cfg.CommandDir),
		StartedAt: s.Recorder.Origin().UTC(),
		FastHz:    s.cfg.Sampler.FastHz,
		SlowHz:    s.cfg.Sampler.SlowHz,
		Silenced:  s.cfg.Silenced,
		WorldSize: s.cfg.worldSize,
	}
	if !s.cfg.Sampler.Outside {
		header.OOMFile, header.BootID = cgroup.OOMWitness(os.Getpid())
	}
	return header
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

// inspectModel reads the model's header in the background. It waits only for what
// must be known before the model loads, which is how much of it is cached.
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
	info, ok := debug.ReadBuildInfo()
	if !ok {
		return "devel"
	}
	for _, m := range append([]*debug.Module{&info.Main}, info.Deps...) {
		released := m.Replace == nil && m.Version != "(devel)" && m.Version != ""
		if m.Path == "github.com/scope/scope" && released {
			return m.Version
		}
	}
	return "devel"
})

// Dir returns the directory that the profile was started with.
func (s *Session) Dir() string { return s.cfg.Dir }

// Note adds a note to the run.
func (s *Session) Note(note string) { s.Recorder.Add(profile.Record{Note: note}) }

// warn adds a note, and logs it too. It is for what the program's author should hear
// of without reading run.json.
func (s *Session) warn(note string) {
	s.Note(note)
	if !s.cfg.Quiet {
		guard.Warn(note)
	}
}

// logOnce logs the first error of [Session.Err].
func (s *Session) logOnce(err error) {
	if err == nil || s.cfg.Quiet {
		return
	}
	if first := !s.logged.Swap(true); first {
		guard.Warn(strings.TrimPrefix(err.Error(), "scope: "))
	}
}

// Fail marks the run as failed. The first reason is kept.
func (s *Session) Fail(reason string) {
	s.failed.Do(func() {
		// A failure has no time of its own, so the records before it go first.
		s.locked(func() {
			if !s.ended {
				s.drain()
			}
		})
		s.Recorder.Add(profile.Record{Failure: reason})
		s.flushToDisk()
	})
}

func (s *Session) locked(f func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	f()
}

// Err returns why the profile is not being written, which GPU is missing, or
// why the window failed.
func (s *Session) Err() error {
	var endErr error
	s.locked(func() { endErr = s.endErr })
	if err := cmp.Or(endErr, s.journal.Err()); err != nil {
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
		var saveErr error
		panicked := guard.Call(func() {
			s.endRecording()
			saveErr = s.saveFinal()
		})
		closeErr := s.journal.Close()
		s.locked(func() {
			s.ended = true
			s.endErr = cmp.Or(panicked, saveErr, closeErr)
		})
		s.stopErr = s.Err()
		s.logOnce(s.stopErr)
	})
	return s.stopErr
}

func (s *Session) endRecording() {
	s.leave()
	close(s.stop)
	s.Recorder.Stop()
	s.stopHooks()
	s.Sampler.Stop()
	if s.BeforeEnd != nil {
		s.BeforeEnd()
	}
	if s.inspected != nil && !guard.Wait(time.Second, s.inspected) {
		s.Note("the model's header was still being read when the run ended")
	}
	s.locked(func() {
		s.ended = true
		s.Recorder.Drain(s.add)
		s.add(profile.Record{End: true})
		s.writer.Flush(true)
	})
	s.Sampler.Close()
}

// saveFinal makes run.json and the page side by side, so that Stop takes less time.
func (s *Session) saveFinal() error {
	run := s.Snapshot()
	var pageErr error
	paged := guard.Go("writing the page", s.warn, func() { pageErr = s.savePage(run) })
	s.saveMu.Lock()
	defer s.saveMu.Unlock()
	err := s.save(run)
	<-paged
	return cmp.Or(err, pageErr)
}
