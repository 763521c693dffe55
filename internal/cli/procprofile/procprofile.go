// Package procprofile profiles a process other than scope itself. It is the work
// behind "scope run" and "scope attach", and a sweep uses it for each case.
//
// [Start] runs a command and profiles it. [Attach] and [Join] profile a process
// that is already running, and [Remote] opens a profile with no process at all.
// Each opens an ordinary session, whose sampler reads the process and its
// descendants from outside. Three things can add to that session:
//
//   - markers, which are lines that the command writes to report its own phases
//     and requests, and marks, which are patterns that turn its output into markers;
//   - the engine's Prometheus page, which gives gauges such as its queue's length;
//   - perf, which gives the hot spots.
//
// Trouble before the command starts is an error. After that it is only a note or
// a message, because the command must not suffer for being watched.
package procprofile

import (
	"errors"
	"slices"
	"strings"

	"github.com/scope/scope/internal/session"
	"github.com/scope/scope/profile"
)

// Options are what run and attach share.
type Options struct {
	Config session.Config
	// Metrics is the URL of an engine's Prometheus page, or "".
	Metrics string
	// MetricsKeyVariable names the environment variable that holds the API key for
	// that page, if it needs one.
	MetricsKeyVariable string
	// Hotspots samples stacks with perf.
	Hotspots bool
	// Tell takes a line of progress or trouble.
	Tell func(string)
}

// A watch is a profile of another process, and what feeds it.
type watch struct {
	*session.Session
	opts    Options
	metrics *metricsPage // or nil
	started int64        // on the monotonic clock, by which perf dates its samples
	// closers stop what feeds the profile. They are called last first.
	closers []func()
}

// open starts the profile. It fails, before any work has begun, if the
// directory cannot be written or a GPU does not exist.
func open(opts Options) (*watch, error) {
	w := &watch{opts: opts}
	if opts.Metrics != "" {
		page, err := newMetricsPage(opts.Metrics, opts.MetricsKeyVariable)
		if err != nil {
			return nil, err
		}
		w.metrics = page
	}
	cfg := opts.Config
	cfg.Quiet = true
	cfg.Sampler.Outside = true
	w.started = monotonic()
	w.Session = session.Start(cfg)
	if err := w.Err(); err != nil {
		w.Fail(err.Error())
		_ = w.Stop() // It returns the same error.
		return nil, errors.New(withoutPrefix(err))
	}
	return w, nil
}

// follow begins to measure process pid. isNew says that scope has just started
// it, so that all it has used belongs to the run.
func (w *watch) follow(pid int, isNew bool) {
	w.Sampler.Follow(pid, isNew)
	w.scrapeMetrics()
	if w.opts.Hotspots {
		if err := w.startPerf(pid); err != nil {
			w.Note("no hot spots: " + err.Error())
		}
	}
}

func (w *watch) scrapeMetrics() {
	if w.metrics != nil {
		w.closers = append(w.closers, w.metrics.scrape(w.Session))
	}
}

// close ends what feeds the profile, and then the profile. Trouble is told and not
// returned, since the process has had its run.
func (w *watch) close() *profile.Run {
	for _, closer := range slices.Backward(w.closers) {
		closer()
	}
	// A window that was cut short is already the run's own error.
	if err := w.Stop(); err != nil && !errors.Is(err, w.Recorder.WindowErr()) {
		w.opts.Tell(withoutPrefix(err))
	}
	return w.Report()
}

// withoutPrefix drops the "scope: " of the library's errors, which the command adds itself.
func withoutPrefix(err error) string { return strings.TrimPrefix(err.Error(), "scope: ") }
