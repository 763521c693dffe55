"""Prints the share of a core that psutil takes to read what loops.go has gopsutil read."""

import sys
import time

import psutil

process = psutil.Process()
before, start, tick = time.process_time(), time.monotonic(), 0
while time.monotonic() - start < float(sys.argv[1]):
    with process.oneshot():
        process.memory_info(), process.cpu_times(), process.io_counters(), process.num_ctx_switches()
        if tick % 25 == 0:
            process.num_threads(), psutil.virtual_memory(), psutil.cpu_times(True)
            psutil.getloadavg(), psutil.disk_io_counters(True), psutil.net_io_counters(True)
    tick += 1
    time.sleep(max(start + tick / 50 - time.monotonic(), 0))
print((time.process_time() - before) / (time.monotonic() - start))
