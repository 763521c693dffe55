"""Profiles a Transformers model: scope run -o out -- python3 python/example.py [MODEL]

With no MODEL it makes a small one with random weights, and needs no download.
"""

import sys
import time

import scope
import torch
import transformers

PROMPT_TOKENS = 256
OUTPUT_TOKENS = 64


def load() -> torch.nn.Module:
    model: torch.nn.Module
    if len(sys.argv) > 1:
        model = transformers.AutoModelForCausalLM.from_pretrained(sys.argv[1])
    else:
        config = transformers.LlamaConfig(
            hidden_size=512, intermediate_size=2048, num_hidden_layers=12, num_attention_heads=8, vocab_size=4096
        )
        model = transformers.LlamaForCausalLM(config)
    return model


def generate(model: torch.nn.Module) -> None:
    """Runs one request, and prints its rates by a stopwatch, to compare with scope's."""
    later_tokens = OUTPUT_TOKENS - 1  # Prefill makes the first.
    with scope.TokenTimer(prompt_tokens=PROMPT_TOKENS) as timer:
        start = time.perf_counter()
        with scope.phase("prefill", tokens=PROMPT_TOKENS):
            out = model(torch.arange(PROMPT_TOKENS)[None], use_cache=True)
        timer.token()
        first = time.perf_counter()
        with scope.phase("decode", tokens=later_tokens):
            for _ in range(later_tokens):
                out = model(out.logits[:, -1:].argmax(-1), past_key_values=out.past_key_values)
                timer.token()
        end = time.perf_counter()

    print(f"prefill {PROMPT_TOKENS / (first - start):.2f} tokens/s, decode {later_tokens / (end - first):.2f} tokens/s")


if __name__ == "__main__":
    with scope.phase("load"):
        loaded = load()
    with torch.inference_mode():
        generate(loaded)
