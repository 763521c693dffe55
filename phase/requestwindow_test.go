package phase

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/scope/scope/internal/format/reply"
	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// step plays a request of that many tokens, which ends at that moment.
func (g *rig) step(ms float64, tokens int, err error) {
	timer := g.NewTimer()
	g.at(ms)
	timer.Add(tokens)
	timer.End(err)
}

func TestWindowMeasuresItsRequestsAlone(t *testing.T) {
	run, _ := onRig(t, func(g *rig) {
		g.SetWindow("", 1, 2)
		g.NewTimer(Warmup()).End(nil)
		g.step(5000, 999, errors.New("a warm-up may fail"))
		g.step(6000, 10, nil)
		if guard.Closed(g.WindowOver()) {
			t.Error("the window is over after one step of two")
		}
		g.step(15000, 100, nil)
		g.step(16000, 999, errors.New("so may one that comes later"))
		if !guard.Closed(g.WindowOver()) || g.WindowErr() != nil {
			t.Errorf("the window is not whole: %v", g.WindowErr())
		}
	})
	wantJSON(t, "the window", run.Window, `{"skip":1,"measure":2,"status":"ok","steps":2,"start_s":5,"wall_s":10,"tokens":110,"tokens_per_s":11,"steps_per_s":0.2}`)
	if got := run.Throughput.Requests; got != (profile.Requests{OK: 2, Failed: 1, Warmup: 2}) {
		t.Errorf("got %+v", got)
	}
}

func TestWindowOfRequestsFails(t *testing.T) {
	for why, c := range map[string]struct {
		skip, measure int
		work          func(*rig)
	}{
		"cannot skip -1 steps":             {-1, 1, func(*rig) {}},
		"and measure 0":                    {0, 0, func(*rig) {}},
		"after 1 of the 2 steps that warm": {2, 1, func(g *rig) { g.step(1, 1, nil) }},
		"after 1 of its 2 steps":           {0, 2, func(g *rig) { g.step(1, 1, nil) }},
		"a request in it failed: no":       {0, 2, func(g *rig) { g.step(1, 1, errors.New("no")) }},
		"it was cancelled":                 {0, 2, func(g *rig) { g.step(1, 1, context.Canceled) }},
		"took no time":                     {0, 1, func(g *rig) { g.step(0, 1, nil) }},
		"the program said so":              {0, 1, func(g *rig) { g.Add(profile.Record{Failure: "the program said so"}) }},
		"could not be followed to its end": {0, 1, func(g *rig) {
			_, reader := g.linked(reply.Link{})
			reader.Discard()
		}},
	} {
		var err error
		run, _ := onRig(t, func(g *rig) {
			g.SetWindow("", c.skip, c.measure)
			c.work(g)
			g.Stop()
			err = g.WindowErr()
		})
		if err == nil || !strings.Contains(err.Error(), why) || run.Window.Status != profile.StatusFailed || !strings.Contains(run.Error, why) {
			t.Errorf("%s: got %v and %+v", why, err, run.Window)
		}
		testenv.Absent(t, "the rate", run.Window.TokensPerS)
	}
}
