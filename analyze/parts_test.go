package analyze

import (
	"encoding/json"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/series/tallies"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

var nineOClock = time.Date(2026, 1, 1, 9, 0, 0, 0, time.UTC)

// throughSummary returns a Fold as it is after being stored in a run's history.
func throughSummary(f *Fold) *Fold {
	return foldRecords(profile.Record{Header: &f.Header}, testenv.Must(f.Summary(64)))
}

// randomRun returns the records of a run, second by second. Its groups open and close
// at random, and its readings are taken at different rates.
func randomRun(random *rand.Rand, length int) (seconds [][]profile.Record) {
	groups := []profile.Activity{{Group: "a"}, {Group: "b"}, {Group: "rare"}}
	counters := map[string]float64{}
	const step = 0.25
	for n := range length {
		var records []profile.Record
		for i := 1.0; i <= 4; i++ {
			at := float64(n) + i*step
			counters[series.CPU] += float64(random.Int64N(4e8))
			counters[series.MinorFaults] += float64(random.Int64N(100))
			counters[series.RequestWall] += 2e8
			counters[series.RequestBusy] += float64(2e8 * (1 + random.Int64N(2)))
			counters[series.Tokens] += 20
			counters[series.Processes] = 1 // which marks a reading of the slow lane
			values := map[string]float64{series.RSS: float64(random.Int64N(1e9)), series.Held: float64(random.Int64N(1e9))}
			for name, v := range counters {
				values[name] = v
			}
			if random.IntN(3) == 0 {
				values[series.CPUPressure] = at * 1e8
			}
			var changed []profile.Activity
			if g := &groups[random.IntN(5)/2]; random.IntN(3) == 0 {
				changed = append(changed, toggle(g, nanos(at), nanos(step)))
			}
			records = append(records, tickAt(at, values, changed...))
			if n > length/2 { // a card that is first read late
				card := profile.Values{{Name: series.Power, V: float64(100 + random.IntN(200))}}
				records = append(records, profile.Record{Tick: &profile.Tick{T: nanos(at), Source: series.GPUPrefix + "card", Values: card}})
			}
		}
		seconds = append(seconds, append(records, randomBatch(random, n)))
	}
	return seconds
}

// toggle opens or closes a group at the end of a tick's interval.
func toggle(g *profile.Activity, now, elapsed int64) profile.Activity {
	g.Open = 1 - g.Open
	if g.Open > 0 {
		g.Since = now
		a := *g
		a.Begun = 1
		a.Tokens = 5
		return a
	}
	g.Until = now
	a := *g
	a.Wall = elapsed
	a.Busy = elapsed
	return a
}

func randomBatch(random *rand.Rand, n int) profile.Record {
	end := nanos(float64(n + 1))
	r := profile.Request{ID: fmt.Sprint(n), Start: end - 1 - random.Int64N(9e8), End: end, Outcome: profile.OutcomeOK}
	tally := &profile.Tally{OutputTokens: 80, Wall: 8e8}
	tallies.Count(tally, &r)
	b := &profile.Batch{Requests: tally, Listed: []profile.Request{r}, Labels: map[string]*profile.Tally{fmt.Sprint("model ", n%3): tally}}
	b.Gaps = []profile.Gap{{From: r.Start, To: end, Usual: 1e6}}
	return profile.Record{Batch: b}
}

// flatten lists the leaves of a run's JSON by their paths.
func flatten(leaves map[string]any, path string, value any) map[string]any {
	switch value := value.(type) {
	case map[string]any:
		for key, child := range value {
			flatten(leaves, path+"/"+key, child)
		}
	case []any:
		for i, child := range value {
			flatten(leaves, fmt.Sprint(path, "/", i), child)
		}
	default:
		leaves[path] = value
	}
	return leaves
}

func checkSameFigures(t *testing.T, got, want *profile.Run) {
	t.Helper()
	leaves := func(run *profile.Run) map[string]any {
		// A stretch lacks these, and its growth rests on fewer readings.
		run.Stretch = nil
		run.Sums.Busy = nil
		run.Growth = nil
		for i := range run.Diagnosis.Stalls {
			// A phase that is open as a stretch ends is not yet known to outlast a gap.
			run.Diagnosis.Stalls[i].During.Phase = ""
			run.Diagnosis.Stalls[i].During.PhaseMS = nil
		}
		var decoded any
		testenv.Check(json.Unmarshal(testenv.Must(json.Marshal(run)), &decoded))
		return flatten(map[string]any{}, "", decoded)
	}
	gotLeaves := leaves(got)
	for path, want := range leaves(want) {
		n, _ := gotLeaves[path].(float64)
		wantN, isNumber := want.(float64)
		nearly := isNumber && n != 0 && math.Abs(n-wantN) <= 1e-8*math.Abs(wantN)
		if gotLeaves[path] != want && !nearly {
			t.Errorf("%s = %v, want %v", path, gotLeaves[path], want)
		}
		delete(gotLeaves, path)
	}
	if len(gotLeaves) > 0 {
		t.Errorf("it also has %v", gotLeaves)
	}
}

func TestMergedStretchesEqualTheWhole(t *testing.T) {
	for seed := range uint64(20) {
		random := rand.New(rand.NewPCG(seed, 1))
		first := []profile.Record{
			{Header: &profile.Header{Format: profile.Format, StartedAt: nineOClock, FastHz: 4}},
			{Device: &profile.Device{UUID: "card"}},
			tickAt(0, map[string]float64{series.CPU: 0}),
		}
		whole := foldRecords(first...)
		part := New().Next()
		addRecords(part, first...)
		var merged *Fold
		cut := func() {
			if stored := throughSummary(part); merged == nil {
				merged = stored
			} else {
				merged.Merge(stored)
			}
			part = part.Next()
		}
		for _, records := range randomRun(random, 60) {
			if random.IntN(6) == 0 {
				cut()
			}
			addRecords(whole, records...)
			addRecords(part, records...)
		}
		cut()
		checkSameFigures(t, merged.Run(true), whole.Run(true))
	}
}

// A new field of state must be thought through for Next, Merge and Summary. Then add it here.
func TestEveryFieldIsCutAndMerged(t *testing.T) {
	handled := strings.Fields(`Header Host Devices Model Exit Window Processes Hotspots ClockSteps Notes Failure Ended
		Part Now Paced LastPaced MaxGap Series Groups Phases requestSummary Recent Stalls Troughs Levels Busy
		Mark Sum Time Seen Peak Last MixedSum MixedTime MixedSpan MixedRise Blur`)
	for _, holder := range []reflect.Type{reflect.TypeFor[state](), reflect.TypeFor[cell]()} {
		for i := range holder.NumField() {
			if name := holder.Field(i).Name; !slices.Contains(handled, name) {
				t.Errorf("%s.%s is new", holder.Name(), name)
			}
		}
	}
}

// earlierAndLater returns Folds of the first 10 s of a run, and of the 5 s that follow.
func earlierAndLater() (earlier, later *Fold) {
	earlier = foldRecords(
		profile.Record{Header: &profile.Header{Format: profile.Format, StartedAt: nineOClock}},
		profile.Record{Window: &profile.Window{}},
		profile.Record{Failure: "early"},
		tickAt(0, map[string]float64{series.RSS: 900, series.CPU: 0, series.OwnCPU: 0, series.Load1: 1}),
		tickAt(10, map[string]float64{series.RSS: 100, series.CPU: 10e9, series.OwnCPU: 1e9, series.Load1: 2},
			profile.Activity{Group: "load", Begun: 1, Wall: 5e9, Until: 5e9},
			profile.Activity{Group: "serve", Begun: 1, Open: 1, Since: 6e9, Wall: 4e9}),
		profile.Record{Batch: &profile.Batch{
			Requests: &profile.Tally{Requests: profile.Requests{OK: 7, Open: 3}},
			Phases:   map[int]profile.Phase{0: {Group: "load", EndS: 5}, 1: {Group: "serve", StartS: 6, Unfinished: true}},
		}},
	)
	later = earlier.Next()
	addRecords(later,
		tickAt(12, map[string]float64{series.RSS: 300, series.CPU: 14e9}),
		profile.Record{Clock: &profile.ClockStep{AtS: 12, Wall: nineOClock.Add(time.Hour)}},
		tickAt(15, map[string]float64{series.RSS: 200, series.CPU: 20e9, series.OwnCPU: 3e9, series.Load1: 4}),
		profile.Record{Batch: &profile.Batch{
			Requests: &profile.Tally{Requests: profile.Requests{OK: 2, Open: -1}},
			Listed:   []profile.Request{{ID: "slow", Start: 13e9, End: 15e9, Outcome: profile.OutcomeOK}},
		}},
	)
	return earlier, later
}

func TestAStretchHasOnlyItsOwnTime(t *testing.T) {
	_, later := earlierAndLater()
	run := later.Run(true)
	want := profile.Coverage{FromS: 10, ToS: 15, From: nineOClock.Add(10 * time.Second), To: nineOClock.Add(time.Hour + 3*time.Second), RunStartedAt: nineOClock}
	if *run.Stretch != want || run.StartedAt != want.From || run.DurationS != 5 {
		t.Errorf("it covers %+v, want %+v", run.Stretch, want)
	}
	testenv.Near(t, "the peak", run.Total.Memory.RSSPeakBytes, 300, 0)
	testenv.Near(t, "cores", run.Groups["serve"].CPU.CoresMean, 2, 0)
	testenv.Near(t, "the load as it began", run.MachineBefore.Load1, 2, 0)
	testenv.Near(t, "scope's own CPU time", run.Sampler.CPUS, 2, 0)
	testenv.Near(t, "ticks a second", run.Sampler.HzAchieved, 0.4, 0)
	if n := run.Throughput.Requests; n.OK != 2 || n.Open != 2 {
		t.Errorf("its requests are %+v, want 2 ended and 2 open", n)
	}
	if len(run.Groups) != 1 || len(run.Phases) != 1 || run.Phases[0].StartS != 6 || run.Error != "" || run.Window != nil {
		t.Errorf("it has more than the group that was open: %+v", run)
	}
	if got := run.Slowest[0].StartedAt; got != nineOClock.Add(time.Hour+time.Second) {
		t.Errorf("a request after the clock's step began at %v", got)
	}
	testenv.Mentions(t, run.Notes, "window is known only for the whole run")
}

func TestTimeBetweenMergedStretchesCountsForNothing(t *testing.T) {
	_, merged := earlierAndLater()
	lost := merged.Next()
	addRecords(lost,
		tickAt(100, map[string]float64{series.CPU: 21e9}),
		profile.Record{Batch: &profile.Batch{Requests: &profile.Tally{Requests: profile.Requests{Open: 5}}}})
	last := lost.Next()
	addRecords(last, tickAt(105, map[string]float64{series.CPU: 41e9}), profile.Record{Failure: "late"}, profile.Record{End: true})
	merged.Merge(last)

	run := merged.Run(false)
	if run.DurationS != 10 || run.Stretch.MissingS != 85 || run.Status != profile.StatusFailed || run.Throughput.Requests.Open != 7 {
		t.Errorf("got %v s, %+v, the status %s and %+v", run.DurationS, run.Stretch, run.Status, run.Throughput.Requests)
	}
	testenv.Near(t, "cores", run.Total.CPU.CoresMean, 3, 0)
	testenv.Near(t, "ticks a second", run.Sampler.HzAchieved, 0.3, 0)
}

func TestOutline(t *testing.T) {
	earlier, later := earlierAndLater()
	opening := earlier.Next().Outline()
	if tick := opening[0].Tick; len(opening) != 1 || tick.T != 10e9 || len(tick.Groups) != 1 || tick.Groups[0].Open != 1 {
		t.Errorf("a Fold of nothing gives %d records, the first %+v", len(opening), tick)
	}

	outline := throughSummary(later).Outline()
	tick, batch := outline[1].Tick, outline[2].Batch
	rss, _ := tick.Values.Get(series.RSS)
	cpu, _ := tick.Values.Get(series.CPU)
	if !tick.Summary || tick.T != 15e9 || tick.Took != 5e9 || rss != 300 || cpu != 20e9 || tick.Groups[0].Wall != 5e9 {
		t.Errorf("got %+v, want the peak of memory and the last CPU time", tick)
	}
	if batch.Requests.Requests.OK != 2 || len(batch.Listed) != 1 || batch.Unlisted != 1 {
		t.Errorf("got %+v, want one of two requests listed", batch)
	}
}

func TestASummaryKeepsTotalsWhenItDropsValues(t *testing.T) {
	f := New().Next()
	for i := range int64(10) {
		tally := &profile.Tally{Requests: profile.Requests{OK: i + 1}}
		addRecords(f, profile.Record{Batch: &profile.Batch{Requests: tally, Labels: map[string]*profile.Tally{fmt.Sprint(i): tally}}})
	}
	run := foldRecords(testenv.Must(f.Summary(3))).Run(true)
	var sum int64
	for _, label := range run.Labels {
		sum += label.Requests.OK
	}
	if sum != 55 || len(run.Labels) > 4 || run.Labels["9"] == nil || len(f.Run(true).Labels) != 10 {
		t.Errorf("%d labels are left, with %d requests", len(run.Labels), sum)
	}
}

// A slow counter is read at 0, 3 and 6 s, and the run is cut at 4 s. The group is open
// from 2 s to 5 s, so it has a part of each of the counter's two intervals.
func TestAnIntervalAcrossACutIsSharedAsInTheWholeRun(t *testing.T) {
	before := []profile.Record{
		tickAt(0, map[string]float64{series.RunQueue: 0}),
		tickAt(2, nil, profile.Activity{Group: "a", Begun: 1, Open: 1, Since: 2e9}),
		tickAt(3, map[string]float64{series.RunQueue: 3e9}),
		tickAt(4, nil),
	}
	after := []profile.Record{
		tickAt(5, nil, profile.Activity{Group: "a", Wall: 1e9, Since: 2e9, Until: 5e9}),
		tickAt(6, map[string]float64{series.RunQueue: 6e9}),
	}
	merged := foldRecords(before...)
	later := merged.Next()
	addRecords(later, after...)
	merged.Merge(later)

	// It had 1 s and then 2 s of 3 s. Each leaves a blur of 2/3 s.
	c := merged.Groups[1].cell(0)
	testenv.Near(t, "its time in the two intervals", &c.MixedTime, 3e9, 0)
	testenv.Near(t, "the blur", &c.Blur, 4e9/3, 1)
	testenv.Near(t, "the longest gap, which was in the first stretch", merged.Run(true).Sampler.MaxGapMS, 2000, 0)
}

func TestAGroupRemembersWhenItHadLastClosed(t *testing.T) {
	f := foldRecords(
		tickAt(3, nil, profile.Activity{Group: "a", Begun: 1, Wall: 1e9, Since: 1e9, Until: 2e9}),
		tickAt(6, nil, profile.Activity{Group: "a", Begun: 1, Open: 1, Wall: 1e9, Since: 5e9, Until: 2e9}),
	)
	testenv.Near(t, "in the next stretch", &f.Next().Groups[1].Before, 2e9, 0)
}
