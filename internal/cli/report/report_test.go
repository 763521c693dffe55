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
	"time"

	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/store/query"
	"github.com/scope/scope/internal/store/replay"
	"github.com/scope/scope/internal/testkit/fakerun"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/profile"
)

// report returns what Write writes.
func report(t *testing.T, name string, opts Options) string {
	t.Helper()
	var out strings.Builder
	if err := Write(&out, name, opts); err != nil {
		t.Fatalf("%s: %v", opts.Format, err)
	}
	return out.String()
}

// everyFormat returns each format by name, and the two other kinds of CSV as "groups" and "split".
func everyFormat(t *testing.T, name string, opts Options) map[string]string {
	t.Helper()
	all := map[string]string{}
	for _, format := range Formats() {
		opts.Format = format
		all[format] = report(t, name, opts)
	}
	groups := opts
	groups.Format = "csv"
	groups.Rows = "groups"
	all["groups"] = report(t, name, groups)

	split := opts
	split.Format = "csv"
	split.By = "label"
	all["split"] = report(t, name, split)
	return all
}

func between(from, to time.Duration) replay.Range {
	return replay.Range{From: replay.Offset(from), To: replay.Offset(to)}
}

// table returns CSV by column.
func table(data string) map[string][]string {
	rows := testenv.Must(csv.NewReader(strings.NewReader(data)).ReadAll())
	columns := map[string][]string{}
	for _, row := range rows[1:] {
		for i, cell := range row {
			columns[rows[0][i]] = append(columns[rows[0][i]], cell)
		}
	}
	return columns
}

func TestNamesStayText(t *testing.T) {
	all := everyFormat(t, fakerun.Run{Seconds: 8, Name: fakerun.Nasty}.Write(t), Options{})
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
	for _, format := range []string{"csv", "groups", "split"} {
		for header, cells := range table(all[format]) {
			if slices.ContainsFunc(append(cells, header), func(s string) bool { return strings.HasPrefix(s, "=") }) {
				t.Errorf("%s has a formula under %q", format, header)
			}
		}
	}
}

func TestAnonymize(t *testing.T) {
	dir := fakerun.Run{Seconds: 8, Cards: 2, Name: fakerun.Path}.Write(t)
	all := everyFormat(t, dir, Options{Anonymize: true})
	all["requests"] = list(t, dir, query.Filter{}, Options{Format: "jsonl", Anonymize: true})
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
	dir := fakerun.Run{Seconds: 3, Cards: 1}.Write(t)
	samples := table(report(t, dir, Options{Format: "csv"}))
	i := slices.Index(samples["rss_bytes"], strconv.Itoa(fakerun.Spike))
	got := []string{samples["t_s"][i], samples["time"][i], samples["groups"][i], samples["cpu_s"][i], samples["gpu0.power_w"][i]}
	if !slices.Equal(got, []string{"2.02", "2026-01-01T00:00:02.02Z", "demo", "3.838", ""}) {
		t.Errorf("the spike's row has %q", got)
	}
	groups := table(report(t, dir, Options{Format: "csv", Rows: "groups"}))
	for column, want := range map[string][]string{
		"group": {"demo", "group-1", "total"}, "wall_s": {"2", "1", "3"}, "tokens_per_s": {"", "", "45"}, "ttft_p50_ms": {"", "", "120"}, "cpu_energy_j": {"", "", ""},
	} {
		if !slices.Equal(groups[column], want) {
			t.Errorf("%s is %q, want %q", column, groups[column], want)
		}
	}
}

func TestWithoutTheRecording(t *testing.T) {
	dir := fakerun.Run{Seconds: 2}.Write(t)
	testenv.Must(Open(dir, func(string) {}))
	testenv.Check(os.Remove(filepath.Join(dir, store.RecordingFile)))
	page := report(t, dir, Options{Format: "html"})
	if !strings.Contains(page, "no charts over time") || !strings.Contains(page, "Time between tokens") {
		t.Error("the page should have its distributions, and say why it has no more")
	}
	err := Write(io.Discard, dir, Options{Format: "csv"})
	if err == nil || !strings.Contains(err.Error(), "--rows groups") {
		t.Errorf("samples: %v", err)
	}
}

func TestBenchstatRefusesAKilledRun(t *testing.T) {
	dir := fakerun.Run{Seconds: 2, Killed: true}.Write(t)
	if err := Write(io.Discard, dir, Options{Format: "benchstat"}); err == nil {
		t.Error("no error")
	}
}

// The run has a request of 45 tokens in each of 30 seconds, and its spike at 20 s.
func TestEveryFormatCoversTheStretch(t *testing.T) {
	dir := fakerun.Run{Seconds: 30}.Write(t)
	all := everyFormat(t, dir, Options{Stretch: between(4500*time.Millisecond, 12500*time.Millisecond)})

	var run profile.Run
	testenv.Check(json.Unmarshal([]byte(all["json"]), &run))
	testenv.Near(t, "the requests", &run.Throughput.Requests.OK, 8, 0)
	testenv.Near(t, "the peak", run.Total.Memory.RSSPeakBytes, 1<<30, 200<<20)
	for _, format := range []string{"text", "md", "html"} {
		if !strings.Contains(all[format], "requests: 8 ok") || !strings.Contains(all[format], "into the run") {
			t.Errorf("%s is not of the stretch", format)
		}
	}

	times := table(all["csv"])["t_s"]
	first := testenv.Must(strconv.ParseFloat(times[0], 64))
	last := testenv.Must(strconv.ParseFloat(times[len(times)-1], 64))
	testenv.Near(t, "the first sample", &first, 4.5, 0.03)
	testenv.Near(t, "the last sample", &last, 12.5, 0.03)
	if ok := table(all["split"])["ok"]; !slices.Equal(ok, []string{"8"}) {
		t.Errorf("the label has %q requests, want 8", ok)
	}
	if n := strings.Count(all["trace"], `"name":"request"`); n != 8 {
		t.Errorf("the trace has %d requests, want 8", n)
	}

	// A stretch must never be saved in place of the whole run.
	if _, err := os.Stat(filepath.Join(dir, store.RunFile)); err == nil {
		t.Error("the stretch was saved as run.json")
	}
}

func TestAMisspeltAttributeIsRefused(t *testing.T) {
	err := Write(io.Discard, fakerun.Run{Seconds: 2}.Write(t), Options{Format: "text", By: "lable"})
	if err == nil || !strings.Contains(err.Error(), "label") {
		t.Errorf("got %v, want the attributes that there are", err)
	}
}
