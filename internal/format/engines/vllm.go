package engines

// vllm follows the source of version 0.35. Its series differ by model and by
// data-parallel engine, so they all add up.
var vllm = &Engine{
	Name:     "vLLM",
	Programs: names(`vllm vllm.entrypoints.openai.api_server vllm.entrypoints.cli.main`),
	Settings: map[Kind][]string{
		Numbers: names(`
			--max-model-len --max-num-seqs --max-num-batched-tokens --long-prefill-token-threshold
			--gpu-memory-utilization --kv-cache-memory-bytes --num-gpu-blocks-override --block-size
			--cpu-offload-gb --kv-offloading-size --max-cudagraph-capture-size --api-server-count
			-tp --tensor-parallel-size -pp --pipeline-parallel-size -dp --data-parallel-size`),
		Choice: names(`
			--dtype --kv-cache-dtype -q --quantization --load-format --attention-backend
			--distributed-executor-backend --scheduling-policy --performance-mode --runner`),
		Model: names(`serve --model`),
	},
	Metrics: map[string]Gauge{
		"vllm:kv_cache_usage_perc":  KVCacheUsage,
		"vllm:gpu_cache_usage_perc": KVCacheUsage, // its name in older versions
		"vllm:num_requests_waiting": RequestsWaiting,
		"vllm:num_requests_running": RequestsRunning,
	},
}
