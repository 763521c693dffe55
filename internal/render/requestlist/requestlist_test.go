package requestlist

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// full has every fact, and bare has as few as a request can.
var (
	full = profile.Request{
		ID: "=up", ParentID: "abc", Upstream: true, Label: "chat", Attrs: profile.Attrs{}.With("tenant", "acme"),
		StartedAt: time.Date(2026, 1, 2, 14, 1, 0, 5e8, time.UTC), Start: 60e9, First: 60.1e9, Last: 60.5e9, End: 61e9,
		Outcome: profile.OutcomeFailed, Status: 200, ErrorKind: "timeout", Error: "too late",
		PromptTokens: 30, HasCached: true, OutputTokens: 5, ReasoningTokens: 2, Chunks: 5,
		HasQueue: true, Queue: 20e6, TPOT: 100e6, WorstGap: 250e6,
	}
	bare = profile.Request{End: 1e6, Outcome: profile.OutcomeOK, Uncounted: true}
)

func write(format string, requests ...profile.Request) string {
	var out strings.Builder
	w := testenv.Must(NewWriter(&out, format))
	for _, r := range requests {
		testenv.Check(w.Write(r))
	}
	testenv.Check(w.Close())
	return out.String()
}

func TestCSVLeavesWhatWasNotMeasuredEmpty(t *testing.T) {
	_, rows, _ := strings.Cut(write("csv", full, bare), "\n")
	const want = "'=up,2026-01-02T14:01:00.5Z,60,failed,200,tenant=acme,30,0,5,2,20,100,100,250,1000,5,500,chat,true,abc,timeout,too late\n" +
		",,0,ok,,,,,,,,,,,1,,,,,,,\n"
	if rows != want {
		t.Errorf("got\n%swant\n%s", rows, want)
	}
}

func TestCSVHasEveryKeyOfTheJSON(t *testing.T) {
	var keys map[string]json.RawMessage
	testenv.Check(json.Unmarshal([]byte(write("jsonl", full)), &keys))
	got := slices.Sorted(slices.Values(csvColumns))
	if want := slices.Sorted(maps.Keys(keys)); !slices.Equal(got, want) {
		t.Errorf("the columns are %q, and the keys %q", got, want)
	}
}

func TestTextLeavesOutEmptyColumns(t *testing.T) {
	const want = "offset  outcome  latency ms\n0 s     ok       1.00\n"
	if got := write("text", bare); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestALongTextListKeepsEveryRow(t *testing.T) {
	out := write("text", slices.Repeat([]profile.Request{full}, 2*pageRows+1)...)
	if rows := strings.Count(out, "too late"); rows != 2*pageRows+1 {
		t.Errorf("%d rows, want %d", rows, 2*pageRows+1)
	}
}
