package engines

// tensorRTLLM serves its metrics at /prometheus/metrics.
var tensorRTLLM = &Engine{
	Name:     "TensorRT-LLM",
	Programs: names(`trtllm-serve`),
	Settings: map[Kind][]string{
		Numbers: names(`--max-batch-size --max-num-tokens --max-seq-len --kv-cache-free-gpu-memory-fraction
			--tp-size --pp-size --ep-size`),
		Choice: names(`--backend`),
		Model:  names(`serve`),
	},
	Metrics: map[string]Gauge{
		"trtllm_kv_cache_utilization": KVCacheUsage,
		"trtllm_num_requests_waiting": RequestsWaiting,
		"trtllm_num_requests_running": RequestsRunning,
	},
}
