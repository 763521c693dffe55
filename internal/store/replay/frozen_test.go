package replay

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// holds fails t unless got has everything in want. A later release may add keys.
func holds(t *testing.T, path string, got, want any) {
	t.Helper()
	switch want := want.(type) {
	case map[string]any:
		object, _ := got.(map[string]any)
		for key, value := range want {
			holds(t, path+"/"+key, object[key], value)
		}
	case []any:
		list, _ := got.([]any)
		if len(list) != len(want) {
			t.Fatalf("%s has %d entries, want %d", path, len(list), len(want))
		}
		for i := range want {
			holds(t, path+"/*", list[i], want[i])
		}
	case float64:
		n, _ := got.(float64)
		testenv.Near(t, path, &n, want, 1e-9*max(want, -want)) // architectures round differently
	default:
		if got != want {
			t.Errorf("%s = %v, want %v", path, got, want)
		}
	}
}

// The samples in testdata are never rewritten: each format version must open,
// whole, in every later release. The recording goes on from a checkpoint.
func TestFrozenSamplesOpenWhole(t *testing.T) {
	decode := func(data []byte) (object map[string]any) {
		testenv.Check(json.Unmarshal(data, &object))
		return object
	}
	for _, dir := range []string{"../testdata/v1"} {
		merged := filepath.Join(dir, "merged.json")
		holds(t, merged, decode(testenv.Must(store.Marshal(testenv.Must(store.ReadRun(merged))))), decode(testenv.Must(os.ReadFile(merged))))

		want := decode(testenv.Must(os.ReadFile(filepath.Join(dir, store.RunFile))))
		check := func(run *profile.Run, err error) {
			holds(t, dir, decode(testenv.Must(store.Marshal(testenv.Must(run, err)))), want)
		}
		check(store.ReadRun(filepath.Join(dir, store.RunFile)))
		// A replay is diagnosed anew, and rules and wording may improve.
		delete(want, "diagnosis")
		delete(want, "notes")
		check(Recording(filepath.Join(dir, store.RecordingFile), false))
	}
}
