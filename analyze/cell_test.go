package analyze

import (
	"fmt"
	"math"
	"testing"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

func TestGaugeHasItsPeakMeanAndLastValue(t *testing.T) {
	s := newScript().read(hostValues{series.RSS: 9000})
	s.at(100).begin("a").read(hostValues{series.RSS: 100})
	s.at(200).read(hostValues{series.RSS: 700})
	s.at(500).end("a").read(hostValues{series.RSS: 300})
	m := s.at(600).read(hostValues{series.RSS: 8000}).run().Groups["a"].Memory
	testenv.Near(t, "peak", m.RSSPeakBytes, 700, 0)
	testenv.Near(t, "mean", m.RSSMeanBytes, (400*100+500*300)/400, 0)
	testenv.Near(t, "last", m.RSSEndBytes, 300, 0)
}

func TestGaugeBelowZeroHasItsOwnPeak(t *testing.T) {
	s := newScript().readFrom(series.GaugeSource, hostValues{"lag": -5})
	run := s.at(100).readFrom(series.GaugeSource, hostValues{"lag": -9}).run()
	if got := *run.Total.Gauges["lag"]; got != (profile.Gauge{Peak: -5, Mean: -7}) {
		t.Errorf("got %+v", got)
	}
}

func TestReadingThatBeganBeforeAGroupIsNotItsOwn(t *testing.T) {
	s := newScript().at(100).begin("a").at(110)
	s.tick(profile.Tick{Took: 20e6}, hostValues{series.PSS: 900})
	s.at(200).tick(profile.Tick{Took: 20e6}, hostValues{series.PSS: 200})
	testenv.Near(t, "peak", s.run().Groups["a"].Memory.PSSPeakBytes, 200, 0)
}

func TestMeanNeverExceedsThePeak(t *testing.T) {
	s := newScript().at(100).begin("a")
	s.tick(profile.Tick{Took: 20e6}, hostValues{series.RSS: 900})
	m := s.at(200).read(hostValues{series.RSS: 100}).run().Groups["a"].Memory
	testenv.Near(t, "mean", m.RSSMeanBytes, 100, 0)
}

func TestGrowthNeedsReadingsAtBothEdges(t *testing.T) {
	s := newScript().begin("read").read(hostValues{series.AnonHeld: 500})
	s.at(50).begin("missed")
	s.at(100).read(hostValues{series.AnonHeld: 900})
	s.at(200).end("read").end("missed").read(hostValues{series.AnonHeld: 300})
	run := s.run()
	testenv.Near(t, "growth", run.Groups["read"].Memory.AnonGrowthBytes, -200, 0)
	testenv.Near(t, "end", run.Groups["read"].Memory.AnonEndBytes, 300, 0)
	testenv.Absent(t, "growth without a first reading", run.Groups["missed"].Memory.AnonGrowthBytes)
}

func TestAveragedValueWaitsForTheGroupToSettle(t *testing.T) {
	const card = series.GPUPrefix + "x"
	s := newScript()
	testenv.Check(s.fold.Add(profile.Record{Device: &profile.Device{UUID: "x"}}))
	s.readFrom(card, hostValues{series.Utilization: 0})
	s.at(1000).begin("a").readFrom(card, hostValues{series.Utilization: 0})
	s.at(1200).readFrom(card, hostValues{series.Utilization: 0.1})
	s.at(1300).readFrom(card, hostValues{series.Utilization: 0.6})
	s.at(1600).readFrom(card, hostValues{series.Utilization: 1})
	testenv.Near(t, "mean", s.run().Groups["a"].GPUs[0].UtilizationMean, (0.6*100+1*300)/400, 1e-9)
}

func TestCounterGoesToTheGroupThatWasOpen(t *testing.T) {
	s := newScript().begin("a").read(hostValues{series.Allocated: 1000})
	s.at(100).end("a").begin("b").read(hostValues{series.Allocated: 1300})
	s.at(150).read(hostValues{series.Allocated: 1100}) // A fall counts as nothing.
	s.at(200).end("b").read(hostValues{series.Allocated: 1150})
	run := s.run()
	testenv.Near(t, "a", run.Groups["a"].Go.AllocBytes, 300, 0)
	testenv.Near(t, "b", run.Groups["b"].Go.AllocBytes, 50, 0)
	testenv.Near(t, "total", run.Total.Go.AllocBytes, 350, 0)
}

func TestRiseInNoTimeIsKeptForTheNextInterval(t *testing.T) {
	s := newScript().read(hostValues{series.Allocated: 0}).read(hostValues{series.Allocated: 40})
	run := s.at(100).read(hostValues{series.Allocated: 50}).run()
	testenv.Near(t, "total", run.Total.Go.AllocBytes, 50, 0)
}

func TestGroupKeepsItsOwnRateInMixedIntervals(t *testing.T) {
	// The group uses half a core for 300 ms. Other work then uses two cores for 100 ms.
	s := newScript().begin("a").read(hostValues{series.CPU: 0, series.Allocated: 0})
	s.at(200).read(hostValues{series.CPU: 100e6, series.Allocated: 10})
	s.at(300).end("a").at(400).read(hostValues{series.CPU: 350e6, series.Allocated: 20})
	run := s.run()
	g := run.Groups["a"]
	testenv.Near(t, "CPU time", g.CPU.Seconds, 0.15, 1e-9)
	testenv.Near(t, "cores", g.CPU.CoresMean, 0.5, 1e-9)
	testenv.Absent(t, "a counter that moves in bursts", g.Go.AllocBytes)
	testenv.Mentions(t, run.Notes, "CPU time is estimated and other counters may be absent for: a")
}

func TestEstimateNeverExceedsWhatTheCounterRose(t *testing.T) {
	s := newScript().begin("a").read(hostValues{series.CPU: 0})
	s.at(200).read(hostValues{series.CPU: 200e6})
	s.at(300).end("a").at(400).read(hostValues{series.CPU: 210e6})
	testenv.Near(t, "CPU time", s.run().Groups["a"].CPU.Seconds, 0.21, 1e-9)
}

func TestGroupWithNoRateOfItsOwnNeedsHalfOfTheInterval(t *testing.T) {
	s := newScript().read(hostValues{series.CPU: 0, series.RunQueue: 0, series.RSS: 1})
	s.begin("most").at(600).end("most").begin("less").at(1000).end("less")
	run := s.read(hostValues{series.CPU: 500e6, series.RunQueue: 2e9, series.RSS: 1}).run()
	testenv.Near(t, "CPU time", run.Groups["most"].CPU.Seconds, 0.3, 1e-9)
	testenv.Near(t, "rate", run.Groups["most"].CPU.WaitingCores, 2, 1e-9)
	testenv.Absent(t, "CPU time", run.Groups["less"].CPU.Seconds)
	testenv.Absent(t, "rate", run.Groups["less"].CPU.WaitingCores)
	testenv.Mentions(t, run.Notes, "too coarse to give memory or CPU time for: less")
}

func TestManyBriefPhasesGetTheRateAroundThem(t *testing.T) {
	s := newScript().read(hostValues{series.RunQueue: 0})
	for i := range 10 {
		s.at(float64(100 * i)).begin("many").at(float64(100*i + 20)).end("many")
	}
	s.begin("brief").at(999).end("brief")
	run := s.at(1000).read(hostValues{series.RunQueue: 3e9}).run()
	testenv.Near(t, "rate", run.Groups["many"].CPU.WaitingCores, 3, 1e-9)
	testenv.Absent(t, "the rate of one brief phase", run.Groups["brief"].CPU.WaitingCores)
}

func TestRateNeedsATenthOfASecond(t *testing.T) {
	s := newScript().read(hostValues{series.RunQueue: 0})
	testenv.Absent(t, "rate", s.at(99).read(hostValues{series.RunQueue: 99e6}).run().Total.CPU.WaitingCores)
	testenv.Near(t, "rate", s.at(100).read(hostValues{series.RunQueue: 100e6}).run().Total.CPU.WaitingCores, 1, 1e-9)
}

func TestSlowCountersMayBeBlurrierThanThoseReadAtEdges(t *testing.T) {
	both := func(n float64) hostValues { return hostValues{series.Allocated: n, series.Received: n} }
	s := newScript().begin("a").read(both(0)).at(1000).read(both(1000))
	g := s.at(1100).end("a").at(1200).read(both(1200)).run().Groups["a"]
	testenv.Near(t, "the slow counter", g.Network.ReceivedBytes, 1100, 0)
	testenv.Absent(t, "the one read at edges", g.Go.AllocBytes)
}

func TestCounterThatStoppedEarlyHasNoAmount(t *testing.T) {
	s := newScript().read(hostValues{series.Received: 0, series.Sent: 0})
	s.at(700).read(hostValues{series.Received: 5}).at(800).read(hostValues{series.Sent: 5})
	network := s.at(1000).run().Total.Network
	testenv.Absent(t, "read for 70% of the time", network.ReceivedBytes)
	testenv.Near(t, "read for 80% of the time", network.SentBytes, 5, 0)
}

func TestValuesThatAreNotNumbersAreSkipped(t *testing.T) {
	s := newScript().read(hostValues{series.RSS: 5})
	for i, v := range []float64{math.NaN(), math.Inf(1), 1e200, -1e200} {
		s.at(float64(i + 1)).read(hostValues{series.RSS: v})
	}
	testenv.Near(t, "last", s.run().Total.Memory.RSSEndBytes, 5, 0)
}

func TestReadingWithNoRowIsLeftOutWithANote(t *testing.T) {
	s := newScript().read(hostValues{"from_a_later_version": 1})
	testenv.Mentions(t, s.run().Notes, "does not know")
	if len(s.fold.Series) != 0 {
		t.Errorf("it became %+v", s.fold.Series)
	}
}

func TestNewGaugeTakesThePlaceOfOneThatEnded(t *testing.T) {
	s := newScript()
	for i := range maxGauges + 10 {
		s.at(float64(i)).readFrom(series.GaugeSource, hostValues{"kept": 1, fmt.Sprint("g", i): float64(-i)})
	}
	run := s.run()
	gauges := run.Total.Gauges
	if len(gauges) != maxGauges || gauges["kept"] == nil || gauges["g0"] != nil {
		t.Fatalf("got %d gauges: %v", len(gauges), gauges)
	}
	testenv.Near(t, "the newest", &gauges[fmt.Sprint("g", maxGauges+9)].Peak, -(maxGauges + 9), 0)
	testenv.Mentions(t, run.Notes, "gauges in all")
}

func TestSeriesPastTheCapAreTold(t *testing.T) {
	s := newScript()
	for i := range maxSeries + 1 {
		s.readFrom(fmt.Sprint(series.DiskPrefix, i), hostValues{series.DiskRead: 1})
	}
	run := s.run()
	testenv.Mentions(t, run.Notes, "series of readings have figures")
	if len(run.Disks) != maxSeries {
		t.Errorf("got %d disks", len(run.Disks))
	}
}

func TestBriefPhasesThatFillTheTimeGetAnAveragedValue(t *testing.T) {
	const card = series.GPUPrefix + "x"
	s := newScript()
	testenv.Check(s.fold.Add(profile.Record{Device: &profile.Device{UUID: "x"}}))
	for i := range 200 {
		ms := float64(10 * i)
		s.at(ms).begin("dense").at(ms + 9).end("dense").begin("sparse").at(ms + 10).end("sparse")
		s.readFrom(card, hostValues{series.Utilization: 0.5, series.Memory: 1})
	}
	run := s.run()
	testenv.Near(t, "open for 90% of the time", run.Groups["dense"].GPUs[0].UtilizationMean, 0.5, 1e-9)
	testenv.Absent(t, "open for 10% of the time", run.Groups["sparse"].GPUs[0].UtilizationMean)
}

func TestIntervalThatReachesBackBeforeAStretchGivesNoAmount(t *testing.T) {
	s := newScript().read(hostValues{series.Received: 0}).at(1000).read(hostValues{series.Received: 50})
	total := s.fold.Groups[0]
	v := view{f: s.fold, g: total}
	testenv.Near(t, "the whole run", v.amount(series.Received), 50, 0)
	total.Wall = 700e6
	testenv.Absent(t, "a stretch of 0.7 s", v.amount(series.Received))
}

func TestWholeFiguresAreRounded(t *testing.T) {
	testenv.Near(t, "2.6", whole(ptr(2.6)), 3, 0)
	testenv.Near(t, "-2.6", whole(ptr(-2.6)), -3, 0)
}
