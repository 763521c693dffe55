package query

import (
	"context"
	"math/rand/v2"
	"net/url"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/scope/scope/internal/store/replay"
	"github.com/scope/scope/internal/testkit/fakerun"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/phase"
	"github.com/scope/scope/profile"
)

func TestRangesThatMakeNoSenseAreRefused(t *testing.T) {
	for _, c := range [][3]string{{"soon", "", ""}, {"", "25:00", ""}, {"", "", "5"}, {"", "", "-5m"}, {"", "", "0s"}, {"1s", "", "5m"}} {
		if r, err := ParseRange(c[0], c[1], c[2]); err == nil {
			t.Errorf("%q gave %+v", c, r)
		}
	}
}

// FuzzURL checks that a question which is accepted means the same after a trip through a URL.
func FuzzURL(f *testing.F) {
	f.Add("from=90s&to=2026-01-01T00:00:00%2B02:00&slowest=3&sort=gap&attr=a%3Db&attr=c%3D&upstream")
	f.Add("to=14:01&last=5m&failed&id=x")
	f.Fuzz(func(t *testing.T, raw string) {
		params, _ := url.ParseQuery(raw)
		stretch, rangeErr := DecodeRange(params)
		filter, filterErr := DecodeFilter(params)
		if rangeErr != nil || filterErr != nil {
			return
		}
		sent := EncodeRange(stretch)
		filter.Encode(sent)
		received := testenv.Must(url.ParseQuery(sent.Encode()))
		if got := testenv.Must(DecodeFilter(received)); !reflect.DeepEqual(got, filter) {
			t.Errorf("%+v became %+v", filter, got)
		}
		got := testenv.Must(DecodeRange(received))
		if got.From.String() != stretch.From.String() || got.To.String() != stretch.To.String() || got.Last != stretch.Last {
			t.Errorf("%+v became %+v", stretch, got)
		}
	})
}

func TestUpstreamCallsAreListedOnlyWhenAskedFor(t *testing.T) {
	requests := []profile.Request{{ID: "a"}, {ID: "a1", ParentID: "a", Upstream: true}, {ID: "b"}, {ID: "b1", ParentID: "b", Upstream: true}}
	for _, c := range []struct {
		filter Filter
		want   []string
	}{
		{Filter{}, []string{"a", "b"}},
		{Filter{Upstream: true}, []string{"a1", "b1"}},
		{Filter{ID: "a"}, []string{"a", "a1"}},
		{Filter{ID: "a", Upstream: true}, []string{"a1"}},
		{Filter{ID: "b1"}, []string{"b1"}},
	} {
		var got []string
		for _, r := range requests {
			if c.filter.matches(&r) {
				got = append(got, r.ID)
			}
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%+v gave %q, want %q", c.filter, got, c.want)
		}
	}
}

func TestTheRankingKeepsTheHighest(t *testing.T) {
	top := ranking{filter: Filter{Sort: "gap"}, limit: 3}
	for _, gap := range rand.New(rand.NewPCG(1, 2)).Perm(100) {
		top.add(profile.Request{WorstGap: int64(gap), End: int64(1000 - gap)})
	}
	top.trim()
	var got []int64
	for _, r := range top.kept {
		got = append(got, r.WorstGap)
	}
	if !slices.Equal(got, []int64{99, 98, 97}) {
		t.Errorf("kept the gaps %v", got)
	}
}

func TestAListByTTFTTellsOfThoseWhoWaitedLongerForNothing(t *testing.T) {
	served := profile.Request{Outcome: profile.OutcomeOK, Chunks: 1, First: 2e9, End: 9e9}
	notesAfter := func(wait int64) []string {
		top := ranking{filter: Filter{Sort: "ttft"}, limit: 1}
		top.add(profile.Request{Outcome: profile.OutcomeCancelled, End: wait})
		top.add(served)
		top.trim()
		return top.unansweredNotes()
	}
	testenv.Mentions(t, notesAfter(3e9), "after waiting up to 3.00 s")
	if notes := notesAfter(1e9); notes != nil {
		t.Errorf("the worst wait is listed, yet the notes are %q", notes)
	}
}

func TestALongNameIsFoundWholeOrAsItWasCut(t *testing.T) {
	long := strings.Repeat("€", 100)
	recorder := phase.NewRecorder(nil)
	timer := recorder.NewTimer()
	timer.SetID(long)
	timer.SetAttr("tenant", long)
	timer.End(nil)
	var stored profile.Request
	recorder.Drain(func(r profile.Record) {
		if r.Batch != nil {
			stored = r.Batch.Listed[0]
		}
	})

	for name, want := range map[string]bool{long: true, stored.ID: true, "€": false} {
		filter := Filter{ID: name, Attrs: []string{"tenant=" + name}}
		if got := filter.asStored().matches(&stored); got != want {
			t.Errorf("%q matches: %v, want %v", name, got, want)
		}
	}
}

func TestASearchThatRunsOutOfTimeSaysSo(t *testing.T) {
	history := testenv.Must(replay.Open(fakerun.Run{Seconds: 10}.Write(t)))
	defer history.Close()
	ctx, cancel := context.WithCancel(t.Context())
	found := 0
	notes := testenv.Must(Select(ctx, history, replay.Range{}, Filter{}, func(profile.Request) bool {
		found++
		cancel()
		return true
	}))
	cancel()
	if found != 1 {
		t.Errorf("found %d requests, want the one before the time ran out", found)
	}
	testenv.Mentions(t, notes, "ran out of time 2 s into the run")
}
