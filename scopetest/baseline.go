package scopetest

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/scope/scope/internal/render/figures"
	"github.com/scope/scope/internal/render/gate"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/store/replay"
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// updateVariable makes NoWorseThan store the run as the new baseline.
const updateVariable = "SCOPETEST_UPDATE"

// NoWorseThan fails the test if the run so far is worse than a stored one by more
// than limits. The limits are those of "scope compare --fail-over", such as "5%" or
// "ttft_p99=20%,errors=1%". A figure that they name and either run lacks fails the test.
//
// baseline is a run's directory or a JSON file. With SCOPETEST_UPDATE=1 in the
// environment, NoWorseThan writes the run's figures to that file instead.
func (p *Profile) NoWorseThan(baseline, limits string) {
	p.t.Helper()
	g, err := gate.Parse(limits)
	if err != nil {
		p.t.Error(err)
		return
	}
	run := p.settledReport()
	if run.Error != "" {
		p.t.Errorf("the run has failed, so it is neither compared nor stored: %s", text.Printable(run.Error))
		return
	}
	if os.Getenv(updateVariable) == "1" {
		p.storeBaseline(baseline, run)
		return
	}
	base, _, err := replay.Load(baseline)
	if err != nil {
		p.t.Errorf("reading the baseline: %v\n  to store one, run the test with %s=1", err, updateVariable)
		return
	}
	if base.Status != profile.StatusOK {
		p.t.Errorf("the baseline %s did not end well: it is %s", baseline, base.Status)
		return
	}

	g.Unusable = p.unusable
	verdict := g.Judge([]*profile.Run{base}, []*profile.Run{run})
	for _, note := range verdict.Notes {
		p.t.Log(note)
	}
	if problems := slices.Concat(verdict.Regressions, verdict.Unjudged); len(problems) > 0 {
		p.t.Error(failure(fmt.Sprintf("the run does not meet %s against %s", limits, baseline), problems...))
	}
}

// unusable returns why a figure says nothing about this test, or "".
func (p *Profile) unusable(kind figures.Kind) string {
	switch {
	case p.parallel && (kind.Resource || kind.Name == "cpu_s" || kind.Name == "cores_mean"):
		return "it belongs to the whole process, which a parallel test shares"
	case raceDetector && kind.Resource:
		return "it includes the race detector's own"
	}
	return ""
}

// storeBaseline writes only the figures. The file is likely to be committed, so it
// leaves out what names the machine, the command or single requests.
func (p *Profile) storeBaseline(path string, run *profile.Run) {
	p.t.Helper()
	if filepath.Ext(path) != ".json" {
		p.t.Errorf("a baseline can be written only to a .json file, and not to %s", path)
		return
	}
	if !p.requireSuccess(run, "a baseline", 0) {
		return
	}
	data, err := store.Marshal(&profile.Run{
		Schema: run.Schema, Tool: run.Tool, Label: run.Label, Status: profile.StatusOK,
		StartedAt: run.StartedAt, DurationS: run.DurationS,
		Total: run.Total, Groups: run.Groups, Throughput: run.Throughput, Window: run.Window,
	})
	if err == nil {
		err = os.MkdirAll(filepath.Dir(path), 0o755)
	}
	if err == nil {
		err = os.WriteFile(path, data, 0o644)
	}
	if err != nil {
		p.t.Errorf("writing the baseline: %v", err)
		return
	}
	p.t.Logf("%s is set, so the run was written to %s and not compared", updateVariable, path)
}
