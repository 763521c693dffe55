package engines

// llamaCpp follows the help and the metrics page of build 9222.
var llamaCpp = &Engine{
	Name: "llama.cpp",
	Programs: names(`llama-server llama-cli llama-completion llama-bench llama-batched-bench
		llama-perplexity llama-embedding`),
	Settings: map[Kind][]string{
		// -p is a count of tokens in llama-bench and a prompt elsewhere. A prompt is
		// not a number, so it stays hidden.
		Numbers: names(`
			-t --threads -tb --threads-batch --threads-http -C --cpu-mask -Cr --cpu-range --cpu-strict --poll --prio
			-c --ctx-size -b --batch-size -ub --ubatch-size -np --parallel -n --predict --n-predict
			-ngl --gpu-layers --n-gpu-layers -ngld --gpu-layers-draft -ncmoe --n-cpu-moe
			-ts --tensor-split -mg --main-gpu -fitt --fit-target -fitc --fit-ctx
			-cram --cache-ram --cache-reuse -ctxcp --ctx-checkpoints --spec-draft-n-max --spec-draft-n-min
			-p --n-prompt --n-gen -pg -d --n-depth -r --repetitions -mmp --mmap -nkvo --no-kv-offload
			LLAMA_ARG_THREADS LLAMA_ARG_CTX_SIZE LLAMA_ARG_N_PARALLEL LLAMA_ARG_N_GPU_LAYERS`),
		Choice: names(`
			-ctk --cache-type-k -ctv --cache-type-v -ctkd --cache-type-k-draft -ctvd --cache-type-v-draft
			-fa --flash-attn -sm --split-mode -dev --device --numa -fit --fit --rope-scaling --spec-type
			LLAMA_ARG_CACHE_TYPE_K LLAMA_ARG_CACHE_TYPE_V LLAMA_ARG_FLASH_ATTN`),
		Model: names(`-hf -hfr --hf-repo -hfd -hfrd --hf-repo-draft`),
	},
	Metrics: map[string]Gauge{
		"llamacpp:kv_cache_usage_ratio": KVCacheUsage, // only older builds have it
		"llamacpp:requests_deferred":    RequestsWaiting,
		"llamacpp:requests_processing":  RequestsRunning,
	},
}
