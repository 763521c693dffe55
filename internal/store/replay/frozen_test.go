package replay

import (
	"encoding/json"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/scope/scope/internal/store"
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

// The samples in testdata are never rewritten: each version of the format must open,
// whole, in every later release. Their recordings go on from a checkpoint.
func TestFrozenSamplesOpenWhole(t *testing.T) {
	stored := func(path string) map[string]any { return decode(testenv.Must(os.ReadFile(path))) }
	const merged = "../testdata/v1/merged.json"
	checkHas(t, merged, asJSON(testenv.Must(store.ReadRun(merged))), stored(merged))

	for _, dir := range []string{"../testdata/v1"} {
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
