package engines

// tgi is Hugging Face's Text Generation Inference. It has no figure for its KV cache.
var tgi = &Engine{
	Name:     "TGI",
	Programs: names(`text-generation-launcher`),
	Settings: map[Kind][]string{
		Numbers: names(`--max-concurrent-requests --max-input-tokens --max-total-tokens --max-batch-size
			--max-batch-prefill-tokens --max-batch-total-tokens --cuda-memory-fraction --num-shard`),
		Choice: names(`--dtype --kv-cache-dtype --quantize`),
		Model:  names(`--model-id`),
	},
	Metrics: map[string]Gauge{
		"tgi_queue_size":         RequestsWaiting,
		"tgi_batch_current_size": RequestsRunning,
	},
}
