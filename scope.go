package scope

import (
	"errors"
	"runtime"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/mask"
	"github.com/scope/scope/internal/session"
	"github.com/scope/scope/phase"
	"github.com/scope/scope/profile"
)

// A Profile is one run being measured. The zero Profile measures nothing.
type Profile session.Handle

var errOff = errors.New("scope: not recording: no directory was given")

// Start begins a profile that writes to dir, and makes it the current one. An
// earlier run in dir is moved to dir/previous. If dir is the empty string, the
// profile is switched off and measures nothing. Under torchrun, Slurm or MPI,
// each rank N of several writes to dir/rank-N.
//
// Start never fails the program, and never returns nil. A problem is logged
// once through log/slog, and returned by [Profile.Err] and [Profile.Stop]. If
// dir cannot be written, [Profile.Report] still works.
func Start(dir string, opts ...Option) *Profile {
	if dir == "" {
		return &Profile{}
	}
	cfg := session.NewConfig(dir)
	for _, opt := range opts {
		if opt.apply != nil {
			opt.apply(&cfg)
		}
	}
	var s *session.Session
	err := guard.Call(func() { s = session.Start(cfg) })
	if err != nil {
		guard.Warn("not recording: " + err.Error())
		return (*Profile)(session.NewHandle(nil, err))
	}
	s.Enter()
	return (*Profile)(session.NewHandle(s, nil))
}

func (p *Profile) session() *session.Session { return (*session.Handle)(p).Session() }

func (p *Profile) startErr() error { return (*session.Handle)(p).StartErr() }

func (p *Profile) active() bool { return p.session() != nil }

func (p *Profile) recorder() *phase.Recorder {
	if !p.active() {
		return nil
	}
	return p.session().Recorder
}

// Stop ends the profile and writes run.json and report.html. Later calls return
// the same result. If Stop was deferred and the program is panicking, the run's
// status is "failed", and the panic goes on unchanged.
func (p *Profile) Stop() error {
	if !p.active() {
		return p.startErr()
	}
	if panicking() {
		p.session().Fail("the program panicked")
	}
	return p.session().Stop()
}

// panicking reports whether a panic is unwinding the caller's stack. It looks at
// the stack, because recover would end the panic.
func panicking() bool {
	var pcs [32]uintptr
	depth := runtime.Callers(2, pcs[:])
	frames := runtime.CallersFrames(pcs[:depth])
	for {
		frame, more := frames.Next()
		if frame.Function == "runtime.gopanic" {
			return true
		}
		if !more {
			return false
		}
	}
}

// Err returns nil if all is well. Otherwise it says why the profile is not being
// recorded, which of the GPUs that were asked for is missing, or why the window
// of [WithWindow] failed. After Stop it returns what Stop did. For a profile that
// is switched off, Err says so and Stop returns nil.
func (p *Profile) Err() error {
	switch {
	case p.active():
		return p.session().Err()
	case p.startErr() != nil:
		return p.startErr()
	}
	return errOff
}

// Report returns the run so far or, after Stop, the final one. It never
// returns nil: a profile that is switched off gives an empty run with a note.
func (p *Profile) Report() (run *profile.Run) {
	err := p.Err()
	if p.active() {
		err = guard.Call(func() { run = p.session().Report() })
	}
	if run == nil {
		run = &profile.Run{Schema: profile.Schema, Notes: []string{err.Error()}}
	}
	return run
}

// Fail makes the run's status "failed", with err as the reason. The profile
// goes on until Stop. A nil err does nothing.
func (p *Profile) Fail(err error) {
	if p.active() && err != nil {
		p.session().Fail(mask.Error(err))
	}
}

// Observe calls f for each request of p that ends, until remove is called or p
// stops. It is for exporters that need the request's context, as package
// scopeotel does. f runs on the goroutine that ends the timer, so it must be quick.
func (p *Profile) Observe(f phase.Observer) (remove func()) {
	if !p.active() || f == nil {
		return func() {}
	}
	return p.recorder().Observe(f)
}

// Gauge has the current profile sample one of the engine's own figures, such
// as "kv_cache_usage", ten times a second. Each group gets its peak and mean.
//
// read is called from another goroutine until Stop, or until Gauge is called
// again with the same name. Pass nil before freeing what it reads: that call
// waits, for up to a second, for a read under way. Up to 32 gauges are sampled at
// a time, and one that is removed frees its place.
func Gauge(name string, read func() float64) { session.Gauge(name, read) }
