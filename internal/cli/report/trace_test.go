package report

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/scope/scope/internal/testkit/fakerun"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// countEvents returns how many events have each name. It fails t for a slice that
// overlaps another on its track without nesting in it, which Perfetto would drop.
func countEvents(t *testing.T, trace string) map[string]int {
	t.Helper()
	var file struct{ TraceEvents []event }
	testenv.Check(json.Unmarshal([]byte(trace), &file))
	counts := map[string]int{}
	ends := map[int][]int64{}
	for _, e := range file.TraceEvents {
		counts[e.Name]++
		if e.Kind != sliceEvent {
			continue
		}
		outer := slices.DeleteFunc(ends[e.Track], func(end int64) bool { return end <= e.At })
		if len(outer) > 0 && e.At+*e.Length > outer[len(outer)-1] {
			t.Errorf("%s at %d µs does not nest", e.Name, e.At)
		}
		ends[e.Track] = append(outer, e.At+*e.Length)
	}
	return counts
}

func TestOverlappingSlicesGetTracksOfTheirOwn(t *testing.T) {
	var out strings.Builder
	trace := newTracer(&out, "run")
	trace.addPhases([]profile.Phase{{Name: "a", EndS: 2}, {Name: "a", StartS: 1, EndS: 3}, {Name: "a", StartS: 2, EndS: 4}})
	// Requests come in the order in which they ended, so a long one follows those that it spans.
	for _, r := range []profile.Request{{Start: 2e9, End: 3e9}, {Start: 4e9, End: 5e9}, {Start: 1e9, End: 6e9}} {
		trace.addRequest(r)
	}
	testenv.Check(trace.close())
	if counts := countEvents(t, out.String()); counts["thread_name"] != 4 {
		t.Errorf("the events are %v, want two tracks of each kind", counts)
	}
}

func TestTheTraceGoesPastTheFirstThousand(t *testing.T) {
	trace := report(t, fakerun.Run{Seconds: 2100, Hz: 2, Groups: 1}.Write(t), Options{Format: "trace"})
	counts := countEvents(t, trace)
	if counts["request"] != 2100 || counts["streaming"] != 2100 || counts["Phases: demo, share open"] == 0 {
		t.Errorf("the events are %v", counts)
	}
	if !strings.Contains(trace, `"value":3221225472`) {
		t.Error("the spike of 3 GiB is missing")
	}
}
