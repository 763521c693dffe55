package engines

// ollama follows the help of version 0.24. It is tuned through its environment,
// and has no metrics page.
var ollama = &Engine{
	Name:     "Ollama",
	Programs: names(`ollama`),
	Settings: map[Kind][]string{
		Numbers: names(`--keepalive
			OLLAMA_CONTEXT_LENGTH OLLAMA_KEEP_ALIVE OLLAMA_NUM_PARALLEL OLLAMA_MAX_LOADED_MODELS OLLAMA_MAX_QUEUE
			OLLAMA_GPU_OVERHEAD OLLAMA_FLASH_ATTENTION OLLAMA_SCHED_SPREAD`),
		Choice: names(`OLLAMA_KV_CACHE_TYPE OLLAMA_LLM_LIBRARY`),
		Model:  names(`run`),
	},
}
