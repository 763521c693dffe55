package report

import (
	"encoding/csv"
	"encoding/json"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/testkit/fakerun"
	"github.com/scope/scope/internal/testkit/testenv"
)

func open(t *testing.T, r fakerun.Run) *Source {
	return testenv.Must(Open(r.Write(t), func(string) {}))
}

func render(write Writer, s *Source) string {
	var out strings.Builder
	testenv.Check(write(&out, s))
	return out.String()
}

func everyFormat(s *Source) map[string]string {
	all := map[string]string{"groups": render(WriteGroups, s)}
	for name, write := range formats {
		all[name] = render(write, s)
	}
	return all
}

// table returns CSV by column.
func table(data string) map[string][]string {
	rows, columns := testenv.Must(csv.NewReader(strings.NewReader(data)).ReadAll()), map[string][]string{}
	for _, row := range rows[1:] {
		for i, cell := range row {
			columns[rows[0][i]] = append(columns[rows[0][i]], cell)
		}
	}
	return columns
}

func TestNamesStayText(t *testing.T) {
	all := everyFormat(open(t, fakerun.Run{Seconds: 4, Name: fakerun.Nasty}))
	for format, out := range all {
		if strings.ContainsAny(out, "\x1b\u009b") || strings.Contains(out, "\n# h") {
			t.Errorf("%s holds a control character of the name", format)
		}
	}
	for _, format := range []string{"html", "md"} {
		if strings.Contains(all[format], "<img") {
			t.Errorf("%s holds the name's tag", format)
		}
	}
	for _, format := range []string{"csv", "groups"} {
		for header, cells := range table(all[format]) {
			if slices.ContainsFunc(append(cells, header), func(s string) bool { return strings.HasPrefix(s, "=") }) {
				t.Errorf("%s has a formula under %q", format, header)
			}
		}
	}
}

func TestAnonymize(t *testing.T) {
	s := open(t, fakerun.Run{Seconds: 4, Cards: 2, Name: fakerun.Path})
	s.Anonymize()
	all := everyFormat(s)
	for format, out := range all {
		for _, secret := range []string{fakerun.Hostname, "5ecde7ab", "someone"} {
			if i := strings.Index(out, secret); i >= 0 {
				t.Errorf("%s holds %q", format, out[max(i-40, 0):min(i+40, len(out))])
			}
		}
	}
	if !strings.Contains(all["text"], "…/tiny.gguf: the GPU waits for the host") || table(all["csv"])["gpu1.memory_bytes"] == nil || !strings.Contains(all["trace"], "GPU memory: 1 Fake H100") {
		t.Errorf("figures were lost along with the names:\n%s", all["text"])
	}
}

func TestCSV(t *testing.T) {
	s := open(t, fakerun.Run{Seconds: 3, Cards: 1})
	samples := table(render(writeSamples, s))
	i := slices.Index(samples["rss_bytes"], strconv.Itoa(fakerun.Spike))
	if got := []string{samples["t_s"][i], samples["groups"][i], samples["cpu_s"][i], samples["gpu0.power_w"][i]}; !slices.Equal(got, []string{"2.02", "demo", "3.838", ""}) {
		t.Errorf("the spike's row has %q", got)
	}
	groups := table(render(WriteGroups, s))
	for column, want := range map[string][]string{
		"group": {"demo", "group-1", "total"}, "wall_s": {"2", "1", "3"}, "tokens_per_s": {"", "", "45"}, "ttft_p50_ms": {"", "", "120"}, "cpu_energy_j": {"", "", ""},
	} {
		if !slices.Equal(groups[column], want) {
			t.Errorf("%s is %q, want %q", column, groups[column], want)
		}
	}
}

// Perfetto drops a slice that overlaps another on its track without nesting in it.
func TestTraceNests(t *testing.T) {
	s := open(t, fakerun.Run{Seconds: 5, Groups: 1})
	s.Run.Phases[1].EndS = 3.5
	var trace struct{ TraceEvents []event }
	testenv.Check(json.Unmarshal([]byte(render(writeTrace, s)), &trace))
	ends, counts, peak := map[int][]int64{}, map[string]int{}, 0.0
	for _, e := range trace.TraceEvents {
		if counts[e.Name]++; e.Name == "Memory: resident, bytes" {
			peak = max(peak, *e.Args.Value)
		}
		if e.Kind != "X" {
			continue
		}
		outer := slices.DeleteFunc(ends[e.Track], func(end int64) bool { return end <= e.At })
		if len(outer) > 0 && e.At+*e.Length > outer[len(outer)-1] {
			t.Errorf("%s at %d µs does not nest", e.Name, e.At)
		}
		ends[e.Track] = append(outer, e.At+*e.Length)
	}
	if counts["demo"] != 5 || counts["request"] != 5 || counts["streaming"] != 5 || counts["thread_name"] != 4 || peak != fakerun.Spike {
		t.Errorf("the events are %v, with a peak of %v", counts, peak)
	}
}

func TestWithoutTheRecording(t *testing.T) {
	dir := fakerun.Run{Seconds: 2}.Write(t)
	testenv.Must(Open(dir, func(string) {}))
	testenv.Check(os.Remove(filepath.Join(dir, store.RecordingFile)))
	s := testenv.Must(Open(dir, nil))
	if page := render(formats["html"], s); !strings.Contains(page, "no charts over time") || !strings.Contains(page, "Time between tokens") {
		t.Error("the page should have its distributions, and say why it has no more")
	}
	if err := writeSamples(io.Discard, s); err == nil || !strings.Contains(err.Error(), "--rows groups") {
		t.Errorf("samples: %v", err)
	}
}

func TestBenchstatRefusesAKilledRun(t *testing.T) {
	if err := writeBenchmarks(io.Discard, open(t, fakerun.Run{Seconds: 2, Killed: true})); err == nil {
		t.Error("no error")
	}
}
