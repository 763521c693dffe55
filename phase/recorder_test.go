package phase

import (
	"fmt"
	"reflect"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scope/scope/profile"
)

// drained is what one Drain gave.
type drained struct {
	ticks   []profile.Tick
	batches []*profile.Batch
	others  []profile.Record
}

func drainAll(r *Recorder) (d drained) {
	r.Drain(func(rec profile.Record) {
		switch {
		case rec.Tick != nil:
			tick := *rec.Tick
			tick.Values = slices.Clone(tick.Values)
			tick.Groups = slices.Clone(tick.Groups)
			d.ticks = append(d.ticks, tick)
		case rec.Batch != nil:
			d.batches = append(d.batches, rec.Batch)
		default:
			d.others = append(d.others, rec)
		}
	})
	return d
}

func wholeMS(ns int64) int64 { return ns / int64(time.Millisecond) }

// slowProbe takes a millisecond, and gives one value that names the edge.
func slowProbe(dst profile.Values, closing bool) profile.Values {
	time.Sleep(time.Millisecond)
	return append(dst, profile.Value{Name: fmt.Sprint("closing=", closing)})
}

func TestTicksAreDatedAtTheEndOfTheirReading(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := NewRecorder(slowProbe)
		r.Probe()
		r.Tick(func(dst profile.Values) profile.Values {
			time.Sleep(2 * time.Millisecond)
			return append(dst, profile.Value{Name: "regular"})
		})
		began := time.Now()
		time.Sleep(4 * time.Millisecond)
		r.Sample("gpu", began, profile.Values{{Name: "sampled"}})
		r.Sample("gpu", began, nil)
		r.Stop()
		r.Tick(noValues)

		var got []string
		for _, tick := range drainAll(r).ticks {
			if len(tick.Values) > 0 {
				got = append(got, fmt.Sprintf("%s at %d took %d paced=%v %s", tick.Values[0].Name, wholeMS(tick.T), wholeMS(tick.Took), tick.Paced, tick.Source))
			}
		}
		want := []string{
			"closing=true at 1 took 1 paced=false ",
			"regular at 3 took 2 paced=true ",
			"sampled at 7 took 4 paced=false gpu",
			"closing=true at 8 took 0 paced=false ",
		}
		if !slices.Equal(got, want) {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	})
}

func TestOnlyAGroupsEdgesAreRead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := NewRecorder(slowProbe)
		if r.Tick(noValues) {
			t.Error("an edge was reported before any phase")
		}
		drainAll(r)
		outer := r.Begin("a")
		time.Sleep(10 * time.Millisecond)
		r.Begin("a").End()
		outer.End()

		ticks := drainAll(r).ticks
		if len(ticks) != 3 || ticks[0].Values[0].Name != "closing=false" || ticks[1].Values[0].Name != "closing=true" {
			t.Fatalf("want an opening, a closing and Drain's own tick, got %+v", ticks)
		}
		// Neither reading's millisecond is part of the phase.
		opening := profile.Activity{Group: "a", Begun: 1, Open: 1, Since: 1e6}
		closing := profile.Activity{Group: "a", Begun: 1, Wall: 10e6, Busy: 10e6, Since: 1e6, Until: 11e6}
		if ticks[0].Groups[0] != opening || ticks[1].Groups[0] != closing || len(ticks[2].Groups) != 0 {
			t.Errorf("got %+v", ticks)
		}
		if wholeMS(ticks[0].T) != 1 || wholeMS(ticks[1].T) != 11 {
			t.Errorf("the edges are at %d and %d ns", ticks[0].T, ticks[1].T)
		}
	})
}

func TestTickReportsEachEdgeOnce(t *testing.T) {
	r := NewRecorder(func(dst profile.Values, _ bool) profile.Values { return dst })
	span := r.Begin("a")
	got := []bool{r.Tick(noValues), r.Tick(noValues)}
	span.End()
	got = append(got, r.Tick(noValues), r.Tick(noValues))
	if !slices.Equal(got, []bool{true, false, true, false}) {
		t.Errorf("got %v", got)
	}
}

func TestReadingsAtEdgesAreRationed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		reads := 0
		r := NewRecorder(func(dst profile.Values, _ bool) profile.Values {
			reads++
			return dst
		})
		expectPairs := func(what string, want int, name func(i int) string) {
			t.Helper()
			reads = 0
			for i := range 300 {
				r.Begin(name(i)).End()
			}
			if reads != 2*want {
				t.Errorf("%s: %d readings, want %d", what, reads, 2*want)
			}
		}
		named := func(name string) func(int) string { return func(int) string { return name } }
		expectPairs("one group's burst", 100, named("a"))
		expectPairs("a second group's, which ends that of all groups", 100, named("b"))
		expectPairs("a third group, which was quiet", 1, named("c"))
		expectPairs("the rest of the reserve", 49, func(i int) string { return fmt.Sprint(i) })
		time.Sleep(3 * time.Second)
		expectPairs("three seconds later, at 20 a second", 60, named("a"))
	})
}

func TestFullQueueSkipsReadingsAndKeepsTotals(t *testing.T) {
	r := NewRecorder(func(profile.Values, bool) profile.Values { panic("there is no room for this reading") })
	for range maxPending + 10 {
		r.Tick(noValues)
		r.Sample("gpu", time.Now(), profile.Values{{Name: "x"}})
	}
	r.Begin("a", Tokens(3)).End()
	if n := len(drainAll(r).ticks); n != maxPending {
		t.Errorf("%d ticks waited, want %d", n, maxPending)
	}
	if next := drainAll(r).ticks; len(next) != 1 || next[0].Groups[0].Tokens != 3 {
		t.Errorf("the next ticks are %+v, want one with the phase's tokens", next)
	}
}

func TestEmptySampleMakesNoTick(t *testing.T) {
	r := NewRecorder(nil)
	r.Sample("gpu", time.Now(), nil)
	if ticks := drainAll(r).ticks; len(ticks) != 1 {
		t.Errorf("got %+v, want only Drain's own tick", ticks)
	}
}

func TestTickDuringDrainWaitsForTheNext(t *testing.T) {
	r := NewRecorder(nil)
	for range 3 {
		r.Drain(func(profile.Record) { r.Sample("during", time.Now(), profile.Values{{Name: "x"}}) })
		if ticks := drainAll(r).ticks; ticks[0].Source != "during" {
			t.Fatalf("the next ticks are %+v", ticks)
		}
	}
}

func TestDrainGivesOnlyWhatChanged(t *testing.T) {
	r := NewRecorder(nil)
	r.Begin("ended").End()
	open := r.Begin("open")
	if b := drainAll(r).batches; len(b) != 1 || len(b[0].Phases) != 2 || len(b[0].Durations) != 1 {
		t.Fatalf("the first batches are %+v", b)
	}
	for range 3 { // Both queues get used again.
		if d := drainAll(r); len(d.ticks) != 1 || len(d.batches) != 0 || len(d.others) != 0 {
			t.Fatalf("with nothing new, Drain gave %+v", d)
		}
	}
	open.End()
	b := drainAll(r).batches[0]
	if len(b.Phases) != 1 || b.Phases[1].Name != "open" || len(b.Durations) != 1 || b.Durations["open"] == nil {
		t.Errorf("after one End, the batch is %+v", b)
	}
}

func TestNotesAreUniqueAndBounded(t *testing.T) {
	r := NewRecorder(nil)
	r.Add(profile.Record{Note: strings.Repeat("x", 5000)})
	for i := range 500 {
		r.Add(profile.Record{Note: fmt.Sprint("note ", i/2)})
	}
	notes := drainAll(r).others
	if len(notes) != 101 || len(notes[0].Note) > 1030 || notes[99].Note != "note 98" || !strings.Contains(notes[100].Note, "more notes") {
		t.Errorf("got %d notes, ending with %+v", len(notes), notes[len(notes)-2:])
	}
}

func TestFailureCountsOnlyBeforeStop(t *testing.T) {
	r := NewRecorder(nil)
	host := profile.Record{Host: &profile.Host{}}
	r.Add(profile.Record{Failure: "early"})
	r.Stop()
	r.Add(host)
	if r.UsedAfterStop() {
		t.Error("a record that is no failure was taken for misuse")
	}
	r.Add(profile.Record{Failure: "late"})
	if got := drainAll(r).others; !reflect.DeepEqual(got, []profile.Record{{Failure: "early"}, host}) || !r.UsedAfterStop() {
		t.Errorf("got %+v, and UsedAfterStop is %v", got, r.UsedAfterStop())
	}
}

func TestFailureEndsTheWindow(t *testing.T) {
	r := NewRecorder(nil)
	r.SetWindow("step", 0, 5)
	r.Add(profile.Record{Failure: "out of memory"})
	if err := r.WindowErr(); err == nil || !strings.Contains(err.Error(), "out of memory") {
		t.Errorf("got %v", err)
	}
}
