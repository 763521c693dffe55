// Package procprofile profiles another process: it is the work of "scope run" and
// "scope attach".
package procprofile

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/scope/scope/internal/session"
	"github.com/scope/scope/profile"
)

// Options are what run and attach share.
type Options struct {
	Config session.Config
	// Metrics is the URL of an engine's Prometheus metrics, or "".
	Metrics string
	// Hotspots samples stacks with perf.
	Hotspots bool
	// Tell takes a line of progress or trouble.
	Tell func(string)
}

// A watch is a profile of another process, and what feeds it.
type watch struct {
	*session.Session
	opts    Options
	started int64 // on the monotonic clock
	closers []func()
}

// open starts the profile. It fails, before any work has begun, if the
// directory cannot be written or a GPU does not exist.
func open(opts Options) (*watch, error) {
	w := &watch{opts: opts}
	if opts.Metrics != "" {
		if err := checkMetricsURL(opts.Metrics); err != nil {
			return nil, err
		}
	}
	cfg := opts.Config
	cfg.Quiet, cfg.Sampler.Outside = true, true
	w.started, w.Session = monotonic(), session.Start(cfg)
	if err := w.Err(); err != nil {
		w.Fail(err.Error())
		_ = w.Stop() // it returns the same error
		return nil, errors.New(trimName(err))
	}
	return w, nil
}

// follow turns to process pid.
func (w *watch) follow(pid int, isNew bool) {
	w.Sampler.Follow(pid, isNew)
	if w.opts.Metrics != "" {
		w.closers = append(w.closers, scrape(w.Session, w.opts.Metrics))
	}
	if w.opts.Hotspots {
		if err := w.startPerf(pid); err != nil {
			w.Note("no hot spots: " + err.Error())
		}
	}
}

// close ends what feeds the profile, then the profile. Trouble is told, not returned:
// the process has had its run.
func (w *watch) close() *profile.Run {
	for _, closer := range slices.Backward(w.closers) {
		closer()
	}
	if err := w.Stop(); err != nil && !errors.Is(err, w.Recorder.WindowErr()) { // that is the run's own error
		w.opts.Tell(trimName(err))
	}
	return w.Report()
}

func trimName(err error) string { return strings.TrimPrefix(fmt.Sprint(err), "scope: ") }
