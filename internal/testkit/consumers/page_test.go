package consumers

import (
	"fmt"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"

	"github.com/scope/scope"
	"github.com/scope/scope/internal/cli/report"
	"github.com/scope/scope/internal/store"
	"github.com/scope/scope/internal/testkit/fakerun"
	"github.com/scope/scope/internal/testkit/testenv"
	"github.com/scope/scope/scopehttp"
)

func pageOf(t *testing.T, r fakerun.Run) (url string, size int64) {
	dir := r.Write(t)
	testenv.Must(report.Open(dir, func(string) {}))
	path := filepath.Join(dir, store.PageFile)
	return "file://" + path, testenv.Must(os.Stat(path)).Size()
}

// drawn lists the charts whose canvases hold colour, which axes and grids lack.
const drawn = `[...document.querySelectorAll("figure")].filter(f => {
	const c = f.querySelector("canvas"), p = c.getContext("2d").getImageData(0, 0, c.width, c.height).data.slice();
	let coloured = 0;
	for (let i = 0; i < p.length; i += 4) coloured += p[i+3] > 100 && Math.max(p[i], p[i+1], p[i+2]) - Math.min(p[i], p[i+1], p[i+2]) > 80;
	return coloured > 20;
}).map(f => f.firstChild.textContent.replace(", log scale", ""))`

func TestPages(t *testing.T) {
	host := []string{"Phases", "Memory", "CPU, in cores", "Disk"}
	tokens := append([]string{"Tokens a second", "Time to the first token (TTFT)"}, host...)
	cards := append([]string{"GPU memory", "GPU utilization", "GPU clock", "Gauge demo"}, host...)
	for name, c := range map[string]struct {
		run    fakerun.Run
		width  int64
		scheme string
		charts []string
		text   string
	}{
		"phone":     {fakerun.Run{Seconds: 12}, 375, "dark", tokens, "stall of 400 ms"},
		"no-tokens": {fakerun.Run{Seconds: 12, NoTokens: true}, 1200, "light", host, "demo: limited by the CPU"},
		"8-cards":   {fakerun.Run{Seconds: 60, Cards: 8}, 1200, "dark", cards, "7 Fake H100"},
		"groups":    {fakerun.Run{Seconds: 600, Groups: 500}, 1200, "light", tokens, "group-499"},
		"killed":    {fakerun.Run{Seconds: 12, Killed: true}, 1200, "light", tokens, "open: group-1"},
		"names":     {fakerun.Run{Seconds: 12, Name: fakerun.Nasty}, 375, "light", tokens, "</script><img src=x onerror=alert(1)>"},
		// The page's size does not depend on the rate, and the test's time does.
		"day": {fakerun.Run{Seconds: 86400, Hz: 2, Cards: 8}, 1200, "light", cards, "24.0 h"},
	} {
		t.Run(name, func(t *testing.T) {
			url, size := pageOf(t, c.run)
			b := open(t, url, c.width, c.scheme)
			t.Logf("%d bytes, loaded in %.0f ms", size, eval[float64](b, `performance.getEntriesByType("navigation")[0].loadEventStart`))
			b.screenshot()
			got := eval[[]string](b, drawn)
			if size > 3e6 || slices.ContainsFunc(c.charts, func(title string) bool { return !slices.Contains(got, title) }) {
				t.Errorf("%d bytes with %q, want under 3 MB with %q", size, got, c.charts)
			}
			for _, want := range []string{c.text, "peak 3 GiB"} {
				if text := strings.Join(strings.Fields(eval[string](b, "document.body.innerText")), " "); !strings.Contains(text, want) {
					t.Errorf("%q is not in %.3000s", want, text)
				}
			}
			b.until(`document.documentElement.scrollWidth <= innerWidth && !document.querySelector("img")`)
			b.until(fmt.Sprintf(`(getComputedStyle(document.body).backgroundColor == "rgb(255, 255, 255)") == %t`, c.scheme == "light"))
		})
	}
}

func TestHoverAndZoom(t *testing.T) {
	url, _ := pageOf(t, fakerun.Run{Seconds: 20})
	b := open(t, url, 1200, "light")
	timeAt := func(across, want float64) {
		t.Helper()
		b.mouse(input.DispatchMouseEventTypeMouseMoved, across)
		b.until(fmt.Sprintf(`Math.abs(parseFloat(%s.querySelector(".u-value").textContent) - %v) < 0.1`, figure("Disk"), want))
	}
	timeAt(0.525, 10.5)
	b.until(figure("CPU, in cores") + `.querySelectorAll(".u-value")[1].textContent == "1.9"`)
	b.until(figure("Phases") + `.querySelectorAll(".u-value")[1].textContent.match(/^stall of 400 ms.*; demo, 1.00 s/) != null`)

	b.mouse(input.DispatchMouseEventTypeMouseMoved, 0.25)
	b.mouse(input.DispatchMouseEventTypeMousePressed, 0.25, chromedp.ButtonLeft, chromedp.ClickCount(1))
	b.mouse(input.DispatchMouseEventTypeMouseMoved, 0.5, chromedp.ButtonLeft)
	b.mouse(input.DispatchMouseEventTypeMouseReleased, 0.5, chromedp.ButtonLeft, chromedp.ClickCount(1))
	timeAt(0.2, 6)

	eval[bool](b, `document.querySelector('[title="later"]').click(), true`)
	timeAt(0.4, 9.5)
	b.mouse(input.DispatchMouseEventTypeMousePressed, 0.4, chromedp.ButtonLeft, chromedp.ClickCount(2))
	b.mouse(input.DispatchMouseEventTypeMouseReleased, 0.4, chromedp.ButtonLeft, chromedp.ClickCount(2))
	timeAt(0.1, 2)
}

func TestLivePage(t *testing.T) {
	p := scope.Start(t.TempDir())
	defer p.Stop()
	defer scope.Phase("early").End()
	server := httptest.NewServer(scopehttp.Debug(p))
	t.Cleanup(server.Close)
	b := open(t, server.URL+"/debug/scope/", 1200, "light")
	defer scope.Phase("late").End()
	b.until(`document.querySelector("header").innerText.includes("open: early, late")`)
	if got := eval[[]string](b, drawn); !slices.Contains(got, "Memory") {
		t.Errorf("the charts are %q", got)
	}
	p.Stop()
	b.until(`document.querySelector("h1").innerText.startsWith("run: ok")`)
	b.mouse(input.DispatchMouseEventTypeMouseMoved, 0.5)
	b.until(figure("Phases") + `.innerText.includes("early, ")`)
	b.screenshot()
}
