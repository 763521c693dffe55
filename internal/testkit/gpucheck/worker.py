"""Does the work named on each line of input, and answers with its rounds a second."""
import functools
import sys
import time

import torch

matrix = torch.randn(4096, 4096, device="cuda", dtype=torch.float16)
small = torch.zeros(1 << 23, device="cuda")
held = []


def allocate():
    if not held:
        held.append(torch.empty(4 << 30, device="cuda", dtype=torch.uint8))
    time.sleep(0.1)


def matmul():
    for _ in range(50):
        matrix @ matrix


def tiny():
    small.add_(1)
    sum(range(10000))


def idle():
    time.sleep(0.1)


@functools.cache
def buffer(where):
    if where == "cuda":
        return torch.ones(256 << 20, dtype=torch.uint8, device="cuda")
    return torch.ones(256 << 20, dtype=torch.uint8, pin_memory=where == "pinned")


def copy(to, source):
    return lambda: buffer(to).copy_(buffer(source))


for mode in ("pageable", "pinned"):
    globals()["host_to_device_" + mode] = copy("cuda", mode)
    globals()["device_to_host_" + mode] = copy(mode, "cuda")

for line in sys.stdin:
    name, seconds = line.split()
    start, rounds = time.perf_counter(), 0
    while time.perf_counter() - start < float(seconds):
        globals()[name]()
        torch.cuda.synchronize()
        rounds += 1
    print(rounds / (time.perf_counter() - start), flush=True)
