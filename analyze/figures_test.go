package analyze

import (
	"testing"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// overTwoSeconds returns the run in which counters rose from 0 to those values.
func overTwoSeconds(last hostValues) *profile.Run {
	first := hostValues{}
	for name := range last {
		first[name] = 0
	}
	return newScript().read(first).at(2000).read(last).run()
}

func TestFiguresHaveTheUnitsThatUsersSee(t *testing.T) {
	run := overTwoSeconds(hostValues{
		series.Throttled: 1e9, series.Periods: 20, series.ThrottledPeriods: 5,
		series.IOPressure: 5e8, series.CPUPressure: 2.1e9, series.HighEvents: 30,
		series.Energy: 12.5, series.Hugetlb: 4 << 20,
	})
	g := run.Total
	testenv.Near(t, "seconds", g.CPU.ThrottledS, 1, 0)
	testenv.Near(t, "cores", g.CPU.ThrottledCores, 0.5, 0)
	testenv.Near(t, "share of periods", g.CPU.ThrottledPeriodShare, 0.25, 1e-12)
	testenv.Near(t, "share of time", g.Pressure.IOShare, 0.25, 0)
	testenv.Near(t, "a share that overshot", g.Pressure.CPUShare, 1, 0)
	testenv.Near(t, "a count", g.Memory.HighEvents, 30, 0)
	testenv.Near(t, "a count in each second", g.Memory.HighEventsPerS, 15, 1e-9)
	testenv.Near(t, "joules", g.CPU.EnergyJ, 12.5, 0)
	testenv.Absent(t, "what was not read", g.Pressure.MemoryShare)
	testenv.Mentions(t, run.Notes, "MiB was in hugetlb pages")
}

func TestChildrenAreAddedToTheProcess(t *testing.T) {
	g := overTwoSeconds(hostValues{
		series.CPU: 1e9, series.ChildrenCPU: 2e9,
		series.MinorFaults: 1, series.ChildrenMinor: 10, series.MajorFaults: 2, series.ChildrenMajor: 20,
		series.Read: 3, series.ChildrenRead: 30, series.Written: 4, series.ChildrenWritten: 40,
	}).Total
	testenv.Near(t, "CPU time", g.CPU.Seconds, 3, 0)
	testenv.Near(t, "the children's part", g.CPU.ChildrenS, 2, 0)
	testenv.Near(t, "cores", g.CPU.CoresMean, 1.5, 0)
	testenv.Near(t, "minor faults", g.Memory.MinorFaults, 11, 0)
	testenv.Near(t, "major faults", g.Memory.MajorFaults, 22, 0)
	testenv.Near(t, "read", g.Disk.ReadBytes, 33, 0)
	testenv.Near(t, "written", g.Disk.WriteBytes, 44, 0)
}

func TestExactSourcesWinOverTheWalks(t *testing.T) {
	g := overTwoSeconds(hostValues{
		series.CPU: 1e9, series.ChildrenCPU: 2e9, series.ReapedCPU: 2.5e9,
		series.Read: 3, series.TreeRead: 7, series.TreeWritten: 8,
	}).Total
	testenv.Near(t, "CPU time", g.CPU.Seconds, 3.5, 0)
	testenv.Near(t, "read", g.Disk.ReadBytes, 7, 0)
	testenv.Near(t, "written", g.Disk.WriteBytes, 8, 0)
}

func TestReapedFiguresNeedAReadingAtTheEnd(t *testing.T) {
	s := newScript().read(hostValues{series.CPU: 0, series.ChildrenCPU: 0, series.ReapedCPU: 0})
	s.at(900).read(hostValues{series.ReapedCPU: 0})
	run := s.at(1000).read(hostValues{series.CPU: 0, series.ChildrenCPU: 1e8}).run()
	testenv.Near(t, "the living child's time", run.Total.CPU.ChildrenS, 0.1, 0)
}

func TestChildrenOfUnknownCostMakeTheSumUnknown(t *testing.T) {
	for used, known := range map[float64]bool{0: true, 1e9: false} {
		s := newScript().read(hostValues{series.ChildrenCPU: 0})
		s.at(100).begin("a").read(hostValues{series.CPU: 0})
		s.at(200).end("a").read(hostValues{series.CPU: 5e7})
		cpu := s.at(1000).read(hostValues{series.ChildrenCPU: used}).run().Groups["a"].CPU
		if (cpu.Seconds != nil) != known || cpu.ChildrenS != nil || cpu.Estimated {
			t.Errorf("children used %g: got %+v", used, cpu)
		}
	}
}

func TestVeryBriefPhasesAreEstimated(t *testing.T) {
	for ms, want := range map[float64]bool{0.09: true, 0.11: false} {
		s := newScript().begin("a").read(hostValues{series.CPU: 0})
		got := s.at(ms).end("a").read(hostValues{series.CPU: 5e4}).run().Groups["a"].CPU.Estimated
		if got != want {
			t.Errorf("a phase of %g ms is estimated: %t", ms, got)
		}
	}
}

func TestWhenAPeakIsExact(t *testing.T) {
	const mib = 1 << 20
	for name, c := range map[string]struct {
		atEnd  hostValues
		endsAt float64
		peak   float64
		exact  bool
	}{
		"the mark rose":            {hostValues{series.RSSReached: 90 * mib, series.RSSBound: 90 * mib}, 100, 90 * mib, true},
		"the mark is just above":   {hostValues{series.RSSReached: 5 * mib, series.RSSBound: 11 * mib}, 100, 10 * mib, true},
		"the mark is far above":    {hostValues{series.RSSReached: 5 * mib, series.RSSBound: 12 * mib}, 100, 10 * mib, false},
		"the kernel has no mark":   {hostValues{}, 100, 10 * mib, false},
		"the group went on":        {hostValues{series.RSSBound: 10 * mib}, 102, 10 * mib, false},
		"the mark misses children": {hostValues{series.RSSBound: 10 * mib, series.ChildrenRSS: mib}, 100, 10 * mib, false},
	} {
		t.Run(name, func(t *testing.T) {
			// What the mark reached before the group opened is not the group's.
			s := newScript().read(hostValues{series.RSSReached: 1, series.RSSBound: 1})
			s.at(50).begin("a").read(hostValues{series.RSS: 10 * mib, series.RSSReached: 500 * mib, series.RSSBound: 500 * mib})
			m := s.at(100).read(c.atEnd).at(c.endsAt).end("a").run().Groups["a"].Memory
			testenv.Near(t, "peak", m.RSSPeakBytes, c.peak, 0)
			if *m.RSSPeakExact != c.exact {
				t.Errorf("exact is %t", *m.RSSPeakExact)
			}
		})
	}
}

func TestTokensAndOverlap(t *testing.T) {
	s := newScript().begin("a").read(hostValues{series.Tokens: 0})
	s.groups["a"].Tokens = 30
	s.groups["a"].Overlap = 5e8
	run := s.at(2000).end("a").read(hostValues{series.Tokens: 8}).run()
	g := run.Groups["a"]
	testenv.Near(t, "tokens a second", g.TokensPerS, 15, 0)
	testenv.Near(t, "timed tokens", g.TimedTokens, 8, 0)
	testenv.Near(t, "overlap", &g.OverlapShare, 0.25, 0)
	testenv.Near(t, "busy", &g.BusyS, 2, 0)
	testenv.Absent(t, "the total's timed tokens", run.Total.TimedTokens)
}

func TestCounterThatJumpsLosesOnlyThatInterval(t *testing.T) {
	s := newScript().onTwoCores().read(hostValues{series.StolenCPU: 0})
	s.at(500).read(hostValues{series.StolenCPU: 50e6})
	s.begin("jump").at(1000).end("jump").read(hostValues{series.StolenCPU: 35e9})
	run := s.at(1500).read(hostValues{series.StolenCPU: 35e9 + 50e6}).run()
	testenv.Near(t, "stolen cores", run.Total.CPU.StolenCores, 0.1, 1e-9)
	testenv.Absent(t, "stolen cores in the jump", run.Groups["jump"].CPU.StolenCores)
	testenv.Mentions(t, run.Notes, "readings of stolen_cpu that exceeded the machine's cores")
}

func TestQuotaThatIsSetLateThrottlesOnlyItsPartOfTheRun(t *testing.T) {
	s := newScript().onTwoCores().at(8000).begin("held").read(hostValues{series.Throttled: 0})
	run := s.at(10000).end("held").read(hostValues{series.Throttled: 2e9}).run()
	testenv.Near(t, "under the quota", run.Groups["held"].CPU.ThrottledCores, 1, 1e-9)
	testenv.Near(t, "in the whole run", run.Total.CPU.ThrottledCores, 0.2, 1e-9)
}

func TestCardsEnergyAndOurMemoryHaveLimits(t *testing.T) {
	const card = series.GPUPrefix + "x"
	s := newScript().onTwoCores()
	testenv.Check(s.fold.Add(profile.Record{Device: &profile.Device{UUID: "x", MemoryTotalBytes: ptr(int64(1000))}}))
	s.readFrom(card, hostValues{series.Memory: 10, series.GPUEnergy: 0})
	run := s.at(3000).readFrom(card, hostValues{series.Memory: 10, series.ProcessMemory: 9000, series.GPUEnergy: 1e14}).run()
	testenv.Absent(t, "our memory", run.Total.GPUs[0].ProcessMemoryPeakBytes)
	testenv.Absent(t, "energy", run.Total.GPUs[0].EnergyJ)
}

func TestCounterThatIsOnlyLateIsKept(t *testing.T) {
	// The first reading was dated 900 ms after it was taken.
	s := newScript().onTwoCores().at(900).tick(profile.Tick{Took: 900e6}, hostValues{series.StolenCPU: 0})
	run := s.at(1000).read(hostValues{series.StolenCPU: 2e9}).run()
	testenv.Near(t, "stolen cores", run.Total.CPU.StolenCores, 2, 0)
	wantNoNoteAbout(t, run.Notes, "cannot be right")
}

func TestImpossibleGaugesAreLeftOut(t *testing.T) {
	const card = series.GPUPrefix + "x"
	s := newScript().onTwoCores()
	testenv.Check(s.fold.Add(profile.Record{Device: &profile.Device{UUID: "x", MemoryTotalBytes: ptr(int64(1000))}}))
	s.read(hostValues{series.CgroupMemory: 2 << 30}).readFrom(card, hostValues{series.Memory: 1000})
	run := s.at(100).readFrom(card, hostValues{series.Memory: 1001}).run()
	testenv.Absent(t, "the cgroup's peak", run.Total.Memory.CgroupPeakBytes)
	testenv.Near(t, "the card's peak", run.Total.GPUs[0].MemoryPeakBytes, 1000, 0)
	testenv.Mentions(t, run.Notes, "a card's memory that exceeded the card's memory")
}

func TestCPUTimeThatTheCoresCouldNotGiveIsAbsent(t *testing.T) {
	s := newScript().onTwoCores().begin("a").read(hostValues{series.CPU: 0, series.SystemCPU: 0})
	cpu := s.at(1).end("a").read(hostValues{series.CPU: 3e6, series.SystemCPU: 1e6}).run().Groups["a"].CPU
	if cpu != (profile.CPU{}) {
		t.Errorf("got %+v", cpu)
	}
}

func TestTickRateIsTheHeadersUntilTheSamplerSlowsItself(t *testing.T) {
	s := newScript()
	testenv.Check(s.fold.Add(profile.Record{Header: &profile.Header{FastHz: 50}}))
	testenv.Near(t, "the rate", ptr(s.fold.tickHz()), 50, 0)
	testenv.Absent(t, "the slowed rate", s.fold.slowedTo())
	s.at(100).read(hostValues{series.TickRate: 25}).at(200).read(hostValues{series.TickRate: 25})
	testenv.Near(t, "the rate", ptr(s.fold.tickHz()), 25, 0)
	testenv.Near(t, "the slowed rate", s.fold.slowedTo(), 25, 0)
}
