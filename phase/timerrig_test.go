package phase

import (
	"encoding/json"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scope/scope/analyze"
	"github.com/scope/scope/internal/format/reply"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// A rig is a Recorder on a fake clock, with the fold that its records go to.
type rig struct {
	*Recorder
	start  time.Time
	fold   *analyze.Fold
	listed []profile.Request
}

// onRig runs f on a fake clock, and returns the run and its requests' records.
func onRig(t *testing.T, f func(*rig)) (run *profile.Run, listed []profile.Request) {
	t.Helper()
	synctest.Test(t, func(*testing.T) {
		g := &rig{Recorder: NewRecorder(nil), start: time.Now(), fold: analyze.New()}
		f(g)
		g.Stop()
		run = g.snapshot()
		listed = g.listed
	})
	return run, listed
}

// at waits until that many milliseconds into the run.
func (g *rig) at(ms float64) { time.Sleep(time.Until(g.timeAt(ms))) }

func (g *rig) timeAt(ms float64) time.Time { return g.start.Add(time.Duration(ms * 1e6)) }

// flush drains the Recorder into the fold.
func (g *rig) flush() {
	g.Drain(func(record profile.Record) {
		if record.Batch != nil {
			g.listed = append(g.listed, record.Batch.Listed...)
		}
		testenv.Check(g.fold.Add(record))
	})
}

func (g *rig) snapshot() *profile.Run {
	g.flush()
	return g.fold.Run(true)
}

// linked starts a timer as a reader of responses does.
func (g *rig) linked(link reply.Link, opts ...TimerOption) (*Timer, reply.Timer) {
	timer := g.NewTimer(append(opts, Link(&link))...)
	return timer, link.Timer
}

// tokensAt gives a timer one token at each of these milliseconds into the run.
func (g *rig) tokensAt(timer *Timer, moments ...float64) {
	for _, ms := range moments {
		g.at(ms)
		timer.Token()
	}
}

// evenly returns n moments from first on, step apart.
func evenly(n int, first, step float64) []float64 {
	moments := make([]float64, n)
	for i := range moments {
		moments[i] = first + float64(i)*step
	}
	return moments
}

// wantOne fails t unless d holds exactly one value, which is ms.
func wantOne(t *testing.T, what string, d *profile.Dist, ms float64) {
	t.Helper()
	if d == nil || d.Count != 1 {
		t.Errorf("%s is %+v, want one value of %v ms", what, d, ms)
		return
	}
	testenv.Near(t, what, &d.Mean, ms, 1e-5)
}

// wantJSON fails t unless got has this JSON.
func wantJSON(t *testing.T, what string, got any, want string) {
	t.Helper()
	if text := string(testenv.Must(json.Marshal(got))); text != want {
		t.Errorf("%s is\n%s, want\n%s", what, text, want)
	}
}
