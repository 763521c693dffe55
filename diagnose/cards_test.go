package diagnose

import "testing"

// A CPU loop on one core, beside a card that is 7% busy and whose memory stays level.
const besideACard = oneCard + `T.gpus.0.memory_rise_bytes=0 G.gpus.0.utilization_mean=0.07 `

const (
	emptyList = `T.gpus.0.other_processes_peak=0 T.gpus.0.own_processes_peak=0 `
	inUse     = `devices.0.in_use=true `
	named     = `devices.0.chosen=true `
	listed    = `T.gpus.0.other_processes_peak=0 T.gpus.0.own_processes_peak=1 `
)

func TestWhoseCardItIs(t *testing.T) {
	const (
		cpuLoop = "cpu_one_thread"
		waits   = "gpu_waits_for_host"
		busy    = `G.gpus.0.utilization_mean=0.95 `
	)
	for _, c := range []struct{ name, changes, verdict string }{
		{"a desktop, with a list of processes", emptyList + inUse, cpuLoop},
		{"a desktop that was idle at the start", emptyList, cpuLoop},
		{"a desktop, with no list", inUse, cpuLoop},
		{"a named desktop, with a list", emptyList + inUse + named, cpuLoop},
		{"a named desktop that was idle at the start", emptyList + named, cpuLoop},
		{"a named desktop, with no list", inUse + named, cpuLoop},
		{"a browser that takes 300 MB", inUse + `T.gpus.0.memory_rise_bytes=300000000`, cpuLoop},
		{"a game that takes 4 GB", emptyList + busy + `T.gpus.0.graphics_processes_peak=2 T.gpus.0.memory_rise_bytes=4000000000`, cpuLoop},
		{"a video on a named card, with a list", emptyList + inUse + named + busy + `T.gpus.0.graphics_processes_peak=1`, cpuLoop},
		{"a video on a named card, with no list", inUse + named + `G.gpus.0.utilization_mean=0.4`, "unknown"},
		{"an engine that opened the desktop's card", listed + inUse + `T.gpus.0.process_memory_peak_bytes=200000000`, cpuLoop},
		{"a busy card, with no evidence", busy, "unknown"},

		{"a few layers on the desktop's card", listed + inUse + `T.gpus.0.process_memory_peak_bytes=2000000000`, waits},
		{"the same, with no list", inUse + `T.gpus.0.memory_rise_bytes=2000000000`, waits},
		{"a small model on an idle card", `T.gpus.0.memory_rise_bytes=300000000`, waits},
		{"listed with no size", listed, waits},
		{"listed with no size, beside another", listed + busy + `T.gpus.0.other_processes_peak=1`, "gpu"},
		{"a named card that was idle at the start", named, waits},
		{"a named, busy card that lists nobody", emptyList + inUse + named + busy, "gpu"},
		{"a named server that was busy already", inUse + named + busy, "gpu"},
	} {
		t.Run(c.name, func(t *testing.T) {
			run := build(besideACard + c.changes)
			Diagnose(run, Rules())
			if got := run.Diagnosis.Verdicts["decode"].Cause; got != c.verdict {
				t.Errorf("the verdict is %s, want %s", got, c.verdict)
			}
		})
	}
}

func TestCardFindings(t *testing.T) {
	const (
		nearLimit = "gpu_memory_near_limit"
		// The card has 8,192 MiB, of which the driver keeps 408. 95% of the rest is 7,395 MiB.
		smallCard = `devices.0.memory_total_bytes=8589934592 devices.0.memory_reserved_bytes=427819008 `
		at7400MiB = smallCard + `T.gpus.0.memory_peak_bytes=7759462400 `
		at7390MiB = smallCard + `T.gpus.0.memory_peak_bytes=7748976640 `
		oneLane   = `T.gpus.0.pcie_lanes_busy=1 `
	)
	for _, c := range []struct {
		name, rule, changes string
		fires               bool
	}{
		{"a small card, nearly full", nearLimit, at7400MiB, true},
		{"a small card, not quite", nearLimit, at7390MiB, false},
		{"llama.cpp", nearLimit, at7400MiB + `command=["llama-server"] T.gauges.kv_cache_usage.peak=0.1`, true},
		{"vLLM", nearLimit, at7400MiB + `command=["/venv/bin/python3","/venv/bin/vllm","serve"]`, false},
		{"vLLM as a module", nearLimit, at7400MiB + `command=["python","-m","vllm.entrypoints.openai.api_server"]`, false},
		{"SGLang", nearLimit, at7400MiB + `command=["python","-m","sglang.launch_server"]`, false},
		{"vLLM inside a script", nearLimit, at7400MiB + `command=["python","bench.py"] processes=[{"name":"python"},{"name":"VLLM::EngineCor"}]`, false},
		{"an engine that reports its cache", nearLimit, at7400MiB + `command=["./serve.sh"] T.gauges.kv_cache_usage.peak=0.4`, false},

		{"a card on one lane", "pcie_link_degraded", oneLane, true},
		{"an integrated GPU", "pcie_link_degraded", oneLane + `devices.0.integrated=true`, false},
		{"an older recording of one", "pcie_link_degraded", oneLane + `devices.0.memory_total_bytes=`, false},

		{"shared, with no size for ours", "gpu_shared", listed + `T.gpus.0.other_processes_peak=1`, true},
		{"shared with a desktop alone", "gpu_shared", listed + `T.gpus.0.graphics_processes_peak=3`, false},
	} {
		t.Run(c.name, func(t *testing.T) {
			if _, fired := outcome(t, Finding, c.rule, oneCard+c.changes); fired != c.fires {
				t.Errorf("%s fired: %v, want %v", c.rule, fired, c.fires)
			}
		})
	}
}
