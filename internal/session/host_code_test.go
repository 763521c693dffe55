package session

import (
	"context"
	"log/slog"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scope/scope/diagnose"
	"github.com/scope/scope/internal/store/replay"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

func startWithRules(t *testing.T, rules ...diagnose.Rule) *Session {
	cfg := NewConfig(t.TempDir())
	cfg.Rules = append(cfg.Rules, rules...)
	cfg.Sampler.FastHz = 1
	cfg.Sampler.SlowHz = 0.1
	cfg.Sampler.GPUs = []string{"none"}
	return Start(cfg)
}

func hasFinding(run *profile.Run, rule string) bool {
	return slices.ContainsFunc(run.Diagnosis.Findings, func(f profile.Finding) bool { return f.Rule == rule })
}

func checkTakesAtMost(t *testing.T, what string, limit time.Duration, f func()) {
	t.Helper()
	began := time.Now()
	f()
	if took := time.Since(began); took > limit {
		t.Errorf("%s took %v, want at most %v", what, took, limit)
	}
}

func TestABadRuleHoldsUpNothing(t *testing.T) {
	type rule func(s *Session, released <-chan struct{})
	for name, misbehave := range map[string]rule{
		"blocks":             func(_ *Session, released <-chan struct{}) { <-released },
		"is slow every time": func(*Session, <-chan struct{}) { time.Sleep(300 * time.Millisecond) },
		"ends its goroutine": func(*Session, <-chan struct{}) { runtime.Goexit() },
		"asks for a report":  func(s *Session, _ <-chan struct{}) { s.Report() },
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				released := make(chan struct{})
				defer time.Sleep(time.Minute) // for the calls that were given up
				defer close(released)
				var s *Session
				bad := diagnose.Rule{ID: "bad", Kind: diagnose.Verdict, Check: func(*diagnose.Subject) *diagnose.Match {
					misbehave(s, released)
					return nil
				}}
				good := diagnose.Rule{ID: "good", Check: func(*diagnose.Subject) *diagnose.Match { return &diagnose.Match{} }}
				s = startWithRules(t, bad, good)

				// This outlasts two refreshes of run.json, each of which asks the rules.
				all := serveAtRandom(s, 1, 25*time.Second)
				time.Sleep(time.Second)
				synctest.Wait()
				onDisk, _, err := replay.Load(s.Dir())
				testenv.Check(err)
				ended := onDisk.Throughput.Requests.OK + onDisk.Throughput.Requests.Failed
				testenv.Near(t, "the requests on disk", &ended, float64(len(all)), 0)

				checkTakesAtMost(t, "Report", time.Second, func() { s.Report() })
				checkTakesAtMost(t, "Stop", time.Second, func() { testenv.Check(s.Stop()) })
				final, _, err := replay.Load(s.Dir())
				testenv.Check(err)
				testenv.Mentions(t, final.Notes, `rule "bad" was skipped`)
				if !hasFinding(final, "good") {
					t.Errorf("the rule that works was not asked: %q", final.Notes)
				}
			})
		})
	}
}

func TestARuleThatHasReturnedIsAskedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		released := make(chan struct{})
		s := startWithRules(t, diagnose.Rule{ID: "late", Check: func(*diagnose.Subject) *diagnose.Match {
			<-released
			return &diagnose.Match{}
		}})
		first := s.Report()
		close(released)
		synctest.Wait()
		if second := s.Report(); hasFinding(first, "late") || !hasFinding(second, "late") {
			t.Error("only the second report should have the late rule's finding")
		}
		testenv.Check(s.Stop())
	})
}

// A stuckHandler is a log handler that does not return until it is released.
type stuckHandler struct {
	slog.Handler
	released chan struct{}
}

func (stuckHandler) Enabled(context.Context, slog.Level) bool { return true }

func (h stuckHandler) Handle(context.Context, slog.Record) error {
	<-h.released
	panic("and then it panics")
}

func TestAStuckLogHandlerHoldsUpNothing(t *testing.T) {
	defer slog.SetDefault(slog.Default())
	synctest.Test(t, func(t *testing.T) {
		handler := stuckHandler{slog.DiscardHandler, make(chan struct{})}
		defer close(handler.released)
		slog.SetDefault(slog.New(handler))

		cfg := NewConfig(t.TempDir())
		cfg.DiskLimit = 1 // which is logged
		cfg.Sampler.GPUs = []string{"none"}
		checkTakesAtMost(t, "Start and Stop", time.Second, func() {
			s := Start(cfg)
			testenv.Check(s.Stop())
			testenv.Mentions(t, s.Report().Notes, "the disk limit must be")
		})
	})
}

func TestAPanicInAFlushLeavesANoteAndTheRecordingGoesOn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := startSlowly(t.TempDir(), DefaultDiskLimit)
		s.locked(func() {
			usual := s.clock.read
			s.clock.read = func(time.Time) time.Time {
				s.clock.read = usual
				panic("planted")
			}
		})
		all := serveAtRandom(s, 1, 5*time.Second)
		time.Sleep(time.Second)
		synctest.Wait()
		run := s.Snapshot() // which makes no flush of its own
		testenv.Mentions(t, run.Notes, "panic: planted")
		ended := run.Throughput.Requests.OK + run.Throughput.Requests.Failed
		testenv.Near(t, "requests", &ended, float64(len(all)), 0)
		testenv.Check(s.Stop())
	})
}
