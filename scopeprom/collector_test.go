package scopeprom_test

import (
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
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

func TestPrometheusReadsIt(t *testing.T) {
	const odd = "a\"b\\\n} 1"
	var exposed string
	synctest.Test(t, func(t *testing.T) {
		p := scope.Start(t.TempDir(), scope.WithGPUs("none"))
		defer p.Stop()
		defer scope.Phase(odd).End()
		for _, r := range []struct {
			label string
			ttft  time.Duration
			err   error
		}{{"m", 30, nil}, {"m", 300, nil}, {"", 70, nil}, {odd, 7, nil}, {"m", 1, errors.New("no")}} {
			timer := scope.NewTokenTimer()
			timer.SetLabel(r.label)
			time.Sleep(r.ttft * time.Millisecond)
			timer.Token()
			time.Sleep(20 * time.Millisecond)
			timer.Token()
			timer.Fail(r.err)
		}
		registry, w := prometheus.NewPedanticRegistry(), httptest.NewRecorder()
		registry.MustRegister(scopeprom.NewCollector(p))
		promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(w, httptest.NewRequest(http.MethodGet, "/", nil))
		exposed = w.Body.String()
	})

	if problems, err := promlint.New(strings.NewReader(exposed)).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("the linter says %v, %v", problems, err)
	}
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families := must(parser.TextToMetricFamilies(strings.NewReader(exposed)))
	if got := families["scope_phases_total"].GetMetric()[0].GetLabel()[0].GetValue(); got != odd {
		t.Errorf("the group is %q, want %q", got, odd)
	}
	const ttft = "gen_ai_server_time_to_first_token_seconds"
	for _, line := range []string{
		ttft + `_bucket{label="m",le="0.02"} 0`, ttft + `_bucket{label="m",le="0.04"} 1`, ttft + `_bucket{label="m",le="0.5"} 2`, ttft + `_sum{label="m"} 0.33`,
		ttft + `_bucket{label="",le="0.06"} 0`, ttft + `_bucket{label="",le="0.08"} 1`, ttft + `_count{label=""} 1`,
		`scope_inter_token_latency_seconds_bucket{label="m",le="0.025"} 2`,
		`scope_requests_total{label="m",outcome="failed"} 1`, `scope_requests_total{label="",outcome="ok"} 1`, `scope_output_tokens_total 10`,
	} {
		if !strings.Contains(exposed, line+"\n") {
			t.Errorf("%s is missing", line)
		}
	}
	if families["scope_prompt_tokens_total"] != nil || families["scope_gpu_memory_bytes"] != nil {
		t.Errorf("a figure that was not measured has a series:\n%s", exposed)
	}
}

func TestSwitchedOff(t *testing.T) {
	if n := testutil.CollectAndCount(scopeprom.NewCollector(nil)); n != 0 {
		t.Errorf("%d series, want none", n)
	}
}

func TestCountersNeverFall(t *testing.T) {
	p := scope.Start(t.TempDir())
	defer p.Stop()
	registry, last := prometheus.NewRegistry(), map[string]float64{}
	registry.MustRegister(scopeprom.NewCollector(p))
	scrape := func() {
		for _, family := range must(registry.Gather()) {
			first := family.GetMetric()[0]
			v := first.GetCounter().GetValue() + first.GetHistogram().GetSampleSum()
			if v < last[family.GetName()] {
				t.Fatalf("%s fell from %v to %v", family.GetName(), last[family.GetName()], v)
			}
			last[family.GetName()] = v
		}
	}
	for i := range 50 {
		timer := scope.NewTokenTimer()
		timer.SetLabel(strings.Repeat("m", min(i, 1)))
		timer.Add(10)
		scrape()
		timer.Usage(1, 8)
		timer.End()
		scrape()
	}
}
