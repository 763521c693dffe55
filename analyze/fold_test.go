package analyze

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

func foldLines(lines string) (*Fold, error) {
	f := New()
	for line := range strings.Lines(strings.TrimSpace(lines)) {
		var rec profile.Record
		err := json.Unmarshal([]byte(line), &rec)
		if err == nil {
			err = f.Add(rec)
		}
		if err != nil {
			return f, err
		}
	}
	return f, nil
}

func TestMeansAreWeightedByTime(t *testing.T) {
	f := New()
	for _, p := range [][2]int64{{0, 100}, {10, 100}, {20, 100}, {21, 500}, {121, 500}} { // the last tick is late
		testenv.Check(f.Add(profile.Record{Tick: &profile.Tick{T: p[0] * 1e6, Paced: p[0] > 0, Values: profile.Values{{Name: series.RSS, V: float64(p[1])}}}}))
	}
	run := f.Run(true)
	testenv.Near(t, "mean", run.Total.Memory.RSSMeanBytes, (20*100+1*300+100*500)/121.0, 0.5)
	testenv.Near(t, "gap", run.Sampler.MaxGapMS, 100, 0)
}

const twoPhases = `
{"tick":{"t":0,"values":{"rss":10,"rss_reached":10,"rss_bound":10,"cpu":0},"groups":[{"group":"a","begun":1,"open":1}]}}
{"tick":{"t":100000000,"values":{"rss":10,"rss_reached":9000000,"rss_bound":9000000,"cpu":70000000},"groups":[{"group":"a","wall":100000000,"busy":100000000,"until":100000000},{"group":"b","begun":1,"open":1,"since":100000000}]}}
{"tick":{"t":110000000,"took":30000000,"values":{"pss":8000000}}}
{"tick":{"t":300000000,"values":{"rss":20,"rss_reached":20,"rss_bound":9000000,"cpu":60000000}}}
{"batch":{"durations":{"a":{"sum":1e8,"min":100000000,"max":100000000,"buckets":"1759 1"}},"requests":{"output_tokens":3,"wall":5}}}
`

func TestReadingsGoToWhoWasOpen(t *testing.T) {
	run := testenv.Must(foldLines(twoPhases)).Run(true)
	a := run.Groups["a"]
	b := run.Groups["b"]
	testenv.Near(t, "the spike's peak", a.Memory.RSSPeakBytes, 9e6, 0)
	testenv.Near(t, "the calm peak", b.Memory.RSSPeakBytes, 20, 0)
	if !*a.Memory.RSSPeakExact || *b.Memory.RSSPeakExact {
		t.Error("only the peak that raised the mark can be exact")
	}
	testenv.Absent(t, "a slow read that began before the group", b.Memory.PSSPeakBytes)
	testenv.Near(t, "CPU", a.CPU.CoresMean, 0.7, 1e-9)
	testenv.Near(t, "a counter that fell", b.CPU.Seconds, 0, 0)
}

func TestCheckpointAtAnyRecord(t *testing.T) {
	want := string(testenv.Must(json.Marshal(testenv.Must(foldLines(twoPhases)).Run(true))))
	lines := strings.SplitAfter(strings.TrimSpace(twoPhases), "\n")
	for i := 1; i < len(lines); i++ {
		checkpoint := testenv.Must(testenv.Must(foldLines(strings.Join(lines[:i], ""))).Checkpoint())
		resumed := testenv.Must(foldLines(string(testenv.Must(json.Marshal(checkpoint))) + "\n" + strings.Join(lines[i:], "")))
		if got := string(testenv.Must(json.Marshal(resumed.Run(true)))); got != want {
			t.Errorf("checkpoint after %d records:\n got %s\nwant %s", i, got, want)
		}
	}
}

func TestAMalformedCheckpointLeavesTheFoldAsItWas(t *testing.T) {
	for _, checkpoint := range []string{
		`[]`, `{}`, `{"groups":[null]}`,
		`{"groups":[{}],"series":[{"name":"` + strings.Repeat("n", 1000) + `"}]}`,
		`{"groups":[{}` + strings.Repeat(",{}", maxGroups) + `]}`,
	} {
		f := testenv.Must(foldLines(twoPhases))
		err := f.Add(profile.Record{Checkpoint: []byte(checkpoint)})
		if err == nil || len(f.Run(true).Groups) != 2 {
			t.Errorf("%.60s: the error is %v", checkpoint, err)
		}
	}
}

func FuzzFold(f *testing.F) {
	f.Add(twoPhases)
	f.Add(string(testenv.Must(json.Marshal(testenv.Must(testenv.Must(foldLines(twoPhases)).Checkpoint())))) + twoPhases)
	f.Fuzz(func(t *testing.T, lines string) {
		fold, _ := foldLines(lines)
		if run := fold.Run(false); run.Schema != profile.Schema {
			t.Errorf("schema = %q", run.Schema)
		}
		// Whatever a file held, it can be cut, merged and drawn without a panic.
		next := fold.Next()
		next.Merge(fold)
		next.Outline()
		next.Run(false)
	})
}
