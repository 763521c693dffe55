grid: {streams: [2]}
command: [sh, -c, "exec fakeserver -port {port}"]
env: {MODE: fast}
memory_limit: 1GiB
load: {concurrency: "{streams}", output_tokens: 4}
