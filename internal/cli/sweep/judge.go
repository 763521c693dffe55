package sweep

import (
	"errors"
	"fmt"
	"strings"

	"github.com/scope/scope/internal/cli/procprofile"
	"github.com/scope/scope/internal/mask"
	"github.com/scope/scope/internal/render/figures"
	"github.com/scope/scope/profile"
)

// judge turns a trial's run into its result. run is nil if nothing started. ended
// is why the trial was ended, or nil if its work was done.
func (t *trial) judge(run *profile.Run, ended error) *Result {
	r := &Result{Status: OK, Figures: map[string]float64{}}
	failure := ended
	if run != nil {
		failure = t.failure(run, ended)
		t.measure(r, run, failure == nil)
	}
	if failure == nil {
		return r
	}
	r.log = endOfLog(t.log.Name())
	r.Status = OutOfMemory
	r.Reason = mask.Error(failure)
	switch phrase := saysOutOfMemory(r.log); {
	case errors.Is(failure, errMemory):
		r.Reason = strings.TrimPrefix(r.Reason, errMemory.Error()+": ") // The status says that.
	case run != nil && run.Total.Memory.OOMKills != nil && *run.Total.Memory.OOMKills > 0:
		r.Reason = "the kernel killed it for lack of memory"
	case phrase != "":
		r.Reason += "; its log says: " + phrase
	default:
		r.Status = Failed
	}
	return r
}

// failure returns the best explanation of what went wrong, or nil if nothing did.
func (t *trial) failure(run *profile.Run, ended error) error {
	if errors.Is(ended, errExited) {
		ended = t.exitError(run.Exit)
	}
	// The watchdog looks five times a second, and the run's peak may have come in between.
	if err := t.dog.overLimit(run); err != nil {
		return err
	}
	switch {
	case ended != nil:
		return ended
	case run.Status != profile.StatusOK:
		return errors.New(run.Error)
	case t.Load != nil && run.Window.Tokens == nil:
		return errors.New("the server's replies had no tokens")
	}
	return nil
}

// exitError is nil for a command that finished well. A server should not finish at all.
func (t *trial) exitError(exit *profile.Exit) error {
	switch {
	case exit.Signal != "":
		return errors.New("it was killed by " + exit.Signal)
	case exit.Code != 0 || t.Server != nil:
		return fmt.Errorf("it exited with code %d", exit.Code)
	}
	return nil
}

// measure copies a run's figures into its result. Of a run that was not whole it
// keeps only the peaks, because its speeds describe a part of the work.
func (t *trial) measure(r *Result, run *profile.Run, whole bool) {
	for _, figure := range figures.OfRun {
		value := figure.Of(run, &run.Total)
		if value != nil && (whole || strings.HasSuffix(figure.Name, "_peak_bytes")) {
			r.Figures[figure.Name] = *value
		}
	}
	if t.Server == nil && procprofile.TooBrief(run) {
		delete(r.Figures, "rss_peak_bytes")
	}
	if !whole {
		return
	}
	name := mainGroup(run)
	r.Verdict = run.Diagnosis.Verdicts[name].Cause
	if run.Throughput != nil {
		r.TokenSource = run.Throughput.TokenSource
		return
	}
	// With neither timers nor a window, the rate is that of the main group's phases.
	group := run.Group(name)
	if group == nil {
		group = &run.Total
	}
	if run.Window == nil && group.TokensPerS != nil {
		r.Figures["tokens_per_s"] = *group.TokensPerS
	}
}

// mainGroup names the group that stands for a run. It goes by names and not by
// times, so that it is the same group in every case.
func mainGroup(run *profile.Run) string {
	var withTokens []string
	for _, name := range run.GroupNames() {
		if run.Groups[name].Tokens != nil {
			withTokens = append(withTokens, name)
		}
	}
	switch {
	case run.Window != nil && run.Window.Group != "":
		return run.Window.Group
	case run.Groups["serve"] != nil:
		return "serve"
	case run.Groups["decode"] != nil:
		return "decode"
	case len(withTokens) == 1 && withTokens[0] != "prefill":
		return withTokens[0]
	}
	return profile.TotalName
}
