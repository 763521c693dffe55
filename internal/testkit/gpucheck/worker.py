"""Loads a card with known work.

Each line of input names a job and a number of seconds. The worker repeats the
job for that long, and answers with its rounds a second.
"""

import functools
import sys
import time
from collections.abc import Callable

import torch

COPY_BYTES = 256 << 20

matrix = torch.randn(4096, 4096, device="cuda", dtype=torch.float16)
small = torch.zeros(1 << 23, device="cuda")
held: list[torch.Tensor] = []


def idle() -> None:
    time.sleep(0.1)


def allocate() -> None:
    """Takes 4 GiB the first time, and keeps it."""
    if not held:
        held.append(torch.empty(4 << 30, device="cuda", dtype=torch.uint8))
    idle()


def matmul() -> None:
    """Keeps the card busy."""
    for _ in range(50):
        torch.mm(matrix, matrix)


def tiny() -> None:
    """Gives the card a moment's work between longer work on the host."""
    small.add_(1)
    sum(range(10000))


@functools.cache
def buffer(where: str) -> torch.Tensor:
    if where == "cuda":
        return torch.ones(COPY_BYTES, dtype=torch.uint8, device="cuda")
    return torch.ones(COPY_BYTES, dtype=torch.uint8, pin_memory=where == "pinned")


def copy(source: str, to: str) -> None:
    buffer(to).copy_(buffer(source))


JOBS: dict[str, Callable[[], None]] = {
    "idle": idle,
    "allocate": allocate,
    "matmul": matmul,
    "tiny": tiny,
    "host_to_device_pageable": lambda: copy("pageable", "cuda"),
    "host_to_device_pinned": lambda: copy("pinned", "cuda"),
    "device_to_host_pageable": lambda: copy("cuda", "pageable"),
    "device_to_host_pinned": lambda: copy("cuda", "pinned"),
}


def repeat(job: Callable[[], None], seconds: float) -> float:
    start = time.perf_counter()
    rounds = 0
    while time.perf_counter() - start < seconds:
        job()
        torch.cuda.synchronize()  # A call can return before the card has done the work.
        rounds += 1
    return rounds / (time.perf_counter() - start)


for line in sys.stdin:
    name, seconds = line.split()
    print(repeat(JOBS[name], float(seconds)), flush=True)
