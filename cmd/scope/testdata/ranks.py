"""Two unequal ranks, which report their own peak memory and CPU time."""

import resource
import sys
import time

import torch
import torch.distributed as dist

dist.init_process_group("gloo")
rank = dist.get_rank()
held = b"x" * (rank * 200 << 20)
busy_until = time.process_time() + rank * 1.5
while time.process_time() < busy_until:
    pass
dist.all_reduce(torch.ones(1))
time.sleep(1)  # long enough for a sample of each process
peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10
sys.stdout.write(f"rank {rank}: {peak} bytes, {time.process_time()} s\n")
dist.destroy_process_group()
