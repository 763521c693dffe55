package procprofile

import (
	"bufio"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/scope/scope/internal/system/hotspots"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// startPerf samples pid, and the children that it starts from now on.
func (w *watch) startPerf(pid int) error {
	perf, err := exec.LookPath("perf")
	if err != nil {
		return errors.New("perf is not on PATH")
	}
	dir, err := os.MkdirTemp("", "scope-perf-")
	if err != nil {
		return err
	}
	data := filepath.Join(dir, "perf.data")
	record := exec.Command(perf, "record", "--no-buildid-cache", "-F", "99", "-k", "monotonic", "--max-size", "256M", "-o", data, "-p", strconv.Itoa(pid))
	var complaint strings.Builder
	record.Stderr = &complaint
	if err := record.Start(); err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	w.BeforeEnd = func() {
		defer func() { _ = os.RemoveAll(dir) }()
		_ = record.Process.Signal(os.Interrupt) // it may have ended with the process
		_ = record.Wait()                       // which reports that signal
		run := w.Report()
		top, err := readPerf(exec.Command(perf, "script", "-i", data, "-F", "time,ip,sym,dso"), run, w.started)
		if err != nil || len(top) == 0 {
			w.Note("no hot spots: perf gave too few samples: " + text.Clip(strings.Join(strings.Fields(complaint.String()), " "), 200))
			return
		}
		w.Recorder.Add(profile.Record{Hotspots: top})
	}
	return nil
}

// readPerf gives each sample to the groups whose listed phases were open then.
func readPerf(script *exec.Cmd, run *profile.Run, started int64) (map[string][]profile.Hotspot, error) {
	out, err := script.StdoutPipe()
	if err == nil {
		err = script.Start()
	}
	if err != nil {
		return nil, err
	}
	counts, open := hotspots.Counts{}, map[string]bool{}
	lines := bufio.NewScanner(out)
	lines.Buffer(nil, 1<<20)
	for lines.Scan() {
		at, function, ok := parseSample(lines.Text())
		if at -= float64(started) / 1e9; !ok {
			continue
		}
		clear(open)
		open[profile.TotalName] = true
		for i := range run.Phases {
			if p := &run.Phases[i]; p.StartS <= at && at < p.EndS {
				open[p.Group] = true
			}
		}
		for group := range open {
			counts.Add(group, function, 1)
		}
	}
	return counts.Top(), errors.Join(out.Close(), script.Wait())
}

// parseSample reads "SECONDS: ADDRESS SYMBOL (LIBRARY)".
func parseSample(line string) (at float64, function string, ok bool) {
	var address string
	if _, err := fmt.Sscanf(strings.TrimSpace(line), "%f: %s", &at, &address); err != nil {
		return 0, "", false
	}
	_, rest, _ := strings.Cut(line, " "+address+" ")
	i := strings.LastIndex(rest, " (")
	if i < 0 {
		return 0, "", false
	}
	if function = rest[:i]; function == "[unknown]" {
		function = "(" + filepath.Base(strings.Trim(rest[i:], " ()")) + ")"
	}
	return at, function, true
}
