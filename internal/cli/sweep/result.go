package sweep

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/scope/scope/internal/mask"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/text"
)

const resultFile = "result.json"

// How many of a failed run's last lines are shown: in a sweep, and after a hold.
const (
	shownLines = 5
	heldLines  = 20
)

// Status says how a run of a case ended.
type Status string

// The statuses.
const (
	OK          Status = "ok"
	OutOfMemory Status = "oom"
	Failed      Status = "failed"
	Skipped     Status = "skipped" // a smaller case ran out of memory
)

// A Result is the content of result.json, whose presence means that a run
// finished. Later releases must read it: add to it, but never rename.
type Result struct {
	// Digest identifies the case as it was run, so that a changed spec is noticed.
	Digest      string             `json:"digest"`
	Repeat      int                `json:"repeat"`
	Status      Status             `json:"status"`
	Reason      string             `json:"reason,omitempty"`
	Verdict     string             `json:"verdict,omitempty"`
	TokenSource string             `json:"token_source,omitempty"`
	Figures     map[string]float64 `json:"figures"`

	// log is the end of a failed run's output. It is for the terminal and is never
	// stored, since a command may print keys and prompts.
	log []string
}

// line words the result as a line of progress.
func (r *Result) line() string {
	parts := []string{string(r.Status)}
	if v, ok := r.Figures["tokens_per_s"]; ok {
		parts = append(parts, text.Number(v)+" tokens/s")
	}
	if v, ok := r.Figures["rss_peak_bytes"]; ok {
		parts = append(parts, "peak "+text.Bytes(v))
	}
	line := strings.Join(parts, ", ")
	if r.Reason != "" {
		line += ": " + r.Reason
	}
	return line
}

// tellLog shows the last n lines that a failed run printed.
func (r *Result) tellLog(tell func(string), n int) {
	for _, line := range lastLines(r.log, n) {
		tell("  | " + mask.Text(line))
	}
}

func (r *Result) save(dir string) error {
	data, err := json.MarshalIndent(r, "", "  ")
	if err != nil {
		return err
	}
	return store.WriteFile(filepath.Join(dir, resultFile), append(data, '\n'))
}

// readResult returns nil unless dir holds a whole result.
func readResult(dir string) *Result {
	data, err := os.ReadFile(filepath.Join(dir, resultFile))
	if err != nil {
		return nil
	}
	r := &Result{}
	if err := json.Unmarshal(data, r); err != nil {
		return nil
	}
	return r
}

// loadResults takes those of an earlier sweep whose cases are unchanged.
func (s *Sweep) loadResults() {
	var kept, changed int
	for _, c := range s.Cases {
		// The first release named every folder after the values as they were typed.
		if _, err := os.Stat(filepath.Join(s.Dir, c.typedName)); err == nil {
			c.Name = c.typedName
		}
		entries, _ := os.ReadDir(filepath.Join(s.Dir, c.Name)) // There may be none yet.
		for _, entry := range entries {
			dir := filepath.Join(s.Dir, c.Name, entry.Name())
			r := readResult(dir)
			if r == nil || dir != s.runDir(c, r.Repeat) {
				continue // The run did not finish, or this is someone's copy of one.
			}
			switch {
			case r.Digest != c.digest:
				setAside(dir)
				changed++
			case r.Repeat <= s.Repeats && (r.Status == OK || !s.Retry):
				s.add(c, r)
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
	// Claiming a folder moves the run that is in it to previous/.
	claimed, err := store.Claim(dir)
	if err != nil {
		return // The next run there says why.
	}
	_ = os.Remove(filepath.Join(dir, resultFile)) // An interrupted run has none.
	claimed.Release()
}
