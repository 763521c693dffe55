package chart

import (
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

func tick(c *Chart, ms int, name string, v float64, groups ...profile.Activity) {
	c.Add(profile.Record{Tick: &profile.Tick{T: int64(ms) * 1e6, Paced: true, Values: profile.Values{{Name: name, V: v}}, Groups: groups}})
}

func TestEachPointIsThePeakOfItsInterval(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 20 {
		c, readings := New(64), map[int]float64{}
		for i := range 1 + random.IntN(20000) {
			ms := i*20 + random.IntN(20)
			readings[ms] = 1 + random.ExpFloat64()
			tick(c, ms, series.RSS, readings[ms])
		}
		v := c.View(nil)
		want := make(Values, v.Points)
		for ms, reading := range readings {
			i := ms / int(math.Round(v.StepS*1e3))
			want[i] = max(want[i], reading)
		}
		if got := v.Panels[0].Lines[0].Peak; v.Points > 64 || !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
}

func TestABurstStaysBesideTheMeanRate(t *testing.T) {
	c := New(16)
	for ms := 0; ms < 600e3; ms += 20 { // one core, and four more from 100 s to 101 s
		tick(c, ms, series.CPU, float64(ms+4*min(max(ms-100e3, 0), 1000))*1e6)
	}
	v := c.View(nil)
	l, i := v.Panels[0].Lines[0], int(100/v.StepS)
	testenv.Near(t, "the peak", &l.Peak[i], 5, 1e-9)
	testenv.Near(t, "the mean", &l.Mean[i], 1+4/v.StepS, 1e-4)
}

func TestASlowStreamHasASteadyRate(t *testing.T) {
	c := New(PagePoints)
	for ms := 0; ms <= 9000; ms += 20 {
		tick(c, ms, series.Tokens, float64(ms/100))
	}
	for _, rate := range c.View(nil).Panels[0].Lines[0].Peak[:450] {
		testenv.Near(t, "the rate", &rate, 10, 1e-9)
	}
}

func TestWhatWasNotReadIsNotDrawn(t *testing.T) {
	for _, name := range []string{series.RSS, series.CPU} {
		c := New(PagePoints)
		for ms := 0; ms <= 10000; ms += 20 {
			if ms < 2000 || ms > 8000 {
				tick(c, ms, name, float64(1+ms))
			}
		}
		if got := c.View(nil).Panels[0].Lines[0].Peak; !math.IsNaN(got[250]) || math.IsNaN(got[50]) || math.IsNaN(got[450]) {
			t.Errorf("%s is %v, %v and %v at 1, 5 and 9 s; want a gap in the middle", name, got[50], got[250], got[450])
		}
	}
}

func TestAGroupsShareOfTheTime(t *testing.T) {
	c := New(16)
	for ms := 20; ms <= 60000; ms += 20 {
		tick(c, ms, series.RSS, 1, profile.Activity{Group: "a", Wall: 5e6})
	}
	testenv.Near(t, "the share", &c.View(nil).Shares["a"][3], 0.25, 1e-6)
}

// Summaries of a minute each, from the tenth minute on: 2 GiB at the peak, and one core.
func TestASummaryCoversItsInterval(t *testing.T) {
	c := New(64)
	c.BeginAtFirstTick()
	for minute := int64(10); minute <= 20; minute++ {
		values := profile.Values{{Name: series.RSS, V: 2 << 30}, {Name: series.CPU, V: float64(minute * 60e9)}}
		c.Add(profile.Record{Tick: &profile.Tick{T: minute * 60e9, Took: 60e9, Summary: true, Values: values}})
	}
	v := c.View(nil)
	testenv.Near(t, "the beginning", &v.FromS, 540, 0)
	for _, at := range []float64{630, 900, 1170} {
		point := int((at - v.FromS) / v.StepS)
		testenv.Near(t, "the memory", &v.Panels[0].Lines[0].Peak[point], 2<<30, 0)
		testenv.Near(t, "the cores", &v.Panels[1].Lines[0].Mean[point], 1, 1e-6)
	}
	testenv.Mentions(t, v.Notes, "drawn from summaries")
}
