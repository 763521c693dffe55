package engines

// sglang follows the source of version 1.0.1.
var sglang = &Engine{
	Name:     "SGLang",
	Programs: names(`sglang sglang.launch_server sglang_router.launch_server`),
	Settings: map[Kind][]string{
		Numbers: names(`
			--context-length --max-running-requests --max-total-tokens --max-prefill-tokens --chunked-prefill-size
			--mem-fraction-static --page-size --cpu-offload-gb --schedule-conservativeness
			--speculative-num-steps --speculative-num-draft-tokens
			--tp-size --tensor-parallel-size --pp-size --dp-size --data-parallel-size --ep-size`),
		Choice: names(`
			--dtype --kv-cache-dtype --quantization --load-format --schedule-policy --speculative-algorithm
			--attention-backend --prefill-attention-backend --decode-attention-backend --sampling-backend
			--moe-runner-backend --disaggregation-mode`),
		Model: names(`--model-path --model`),
	},
	Metrics: map[string]Gauge{
		"sglang:token_usage":      KVCacheUsage,
		"sglang:num_queue_reqs":   RequestsWaiting,
		"sglang:num_running_reqs": RequestsRunning,
	},
	// These ranks all work on the same requests. Only dp_rank, and the router's
	// worker_addr, tell apart schedulers with requests of their own.
	CopyLabels: names(`tp_rank pp_rank moe_ep_rank`),
	PartLabel:  "priority",
}
