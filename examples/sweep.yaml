# What fits in 1 GiB, and how fast is it? With llama-server on PATH and a model.gguf here:
#
#   scope sweep sweep.yaml -o out
grid:
  context: [2048, 16384, 65536, 131072]
  streams: [1, 4]
command: [llama-server, -m, model.gguf, -c, "{context}", -np, "{streams}", --port, "{port}"]
memory_limit: 1GiB
load: {concurrency: "{streams}", prompt_tokens: 16, output_tokens: 16}
window: {measure: 8}
