package consumers

import (
	"bytes"
	"html"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"

	"github.com/scope/scope/internal/cli/report"
	"github.com/scope/scope/internal/testkit/fakerun"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/internal/text"
)

func export(t *testing.T, r fakerun.Run, format string) string {
	var out strings.Builder
	testenv.Check(report.Write(&out, r.Write(t), report.Options{Format: format}))
	return out.String()
}

func TestBenchstatReadsIt(t *testing.T) {
	runs := func(seconds int) string {
		return strings.Repeat(export(t, fakerun.Run{Seconds: seconds, Cards: 1, Name: fakerun.Nasty}, "benchstat"), 6)
	}
	dir := testenv.Tree(t.TempDir(), map[string]string{"old": runs(4), "new": runs(6)})
	out, err := exec.Command("go", "tool", "benchstat", dir+"/old", dir+"/new").CombinedOutput()
	for _, want := range []string{`Run/group=total-1 +4.000 ± 0% +6.000 ± 0% +\+50.00%`, `total-1 +45.00 ± 0%`, `total-1 +120.0m ± 0%`, `total-1 +3.000Gi`, `group=%3D1%2B1`} {
		if err != nil || !regexp.MustCompile(want).Match(out) {
			t.Fatalf("%v; want %s in\n%s", err, want, out)
		}
	}
}

func TestMarkdownShowsNamesAsText(t *testing.T) {
	ours := strings.Fields("h3 p ul li strong table thead tbody tr th td")
	for _, name := range []string{fakerun.Nasty, "1. a", "- a", "_a_ ~~b~~ www.example.com a@example.com", `\|&amp; ![i](x)`, "**"} {
		var page bytes.Buffer
		testenv.Check(goldmark.New(goldmark.WithExtensions(extension.GFM)).Convert([]byte(export(t, fakerun.Run{Seconds: 4, Name: name}, "md")), &page))
		for _, tag := range regexp.MustCompile(`<([^/][^ >]*)`).FindAllStringSubmatch(page.String(), -1) {
			if !slices.Contains(ours, tag[1]) {
				t.Errorf("%q made a <%s>", name, tag[1])
			}
		}
		shown := strings.ReplaceAll(html.UnescapeString(page.String()), "\u2060", "")
		for _, place := range []string{"<h3>%s: ok", "<strong>%s: limited", "<td>%s</td>", "<li>%s: could not"} {
			if want := strings.Replace(place, "%s", text.Printable(name), 1); !strings.Contains(shown, want) {
				t.Errorf("%s is not in\n%s", want, shown)
			}
		}
	}
}
