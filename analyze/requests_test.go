package analyze

import (
	"encoding/json"
	"fmt"
	"slices"
	"testing"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/series/heaviest"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

func (s *script) requests(b profile.Batch) *script {
	testenv.Check(s.fold.Add(profile.Record{Batch: &b}))
	return s
}

func okTally(n int64) *profile.Tally {
	return &profile.Tally{Requests: profile.Requests{OK: n}, OutputTokens: 10 * n, Wall: n * 1e9}
}

func idsOf(requests []profile.Request) (ids []string) {
	for _, r := range requests {
		ids = append(ids, r.ID)
	}
	return ids
}

func TestSlowestAreOfAnyOutcomeButNotWarmupsOrCalls(t *testing.T) {
	run := newScript().
		requests(profile.Batch{Listed: []profile.Request{
			{ID: "ok", Outcome: "ok", Start: 90, End: 100},
			{ID: "warm-up", Outcome: "warmup", End: 900},
			{ID: "call", Outcome: "ok", End: 900, Upstream: true},
		}}).
		requests(profile.Batch{Listed: []profile.Request{
			{ID: "failed", Outcome: "failed", Start: 995, End: 1000},
			{ID: "cancelled", Outcome: "cancelled", Start: 50, End: 1000},
		}}).
		run()
	if got, want := idsOf(run.Slowest), []string{"cancelled", "ok", "failed"}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestTheFirstReleasesRecordsGiveTheSlowestOnlyIfAllAreThere(t *testing.T) {
	listed := profile.Batch{Requests: okTally(2), Listed: []profile.Request{{Outcome: "ok", End: 10}, {Outcome: "ok", End: 20}}}
	if run := newScript().requests(listed).run(); len(run.Slowest) != 2 {
		t.Errorf("the slowest of two requests are %v", run.Slowest)
	}

	run := newScript().requests(listed).requests(profile.Batch{Requests: okTally(1)}).run()
	if run.Slowest != nil {
		t.Errorf("a third request has no record, yet the slowest are %v", run.Slowest)
	}
	testenv.Mentions(t, run.Notes, "the slowest requests are not known")
}

func TestSummaryKeepsARareErrorAmongManyOthers(t *testing.T) {
	var s requestSummary
	for i := range 100 {
		r := profile.Request{ID: fmt.Sprint(i), Outcome: "failed", ErrorKind: "429", End: int64(i)}
		if i == 70 {
			r.ErrorKind = "timeout"
		}
		s.addRequests(&profile.Batch{Listed: []profile.Request{r, {ID: "fine", Outcome: "ok"}}})
	}
	if len(s.Failed) != maxFailed || !s.validRequests() {
		t.Errorf("%d failed requests were kept", len(s.Failed))
	}
	s.trimRequests(1, 2, 3)
	if failed, slowest := idsOf(s.Failed), idsOf(s.Slowest); !slices.Equal(failed, []string{"0", "1", "70"}) || !slices.Equal(slowest, []string{"99", "98"}) {
		t.Errorf("the failed are %v, and the slowest %v", failed, slowest)
	}
}

func TestSummaryAddsUpThroughStorageAndTrimming(t *testing.T) {
	var first, stored requestSummary
	batch := &profile.Batch{
		Requests: okTally(3), Upstream: okTally(4), Unlisted: 5,
		Labels: heaviest.Table{"a": okTally(1), "b": okTally(2)},
		Attrs:  map[string]heaviest.Table{"tenant": {"x": okTally(2), "y": okTally(1)}},
	}
	first.addRequests(batch)
	first.trimRequests(1, 1, 1)
	testenv.Check(json.Unmarshal(testenv.Must(json.Marshal(&first)), &stored))
	stored.addRequests(batch)

	got := stored.requestFigures()
	tenants := got.attrs["tenant"]
	for what, c := range map[string]struct {
		got        *profile.Throughput
		ok, missed int64
	}{
		"the requests":     {got.throughput, 6, 0},
		"the calls":        {got.upstream, 8, 0},
		"the heavy label":  {got.labels["b"], 4, 0},
		"the light label":  {got.labels["a"], 1, 1},
		"the heavy tenant": {tenants["x"], 4, 0},
		"the light tenant": {tenants["y"], 1, 1},
		"the rest":         {tenants[profile.Other], 1, 0},
	} {
		if c.got.Requests.OK != c.ok || c.got.MissedAtMost != c.missed {
			t.Errorf("%s: got %+v, want %d and up to %d more", what, c.got, c.ok, c.missed)
		}
	}
	testenv.Mentions(t, got.notes, "10 requests left no record")
	testenv.Mentions(t, got.notes, `some values of "tenant" were not kept apart all the time`)
	testenv.Mentions(t, got.notes, "more labels than can be kept apart")
	if batch.Requests.Requests.OK != 3 || batch.Labels["b"].Requests.OK != 2 {
		t.Error("the batch was changed")
	}
	if sums := stored.requestSums(); sums.Attrs["tenant"]["x"].Requests.OK != 4 || sums.Requests == stored.Requests {
		t.Errorf("the sums are %+v", sums)
	}
}

func TestPlainRequestsNeedNoNote(t *testing.T) {
	var s requestSummary
	s.addRequests(&profile.Batch{Requests: okTally(1), Labels: heaviest.Table{"a": okTally(1)}})
	if notes := s.requestFigures().notes; len(notes) > 0 {
		t.Errorf("got %q", notes)
	}
}

func TestTotalLeavesOutWhatWarmupsUsed(t *testing.T) {
	run := &profile.Run{
		Throughput: &profile.Throughput{WarmupS: ptr(6.0), WarmupTokens: ptr(int64(300))},
		// 400 J were spent on 400 tokens, of which 100 were measured.
		Total: profile.Group{WallS: 10, Tokens: ptr(int64(100)), TokensPerS: ptr(10.0), GPUs: []profile.GPU{{JoulesPerToken: ptr(4.0)}}},
	}
	leaveOutWarmups(run)
	testenv.Near(t, "the rate", run.Total.TokensPerS, 25, 1e-9)
	testenv.Near(t, "the energy of a token", run.Total.GPUs[0].JoulesPerToken, 1, 1e-9)
}

func TestLevelsAddUpTheBatchesChanges(t *testing.T) {
	s := newScript().
		requests(profile.Batch{Requests: okTally(1), Loads: []profile.Load{
			{Level: 3, Wall: 1e9, Busy: 4e9, Tokens: 100},
			{Level: 0, Wall: 3e9, Busy: 3e9, Tokens: 150},
			{Level: 5, Wall: 0.19e9, Busy: 1.14e9, Tokens: 100},
			{Level: 6, Wall: 1e9, Busy: 7e9, Tokens: 9},
			{Level: 99, Wall: 1e9, Busy: 1e9, Tokens: 100},
		}}).
		requests(profile.Batch{Loads: []profile.Load{
			{Level: 0, Wall: -1e9, Busy: -1e9, Tokens: -50},
			{Level: 3, Wall: 1e9, Busy: 4.4e9, Tokens: 50},
		}})
	want := []profile.Level{{Requests: 1, WallS: 2, OutputTokensPerS: 50}, {Requests: 4.2, WallS: 2, OutputTokensPerS: 75}}
	if got := s.run().Throughput.ByConcurrency; !slices.Equal(got, want) {
		t.Errorf("got %+v, want %+v", got, want)
	}

	s.requests(profile.Batch{Loads: []profile.Load{{Level: 1, Wall: -1e9, Busy: -2e9}}})
	if got := s.run().Throughput.ByConcurrency; got != nil {
		t.Errorf("with a correction to time that it does not hold, the run has %+v", got)
	}
}

func TestLevelsOfTheFirstFormatComeFromTicks(t *testing.T) {
	s := newScript().requests(profile.Batch{Requests: okTally(1)})
	for i, reading := range [][3]float64{{1, 1, 50}, {1, 1, 50}, {3, 21, 450}, {4, 37, 750}, {5, 38, 820}} {
		s.at(float64(i+1) * 2000).read(hostValues{series.RequestWall: reading[0] * 1e9, series.RequestBusy: reading[1] * 1e9, series.Tokens: reading[2]})
	}
	got := s.run().Throughput.ByConcurrency
	if len(got) != 2 || got[0] != (profile.Level{Requests: 1, WallS: 2, OutputTokensPerS: 60}) || got[1] != (profile.Level{Requests: 12, WallS: 3, OutputTokensPerS: 700.0 / 3}) {
		t.Errorf("got %+v", got)
	}
}
