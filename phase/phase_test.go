package phase

import (
	"fmt"
	"math/rand/v2"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scope/scope/analyze"
	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// fold stops r, and returns the run that its records add up to.
func fold(r *Recorder) *profile.Run {
	f := analyze.New()
	r.Stop()
	r.Drain(func(rec profile.Record) { testenv.Check(f.Add(rec)) })
	testenv.Check(f.Add(profile.Record{End: true}))
	return f.Run(false)
}

func noValues(dst profile.Values) profile.Values { return dst }

// The expected sums come from counting every millisecond.
func TestRandomSpansAgainstCounting(t *testing.T) {
	for seed := range uint64(30) {
		synctest.Test(t, func(t *testing.T) {
			random := rand.New(rand.NewPCG(seed, 0))
			r := NewRecorder(func(dst profile.Values, _ bool) profile.Values { return dst })
			var open [3][]Span
			var want [3]struct{ count, wall, busy, overlap float64 }
			for range 2000 {
				switch g := random.IntN(3); random.IntN(6) {
				case 0:
					open[g] = append(open[g], r.Begin("span", Group(fmt.Sprint(g))))
					want[g].count++
				case 1, 2:
					if len(open[g]) > 0 {
						open[g][0].End()
						open[g] = open[g][1:]
					}
				case 3:
					r.Tick(noValues)
				default:
					time.Sleep(time.Millisecond)
					for g := range open {
						if n := len(open[g]); n > 0 {
							want[g].wall++
							want[g].busy += float64(n)
							if n < len(open[0])+len(open[1])+len(open[2]) {
								want[g].overlap++
							}
						}
					}
				}
			}
			run := fold(r)
			for i, w := range want {
				g := run.Groups[fmt.Sprint(i)]
				testenv.Near(t, "count", &g.Count, w.count, 0)
				testenv.Near(t, "open", &g.Open, float64(len(open[i])), 0)
				testenv.Near(t, "wall", &g.WallS, w.wall/1e3, 1e-9)
				testenv.Near(t, "busy", &g.BusyS, w.busy/1e3, 1e-9)
				testenv.Near(t, "overlap", &g.OverlapShare, w.overlap/w.wall, 1e-9)
			}
		})
	}
}

// Four cores for 1 ms, then none for 3 ms, far faster than edges may be read.
// Sharing each tick by time would give both groups one core.
func TestHotLoopKeepsEachGroupsOwnRate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var cpu, reads int64
		read := func(dst profile.Values) profile.Values {
			dst.Add(series.CPU, cpu)
			dst.Add(series.Allocated, cpu)
			return dst
		}
		r := NewRecorder(func(dst profile.Values, _ bool) profile.Values {
			reads++
			return read(dst)
		})
		for i := range 5000 {
			busy := r.Begin("busy")
			time.Sleep(time.Millisecond)
			cpu += 4e6
			busy.End()
			idle := r.Begin("idle")
			time.Sleep(3 * time.Millisecond)
			idle.End()
			if i%5 == 0 {
				r.Tick(read)
			}
		}
		before := reads
		r.Begin("rare").End()
		if reads != before+2 {
			t.Error("a rare phase was not read after a hot loop")
		}
		if most := int64(2 * (250 + 20*50)); reads > most {
			t.Errorf("%d reads in 20 s, want at most %d", reads, most)
		}
		run := fold(r)
		testenv.Near(t, "busy", run.Groups["busy"].CPU.Seconds, 20, 0.01)
		testenv.Near(t, "idle", run.Groups["idle"].CPU.Seconds, 0, 0.01)
		testenv.Absent(t, "a counter that may come in bursts", run.Groups["idle"].Go.AllocBytes)
		testenv.Mentions(t, run.Notes, "CPU time is estimated")
	})
}

func TestCapsKeepTotals(t *testing.T) {
	r := NewRecorder(nil)
	const phases = 5000
	for i := range phases {
		r.Begin(fmt.Sprint("request ", i), Tokens(2)).End()
	}
	r.Begin("request 1")
	run := fold(r)
	var count, tokens int64
	for _, g := range run.Groups {
		count += g.Count
		tokens += *g.Tokens
	}
	if len(run.Groups) != maxGroups+1 || count != phases+1 || tokens != 2*phases {
		t.Errorf("%d groups hold %d phases and %d tokens", len(run.Groups), count, tokens)
	}
	if last := run.Phases[len(run.Phases)-1]; len(run.Phases) != maxListed+1 || last.Name != "request 1" || !last.Unfinished {
		t.Errorf("%d phases are listed, ending with %+v; want the open one after the cap", len(run.Phases), last)
	}
	testenv.Mentions(t, run.Notes, "more than 512 groups")
	testenv.Mentions(t, run.Notes, "lists the first 1000")
}

func TestStaleSpanLeavesItsSlotsNextUserAlone(t *testing.T) {
	r := NewRecorder(nil)
	first := r.Begin("first")
	first.End()
	r.Begin("second")
	first.AddTokens(5)
	first.End()
	run := fold(r)
	if g := run.Groups["second"]; g.Open != 1 || g.Tokens != nil {
		t.Errorf("the second span was touched: %+v", g)
	}
	testenv.Mentions(t, run.Notes, "only the first End counted")
}

// Goroutines take turns within each millisecond, so a group's time is the union of
// phases that several of them began.
func TestGroupsAcrossGoroutines(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const workers, rounds = 8, 500
		r := NewRecorder(nil)
		var all sync.WaitGroup
		for i := range workers {
			all.Go(func() {
				// Worker i is open from 50i µs for 100 µs: a for 0 to 250, b for 200 to 450.
				group := []string{"a", "b"}[i/4]
				for range rounds {
					time.Sleep(time.Duration(50*i) * time.Microsecond)
					span := r.Begin(group, Tokens(2))
					time.Sleep(100 * time.Microsecond)
					span.AddTokens(1)
					span.End()
					span.End()
					time.Sleep(time.Duration(900-50*i) * time.Microsecond)
				}
			})
		}
		all.Wait()
		run := fold(r)
		for _, g := range run.Groups {
			testenv.Near(t, "wall", &g.WallS, rounds*250e-6, 1e-9)
			testenv.Near(t, "busy", &g.BusyS, rounds*400e-6, 1e-9)
			testenv.Near(t, "overlap", &g.OverlapShare, 50.0/250, 1e-9)
			testenv.Near(t, "tokens", g.Tokens, 4*rounds*3, 0)
			testenv.Near(t, "durations", &g.DurationMS.Count, 4*rounds, 0)
			testenv.Near(t, "the longest", &g.DurationMS.Max, 0.1, 1e-12)
		}
		testenv.Mentions(t, run.Notes, "used again after its End")
	})
}
