package analyze

import (
	"testing"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// leak returns the ticks of requests first to last, which take 2 s each. Every one
// leaks 1,000 bytes and a goroutine, and needs a megabyte more while it runs.
func leak(first, last float64) (records []profile.Record) {
	for n := first; n <= last; n++ {
		for i, inUse := range []float64{0, 1e6} {
			records = append(records, tickAt(2*n+float64(i), map[string]float64{
				series.RSS: 5e6 + 1000*n + inUse + 7*n*n, series.File: 7 * n * n,
				series.Requests: n, series.OpenRequests: 3, series.Goroutines: 10 + n,
			}))
		}
	}
	return records
}

func TestGrowthIsTheSlopeOfTheTroughs(t *testing.T) {
	g := foldRecords(leak(0, 96)...).Run(true).Growth
	if g.Unit != "request" || g.Repeats != 96 {
		t.Errorf("it is over %d of %q", g.Repeats, g.Unit)
	}
	// After 24 requests of warm-up, each part has 12.
	for i, trough := range g.Memory.Troughs {
		testenv.Near(t, "a trough", &trough, 5e6+1000*float64(24+12*i), 0)
	}
	testenv.Near(t, "bytes a request", &g.Memory.PerRepeat, 1000, 0)
	testenv.Near(t, "bytes a second", &g.Memory.PerS, 500, 0)
	testenv.Near(t, "goroutines a request", &g.Goroutines.PerRepeat, 1, 0)
	testenv.Near(t, "open requests", &g.OpenRequests.PerRepeat, 0, 0)
	testenv.Absent(t, "cards that were not read", g.GPUMemory)
	testenv.Absent(t, "growth over 19 requests", foldRecords(leak(0, 19)...).Run(true).Growth)
}

func TestGrowthOfALongRunAndOfItsStretches(t *testing.T) {
	whole := foldRecords(leak(0, 3000)...)
	testenv.Near(t, "the whole run", &whole.Run(true).Growth.Memory.PerRepeat, 1000, 0)
	if n := len(whole.Troughs.Buckets); n > maxBuckets {
		t.Errorf("it has %d buckets", n)
	}

	part := whole.Next()
	addRecords(part, leak(3001, 3200)...)
	merged := throughSummary(part)
	for first := 3201.0; first < 5000; first += 200 {
		part = part.Next()
		addRecords(part, leak(first, first+199)...)
		merged.Merge(throughSummary(part))
	}
	g := merged.Run(true).Growth
	testenv.Near(t, "the stretch's repeats", &g.Repeats, 2000, 0)
	testenv.Near(t, "its slope", &g.Memory.PerRepeat, 1000, 0)
	testenv.Near(t, "its first trough, after its own warm-up", &g.Memory.Troughs[0], 5e6+1000*3500, 1000*64)
}

// phasesThenIdle runs 100 phases of a second, each with the given tokens, and then nothing for as long again.
func phasesThenIdle(tokens int64, values func(n float64) map[string]float64) *Fold {
	f := New()
	for n := 1.0; n <= 100; n++ {
		addRecords(f, tickAt(n, values(n), profile.Activity{Group: "step", Begun: 1, Tokens: tokens}))
	}
	addRecords(f, tickAt(200, values(100)))
	return f
}

func TestGrowthOverPhases(t *testing.T) {
	values := func(n float64) map[string]float64 {
		return map[string]float64{series.RSS: 1e6 + 30*n, series.ChildrenRSS: 20 * n, series.Swap: 5 * n}
	}
	g := phasesThenIdle(1, values).Run(true).Growth
	if g.Unit != "phase" || g.OpenRequests != nil {
		t.Errorf("got %+v", g)
	}
	testenv.Near(t, "resident and swapped, with the children counted once", &g.Memory.PerRepeat, 35, 0)
	testenv.Absent(t, "phases without tokens that stopped long ago", phasesThenIdle(0, values).Run(true).Growth)
}

// Go holds a constant gigabyte. Of the 100 bytes that a phase allocates, 40 stay live.
func TestRetainedCountsWhatSurvivesCollections(t *testing.T) {
	g := phasesThenIdle(1, func(n float64) map[string]float64 {
		cycles := float64(int(min(n, 40)) / 5) // the last collection is after 40 phases
		live := 40 * 5 * cycles
		return map[string]float64{
			series.RSS: 1e6, series.GoMemory: 1e9, series.GCCycles: cycles, series.LiveHeap: live,
			series.Allocated: 100 * n, series.Heap: live + 100*(n-5*cycles),
		}
	}).Run(true).Growth
	testenv.Near(t, "memory", &g.Memory.Troughs[5], 1e9, 0)
	testenv.Near(t, "retained", &g.Retained.PerRepeat, 40, 1e-6)
}

func TestGPUGrowthTakesOnlyOurPartOfASharedCard(t *testing.T) {
	f := foldRecords(
		profile.Record{Device: &profile.Device{UUID: "ours"}},
		profile.Record{Device: &profile.Device{UUID: "slice", Parent: "ours"}},
		profile.Record{Device: &profile.Device{UUID: "shared"}},
	)
	card := func(n float64, uuid string, values ...profile.Value) profile.Record {
		return profile.Record{Tick: &profile.Tick{T: nanos(n), Source: series.GPUPrefix + uuid, Values: values}}
	}
	for n := 1.0; n <= 100; n++ {
		addRecords(f,
			card(n, "ours", profile.Value{Name: series.Memory, V: 100 * n}),
			card(n, "slice", profile.Value{Name: series.Memory, V: 50 * n}),
			card(n, "shared", profile.Value{Name: series.Memory, V: 9000 * n},
				profile.Value{Name: series.ProcessMemory, V: 3 * n}, profile.Value{Name: series.OtherProcesses, V: 1}),
			tickAt(n, map[string]float64{series.RSS: 1}, profile.Activity{Group: "step", Begun: 1}))
	}
	testenv.Near(t, "bytes a phase", &f.Run(true).Growth.GPUMemory.PerRepeat, 103, 0)
}
