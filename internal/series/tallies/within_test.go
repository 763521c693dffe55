package tallies_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"reflect"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/scope/scope/internal/series/tallies"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/phase"
	"github.com/scope/scope/profile"
)

// randomBatch records a second of requests of every kind.
func randomBatch(t *testing.T, seed uint64) (batch *profile.Batch) {
	t.Helper()
	synctest.Test(t, func(*testing.T) {
		r := phase.NewRecorder(nil)
		r.SetLimits(20*time.Millisecond, 0)
		var all sync.WaitGroup
		for i := range uint64(60) {
			all.Go(func() { playRandom(r, rand.New(rand.NewPCG(seed, i))) })
		}
		all.Wait()
		r.Drain(func(record profile.Record) {
			if record.Batch != nil {
				batch = record.Batch
			}
		})
	})
	return batch
}

func playRandom(r *phase.Recorder, random *rand.Rand) {
	wait := func(most int) { time.Sleep(time.Duration(1+random.IntN(most)) * time.Millisecond) }
	wait(800)
	var opts []phase.TimerOption
	if random.IntN(10) == 0 {
		opts = append(opts, phase.Warmup())
	}
	timer := r.NewTimer(opts...)
	call := r.NewTimer(phase.Upstream(timer))
	timer.SetLabel(fmt.Sprint(random.IntN(3)))
	timer.SetAttr("tenant", fmt.Sprint(random.IntN(20)))
	timer.Admit()
	for range random.IntN(5) {
		wait(40)
		call.Token()
		timer.Token()
	}
	timer.Usage(random.IntN(100), 0)
	timer.Cached(random.IntN(10))
	err := []error{nil, nil, nil, errors.New("no"), context.Canceled}[random.IntN(5)]
	call.End(err)
	timer.End(err)
}

func between(from, to int64) func(*profile.Request) bool {
	return func(r *profile.Request) bool { return from <= r.End && r.End < to }
}

func TestPartsAddUpToTheBatch(t *testing.T) {
	tallyOf := map[string]func(*profile.Batch) *profile.Tally{
		"the requests": func(b *profile.Batch) *profile.Tally { return b.Requests },
		"the calls":    func(b *profile.Batch) *profile.Tally { return b.Upstream },
		"a label":      func(b *profile.Batch) *profile.Tally { return b.Labels["1"] },
		"a tenant":     func(b *profile.Batch) *profile.Tally { return b.Attrs["tenant"]["7"] },
	}
	for seed := range uint64(10) {
		batch := randomBatch(t, seed)
		var parts []*profile.Batch
		for from := int64(0); from < 1e9; from += 200e6 {
			parts = append(parts, tallies.Within(batch, between(from, from+200e6)))
		}
		for name, of := range tallyOf {
			var got, want profile.Tally
			for _, part := range parts {
				if tally := of(part); tally != nil {
					got.Merge(tally)
				}
			}
			if whole := of(batch); whole != nil {
				want.Merge(whole)
			}
			if !reflect.DeepEqual(got.Throughput(), want.Throughput()) {
				t.Errorf("seed %d, %s:\n%s, want\n%s", seed, name, testenv.Must(json.Marshal(got.Throughput())), testenv.Must(json.Marshal(want.Throughput())))
			}
		}
	}
}

func TestPartHoldsItsOwnRequests(t *testing.T) {
	batch := randomBatch(t, 1)
	inside := between(0, 300e6)
	var ok, slowest int64
	for _, r := range batch.Listed {
		if inside(&r) && !r.Upstream && r.Outcome == profile.OutcomeOK {
			ok++
			slowest = max(slowest, r.End-r.Start)
		}
	}
	got := tallies.Within(batch, inside).Requests.Throughput()
	if ok == 0 || got.Requests.OK != ok || got.LatencyMS.Max != float64(slowest)/1e6 {
		t.Errorf("got %+v with %+v, want %d of at most %d ns", got.Requests, got.LatencyMS, ok, slowest)
	}
}

func TestSampledBatchGoesWholeToOnePart(t *testing.T) {
	batch := &profile.Batch{
		Requests: &profile.Tally{Requests: profile.Requests{OK: 1000}},
		Listed:   []profile.Request{{End: 1, Outcome: "ok"}, {End: 2, Outcome: "ok"}, {End: 3, Outcome: "ok"}},
		Unlisted: 997,
	}
	early, late := tallies.Within(batch, between(0, 2)), tallies.Within(batch, between(2, 9))
	if early.Requests != nil || early.Unlisted != 0 || len(early.Listed) != 1 || late.Requests.Requests.OK != 1000 || late.Unlisted != 997 {
		t.Errorf("got %+v and %+v", early, late)
	}
}

func TestLevels(t *testing.T) {
	for open, want := range map[float64]int{0: 0, 1.4: 0, 1.5: 1, 8: 7, 9: 8, 16: 8, 17: 9, 32: 9, 33: 10, 1e30: 22} {
		if got := tallies.Level(open); got != want {
			t.Errorf("%v open requests are level %d, want %d", open, got, want)
		}
	}
}
