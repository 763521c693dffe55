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

	"github.com/scope/scope/internal/figures"
	"github.com/scope/scope/internal/mask"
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
	Digest  string             `json:"digest"`
	Repeat  int                `json:"repeat"`
	Status  Status             `json:"status"`
	Reason  string             `json:"reason,omitempty"`
	Verdict string             `json:"verdict,omitempty"`
	Figures map[string]float64 `json:"figures"`
	LogTail []string           `json:"log_tail,omitempty"`
}

// outOfMemory is how allocators, CUDA, ROCm and the engines say it.
var outOfMemory = regexp.MustCompile(`(?i)out of memory|OutOfMemory|OUT_OF_(DEVICE_|HOST_)?MEMORY|bad_alloc|\bMemoryError|cannot allocate memory|can't allocate memory|` +
	`(failed|unable) to allocate|cudaMalloc failed|ALLOC_FAILED|RESOURCE_EXHAUSTED|no available memory for the cache|available KV cache memory\b.*\bincreas|insufficient memory`)

// judge takes run, which is nil if nothing started, and why the sweep ended it.
func (t *trial) judge(run *profile.Run, cause error) *Result {
	r := &Result{Status: OK, Figures: map[string]float64{}}
	if run != nil {
		if errors.Is(cause, errExited) {
			cause = t.exitError(run)
		}
		if cause = cmp.Or(t.overLimit(run), cause); cause == nil && run.Status != profile.StatusOK {
			cause = errors.New(run.Error)
		}
		r.measure(run, cause == nil)
	}
	if cause == nil {
		return r
	}
	log := t.endOfLog()
	r.Status, r.Reason, r.LogTail = OutOfMemory, mask.Error(cause), log[max(len(log)-keptLines, 0):]
	switch said := slices.IndexFunc(log, outOfMemory.MatchString); {
	case errors.Is(cause, errMemory):
		r.Reason = strings.TrimPrefix(r.Reason, errMemory.Error()+": ")
	case run != nil && run.Total.Memory.OOMKills != nil && *run.Total.Memory.OOMKills > 0:
		r.Reason = "the kernel killed it for lack of memory"
	case said >= 0:
		r.Reason = text.Clip(strings.TrimSpace(log[said]), 200)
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
func (r *Result) measure(run *profile.Run, whole bool) {
	for _, k := range figures.OfRun {
		if v := k.Of(run, &run.Total); v != nil && (whole || strings.HasSuffix(k.Name, "_peak_bytes")) {
			r.Figures[k.Name] = *v
		}
	}
	if !whole {
		return
	}
	main := figures.MainGroup(run)
	if run.Groups["serve"] != nil {
		main = "serve"
	} else if w := run.Window; w != nil && w.Group != "" {
		main = w.Group
	}
	r.Verdict = run.Diagnosis.Verdicts[main].Cause
	if rate := cmp.Or(run.Group(main), &run.Total).TokensPerS; rate != nil && run.Window == nil && run.Throughput == nil {
		r.Figures["tokens_per_s"] = *rate
	}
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
		for repeat := 1; repeat <= s.Repeats; repeat++ {
			var r Result
			data, err := os.ReadFile(filepath.Join(s.runDir(c, repeat), resultFile))
			switch {
			case err != nil || json.Unmarshal(data, &r) != nil || (s.Retry && r.Status != OK):
			case r.Digest != c.digest || r.Repeat != repeat:
				changed++
			default:
				s.add(c, &r)
				kept++
			}
		}
	}
	if kept > 0 {
		s.Tell(fmt.Sprintf("keeping %s from before", text.Count(kept, "finished run")))
	}
	if changed > 0 {
		s.Tell(fmt.Sprintf("the spec has changed for %s; each moves to its previous/ as it runs again", text.Count(changed, "finished run")))
	}
}
