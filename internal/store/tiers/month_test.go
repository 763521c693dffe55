package tiers_test

import (
	"cmp"
	"flag"
	"io/fs"
	"maps"
	"math"
	"math/rand/v2"
	"path/filepath"
	"runtime"
	"slices"
	"testing"
	"time"

	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/store/replay"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

var (
	month = flag.Bool("month", false, "make TestALongRun last 30 days at 100 requests a second, which takes several minutes")
	keep  = flag.String("keep", "", "a `directory` in which TestALongRun leaves its run")
)

const day = 24 * time.Hour

// A scale is the size of a long run.
type scale struct {
	length   time.Duration
	limit    int64
	rate, hz int
	// The run's end has full detail for that long. Before it, only what would be kept is made.
	detailed time.Duration
	step     time.Duration // between two flushes before that
	hours    int           // how many to check
}

// BenchmarkListRequests reads 6,000 requests, which is a minute at 100 a second.
func BenchmarkListRequests(b *testing.B) {
	dir := b.TempDir()
	s := startServer(store.OnDisk(dir), 256<<20, 100, 1)
	s.serve(time.Minute, time.Second)
	testenv.Check(s.stop())
	h := testenv.Must(replay.Open(dir))
	defer h.Close()
	for b.Loop() {
		testenv.Must(h.Requests(replay.Range{}, func(profile.Request) bool { return true }))
	}
}

func TestALongRun(t *testing.T) {
	testenv.NoRace(t)
	size := scale{length: 2 * day, limit: 4 << 20, rate: 1, hz: 1, detailed: 70 * time.Minute, step: 15 * time.Minute, hours: 6}
	if *month {
		size = scale{length: 30 * day, limit: 256 << 20, rate: 100, hz: 50, detailed: 3 * time.Hour, step: 5 * time.Minute, hours: 100}
	} else {
		testenv.Slow(t)
	}
	dir := cmp.Or(*keep, t.TempDir())
	s := startServer(store.OnDisk(dir), size.limit, size.rate, size.hz)

	var most int64
	for until := time.Hour; until <= size.length; until += time.Hour {
		s.serve(min(until, size.length-size.detailed), size.step)
		s.serve(until, time.Second)
		most = max(most, sizeOf(dir))
		if until == day {
			t.Logf("after a day, an hour takes %v", measure(dir, hourFrom(10*time.Hour+7*time.Minute)))
		}
	}
	testenv.Check(s.stop())
	t.Logf("the files took at most %.1f MiB", float64(most)/(1<<20))
	if most > size.limit {
		t.Errorf("the files took %d bytes, over their limit of %d", most, size.limit)
	}
	t.Logf("at the end, that hour takes %v", measure(dir, hourFrom(10*time.Hour+7*time.Minute)))
	t.Logf("the last hour takes %v", measure(dir, replay.Range{Last: time.Hour}))
	t.Logf("all but the first hour takes %v", measure(dir, replay.Range{From: replay.Offset(time.Hour)}))

	h := testenv.Must(replay.Open(dir))
	defer h.Close()
	checkLastHour(t, s, h)
	checkHours(t, s, h, size)
}

func sizeOf(dir string) (size int64) {
	testenv.Check(filepath.WalkDir(dir, func(_ string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() {
			size += testenv.Must(e.Info()).Size()
		}
		return err
	}))
	return size
}

func hourFrom(from time.Duration) replay.Range {
	return replay.Range{From: replay.Offset(from), To: replay.Offset(from + time.Hour)}
}

type cost struct {
	Time         time.Duration
	AllocatedMiB uint64
}

func measure(dir string, r replay.Range) cost {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	began := time.Now()
	testenv.Must(replay.LoadRange(dir, r))
	took := time.Since(began)
	runtime.ReadMemStats(&after)
	return cost{took.Round(time.Millisecond), (after.TotalAlloc - before.TotalAlloc) >> 20}
}

// between makes the requests of some whole seconds again.
func (s *server) between(fromS, toS float64) (all []profile.Request) {
	for n := int64(fromS); n < int64(toS); n++ {
		all = s.requests(all, n)
	}
	return all
}

func checkLastHour(t *testing.T, s *server, h *replay.History) {
	t.Helper()
	end := float64(s.now / second)
	want := s.between(end-3600, end)
	listed := 0
	began := time.Now()
	notes := testenv.Must(h.Requests(replay.Range{Last: time.Hour}, func(r profile.Request) bool {
		same := listed < len(want) && r.ID == idOf(&want[listed]) && r.Latency() == want[listed].Latency()
		if same {
			listed++
		}
		return same
	}))
	t.Logf("listing the last hour's %d requests takes %v", listed, time.Since(began).Round(time.Millisecond))
	if listed != len(want) || len(notes) > 0 {
		t.Errorf("listed %d of the last hour's %d requests, with the notes %q", listed, len(want), notes)
	}
}

// checkHours asks for random hours, of which every second one is an hour of the clock.
func checkHours(t *testing.T, s *server, h *replay.History, size scale) {
	t.Helper()
	random := rand.New(rand.NewPCG(3, 4))
	var worst, widest float64
	var ofAsked []float64
	for i := range size.hours {
		from := time.Duration(random.Int64N(int64((size.length-2*time.Hour)/time.Second))) * time.Second
		onTheClock := i%2 == 0
		if onTheClock {
			from = startedAt.Add(from + time.Hour).Truncate(time.Hour).Sub(startedAt)
		}
		run := testenv.Must(h.Run(hourFrom(from), nil))
		covers := run.Stretch
		if covers.FromS > from.Seconds() || covers.ToS < from.Seconds()+3600 || covers.MissingS > 0 || (onTheClock && run.DurationS != 3600) {
			t.Errorf("the hour from %v covers %+v", from, covers)
		}
		want := s.between(covers.FromS, covers.ToS)
		worst = max(worst, percentileError(run, want))
		checkErrorsAndSlowest(t, run, want)
		if !onTheClock {
			widest = max(widest, run.DurationS)
			ofAsked = append(ofAsked, percentileError(run, s.between(from.Seconds(), from.Seconds()+3600)))
		}
	}
	slices.Sort(ofAsked)
	t.Logf("percentiles are off by at most %.2f%% of those of the time covered", 100*worst)
	t.Logf("hours that are not on the clock cover up to %v s; of the very hour asked for, their percentiles are off by (sorted) %.3f", widest, ofAsked)
	if worst > 0.01 {
		t.Error("that is over 1%")
	}
}

// percentileError returns the largest relative error of a run's TTFT and latency percentiles.
func percentileError(run *profile.Run, want []profile.Request) (worst float64) {
	var ttft, latency []float64
	for _, r := range want {
		if r.Outcome == profile.OutcomeOK {
			ttft = append(ttft, float64(r.First-r.Start)/1e6)
			latency = append(latency, float64(r.End-r.Start)/1e6)
		}
	}
	for dist, exact := range map[*profile.Dist][]float64{run.Throughput.TTFTMS: ttft, run.Throughput.LatencyMS: latency} {
		slices.Sort(exact)
		for percent, got := range map[int]float64{50: dist.P50, 90: dist.P90, 95: dist.P95, 99: dist.P99} {
			nearestRank := exact[(len(exact)*percent+99)/100-1]
			worst = max(worst, math.Abs(got/nearestRank-1))
		}
	}
	return worst
}

func checkErrorsAndSlowest(t *testing.T, run *profile.Run, want []profile.Request) {
	t.Helper()
	errors := map[string]int64{}
	for _, r := range want {
		if r.Outcome == profile.OutcomeFailed {
			errors[r.ErrorKind]++
		}
	}
	if got := run.Throughput; !maps.Equal(got.Errors, errors) || got.Requests.OK+got.Requests.Failed != int64(len(want)) {
		t.Errorf("%+v has %+v and the errors %v, want %d in all and %v", run.Stretch, got.Requests, got.Errors, len(want), errors)
	}
	slices.SortFunc(want, func(a, b profile.Request) int { return cmp.Compare(b.Latency(), a.Latency()) })
	if !slices.EqualFunc(run.Slowest, want[:20], func(got, want profile.Request) bool { return got.ID == idOf(&want) }) {
		t.Errorf("%+v has the wrong slowest requests", run.Stretch)
	}
}
