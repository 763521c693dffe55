package consumers

import (
	"cmp"
	"context"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"github.com/scope/scope/internal/testkit/testenv"
)

var screenshots = flag.String("screenshots", "", "save a picture of each page in this `folder`")

// A tab fails its test on a console message, a dialog, or a request beyond its page.
type tab struct {
	t   *testing.T
	ctx context.Context
}

func open(t *testing.T, url string, width int64, scheme string) *tab {
	flags := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(testenv.Tool(t, cmp.Or(os.Getenv("SCOPE_TEST_BROWSER"), "chromium"))),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.WSURLReadTimeout(time.Minute))
	ctx, expire := context.WithTimeout(context.Background(), 2*time.Minute)
	ctx, quit := chromedp.NewExecAllocator(ctx, flags...)
	var mu sync.Mutex
	var problems []string
	ctx, closeTab := chromedp.NewContext(ctx, chromedp.WithListener(func(event any) {
		if problem := problemIn(event, url); problem != "" {
			mu.Lock()
			defer mu.Unlock()
			problems = append(problems, problem)
		}
	}))
	t.Cleanup(func() {
		closeTab()
		quit()
		expire()
		mu.Lock()
		defer mu.Unlock()
		for _, problem := range problems {
			t.Error(problem)
		}
	})
	b := &tab{t, ctx}
	b.do(chromedp.EmulateViewport(width, 1000))
	testenv.Must(chromedp.Call(ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}))
	b.do(chromedp.Navigate(url))
	return b
}

func problemIn(event any, url string) string {
	switch e := event.(type) {
	case *runtime.EventExceptionThrown:
		return fmt.Sprintf("%s %+v", e.ExceptionDetails.Text, e.ExceptionDetails.Exception)
	case *runtime.EventConsoleAPICalled:
		return fmt.Sprint("console.", e.Type)
	case *log.EventEntryAdded:
		return e.Entry.Text
	case *page.EventJavascriptDialogOpening:
		return "a dialog opened"
	case *network.EventRequestWillBeSent:
		if e.Request.URL != url && !strings.HasPrefix(e.Request.URL, "data:") {
			return "a request for " + e.Request.URL
		}
	}
	return ""
}

func (b *tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.t.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.t.Fatal(err)
	}
}

func eval[T any](b *tab, script string) T {
	b.t.Helper()
	v, err := chromedp.Run(b.ctx, chromedp.Evaluate[T](script))
	if err != nil {
		b.t.Fatalf("%s: %v", script, err)
	}
	return v
}

// until waits for a script to be true.
func (b *tab) until(script string) {
	b.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !eval[bool](b, script); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			b.t.Fatalf("never true: %s\n%.2000s", script, eval[string](b, "document.body.innerText"))
		}
	}
}

func figure(title string) string {
	return fmt.Sprintf(`[...document.querySelectorAll("figure")].find(f => f.firstChild.textContent == %q)`, title)
}

// mouse acts at a share of the way across the chart of memory.
func (b *tab) mouse(kind input.DispatchMouseEventType, across float64, opts ...chromedp.MouseOption) {
	at := eval[[2]float64](b, fmt.Sprintf(`(o => { o.scrollIntoView({block: "center"}); const r = o.getBoundingClientRect(); return [r.x + r.width * %v, r.y + 20] })(%s.querySelector(".u-over"))`, across, figure("Memory")))
	b.do(chromedp.MouseEvent(kind, at[0], at[1], opts...))
}

func (b *tab) screenshot() {
	if *screenshots != "" {
		picture := testenv.Must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100)))
		testenv.Check(os.WriteFile(filepath.Join(*screenshots, filepath.Base(b.t.Name())+".png"), picture, 0o644))
	}
}
