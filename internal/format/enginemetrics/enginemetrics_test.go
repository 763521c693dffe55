package enginemetrics

import (
	"fmt"
	"strings"
	"testing"
)

// sglangPage writes what SGLang publishes for one data-parallel rank with two
// pipeline stages of two tensor ranks each, and with priorities switched on.
func sglangPage(extraLabels string, low, high int, usage float64) string {
	var page strings.Builder
	for rank := range 4 {
		labels := fmt.Sprintf(`engine_type="unified",model_name="m",moe_ep_rank="%d",pp_rank="%d",tp_rank="%[1]d"%[3]s`, rank%2, rank/2, extraLabels)
		fmt.Fprintf(&page, "sglang:num_running_reqs{%s,priority=\"\"} %d.0\n", labels, low+high)
		fmt.Fprintf(&page, "sglang:num_running_reqs{%s,priority=\"0\"} %d.0\n", labels, low)
		fmt.Fprintf(&page, "sglang:num_running_reqs{%s,priority=\"None\"} %d.0\n", labels, high)
		fmt.Fprintf(&page, "sglang:token_usage{%s,priority=\"\"} %v\n", labels, usage)
	}
	return page.String()
}

var pages = []struct{ name, page, want string }{
	{"vLLM with two engines", `# HELP vllm:kv_cache_usage_perc KV-cache usage.
# TYPE vllm:kv_cache_usage_perc gauge
vllm:kv_cache_usage_perc{engine="0",model_name="a} \"b"} 0.5
vllm:kv_cache_usage_perc{engine="1",model_name="a} \"b"} 9.7e-01 1700000000
vllm:num_requests_waiting{engine="0"} 2.0
vllm:num_requests_waiting{engine="1"} 3.0
vllm:num_requests_waiting_by_reason{engine="1",reason="capacity"} 3.0
`, "[{kv_cache_usage 0.97} {requests_waiting 5}]"},
	{"SGLang's ranks and priorities", sglangPage("", 1, 2, 0.25), "[{kv_cache_usage 0.25} {requests_running 3}]"},
	{
		"SGLang with data parallelism",
		sglangPage(`,dp_rank="0"`, 1, 2, 0.25) + sglangPage(`,dp_rank="1"`, 4, 0, 0.5),
		"[{kv_cache_usage 0.5} {requests_running 7}]",
	},
	{
		"SGLang's router",
		strings.ReplaceAll(sglangPage(`,worker_addr="http://a:1"`, 1, 2, 0.75)+sglangPage(`,worker_addr="http://b:1"`, 1, 1, 0.5), ":", "_"),
		"[{kv_cache_usage 0.75} {requests_running 5}]",
	},
	{"priorities with no total", "sglang:num_queue_reqs{priority=\"1\"} 2\nsglang:num_queue_reqs{priority=\"2\"} 4", "[{requests_waiting 6}]"},
	{"labels in another order", "sglang:num_queue_reqs{a=\"1\",b=\"2\",pp_rank=\"0\"} 2\nsglang:num_queue_reqs{pp_rank=\"1\",b=\"2\",a=\"1\"} 2", "[{requests_waiting 2}]"},
	{"an idle llama.cpp", "llamacpp:requests_processing 0\r\nllamacpp:requests_deferred 0\r\n", "[{requests_running 0} {requests_waiting 0}]"},
	{"TensorRT-LLM", `trtllm_kv_cache_utilization{model_name="m"} 0.1`, "[{kv_cache_usage 0.1}]"},
	{"TGI", "tgi_queue_size 4\ntgi_batch_current_size 8", "[{requests_running 8} {requests_waiting 4}]"},
	{"a byte order mark", "\uFEFFtgi_queue_size{a=\"1\"} 4\ntgi_queue_size{a=\"2\"} 1", "[{requests_waiting 5}]"},
	{"a fault in another metric", "other{ oops\ntgi_queue_size 4", "[{requests_waiting 4}]"},
	{
		"one series that is not a number",
		"vllm:num_requests_running{engine=\"0\"} 1\nvllm:num_requests_running{engine=\"1\"} NaN\nvllm:num_requests_waiting 2",
		"[{requests_waiting 2}]",
	},
}

func TestRead(t *testing.T) {
	for _, c := range pages {
		t.Run(c.name, func(t *testing.T) {
			got, err := Read(strings.NewReader(c.page))
			if err != nil || fmt.Sprint(got) != c.want {
				t.Errorf("got %v, %v; want %s", got, err, c.want)
			}
		})
	}
}

func TestUnusablePagesSayWhy(t *testing.T) {
	for page, want := range map[string]string{
		"":                         "no gauge",
		"<html>Sign in</html>":     "no gauge",
		"tgi_queue_size -1":        "no gauge",
		`tgi_queue_size{a="b} 1`:   "not in Prometheus's text format",
		strings.Repeat("#", 1<<26): "over 32 MiB",
	} {
		if _, err := Read(strings.NewReader(page)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q gave %v, want %s", page, err, want)
		}
	}
}

func FuzzRead(f *testing.F) {
	for _, c := range pages {
		f.Add(c.page)
	}
	f.Fuzz(func(t *testing.T, page string) {
		values, _ := Read(strings.NewReader(page))
		for _, value := range values {
			if !(value.V >= 0) {
				t.Errorf("got %v", value)
			}
		}
	})
}
