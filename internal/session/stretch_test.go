package session

import (
	"bytes"
	"cmp"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/store/replay"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/phase"
	"github.com/scope/scope/profile"
)

var seeds = flag.Int("seeds", 1, "how many random runs TestStretchesAddUp tries")

// A served is what a test knows of one request, from its own clock.
type served struct {
	id, tenant string
	start, end time.Duration
	tokens     int64
	failed     bool
}

// serveAtRandom has three clients send requests for that long, and returns them in
// the order of their ends. Each request is a phase too.
func serveAtRandom(s *Session, seed uint64, length time.Duration) (all []served) {
	var mu sync.Mutex
	var clients sync.WaitGroup
	since := func() time.Duration { return time.Since(s.header.StartedAt) }
	until := since() + length
	for client := range uint64(3) {
		clients.Go(func() {
			random := rand.New(rand.NewPCG(seed, client))
			pause := func(most time.Duration) { time.Sleep(time.Duration(1 + random.Int64N(int64(most)))) }
			for since() < until {
				pause(1500 * time.Millisecond)
				r := served{tenant: fmt.Sprint("tenant-", random.IntN(3)), start: since(), tokens: 2 + random.Int64N(6), failed: random.IntN(10) == 0}
				r.id = fmt.Sprint(client, "-", int64(r.start))
				span := s.Recorder.Begin("decode", phase.Tokens(int(r.tokens)))
				timer := s.Recorder.NewTimer()
				timer.SetID(r.id)
				timer.SetAttr("tenant", r.tenant)
				for range r.tokens {
					pause(100 * time.Millisecond)
					timer.Token()
				}
				var err error
				if r.failed {
					err = errors.New("broken")
				}
				timer.End(err)
				span.End()
				r.end = since()
				mu.Lock()
				all = append(all, r)
				mu.Unlock()
			}
		})
	}
	clients.Wait()
	slices.SortFunc(all, func(a, b served) int { return cmp.Compare(a.end, b.end) })
	return all
}

// startSlowly starts a profile with few ticks, at a moment that is on no minute.
func startSlowly(dir string, limit int64) (*Session, *faultyDisk) {
	time.Sleep(3*time.Minute + 17*time.Second + 300*time.Millisecond)
	cfg := NewConfig(dir)
	disk := &faultyDisk{Files: store.OnDisk(cfg.Dir)}
	cfg.Files = disk
	cfg.DiskLimit = limit
	cfg.Quiet = true
	cfg.Sampler.FastHz = 1
	cfg.Sampler.SlowHz = 0.1
	cfg.Sampler.GPUs = []string{"none"}
	return Start(cfg), disk
}

func between(from, to time.Duration) replay.Range {
	return replay.Range{From: replay.Offset(from), To: replay.Offset(to)}
}

func offset(seconds float64) time.Duration { return time.Duration(math.Round(seconds * 1e9)) }

func endedBetween(all []served, from, to time.Duration) []served {
	return slices.DeleteFunc(slices.Clone(all), func(r served) bool { return r.end <= from || r.end > to })
}

// checkStretch compares a stretch's run with the requests that ended in the time it says it covers.
func checkStretch(t *testing.T, run *profile.Run, all []served) {
	t.Helper()
	want := endedBetween(all, offset(run.Stretch.FromS), offset(run.Stretch.ToS))
	what := fmt.Sprintf("from %v s to %v s", run.Stretch.FromS, run.Stretch.ToS)
	var failed int64
	var latencies []float64
	ofTenant := map[string]int64{}
	for _, r := range want {
		if r.failed {
			failed++
			continue
		}
		latencies = append(latencies, float64(r.end-r.start)/1e6)
		ofTenant[r.tenant]++
	}
	got := cmp.Or(run.Throughput, &profile.Throughput{})
	if got.Requests.Failed != failed || got.Requests.OK != int64(len(latencies)) {
		t.Fatalf("%s: %+v, want %d ok and %d failed", what, got.Requests, len(latencies), failed)
	}
	for tenant, n := range ofTenant {
		testenv.Near(t, what+": "+tenant, &run.Attrs["tenant"][tenant].Requests.OK, float64(n), 0)
	}
	if len(latencies) > 0 {
		slices.Sort(latencies)
		median := latencies[(len(latencies)-1)/2]
		testenv.Near(t, what+": the median latency", &got.LatencyMS.P50, median, median/100)
	}
	slices.SortFunc(want, func(a, b served) int { return cmp.Compare(b.end-b.start, a.end-a.start) })
	slowest := want[:min(len(want), 20)]
	if !slices.EqualFunc(run.Slowest, slowest, func(got profile.Request, want served) bool { return got.ID == want.id }) {
		t.Errorf("%s: the slowest are %v, want %v", what, run.Slowest, slowest)
	}
}

func checkListed(t *testing.T, h *replay.History, r replay.Range, want []served) {
	t.Helper()
	var got []profile.Request
	notes := testenv.Must(h.Requests(r, func(r profile.Request) bool {
		got = append(got, r)
		return true
	}))
	if len(notes) > 0 || !slices.EqualFunc(got, want, func(got profile.Request, want served) bool { return got.ID == want.id }) {
		t.Errorf("%v: listed %d requests with the notes %q, want %d", r, len(got), notes, len(want))
	}
}

// sums returns the figures of a run that add up over time.
func sums(run *profile.Run) map[string]float64 {
	count := func(d *profile.Dist) float64 { return float64(cmp.Or(d, &profile.Dist{}).Count) }
	orZero := func(n *int64) float64 { return float64(*cmp.Or(n, new(int64))) }
	t := cmp.Or(run.Throughput, &profile.Throughput{})
	decode := cmp.Or(run.Groups["decode"], &profile.Group{})
	return map[string]float64{
		"duration": run.DurationS, "total wall": run.Total.WallS,
		"output tokens": float64(t.OutputTokens), "busy time": t.WallS, "gaps": count(t.ITLMS), "first tokens": count(t.TTFTMS),
		"phases": float64(decode.Count), "their tokens": orZero(decode.Tokens), "their wall": decode.WallS, "their busy time": decode.BusyS,
		"their durations": count(decode.DurationMS),
	}
}

func checkAddsUp(t *testing.T, whole *profile.Run, parts []*profile.Run) {
	t.Helper()
	total := map[string]float64{}
	var peak int64
	for _, part := range parts {
		for name, v := range sums(part) {
			total[name] += v
		}
		peak = max(peak, *cmp.Or(part.Total.Memory.RSSPeakBytes, &peak))
	}
	for name, want := range sums(whole) {
		got := total[name]
		testenv.Near(t, "the sum of the stretches' "+name, &got, want, 1e-6)
	}
	if whole.Total.Memory.RSSPeakBytes != nil {
		testenv.Near(t, "the highest of their peaks", &peak, float64(*whole.Total.Memory.RSSPeakBytes), 0)
	}
}

// The cuts fall anywhere: within a batch, two in one batch, on a flush, and on a minute.
func TestStretchesAddUp(t *testing.T) {
	for seed := range uint64(*seeds) {
		synctest.Test(t, func(t *testing.T) {
			s, _ := startSlowly(t.TempDir(), DefaultDiskLimit)
			all := serveAtRandom(s, seed, 4*time.Minute)
			live := testenv.Must(s.History())
			defer live.Close()
			testenv.Check(s.Stop())
			stored := testenv.Must(replay.Open(s.Dir()))
			defer stored.Close()
			whole := testenv.Must(stored.Run(replay.Range{}, nil))
			checkReplayEqualsRunFile(t, s)

			end := offset(whole.DurationS)
			random := rand.New(rand.NewPCG(seed, 99))
			cuts := []time.Duration{0, 42700 * time.Millisecond, 50700 * time.Millisecond, end}
			for range 3 {
				cut := time.Duration(random.Int64N(int64(end - time.Second)))
				cuts = append(cuts, cut, cut+time.Duration(1+random.Int64N(4e8)))
			}
			slices.Sort(cuts)

			var parts []*profile.Run
			for i := 1; i < len(cuts); i++ {
				r := between(cuts[i-1], cuts[i])
				part := testenv.Must(stored.Run(r, nil))
				if offset(part.Stretch.FromS) != cuts[i-1] || offset(part.Stretch.ToS) != cuts[i] {
					t.Errorf("asked for %v to %v, and got %+v", cuts[i-1], cuts[i], part.Stretch)
				}
				checkStretch(t, part, all)
				checkListed(t, stored, r, endedBetween(all, cuts[i-1], cuts[i]))
				parts = append(parts, part)
				if cuts[i] < end {
					checkSame(t, "the live stretch", testenv.Must(live.Run(r, nil)), part)
				}
			}
			checkAddsUp(t, whole, parts)
			checkAddsUp(t, whole, []*profile.Run{testenv.Must(stored.Run(replay.Range{Last: time.Hour}, nil))})
		})
	}
}

func checkSame(t *testing.T, what string, got, want *profile.Run) {
	t.Helper()
	gotJSON := testenv.Must(store.Marshal(got))
	wantJSON := testenv.Must(store.Marshal(want))
	if !bytes.Equal(gotJSON, wantJSON) {
		t.Errorf("%s differs at %s", what, testenv.Diff(string(gotJSON), string(wantJSON)))
	}
}

func checkReplayEqualsRunFile(t *testing.T, s *Session) *profile.Run {
	t.Helper()
	replayed := testenv.Must(replay.Recording(filepath.Join(s.Dir(), store.RecordingFile), false))
	got := testenv.Must(store.Marshal(replayed))
	want := testenv.Must(os.ReadFile(filepath.Join(s.Dir(), store.RunFile)))
	if !bytes.Equal(got, want) {
		t.Errorf("the replay differs from run.json at %s", testenv.Diff(string(got), string(want)))
	}
	return replayed
}

func TestAStretchWhoseDetailIsGoneSaysWhatItCovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		// A file of the recording holds over a minute, so no summary is written early.
		s, _ := startSlowly(t.TempDir(), 2<<20)
		all := serveAtRandom(s, 1, 6*time.Minute)
		testenv.Check(s.Stop())
		h := testenv.Must(replay.Open(s.Dir()))
		defer h.Close()

		// The run began at 00:03:17.3, so its minutes end at 42.7 s, 102.7 s and so on.
		run := testenv.Must(h.Run(between(50*time.Second, 110*time.Second), nil))
		if c := run.Stretch; c.FromS != 42.7 || c.ToS != 162.7 || c.ResolutionS != 60 || run.DurationS != 120 {
			t.Errorf("it covers %+v, want the two minutes from 42.7 s", c)
		}
		testenv.Mentions(t, run.Notes, "covers 2000-01-01 00:04:00 to 00:06:00 UTC")
		checkStretch(t, run, all)
		// Requests outlive the ticks.
		checkListed(t, h, replay.Range{}, all)
	})
}

func TestAProfileWithNoDirectoryAnswersFromMemory(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		file := testenv.Tree(t.TempDir(), map[string]string{"file": ""})
		s, _ := startSlowly(filepath.Join(file, "file", "run"), DefaultDiskLimit)
		defer s.Stop() //nolint:errcheck // it has no directory
		all := serveAtRandom(s, 1, 2*time.Minute)
		h := testenv.Must(s.History())
		defer h.Close()
		run := testenv.Must(h.Run(replay.Range{Last: 70 * time.Second}, nil))
		if run.DurationS != 70 || run.Status != profile.StatusRunning || s.Err() == nil {
			t.Errorf("the last 70 s lasted %v s, with the status %s and the error %v", run.DurationS, run.Status, s.Err())
		}
		checkStretch(t, run, all)
		checkListed(t, h, replay.Range{}, all)
	})
}

func TestSummariesFillAHoleInTheDetail(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, disk := startSlowly(t.TempDir(), DefaultDiskLimit)
		all := serveAtRandom(s, 1, 20*time.Second)
		disk.set(syscall.ENOSPC, nil)
		all = append(all, serveAtRandom(s, 2, 90*time.Second)...)

		live := testenv.Must(s.History())
		defer live.Close()
		checkStretch(t, testenv.Must(live.Run(replay.Range{Last: 30 * time.Second}, nil)), all)

		disk.set(nil, nil)
		all = append(all, serveAtRandom(s, 3, time.Minute)...)
		testenv.Check(s.Stop())
		run := testenv.Must(replay.LoadRange(s.Dir(), replay.Range{From: replay.Offset(10 * time.Second)}))
		if run.Stretch.MissingS != 0 {
			t.Errorf("%v s are missing", run.Stretch.MissingS)
		}
		checkStretch(t, run, all)
	})
}

func TestAStepOfTheWallClockReordersNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, _ := startSlowly(t.TempDir(), DefaultDiskLimit)
		all := serveAtRandom(s, 1, 20*time.Second)
		s.locked(func() { s.clock.read = func(t time.Time) time.Time { return t.Add(-time.Hour).UTC() } })
		time.Sleep(2 * time.Second)
		stepped := time.Now().Add(-time.Hour)
		later := serveAtRandom(s, 2, 20*time.Second)
		testenv.Check(s.Stop())
		checkReplayEqualsRunFile(t, s)

		h := testenv.Must(replay.Open(s.Dir()))
		defer h.Close()
		checkListed(t, h, replay.Range{}, slices.Concat(all, later))
		// Only the time after the step ever showed these times of day.
		r := replay.Range{From: replay.At(stepped), To: replay.At(stepped.Add(time.Minute))}
		checkListed(t, h, r, later)
		run := testenv.Must(h.Run(r, nil))
		if !run.StartedAt.Equal(stepped) || run.Slowest[0].StartedAt.Sub(stepped).Abs() > time.Minute {
			t.Errorf("the stretch began at %v and its slowest request at %v, want both from %v", run.StartedAt, run.Slowest[0].StartedAt, stepped)
		}
	})
}
