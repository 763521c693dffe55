package analyze

import (
	"slices"
	"testing"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

func foldRecords(records ...profile.Record) *Fold {
	f := New()
	addRecords(f, records...)
	return f
}

func addRecords(f *Fold, records ...profile.Record) {
	for _, rec := range records {
		testenv.Check(f.Add(rec))
	}
}

func nanos(seconds float64) int64 { return int64(seconds*1e9 + 0.5) }

// tickAt returns a regular tick of the process, at a time in seconds.
func tickAt(seconds float64, values map[string]float64, groups ...profile.Activity) profile.Record {
	t := &profile.Tick{T: nanos(seconds), Paced: seconds > 0, Groups: groups}
	for _, row := range series.All() { // which gives the values a fixed order
		if v, ok := values[row.Name]; ok && row.Of == series.Host {
			t.Values = append(t.Values, profile.Value{Name: row.Name, V: v})
		}
	}
	return profile.Record{Tick: t}
}

func TestStatus(t *testing.T) {
	failure := profile.Record{Failure: "first"}
	end := profile.Record{End: true}
	for name, c := range map[string]struct {
		records []profile.Record
		live    bool
		want    profile.Status
	}{
		"stopped":               {[]profile.Record{end}, true, profile.StatusOK},
		"failed and stopped":    {[]profile.Record{failure, {Failure: "second"}, end}, false, profile.StatusFailed},
		"failed and still open": {[]profile.Record{failure}, true, profile.StatusRunning},
		"killed":                {nil, false, profile.StatusInterrupted},
	} {
		f := foldRecords(profile.Record{Window: &profile.Window{Status: profile.StatusRunning}})
		addRecords(f, c.records...)
		run := f.Run(c.live)
		if run.Status != c.want || run.Window.Status != c.want || (run.Error != "" && run.Error != "first") {
			t.Errorf("%s: the status is %s, the window's %s and the error %q", name, run.Status, run.Window.Status, run.Error)
		}
		if c.want == profile.StatusInterrupted {
			testenv.Mentions(t, run.Notes, "ended without Stop")
		}
	}
}

func TestTheRunHasWhatTheRecordsSaid(t *testing.T) {
	run := foldRecords(
		profile.Record{Header: &profile.Header{ID: "id", Label: "label", WorldSize: 4, Command: []string{"serve"}}},
		profile.Record{Host: &profile.Host{Hostname: "old"}},
		profile.Record{Host: &profile.Host{Hostname: "new"}},
		profile.Record{Device: &profile.Device{UUID: "card"}},
		profile.Record{Model: &profile.Model{SizeBytes: 7}},
		profile.Record{Exit: &profile.Exit{Code: 3}},
		profile.Record{Processes: []profile.Process{{PID: 9}}},
		profile.Record{Hotspots: map[string][]profile.Hotspot{"total": {{Function: "f"}}}},
		profile.Record{Note: "twice"}, profile.Record{Note: "twice"},
		tickAt(2, nil), tickAt(1, nil),
	).Run(true)
	same := run.ID == "id" && run.Label == "label" && run.WorldSize == 4 && run.Command[0] == "serve" &&
		run.Host.Hostname == "new" && run.Devices[0].UUID == "card" && run.Model.SizeBytes == 7 &&
		run.Exit.Code == 3 && run.Processes[0].PID == 9 && run.Total.Hotspots[0].Function == "f"
	if !same || run.Stretch != nil || run.Sums != nil || run.Total.Open != 0 {
		t.Errorf("got %+v", run)
	}
	testenv.Mentions(t, run.Notes, "twice")
	testenv.Near(t, "the duration, although a tick went back", &run.DurationS, 2, 0)
}

func TestSamplerMachineAndDisks(t *testing.T) {
	disk := func(seconds, read, written, busy float64) profile.Record {
		values := profile.Values{{Name: series.Read, V: read}, {Name: series.Written, V: written}, {Name: series.DiskBusy, V: busy}}
		return profile.Record{Tick: &profile.Tick{T: nanos(seconds), Source: series.DiskPrefix + "sda", Values: values}}
	}
	f := foldRecords(
		tickAt(0, map[string]float64{series.OwnCPU: 1e6, series.Load1: 1, series.Available: 900, series.SwapUsed: 0}),
		disk(0, 100, 10, 0),
		tickAt(0.5, nil), tickAt(1.5, nil),
		tickAt(2, map[string]float64{series.OwnCPU: 5e6, series.Load1: 3, series.Available: 400, series.SwapUsed: 20}),
		disk(2, 600, 40, 0.5e9),
	)
	run := f.Run(true)
	testenv.Near(t, "three ticks in 2 s", run.Sampler.HzAchieved, 1.5, 0)
	testenv.Near(t, "the longest gap", run.Sampler.MaxGapMS, 1000, 0)
	testenv.Near(t, "scope's own CPU time, from the very start", run.Sampler.CPUS, 0.005, 0)
	testenv.Near(t, "load before", run.MachineBefore.Load1, 1, 0)
	testenv.Near(t, "load after", run.MachineAfter.Load1, 3, 0)
	testenv.Near(t, "available before", run.MachineBefore.MemoryAvailableBytes, 900, 0)
	testenv.Near(t, "available after", run.MachineAfter.MemoryAvailableBytes, 400, 0)
	testenv.Near(t, "swap before", run.MachineBefore.SwapUsedBytes, 0, 0)
	testenv.Near(t, "swap after", run.MachineAfter.SwapUsedBytes, 20, 0)
	testenv.Near(t, "read", run.Disks[0].ReadBytes, 500, 0)
	testenv.Near(t, "written", run.Disks[0].WriteBytes, 30, 0)
	testenv.Near(t, "busy", run.Disks[0].BusyShare, 0.25, 0)

	addRecords(f, profile.Record{Tick: &profile.Tick{T: nanos(5)}})
	testenv.Near(t, "a gap that has not ended", f.Run(true).Sampler.MaxGapMS, 3000, 0)
	testenv.Absent(t, "the rate of no ticks", New().Run(true).Sampler.HzAchieved)
}

func TestGroupsAreCarriedThroughTicksThatDoNotListThem(t *testing.T) {
	quiet := tickAt(3, nil)
	quiet.Tick.Overlap = 1e9
	run := foldRecords(
		tickAt(1, nil, profile.Activity{Group: "a", Begun: 2, Open: 2, Since: 1e9, Tokens: 8}),
		quiet,
		tickAt(5, nil, profile.Activity{Group: "a", Wall: 2e9, Busy: 3e9, Overlap: 1e9, Since: 1e9, Until: 5e9, Tokens: 4}),
		tickAt(9, nil, profile.Activity{Group: profile.TotalName, Begun: 1}),
	).Run(true)
	a := run.Groups["a"]
	if len(run.Groups) != 1 || a.Count != 2 || a.Open != 0 || a.WallS != 4 || a.BusyS != 7 || a.OverlapShare != 0.5 || *a.TokensPerS != 3 {
		t.Errorf("got %d groups, and %+v", len(run.Groups), a)
	}
}

func TestPhasesNameWhatWasRunning(t *testing.T) {
	run := foldRecords(
		tickAt(1, nil,
			profile.Activity{Group: "listed", Begun: 1, Open: 1},
			profile.Activity{Group: "closed", Begun: 1},
			profile.Activity{Group: "unlisted", Begun: 1, Open: 1, Since: 5e8}),
		profile.Record{Batch: &profile.Batch{Phases: map[int]profile.Phase{
			0:  {Group: "listed", Unfinished: true},
			1:  {Group: "closed", Unfinished: true}, // its last batch was lost
			3:  {Group: "closed", StartS: 0.1, EndS: 0.2},
			-1: {Group: "out of range"},
		}}},
		tickAt(4, nil),
	).Run(false)
	want := []profile.Phase{
		{Group: "listed", EndS: 4, Unfinished: true},
		{Group: "closed", StartS: 0.1, EndS: 0.2},
		{Group: "unlisted", StartS: 0.5, EndS: 4, Unfinished: true},
	}
	same := func(a, b profile.Phase) bool {
		return a.Group == b.Group && a.StartS == b.StartS && a.EndS == b.EndS && a.Unfinished == b.Unfinished
	}
	if !slices.EqualFunc(run.Phases, want, same) {
		t.Errorf("got %+v, want %+v", run.Phases, want)
	}
}

func TestCountOwnKill(t *testing.T) {
	for name, c := range map[string]struct {
		rss         float64
		kills, want int64
	}{
		"half of the limit, and a new kill": {500, 6, 3},
		"too small to be the one killed":    {499, 6, 2},
		"no kill since its last reading":    {900, 5, 2},
	} {
		f := foldRecords(
			profile.Record{Host: &profile.Host{MemoryLimitBytes: ptr(int64(1000))}},
			tickAt(0, map[string]float64{series.OOMKills: 3}),
			tickAt(1, map[string]float64{series.OOMKills: 5, series.RSS: c.rss}),
		)
		run := f.Run(false)
		f.CountOwnKill(run, c.kills)
		testenv.Near(t, name, run.Total.Memory.OOMKills, float64(c.want), 0)
	}
}

// The run uses one core for ten minutes, and then two for five more.
func TestRecentIsTheLastFiveMinutes(t *testing.T) {
	f := New()
	for s := 0.0; s < 900; s++ {
		rss := 1000 - s
		addRecords(f, tickAt(s, map[string]float64{series.CPU: (s + max(s-600, 0)) * 1e9, series.RSS: rss}))
		addRecords(f, profile.Record{Batch: &profile.Batch{Requests: &profile.Tally{Requests: profile.Requests{OK: 1, Open: 2}}}})
		if s == 299 {
			testenv.Absent(t, "the recent past of a short run", f.Run(true).Recent)
		}
	}
	recent := f.Run(true).Recent
	testenv.Near(t, "the window", &recent.WindowS, 299, 0)
	testenv.Near(t, "cores", recent.CoresMean, 2, 1e-9)
	testenv.Near(t, "the peak", recent.RSSPeakBytes, 400, 0)
	testenv.Near(t, "requests", &recent.Throughput.Requests.OK, 300, 0)
	testenv.Near(t, "those that are open, since the start", &recent.Throughput.Requests.Open, 1800, 0)
}

func TestSumsSayWhenRequestsWereOpen(t *testing.T) {
	requests := func(seconds, wall, open float64) profile.Record {
		return tickAt(seconds, map[string]float64{series.RequestWall: wall * 1e9, series.OpenRequests: open})
	}
	var durations profile.Sketch
	durations.Add(2e6, 4e6)
	sums := foldRecords(
		requests(0, 0, 0), requests(1, 0.25, 1), requests(2, 1.25, 1), requests(3, 1.75, 0), requests(4, 1.75, 0), requests(5, 2, 0),
		tickAt(6, nil, profile.Activity{Group: "a", Begun: 2}),
		profile.Record{Batch: &profile.Batch{Durations: map[string]*profile.Sketch{"a": &durations, "unknown": &durations}}},
	).Run(true).Sums
	want := []profile.Stretch{{From: 0.75e9, To: 2.5e9, Covered: 1.75e9}, {From: 4e9, To: 5e9, Covered: 0.25e9}}
	if !slices.Equal(sums.Busy, want) || len(sums.Durations) != 1 || sums.Durations["a"].Dist().Mean != 3 {
		t.Errorf("got %+v, want the busy times %v", sums, want)
	}
}

func TestTimeline(t *testing.T) {
	var line timeline
	for _, p := range []point{{10, 0}, {20, 0}, {30, 0}, {40, 100}, {50, 400}} {
		line = line.add(p.T, p.V)
	}
	if len(line) != 4 {
		t.Errorf("the flat start has more than its two ends: %v", line)
	}
	testenv.Near(t, "within", line.within(35, 45), 250-50, 0)
	testenv.Near(t, "within, past the last point", line.within(45, 60), 150, 0)
	testenv.Near(t, "around", line.around(41, 45), 300, 0)
	testenv.Near(t, "around, on two points", line.around(30, 40), 100, 0)
	testenv.Absent(t, "around, past the last point", line.around(45, 60))
	testenv.Absent(t, "within, from before the first point", line.within(0, 40))

	for at := int64(60); at < 1e5; at += 10 {
		line = line.add(at, float64(at))
	}
	testenv.Near(t, "the latest of many points", line.around(99_001, 99_002), 10, 0)
	if len(line) > maxPoints || line[0].T != 10 {
		t.Errorf("%d points are left, the first at %d", len(line), line[0].T)
	}
}
