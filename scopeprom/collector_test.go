package scopeprom_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"

	"github.com/scope/scope"
	"github.com/scope/scope/scopeprom"
)

func ExampleNewCollector() {
	dir, _ := os.MkdirTemp("", "scope")
	defer os.RemoveAll(dir)
	p := scope.Start(dir)
	defer p.Stop()

	registry := prometheus.NewRegistry()
	registry.MustRegister(scopeprom.NewCollector(p))

	scope.Phase("load").End()
	fmt.Println(testutil.GatherAndCount(registry, "scope_phases_total"))
	// Output: 1 <nil>
}

func ExampleNewCollectorBy() {
	dir, _ := os.MkdirTemp("", "scope")
	defer os.RemoveAll(dir)
	p := scope.Start(dir)
	defer p.Stop()

	collector, err := scopeprom.NewCollectorBy(p, "tenant")
	if err != nil {
		log.Print(err)
		return
	}
	timer := scope.NewTokenTimer()
	timer.SetAttr("tenant", "acme")
	timer.Fail(context.DeadlineExceeded)

	text, _ := testutil.CollectAndFormat(collector, expfmt.TypeTextPlain, "scope_request_errors_total")
	fmt.Printf("%s", text)
	// Output:
	// # HELP scope_request_errors_total Failed requests, by HTTP status or kind of error.
	// # TYPE scope_request_errors_total counter
	// scope_request_errors_total{kind="timeout",label="",tenant="acme"} 1
}

const ttft = "gen_ai_server_time_to_first_token_seconds"

// expose returns the page that Prometheus would fetch.
func expose(c prometheus.Collector) string {
	registry := prometheus.NewPedanticRegistry()
	registry.MustRegister(c)
	w := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
	return w.Body.String()
}

func hasLines(t *testing.T, exposed string, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if !strings.Contains(exposed, line+"\n") {
			t.Errorf("%s is missing", line)
		}
	}
}

// withProfile runs f on a fake clock.
func withProfile(t *testing.T, f func(*testing.T, *scope.Profile)) {
	synctest.Test(t, func(t *testing.T) {
		p := scope.Start(t.TempDir(), scope.WithGPUs("none"), scope.WithRates(0.1, 0.1))
		defer p.Stop()
		f(t, p)
	})
}

// bothWays exposes some requests through a collector that is made before them, and
// through one that is made after them.
func bothWays(t *testing.T, requests func(), check func(t *testing.T, exposed string)) {
	var early, late string
	withProfile(t, func(_ *testing.T, p *scope.Profile) {
		c := scopeprom.NewCollector(p)
		requests()
		early = expose(c)
		late = expose(scopeprom.NewCollector(p))
	})
	t.Run("made before", func(t *testing.T) { check(t, early) })
	t.Run("made after", func(t *testing.T) { check(t, late) })
}

// request has two tokens, 20 ms apart.
func request(label string, ttft time.Duration, err error, attrs ...string) {
	timer := scope.NewTokenTimer()
	timer.SetLabel(label)
	for pair := range slices.Chunk(attrs, 2) {
		timer.SetAttr(pair[0], pair[1])
	}
	time.Sleep(ttft)
	timer.Token()
	time.Sleep(20 * time.Millisecond)
	timer.Token()
	timer.Fail(err)
}

func TestPrometheusReadsIt(t *testing.T) {
	const odd = "a\"b\\\n} 1"
	const ms = time.Millisecond
	bothWays(t, func() {
		defer scope.Phase(odd).End()
		request("m", 30*ms, nil)
		request("m", 300*ms, nil)
		request("", 70*ms, nil)
		request(odd, 7*ms, nil)
		request("m", ms, errors.New("no"))
		request("m", 980*ms, context.DeadlineExceeded)
		request("", 480*ms, context.Canceled)
	}, func(t *testing.T, exposed string) {
		if problems, err := promlint.New(strings.NewReader(exposed)).Lint(); err != nil || len(problems) > 0 {
			t.Errorf("the linter says %v, %v", problems, err)
		}
		parser := expfmt.NewTextParser(model.LegacyValidation)
		families := must(parser.TextToMetricFamilies(strings.NewReader(exposed)))
		if got := families["scope_phases_total"].GetMetric()[0].GetLabel()[0].GetValue(); got != odd {
			t.Errorf("the group is %q, want %q", got, odd)
		}
		hasLines(t, exposed,
			ttft+`_bucket{label="m",le="0.02"} 0`, ttft+`_bucket{label="m",le="0.04"} 1`, ttft+`_bucket{label="m",le="0.5"} 2`,
			ttft+`_sum{label="m"} 0.33`,
			ttft+`_bucket{label="",le="0.06"} 0`, ttft+`_bucket{label="",le="0.08"} 1`, ttft+`_count{label=""} 1`,
			`scope_inter_token_latency_seconds_bucket{label="m",le="0.025"} 2`,
			`scope_requests_total{label="m",outcome="failed"} 2`, `scope_requests_total{label="",outcome="ok"} 1`,
			`scope_requests_total{label="",outcome="failed"} 0`,
			`scope_request_errors_total{kind="error",label="m"} 1`, `scope_request_errors_total{kind="timeout",label="m"} 1`,
			`scope_abandoned_wait_seconds_sum{label="m"} 1`, `scope_abandoned_wait_seconds_sum{label=""} 0.5`,
			`scope_output_tokens_total 14`, `scope_request_output_tokens_total{label="m"} 8`, `scope_request_output_tokens_total{label=""} 4`)
		for _, name := range []string{"scope_prompt_tokens_total", "scope_gpu_memory_bytes", "scope_request_cached_tokens_total"} {
			if families[name] != nil {
				t.Errorf("%s was not measured, and has a series", name)
			}
		}
	})
}

func TestALabelNearABoundLeavesTheOthersAlone(t *testing.T) {
	bothWays(t, func() {
		request("m", 99900*time.Microsecond, nil)
		request("", 300*time.Millisecond, nil)
	}, func(t *testing.T, exposed string) {
		hasLines(t, exposed, ttft+`_bucket{label="m",le="0.1"} 1`, ttft+`_bucket{label="",le="0.1"} 0`, ttft+`_bucket{label="",le="0.5"} 1`)
	})
}

func TestBucketsAreExact(t *testing.T) {
	withProfile(t, func(t *testing.T, p *scope.Profile) {
		c := scopeprom.NewCollector(p)
		for _, off := range []time.Duration{-1, 0, 1} {
			request("", 100*time.Millisecond+off, nil)
		}
		hasLines(t, expose(c), ttft+`_bucket{label="",le="0.1"} 2`, ttft+`_bucket{label="",le="0.25"} 3`)
	})
}

func TestTokensOfEachKind(t *testing.T) {
	bothWays(t, func() {
		for _, label := range []string{"hit", "miss"} {
			timer := scope.NewTokenTimer()
			timer.SetLabel(label)
			timer.Reasoning(3)
			timer.Add(2)
			timer.Usage(100, 5)
			timer.Cached(map[string]int{"hit": 80}[label])
			timer.End()
		}
		parent := scope.NewTokenTimer()
		scope.NewTokenTimer(scope.Upstream(parent)).Fail(errors.New("an upstream call is no request"))
		parent.End()
	}, func(t *testing.T, exposed string) {
		hasLines(t, exposed,
			`scope_request_prompt_tokens_total{label="hit"} 100`, `scope_request_reasoning_tokens_total{label="hit"} 3`,
			`scope_request_cached_tokens_total{label="hit"} 80`, `scope_request_cached_tokens_total{label="miss"} 0`,
			`scope_requests_total{label="",outcome="failed"} 0`)
	})
}

func TestALateHeavyTenantGetsItsOwnSeries(t *testing.T) {
	withProfile(t, func(t *testing.T, p *scope.Profile) {
		c := must(scopeprom.NewCollectorBy(p, "tenant", "http.route"))
		for i := range 400 {
			request("m", 0, nil, "tenant", fmt.Sprint("small-", i), "http.route", "/chat")
		}
		for range 100 {
			request("m", 0, nil, "tenant", "large", "http.route", "/chat")
		}
		// It proves heavy at its 20th request. The other attributes stay as they are.
		hasLines(t, expose(c),
			`scope_requests_total{http_route="/chat",label="m",outcome="ok",tenant="large"} 81`,
			`scope_requests_total{http_route="/chat",label="m",outcome="ok",tenant="small-63"} 1`,
			`scope_requests_total{http_route="/chat",label="m",outcome="ok",tenant="(other)"} 355`)
	})
}

func TestSeriesAreBounded(t *testing.T) {
	withProfile(t, func(t *testing.T, p *scope.Profile) {
		c := must(scopeprom.NewCollectorBy(p, "a", "b"))
		// Each combination is heavy for a while.
		for i := range 900 {
			for range 40 {
				timer := scope.NewTokenTimer()
				timer.SetAttr("a", fmt.Sprint(i%30))
				timer.SetAttr("b", fmt.Sprint(i/30))
				timer.End()
			}
		}
		const outcomes = 5
		if n := testutil.CollectAndCount(c, "scope_requests_total"); n != (512+1)*outcomes {
			t.Errorf("%d series, want those of 512 combinations and of the rest", n)
		}
	})
}

func TestKeysThatCannotBeLabels(t *testing.T) {
	for _, keys := range [][]string{{""}, {"le"}, {"outcome"}, {"1st"}, {"__name__"}, {"a.b", "a-b"}, strings.Split("abcdefghi", "")} {
		if _, err := scopeprom.NewCollectorBy(nil, keys...); err == nil {
			t.Errorf("%q was accepted", keys)
		}
	}
}

func TestSwitchedOff(t *testing.T) {
	if n := testutil.CollectAndCount(scopeprom.NewCollector(nil)); n != 0 {
		t.Errorf("%d series, want none", n)
	}
}

// What a collector adds to each request is the difference between these two.
func BenchmarkRequest(b *testing.B) {
	for _, collectors := range []int{0, 1} {
		b.Run(fmt.Sprint("collectors=", collectors), func(b *testing.B) {
			p := scope.Start(b.TempDir(), scope.WithGPUs("none"))
			defer p.Stop()
			for range collectors {
				must(scopeprom.NewCollectorBy(p, "tenant"))
			}
			for b.Loop() {
				timer := scope.NewTokenTimer()
				timer.SetAttr("tenant", "acme")
				for range 10 {
					timer.Token()
				}
				timer.End()
			}
		})
	}
}
