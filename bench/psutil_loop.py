"""Prints the share of a core that psutil takes to read what loops.go has gopsutil read.

Its argument is how many seconds to run.
"""

import sys
import time

import psutil

HZ = 50
SLOW_EVERY = 25


def sample(process: psutil.Process, tick: int) -> None:
    with process.oneshot():
        process.memory_info()
        process.cpu_times()
        process.io_counters()
        process.num_ctx_switches()
        if tick % SLOW_EVERY == 0:
            process.num_threads()
            psutil.virtual_memory()
            psutil.cpu_times(percpu=True)
            psutil.getloadavg()
            psutil.disk_io_counters(perdisk=True)
            psutil.net_io_counters(pernic=True)


def main(seconds: float) -> None:
    process = psutil.Process()
    cpu_before = time.process_time()
    start = time.monotonic()
    tick = 0
    while time.monotonic() - start < seconds:
        sample(process, tick)
        tick += 1
        time.sleep(max(start + tick / HZ - time.monotonic(), 0))
    print((time.process_time() - cpu_before) / (time.monotonic() - start))


if __name__ == "__main__":
    main(float(sys.argv[1]))
