package replay

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/testkit/fakerun"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// differences lists what decoded JSON in got lacks of want, or has otherwise. got may
// have more keys, since a later release may add some. A key that is missing differs
// from one that is 0, false or null.
func differences(path string, got, want any) (found []string) {
	differs := []string{fmt.Sprintf("%s = %.200v, want %.200v", path, got, want)}
	switch want := want.(type) {
	case map[string]any:
		object, ok := got.(map[string]any)
		if !ok {
			return differs
		}
		for key, value := range want {
			if theirs, present := object[key]; present {
				found = append(found, differences(path+"/"+key, theirs, value)...)
			} else {
				found = append(found, path+"/"+key+" is missing")
			}
		}
	case []any:
		list, ok := got.([]any)
		if !ok || len(list) != len(want) {
			return differs
		}
		for i := range want {
			found = append(found, differences(fmt.Sprint(path, "/", i), list[i], want[i])...)
		}
	case float64:
		// Architectures round differently, and so do sums taken in another order.
		if n, ok := got.(float64); !ok || math.Abs(n-want) > 1e-9*math.Abs(want) {
			return differs
		}
	default:
		if got != want {
			return differs
		}
	}
	return found
}

func decode(data []byte) (object map[string]any) {
	testenv.Check(json.Unmarshal(data, &object))
	return object
}

func asJSON(run *profile.Run) map[string]any { return decode(testenv.Must(store.Marshal(run))) }

func checkHas(t *testing.T, what string, got, want map[string]any) {
	t.Helper()
	for _, difference := range differences(what, got, want) {
		t.Error(difference)
	}
}

func TestDifferencesTellsMissingFromZero(t *testing.T) {
	want := decode([]byte(`{"n":0,"b":false,"none":null,"o":{},"l":[]}`))
	found := differences("", decode([]byte(`{}`)), want)
	slices.Sort(found)
	missing := []string{"/b is missing", "/l is missing", "/n is missing", "/none is missing", "/o is missing"}
	if !slices.Equal(found, missing) {
		t.Errorf("found %q, want %q", found, missing)
	}
	if found := differences("", decode([]byte(`{"n":null,"b":null,"none":0,"o":null,"l":null}`)), want); len(found) != 5 {
		t.Errorf("found %q, want each value to differ", found)
	}
}

// withHistory is a run in the first form that has stamps, columns and summaries.
const withHistory = "../testdata/v1-history"

// The samples in testdata are never rewritten: each version of the format must open,
// whole, in every later release. The first one's recording goes on from a checkpoint.
func TestFrozenSamplesOpenWhole(t *testing.T) {
	stored := func(path string) map[string]any { return decode(testenv.Must(os.ReadFile(path))) }
	const merged = "../testdata/v1/merged.json"
	checkHas(t, merged, asJSON(testenv.Must(store.ReadRun(merged))), stored(merged))

	for _, dir := range []string{"../testdata/v1", withHistory} {
		runFile := filepath.Join(dir, store.RunFile)
		want := stored(runFile)
		checkHas(t, runFile, asJSON(testenv.Must(store.ReadRun(runFile))), want)

		// A replay is diagnosed anew, and rules and wording may improve.
		delete(want, "diagnosis")
		delete(want, "notes")
		recording := filepath.Join(dir, store.RecordingFile)
		checkHas(t, recording, asJSON(testenv.Must(Recording(recording, false))), want)
	}
}

func TestFrozenHistoryOpensWhole(t *testing.T) {
	h := testenv.Must(Open(withHistory))
	defer h.Close()
	// This stretch is put together from a summary, and from the detail on both sides of it.
	stretch := Range{From: Offset(2500 * time.Millisecond), To: Offset(68500 * time.Millisecond)}
	want := decode(testenv.Must(os.ReadFile(filepath.Join(withHistory, "stretch.json"))))
	delete(want, "diagnosis")
	delete(want, "notes")
	checkHas(t, "the stretch", asJSON(testenv.Must(h.Run(stretch, nil))), want)
	if pieces := h.runPlan(testenv.Must(h.resolve(stretch))); len(pieces) != 3 || pieces[1].summary == nil {
		t.Errorf("it has the pieces %v", pieces)
	}

	var listed []map[string]any
	testenv.Must(h.Requests(Range{}, func(r profile.Request) bool {
		listed = append(listed, decode(testenv.Must(json.Marshal(r))))
		return true
	}))
	lines := slices.Collect(bytes.Lines(testenv.Must(os.ReadFile(filepath.Join(withHistory, "requests.jsonl")))))
	if len(listed) != len(lines) {
		t.Fatalf("%d requests are listed, want %d", len(listed), len(lines))
	}
	for i, line := range lines {
		checkHas(t, fmt.Sprint("request ", i), listed[i], decode(line))
	}
}

// A recording of the first release has no stamps and no summaries, but it has stretches.
func TestStretchesOfAReleasedRecording(t *testing.T) {
	dir := fakerun.Run{Seconds: 20, Hz: 10}.Write(t)
	run := testenv.Must(LoadRange(dir, Range{From: Offset(5 * time.Second), To: Offset(12 * time.Second)}))
	testenv.Near(t, "requests", &run.Throughput.Requests.OK, 7, 0)
	testenv.Near(t, "tokens", &run.Throughput.OutputTokens, 7*45, 0)
	testenv.Near(t, "cores", run.Total.CPU.CoresMean, 1.9, 1e-9)

	// The frozen one goes on from a checkpoint, and the time before that is gone.
	whole := testenv.Must(LoadRange("../testdata/v1", Range{}))
	rest := testenv.Must(LoadRange("../testdata/v1", Range{Last: time.Hour}))
	if rest.Stretch.FromS <= 0 || rest.Stretch.ToS != whole.DurationS || rest.Status != whole.Status {
		t.Errorf("of %v s, it covers %+v with the status %s", whole.DurationS, rest.Stretch, rest.Status)
	}
}
