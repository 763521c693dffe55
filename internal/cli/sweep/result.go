package sweep

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/scope/scope/internal/cli/procprofile"
	"github.com/scope/scope/internal/mask"
	"github.com/scope/scope/internal/render/figures"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// The files of a sweep, and of each of its runs.
const (
	specFile, csvName, pageFile = "resolved.yaml", "results.csv", "sweep.html"
	resultFile, logFile         = "result.json", "log.txt"
)

// Of a failed run's log, so many lines are kept in its result, and shown.
const keptLines, shownLines = 20, 5

// Status says how a run of a case ended.
type Status string

// The statuses.
const (
	OK          Status = "ok"
	OutOfMemory Status = "oom"
	Failed      Status = "failed"
	Skipped     Status = "skipped"
)

// A Result is the content of result.json, whose presence means that a run
// finished. Later releases must read it: add to it, but never rename.
type Result struct {
	Digest      string             `json:"digest"`
	Repeat      int                `json:"repeat"`
	Status      Status             `json:"status"`
	Reason      string             `json:"reason,omitempty"`
	Verdict     string             `json:"verdict,omitempty"`
	TokenSource string             `json:"token_source,omitempty"`
	Figures     map[string]float64 `json:"figures"`
	LogTail     []string           `json:"log_tail,omitempty"`
}

// outOfMemory is how allocators, CUDA, ROCm and the engines say it.
var outOfMemory = regexp.MustCompile(`(?i)out of memory|OutOfMemory|OUT_OF_(DEVICE_|HOST_)?MEMORY|bad_alloc|\bMemoryError|cannot allocate memory|can't allocate memory|` +
	`(failed|unable) to allocate|cudaMalloc failed|ALLOC_FAILED|RESOURCE_EXHAUSTED|no available memory for the cache|available KV cache memory\b.*\bincreas|insufficient memory`)

// harmless marks a line about an allocation that the program did without.
var harmless = regexp.MustCompile(`(?i)\bwarn(ing)?\b|^\S+ W |fall(ing)? ?back|retrying`)

// saysOutOfMemory returns the last such line near the end of a log. A traceback can follow it.
func saysOutOfMemory(log []string) string {
	for _, line := range slices.Backward(log[max(len(log)-200, 0):]) {
		if outOfMemory.MatchString(line) && !harmless.MatchString(line) {
			return text.Clip(strings.TrimSpace(line), 200)
		}
	}
	return ""
}

// judge takes run, which is nil if nothing started, and why the sweep ended it.
func (t *trial) judge(run *profile.Run, cause error) *Result {
	r := &Result{Status: OK, Figures: map[string]float64{}}
	if run != nil {
		if errors.Is(cause, errExited) {
			cause = t.exitError(run)
		}
		if cause = cmp.Or(t.dog.overLimit(run), cause); cause == nil && run.Status != profile.StatusOK {
			cause = errors.New(run.Error)
		}
		if cause == nil && t.Load != nil && run.Window.Tokens == nil {
			cause = errors.New("the server's replies had no tokens")
		}
		t.measure(r, run, cause == nil)
	}
	if cause == nil {
		return r
	}
	log := t.endOfLog()
	r.Status, r.Reason, r.LogTail = OutOfMemory, mask.Error(cause), log[max(len(log)-keptLines, 0):]
	switch said := saysOutOfMemory(log); {
	case errors.Is(cause, errMemory):
		r.Reason = strings.TrimPrefix(r.Reason, errMemory.Error()+": ")
	case run != nil && run.Total.Memory.OOMKills != nil && *run.Total.Memory.OOMKills > 0:
		r.Reason = "the kernel killed it for lack of memory"
	case said != "":
		r.Reason += ": " + said
	default:
		r.Status = Failed
	}
	return r
}

func (t *trial) exitError(run *profile.Run) error {
	switch exit := run.Exit; {
	case exit.Signal != "":
		return errors.New("it was killed by " + exit.Signal)
	case exit.Code != 0 || t.Server != nil:
		return fmt.Errorf("it exited with code %d", exit.Code)
	}
	return nil
}

// measure keeps only the peaks of a run that failed: its speeds are of part of the work.
func (t *trial) measure(r *Result, run *profile.Run, whole bool) {
	for _, k := range figures.OfRun {
		if v := k.Of(run, &run.Total); v != nil && (whole || strings.HasSuffix(k.Name, "_peak_bytes")) {
			r.Figures[k.Name] = *v
		}
	}
	if t.Server == nil && procprofile.TooBrief(run) {
		delete(r.Figures, "rss_peak_bytes")
	}
	if !whole {
		return
	}
	main := mainGroup(run)
	r.Verdict = run.Diagnosis.Verdicts[main].Cause
	if rate := cmp.Or(run.Group(main), &run.Total).TokensPerS; rate != nil && run.Window == nil && run.Throughput == nil {
		r.Figures["tokens_per_s"] = *rate
	}
	if run.Throughput != nil {
		r.TokenSource = run.Throughput.TokenSource
	}
}

// mainGroup goes by names and not by times, so that it is the same in every case.
func mainGroup(run *profile.Run) string {
	counted := slices.DeleteFunc(run.GroupNames(), func(name string) bool { return run.Groups[name].Tokens == nil })
	switch w := run.Window; {
	case w != nil && w.Group != "":
		return w.Group
	case run.Groups["serve"] != nil:
		return "serve"
	case run.Groups["decode"] != nil:
		return "decode"
	case len(counted) == 1 && counted[0] != "prefill":
		return counted[0]
	}
	return profile.TotalName
}

func (t *trial) endOfLog() (lines []string) {
	const most = 64 << 10
	f, err := os.Open(t.log.Name())
	if err != nil {
		return nil
	}
	defer f.Close()
	_, _ = f.Seek(-most, io.SeekEnd) // a shorter one is read from its start
	data, _ := io.ReadAll(io.LimitReader(f, most))
	for line := range strings.FieldsFuncSeq(string(data), func(r rune) bool { return r == '\n' || r == '\r' }) {
		lines = append(lines, mask.Text(line))
	}
	return lines
}

func (r *Result) line() string {
	parts := []string{string(r.Status)}
	if v, ok := r.Figures["tokens_per_s"]; ok {
		parts = append(parts, text.Number(v)+" tokens/s")
	}
	if v, ok := r.Figures["rss_peak_bytes"]; ok {
		parts = append(parts, "peak "+text.Bytes(v))
	}
	return strings.TrimSuffix(strings.Join(parts, ", ")+": "+r.Reason, ": ")
}

func (r *Result) save(dir string) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return store.WriteFile(filepath.Join(dir, resultFile), append(data, '\n'))
}

// loadResults takes those of an earlier sweep whose cases are unchanged.
func (s *Sweep) loadResults() {
	kept, changed := 0, 0
	for _, c := range s.Cases {
		entries, _ := os.ReadDir(filepath.Join(s.Dir, c.Name)) // there may be none yet
		for _, e := range entries {
			var r Result
			dir := filepath.Join(s.Dir, c.Name, e.Name())
			data, err := os.ReadFile(filepath.Join(dir, resultFile))
			switch {
			case err != nil || json.Unmarshal(data, &r) != nil || dir != s.runDir(c, r.Repeat):
			case r.Digest != c.digest:
				setAside(dir)
				changed++
			case r.Repeat <= s.Repeats && (r.Status == OK || !s.Retry):
				s.add(c, &r)
				kept++
			}
		}
	}
	if kept > 0 {
		s.Tell(fmt.Sprintf("keeping %s from before", text.Count(kept, "finished run")))
	}
	if changed > 0 {
		s.Tell(fmt.Sprintf("the spec has changed, so %s moved to previous/ in its folder", text.Count(changed, "finished run")))
	}
}

// setAside moves a run to previous/, so that scope compare does not take it for a repeat.
func setAside(dir string) {
	if d, err := store.Claim(dir); err == nil { // otherwise the next run there says why
		_ = os.Remove(filepath.Join(dir, resultFile))
		d.Release()
	}
}
