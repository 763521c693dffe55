package procprofile

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/scope/scope/internal/system/hotspots"
	"github.com/scope/scope/internal/system/procfs"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// A perfRecording is "perf record" at work on the profiled process.
type perfRecording struct {
	cmd       *exec.Cmd
	forget    func() // takes it off the list of scope's helpers
	dir       string // a temporary folder for its data
	complaint strings.Builder
}

func (p *perfRecording) dataFile() string { return filepath.Join(p.dir, "perf.data") }

// startPerf samples the stacks of pid, and of the children that it starts from now
// on. The hot spots are added to the profile as it ends.
func (w *watch) startPerf(pid int) error {
	perf, err := exec.LookPath("perf")
	if err != nil {
		return errors.New("perf is not on PATH")
	}
	dir, err := os.MkdirTemp("", "scope-perf-")
	if err != nil {
		return err
	}
	p := &perfRecording{dir: dir}
	p.cmd = exec.Command(perf, "record", "--no-buildid-cache", "-F", "99", "-k", "monotonic",
		"--max-size", "256M", "-o", p.dataFile(), "-p", strconv.Itoa(pid))
	p.cmd.Stderr = &p.complaint
	p.cmd.SysProcAttr = endsWithScope()
	p.forget, err = procfs.StartHelper(p.cmd)
	if err != nil {
		return errors.Join(err, os.RemoveAll(dir))
	}
	w.BeforeEnd = func() { w.finishPerf(p) }
	return nil
}

func (w *watch) finishPerf(p *perfRecording) {
	defer func() { _ = os.RemoveAll(p.dir) }()
	_ = p.cmd.Process.Signal(os.Interrupt) // It may have ended with the process.
	_ = p.cmd.Wait()                       // This reports that signal.
	p.forget()

	top, err := p.read(w.Report().Phases, w.started)
	if err != nil || len(top) == 0 {
		complaint := strings.Join(strings.Fields(p.complaint.String()), " ")
		w.Note("no hot spots: perf gave too few samples: " + text.Clip(complaint, 200))
		return
	}
	w.Recorder.Add(profile.Record{Hotspots: top})
}

// read returns each group's hot spots. started is the run's start on the monotonic clock.
func (p *perfRecording) read(phases []profile.Phase, started int64) (map[string][]profile.Hotspot, error) {
	script := exec.Command(p.cmd.Path, "script", "-i", p.dataFile(), "-F", "time,ip,sym,dso")
	out, err := script.StdoutPipe()
	if err != nil {
		return nil, err
	}
	forget, err := procfs.StartHelper(script)
	if err != nil {
		return nil, err
	}
	defer forget()
	counts := countSamples(out, phases, float64(started)/1e9)
	return counts.Top(), errors.Join(out.Close(), script.Wait())
}

// countSamples gives each sample to the whole run, and to every group with a listed
// phase that was open then. startS is the run's start on the samples' clock.
func countSamples(script io.Reader, phases []profile.Phase, startS float64) hotspots.Counts {
	counts := hotspots.Counts{}
	open := map[string]bool{}
	lines := bufio.NewScanner(script)
	lines.Buffer(nil, 1<<20) // C++ names can be very long.
	for lines.Scan() {
		at, function, ok := parseSample(lines.Text())
		if !ok {
			continue
		}
		at -= startS
		clear(open)
		open[profile.TotalName] = true
		for i := range phases {
			if p := &phases[i]; p.StartS <= at && at < p.EndS {
				open[p.Group] = true
			}
		}
		for group := range open {
			counts.Add(group, function, 1)
		}
	}
	return counts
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
	function = rest[:i]
	if function == "[unknown]" { // The library has no symbols, so its name must do.
		function = "(" + filepath.Base(strings.Trim(rest[i:], " ()")) + ")"
	}
	return at, function, true
}
