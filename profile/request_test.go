package profile

import (
	"bytes"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"math/rand/v2"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/scope/scope/internal/testkit/testenv"
)

// fullRequest has every field that is stored. It is 29 days into its run.
func fullRequest() Request {
	const start = 29*24*3600e9 + 123_456_789
	return Request{
		Start: start, First: start + 100_000_001, Last: start + 900e6, End: start + 1e9, Chunks: 9, TPOT: 20e6,
		PromptTokens: 50, OutputTokens: 41, Outcome: OutcomeFailed, Label: "llama", Upstream: true,
		ID: "abc", ParentID: "parent", StartedAt: time.Date(2026, 1, 2, 3, 4, 5, 6, time.UTC), Status: 500, ErrorKind: "500", Error: "HTTP 500",
		Attrs:        Attrs{}.With("tenant", `"acme"`).With("model", "m"),
		CachedTokens: 10, HasCached: true, ReasoningTokens: 7, Queue: 3e6, HasQueue: true, WorstGap: 300e6,
	}
}

func TestRequestReadsBackExactly(t *testing.T) {
	requests := []Request{fullRequest(), {}, {Start: -1_500_000_001, End: 7, Uncounted: true}, {HasCached: true, HasQueue: true}}
	random := rand.New(rand.NewPCG(1, 0))
	for range 1000 {
		start := random.Int64N(60 * 24 * 3600e9)
		requests = append(requests, Request{Start: start, End: start + random.Int64N(3600e9)})
	}
	for _, want := range requests {
		var got Request
		testenv.Check(json.Unmarshal(testenv.Must(json.Marshal(want)), &got))
		if got != want {
			t.Fatalf("got %+v, want %+v", got, want)
		}
	}
}

func TestRequestOfTheFirstFormatIsRead(t *testing.T) {
	const line = `{"start":1,"first":2,"last":3,"end":4,"chunks":5,"tpot":6,"prompt_tokens":7,"output_tokens":8,"outcome":"ok","label":"a","upstream":true}`
	want := Request{Start: 1, First: 2, Last: 3, End: 4, Chunks: 5, TPOT: 6, PromptTokens: 7, OutputTokens: 8, Outcome: "ok", Label: "a", Upstream: true}
	var got Request
	testenv.Check(json.Unmarshal([]byte(line), &got))
	if got != want {
		t.Errorf("got %+v, want %+v", got, want)
	}
}

func TestRequestIsLoggedAsItsJSON(t *testing.T) {
	for _, r := range []Request{fullRequest(), {Outcome: OutcomeEmpty}} {
		var log bytes.Buffer
		slog.New(slog.NewJSONHandler(&log, nil)).Info("ended", "request", r)
		var logged struct{ Request map[string]any }
		var want map[string]any
		testenv.Check(json.Unmarshal(log.Bytes(), &logged))
		testenv.Check(json.Unmarshal(testenv.Must(json.Marshal(r)), &want))
		if !reflect.DeepEqual(logged.Request, want) {
			t.Errorf("logged %v, want %v", logged.Request, want)
		}
	}
}

func FuzzRequestJSON(f *testing.F) {
	f.Add(testenv.Must(json.Marshal(fullRequest())))
	f.Add([]byte(`{"start_s":1e300,"ttft_ms":-1,"attrs":{"":"a","b":""}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		var r Request
		if json.Unmarshal(data, &r) != nil {
			return
		}
		var again Request
		if err := json.Unmarshal(testenv.Must(json.Marshal(r)), &again); err != nil || again.Attrs != r.Attrs {
			t.Errorf("%+v came back as %+v: %v", r, again, err)
		}
	})
}

func TestAttrsBehaveAsAMap(t *testing.T) {
	words := []string{"", "a", "ab", "b", "é", "a=b c"}
	random := rand.New(rand.NewPCG(1, 0))
	var attrs Attrs
	want := map[string]string{}
	for range 500 {
		key, value := words[random.IntN(len(words))], words[random.IntN(len(words))]
		attrs = attrs.With(key, value)
		want[key] = value
		if value == "" {
			delete(want, key)
		}
		var inAnotherOrder Attrs
		for k, v := range want {
			inAnotherOrder = inAnotherOrder.With(k, v)
		}
		if !maps.Equal(maps.Collect(attrs.All()), want) || attrs.Len() != len(want) || attrs.Get(key) != value || attrs != inAnotherOrder {
			t.Fatalf("got %q, want %q", attrs, want)
		}
	}
}

func TestCountsKeepTheirSumPastTheCap(t *testing.T) {
	var counts, merged, read Counts
	for i := range 100 {
		counts.Add(fmt.Sprint(i), 2)
	}
	merged.Merge(counts)
	testenv.Check(json.Unmarshal(testenv.Must(json.Marshal(counts)), &read))
	for name, c := range map[string]Counts{"added": counts, "merged": merged, "read": read} {
		if got := c.Map(); len(got) != maxKinds+1 || got[Other] != 2*(100-maxKinds) || got["63"] != 2 {
			t.Errorf("%s: got %v", name, got)
		}
	}
	if err := json.Unmarshal([]byte(`{"`+strings.Repeat("x", 1000)+`":1}`), &read); err == nil {
		t.Error("a kind of 1,000 bytes was read")
	}
}
