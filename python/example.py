"""Profiles a Transformers model: scope run -o out -- python3 python/example.py [MODEL]

With no MODEL it makes a small one with random weights, and needs no download.
"""
import sys
import time

import torch
import transformers

import scope

PROMPT, OUTPUT = 256, 64

with scope.phase("load"):
    if len(sys.argv) > 1:
        model = transformers.AutoModelForCausalLM.from_pretrained(sys.argv[1])
    else:
        model = transformers.LlamaForCausalLM(transformers.LlamaConfig(
            hidden_size=512, intermediate_size=2048, num_hidden_layers=12, num_attention_heads=8, vocab_size=4096))

with torch.inference_mode(), scope.TokenTimer(prompt_tokens=PROMPT) as timer:
    start = time.perf_counter()
    with scope.phase("prefill", tokens=PROMPT):
        out = model(torch.arange(PROMPT)[None], use_cache=True)
    timer.token()
    first = time.perf_counter()
    with scope.phase("decode", tokens=OUTPUT - 1):
        for _ in range(OUTPUT - 1):
            out = model(out.logits[:, -1:].argmax(-1), past_key_values=out.past_key_values)
            timer.token()
    end = time.perf_counter()

print(f"prefill {PROMPT / (first - start):.2f} tokens/s, decode {(OUTPUT - 1) / (end - first):.2f} tokens/s")
