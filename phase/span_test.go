package phase

import (
	"fmt"
	"runtime/pprof"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// listing prints a run's phases, one on each line, with times in milliseconds.
func listing(run *profile.Run) string {
	var b strings.Builder
	for _, p := range run.Phases {
		fmt.Fprintf(&b, "%s in %s, %.0f to %.0f, %d tokens", p.Name, p.Group, p.StartS*1e3, p.EndS*1e3, p.Tokens)
		if p.Unfinished {
			b.WriteString(", unfinished")
		}
		b.WriteString("\n")
	}
	return b.String()
}

func expectListing(t *testing.T, run *profile.Run, want ...string) {
	t.Helper()
	if got := listing(run); got != strings.Join(append(want, ""), "\n") {
		t.Errorf("the phases are\n%swant\n%s", got, strings.Join(want, "\n"))
	}
}

func TestPhasesAreListedWithTheirTimesAndTokens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := NewRecorder(nil)
		time.Sleep(time.Millisecond)
		first := r.Begin("first", Group("ignored"), Group("work"), Group(""), Tokens(9), Tokens(5))
		first.AddTokens(2)
		first.AddTokens(-1)
		time.Sleep(2 * time.Millisecond)
		first.End()
		second := r.Begin("second", Group("work"), Tokens(-3)) // It reuses the first one's slot.
		time.Sleep(6 * time.Millisecond)
		second.End()
		open := r.Begin("open", Tokens(100))
		open.AddTokens(1)
		time.Sleep(time.Millisecond)

		run := fold(r)
		expectListing(t, run,
			"first in work, 1 to 3, 7 tokens",
			"second in work, 3 to 9, 0 tokens",
			"open in open, 9 to 10, 1 tokens, unfinished")
		work := run.Groups["work"]
		testenv.Near(t, "tokens", work.Tokens, 7, 0)
		testenv.Near(t, "the mean duration", &work.DurationMS.Mean, 4, 1e-9)
		testenv.Near(t, "the longest", &work.DurationMS.Max, 6, 1e-9)
	})
}

func TestEachMarkEndsTheLast(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := NewRecorder(nil)
		for _, name := range []string{"load", "decode", "", "last"} {
			r.Mark(name, Tokens(2))
			time.Sleep(time.Millisecond)
		}
		expectListing(t, fold(r),
			"load in load, 0 to 1, 2 tokens",
			"decode in decode, 1 to 2, 2 tokens",
			"last in last, 3 to 4, 2 tokens")
	})
}

func TestNamesAreMadeSafe(t *testing.T) {
	r := NewRecorder(nil)
	fits := strings.Repeat("x", 128)
	names := map[string]string{"": "(unnamed)", "total": "total (phase)", "a\xffb": "a\uFFFDb", fits: fits, fits + "y": fits + "…"}
	for name := range names {
		r.Begin(name).End()
		r.Begin(name).End()
	}
	run := fold(r)
	for name, want := range names {
		if g := run.Groups[want]; g == nil || g.Count != 2 {
			t.Errorf("two phases named %q gave the group %q as %+v", name, want, g)
		}
	}
	for _, p := range run.Phases {
		if p.Name != p.Group && p.Name != "total" {
			t.Errorf("a phase of %q is listed as %q", p.Group, p.Name)
		}
	}
	testenv.Mentions(t, run.Notes, `appears as "total (phase)"`)
}

func TestWorkAfterStopIsNotCounted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := NewRecorder(nil)
		span := r.Begin("open", Tokens(5))
		time.Sleep(time.Millisecond)
		r.Stop()
		time.Sleep(time.Second)
		span.AddTokens(1)
		span.End()
		if r.UsedAfterStop() {
			t.Error("ending a phase after Stop was taken for misuse")
		}
		r.Begin("late").End()
		if !r.UsedAfterStop() {
			t.Error("beginning a phase after Stop went unnoticed")
		}
		run := fold(r)
		expectListing(t, run, "open in open, 0 to 1, 0 tokens, unfinished")
		testenv.Absent(t, "tokens", run.Groups["open"].Tokens)
	})
}

func TestNothingIsRecordedWithoutARecorder(t *testing.T) {
	var r *Recorder
	r.Mark("a")
	span := r.Begin("a")
	span.AddTokens(1)
	span.End()
	if span != (Span{}) {
		t.Errorf("got %+v, want the zero Span", span)
	}
}

func TestPhasesAsTheWindowsSteps(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := NewRecorder(nil)
		r.SetWindow("step", 1, 2)
		for i := range 4 {
			span := r.Begin("step", Tokens(10))
			span.AddTokens(i)
			time.Sleep(time.Second)
			span.End()
			r.Begin("other", Tokens(1000)).End()
		}
		w := fold(r).Window
		testenv.Near(t, "start", w.StartS, 1, 0)
		testenv.Near(t, "time", w.WallS, 2, 0)
		testenv.Near(t, "tokens", w.Tokens, 11+12, 0)
	})
}

func TestPhaseAllocatesNothing(t *testing.T) {
	testenv.NoRace(t)
	r := NewRecorder(func(dst profile.Values, _ bool) profile.Values { return dst })
	for i := range maxGroups {
		r.Begin(fmt.Sprint(i)).End()
	}
	for _, name := range []string{"0", "past the cap on groups"} {
		if n := testing.AllocsPerRun(2000, func() { r.Begin(name, Tokens(1)).End() }); n != 0 {
			t.Errorf("%v allocations for a phase named %q", n, name)
		}
	}
}

func TestEndedSpansSlotIsReused(t *testing.T) {
	r := NewRecorder(nil)
	first := r.Begin("a")
	first.End()
	if second := r.Begin("b"); second.slot != first.slot {
		t.Error("a new slot was made while one was free")
	}
}

func TestEachUseAfterEndIsNoted(t *testing.T) {
	for name, use := range map[string]func(Span){"End": Span.End, "AddTokens": func(s Span) { s.AddTokens(1) }} {
		t.Run(name, func(t *testing.T) {
			r := NewRecorder(nil)
			span := r.Begin("a")
			span.End()
			use(span)
			testenv.Mentions(t, fold(r).Notes, "used again after its End")
		})
	}
}

func TestFreeSlotsAreBounded(t *testing.T) {
	r := NewRecorder(nil)
	spans := make([]Span, 2*maxFree)
	for i := range spans {
		spans[i] = r.Begin("a")
	}
	for _, span := range spans {
		span.End()
	}
	if len(r.spans.free) != maxFree {
		t.Errorf("%d slots are kept, want %d", len(r.spans.free), maxFree)
	}
}

func TestGoroutinesAreLabelledOnlyOnRequest(t *testing.T) {
	labelled := func() bool {
		var dump strings.Builder
		testenv.Check(pprof.Lookup("goroutine").WriteTo(&dump, 1))
		return strings.Contains(dump.String(), `"phase":"labelled"`)
	}
	r := NewRecorder(nil)
	span := r.Begin("name", Group("labelled"))
	if labelled() {
		t.Error("a goroutine was labelled unasked")
	}
	span.End()

	r = NewRecorder(nil)
	r.LabelGoroutines()
	span = r.Begin("name", Group("labelled"))
	during := labelled()
	span.End()
	after := labelled()
	r.Begin("labelled")
	r.Stop()
	if !during || after || labelled() {
		t.Errorf("labelled in the phase: %v, after it: %v, after Stop: %v", during, after, labelled())
	}
}
