package procprofile

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/mask"
	"github.com/scope/scope/internal/series"
	"github.com/scope/scope/internal/session"
	"github.com/scope/scope/profile"
)

const (
	scrapeEvery = 500 * time.Millisecond
	maxMetrics  = 8 << 20
	kvCache     = "kv_cache_usage"
)

// engineGauges gives scope's name for each engine's metric.
var engineGauges = map[string]string{
	"vllm:kv_cache_usage_perc": kvCache, "vllm:gpu_cache_usage_perc": kvCache,
	"sglang:token_usage": kvCache, "llamacpp:kv_cache_usage_ratio": kvCache,
	"vllm:num_requests_waiting": "requests_waiting", "sglang:num_queue_reqs": "requests_waiting", "llamacpp:requests_deferred": "requests_waiting",
	"vllm:num_requests_running": "requests_running", "sglang:num_running_reqs": "requests_running", "llamacpp:requests_processing": "requests_running",
}

func checkMetricsURL(s string) error {
	if u, err := url.Parse(s); err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" {
		return fmt.Errorf("--metrics %q: want a URL such as http://127.0.0.1:8000/metrics", mask.Text(s))
	}
	return nil
}

// scrape reads an engine's gauges until stop is called. A server that is still
// starting does not answer, so only one that never does gets a note.
func scrape(s *session.Session, address string) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	done := guard.Go("reading the engine's metrics", s.Note, func() {
		answered, why := false, context.Canceled
		for ctx.Err() == nil {
			from := time.Now()
			values, err := fetchGauges(ctx, address)
			if s.Recorder.Sample(series.GaugeSource, from, values); err == nil {
				answered = true
			} else if ctx.Err() == nil {
				why = err
			}
			guard.Wait(scrapeEvery, ctx.Done())
		}
		if !answered {
			s.Note("the engine's metrics were not read: " + mask.Error(why))
		}
	})
	return func() {
		cancel()
		<-done
	}
}

func fetchGauges(ctx context.Context, address string) (profile.Values, error) {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return nil, err
	}
	resp, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("HTTP %d", resp.StatusCode)
	}
	return parseGauges(io.LimitReader(resp.Body, maxMetrics))
}

// parseGauges reads Prometheus's text format. Over labels, it takes the fullest
// cache and the sum of requests.
func parseGauges(r io.Reader) (values profile.Values, err error) {
	lines := bufio.NewScanner(r)
	for lines.Scan() {
		line := strings.TrimSpace(lines.Text())
		end := strings.IndexAny(line, "{ \t")
		if end < 0 {
			continue
		}
		name, known := engineGauges[line[:end]]
		fields := strings.Fields(line[max(end, strings.LastIndexByte(line, '}')+1):])
		if !known || len(fields) == 0 {
			continue
		}
		v, err := strconv.ParseFloat(fields[0], 64)
		if err != nil || !(v >= 0 && v < 1e15) {
			continue
		}
		switch i := slices.IndexFunc(values, func(v profile.Value) bool { return v.Name == name }); {
		case i < 0:
			values = append(values, profile.Value{Name: name, V: v})
		case name == kvCache:
			values[i].V = max(values[i].V, v)
		default:
			values[i].V += v
		}
	}
	if err := lines.Err(); err != nil {
		return nil, err
	}
	if values == nil {
		return nil, errors.New("they hold no gauge of vLLM, SGLang or llama.cpp")
	}
	return values, nil
}
