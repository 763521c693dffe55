package analyze

import (
	"testing"
	"time"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// A cardRun is a run with one card, which is read every 50 ms. Its one phase,
// "work", begins after a second and lasts until the run ends.
type cardRun struct {
	lasts  time.Duration
	tokens int64
	// read gives the card's values, so many seconds after the phase began.
	read func(s float64) cardValues
}

type cardValues = map[string]float64

func (c cardRun) fold() *profile.Run {
	const begin, step = int64(time.Second), int64(50 * time.Millisecond)
	f := New()
	testenv.Check(f.Add(profile.Record{Device: &profile.Device{UUID: "a", Backend: "nvml"}}))
	testenv.Check(f.Add(profile.Record{Device: &profile.Device{UUID: "never read"}}))
	testenv.Check(f.Add(profile.Record{Batch: &profile.Batch{Phases: map[int]profile.Phase{0: {Name: "work", Group: "work", StartS: 1}}}}))
	for now := int64(0); now <= begin+int64(c.lasts); now += step {
		tick := &profile.Tick{T: now, Source: series.GPUPrefix + "a"}
		if now == begin {
			tick.Groups = []profile.Activity{{Group: "work", Begun: 1, Open: 1, Since: begin, Tokens: c.tokens}}
		}
		for name, v := range c.read(float64(now-begin) / 1e9) {
			tick.Values = append(tick.Values, profile.Value{Name: name, V: v})
		}
		testenv.Check(f.Add(profile.Record{Tick: tick}))
	}
	return f.Run(true)
}

// work returns the card's figures in the phase.
func (c cardRun) work(t *testing.T) profile.GPU {
	t.Helper()
	cards := c.fold().Groups["work"].GPUs
	if len(cards) != 1 || cards[0].UUID != "a" {
		t.Fatalf("the cards are %+v, want only the one that was read", cards)
	}
	return cards[0]
}

// between returns inside for from <= s < to, and outside otherwise.
func between(s, from, to, inside, outside float64) float64 {
	if s >= from && s < to {
		return inside
	}
	return outside
}

func TestCardMemory(t *testing.T) {
	card := cardRun{lasts: 3 * time.Second, read: func(s float64) cardValues {
		if s < 0 {
			return cardValues{series.Memory: between(s, -0.5, -0.2, 9000, 100)}
		}
		return cardValues{series.Memory: between(s, 1, 2, 700, 500), series.ProcessMemory: between(s, 1, 2, 600, 0)}
	}}.work(t)
	testenv.Near(t, "the peak", card.MemoryPeakBytes, 700, 0)
	testenv.Near(t, "the rise over the first reading", card.MemoryRiseBytes, 600, 0)
	testenv.Near(t, "the end", card.MemoryEndBytes, 500, 0)
	testenv.Near(t, "our peak", card.ProcessMemoryPeakBytes, 600, 0)
	testenv.Near(t, "ours at the end", card.ProcessMemoryEndBytes, 0, 0)

	fell := cardRun{lasts: time.Second, read: func(s float64) cardValues {
		return cardValues{series.Memory: between(s, -1, -0.5, 900, 100)}
	}}.work(t)
	testenv.Near(t, "the rise of memory that fell", fell.MemoryRiseBytes, 0, 0)
}

func TestCardThatAnswersLateHasNoBaseline(t *testing.T) {
	firstAt := func(first float64) *profile.Run {
		return cardRun{lasts: time.Second, read: func(s float64) cardValues {
			if s < first {
				return nil
			}
			return cardValues{series.Memory: 100}
		}}.fold()
	}
	testenv.Near(t, "the rise, 50 ms late", firstAt(0.04).Total.GPUs[0].MemoryRiseBytes, 0, 0)
	late := firstAt(0.09)
	testenv.Absent(t, "the rise, 100 ms late", late.Total.GPUs[0].MemoryRiseBytes)
	testenv.Mentions(t, cardCaveats(late), "the driver first answered after work had begun")
}

func TestOwnMemoryThatIsNotKnown(t *testing.T) {
	for _, c := range []struct {
		name   string
		values cardValues
		note   string
	}{
		{"not listed", cardValues{series.Memory: 40, series.OwnProcesses: 0}, "the driver listed none for it"},
		{"listed with no size", cardValues{series.Memory: 40, series.OwnProcesses: 1}, "listed the process without a size"},
		{"an older recording of that", cardValues{series.Memory: 40, series.ProcessMemory: 0}, "own GPU memory is not known"},
	} {
		t.Run(c.name, func(t *testing.T) {
			run := cardRun{lasts: time.Second, read: func(float64) cardValues { return c.values }}.fold()
			testenv.Absent(t, "our peak", run.Total.GPUs[0].ProcessMemoryPeakBytes)
			testenv.Absent(t, "ours at the end", run.Groups["work"].GPUs[0].ProcessMemoryEndBytes)
			testenv.Mentions(t, cardCaveats(run), c.note)
		})
	}
	known := cardRun{lasts: time.Second, read: func(float64) cardValues {
		return cardValues{series.Memory: 40, series.OwnProcesses: 1, series.ProcessMemory: 30}
	}}.fold()
	if notes := cardCaveats(known); notes != nil {
		t.Errorf("a run with every figure has the notes %q", notes)
	}
}

func TestCardActivity(t *testing.T) {
	read := func(s float64) cardValues {
		busy := max(s, 0) * 1e9
		return cardValues{
			// The card's average lags behind the phase.
			series.Utilization: between(s, -1, 0.2, 0, 0.9),
			series.SMActivity:  0.6 * busy, series.TensorActivity: 0.3 * busy, series.DRAMActivity: 0.8 * busy,
			series.PCIeReceived: 1000, series.PCIeSent: 10,
		}
	}
	card := cardRun{lasts: 2 * time.Second, read: read}.work(t)
	testenv.Near(t, "utilization", card.UtilizationMean, 0.9, 1e-9)
	testenv.Near(t, "SM activity", card.SMActivityMean, 0.6, 1e-9)
	testenv.Near(t, "tensor activity", card.TensorActivityMean, 0.3, 1e-9)
	testenv.Near(t, "DRAM activity", card.DRAMActivityMean, 0.8, 1e-9)
	testenv.Near(t, "PCIe in", card.PCIeReceivedBytes, 2000, 0)
	testenv.Near(t, "PCIe out", card.PCIeSentBytes, 20, 0)

	brief := cardRun{lasts: 400 * time.Millisecond, read: read}.work(t)
	testenv.Absent(t, "utilization in 0.4 s", brief.UtilizationMean)
	testenv.Absent(t, "PCIe in 0.4 s", brief.PCIeReceivedBytes)
}

func TestCardEnergy(t *testing.T) {
	const absent = -1
	for _, c := range []struct {
		name    string
		seconds float64
		// The gauge shows 100 W, and the counter rises by this many joules a second.
		gauge   string
		counter float64

		source                  string
		joules, perToken, ratio float64
	}{
		{"the counter is preferred", 4, series.Power, 110, "counter", 440, 8.8, 1.1},
		{"no counter", 4, series.Power, absent, "power", 400, 8, absent},
		{"an averaged gauge", 4, series.MeanPower, absent, "power", 400, 8, absent},
		{"no gauge", 4, series.Temperature, 110, "counter", 440, 8.8, absent},
		{"just low enough", 4, series.Power, 132, "counter", 528, 10.56, 1.32},
		{"just high enough", 4, series.Power, 76, "counter", 304, 6.08, 0.76},
		{"too high", 4, series.Power, 134, "", absent, absent, 1.34},
		{"too low", 4, series.Power, 74, "", absent, absent, 0.74},
		{"just long enough for tokens", 2, series.Power, 110, "counter", 220, 4.4, 1.1},
		{"too brief for tokens", 1.9, series.Power, 110, "counter", 209, absent, absent},
		{"just long enough for the counter", 1, series.Power, 110, "counter", 110, absent, absent},
		{"too brief for the counter", 0.9, series.Power, 110, "power", 90, absent, absent},
	} {
		t.Run(c.name, func(t *testing.T) {
			card := cardRun{lasts: time.Duration(c.seconds * 1e9), tokens: 50, read: func(s float64) cardValues {
				values := cardValues{c.gauge: 100}
				if c.counter != absent {
					values[series.GPUEnergy] = 5000 + c.counter*s
				}
				return values
			}}.work(t)
			check := func(what string, got *float64, want float64) {
				if want == absent {
					testenv.Absent(t, what, got)
				} else {
					testenv.Near(t, what, got, want, 1e-6)
				}
			}
			check("energy", card.EnergyJ, c.joules)
			check("energy a token", card.JoulesPerToken, c.perToken)
			check("the ratio", card.EnergyCounterRatio, c.ratio)
			if card.EnergySource != c.source {
				t.Errorf("the source is %q, want %q", card.EnergySource, c.source)
			}
		})
	}
}

func TestCardsInstantPowerIsPreferred(t *testing.T) {
	card := cardRun{lasts: 2 * time.Second, read: func(s float64) cardValues {
		return cardValues{series.Power: between(s, 0.49, 1.49, 300, 100), series.MeanPower: 50}
	}}.work(t)
	testenv.Near(t, "the mean", card.PowerMeanW, 200, 1e-6)
	testenv.Near(t, "the peak", card.PowerPeakW, 300, 0)
}

func TestCardThatFallsSilent(t *testing.T) {
	for _, c := range []struct {
		lasts, silent float64
		hasAmounts    bool
	}{
		{2, 0.45, true}, {2, 0.55, false}, // A quarter of the time.
		{8, 0.55, true}, {8, 0.65, false}, // One slow reading.
		{20, 0.95, true}, {20, 1.05, false}, // A twentieth of the time.
	} {
		card := cardRun{lasts: time.Duration(c.lasts * 1e9), read: func(s float64) cardValues {
			if s > c.lasts-c.silent+0.01 {
				return nil
			}
			return cardValues{series.Power: 100, series.GPUEnergy: 5000 + 100*s, series.PCIeSent: 10}
		}}.work(t)
		testenv.Near(t, "the power while it was read", card.PowerMeanW, 100, 1e-6)
		if c.hasAmounts {
			testenv.Near(t, "energy", card.EnergyJ, 100*c.lasts, 1e-6)
			testenv.Near(t, "PCIe out", card.PCIeSentBytes, 10*c.lasts, 0)
		} else {
			testenv.Absent(t, "energy", card.EnergyJ)
			testenv.Absent(t, "PCIe out", card.PCIeSentBytes)
		}
	}
}

func TestOwnMemoryOfZeroAfterItWasKnown(t *testing.T) {
	card := cardRun{lasts: time.Second, read: func(s float64) cardValues {
		return cardValues{series.ProcessMemory: between(s, -1, -0.5, 600, 0)}
	}}.work(t)
	testenv.Near(t, "ours, once we have left the card", card.ProcessMemoryPeakBytes, 0, 0)
}

func TestCardsEnergyCounterMustFitThePhase(t *testing.T) {
	// The counter's first interval lies half before the phase.
	card := cardRun{lasts: 1500 * time.Millisecond, read: func(s float64) cardValues {
		values := cardValues{series.Power: 100}
		if s == -0.5 || s == 0.5 || s == 1.5 {
			values[series.GPUEnergy] = 5000 + 110*s
		}
		return values
	}}.work(t)
	testenv.Near(t, "energy, from the gauge", card.EnergyJ, 150, 1e-6)
}

func TestCardsAveragedPowerNeedsHalfASecond(t *testing.T) {
	card := cardRun{lasts: 400 * time.Millisecond, read: func(float64) cardValues {
		return cardValues{series.MeanPower: 100}
	}}.work(t)
	testenv.Absent(t, "the mean", card.PowerMeanW)
}

func TestCardActivityIsAtMostTheWhole(t *testing.T) {
	card := cardRun{lasts: time.Second, read: func(s float64) cardValues {
		return cardValues{series.SMActivity: 1.02e9 * max(s, 0)}
	}}.work(t)
	testenv.Near(t, "SM activity", card.SMActivityMean, 1, 0)
}
