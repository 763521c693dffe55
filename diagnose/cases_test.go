package diagnose

// Cases change the healthy run below. "path=value" sets a JSON value and
// "path=" removes one. D is the group decode, T the total, G both of them,
// R the throughput and S the first stall.
const healthy = `schema="scope.run/1" status="ok" duration_s=10 sampler={"hz_target":50,"hz_achieved":50,"max_gap_ms":25}
	host={"cpu_count":4,"cpu_limit_cores":4,"memory_limit_bytes":8000000000}
	G={"count":1,"wall_s":10,"tokens":500,"tokens_per_s":50,"disk":{"read_bytes":0,"write_bytes":0}}
	G.cpu={"cores_mean":3.9,"waiting_cores":0.05,"other_cores":0.02,"busy_threads":4}
	G.memory={"rss_peak_bytes":100000000,"rss_mean_bytes":95000000,"rss_end_bytes":100000000,"major_faults":0}`

// Set-ups that several cases share.
const (
	oneCard = `devices=[{"uuid":"a","index":0,"memory_total_bytes":10000000000,"pcie_lanes":16}] G.cpu.cores_mean=1
		G.gpus=[{"uuid":"a","memory_peak_bytes":4000000000,"memory_rise_bytes":4000000000,"memory_end_bytes":4000000000,"utilization_mean":0.95}] `
	twoCards = oneCard + `devices.1={"uuid":"b","index":1} G.gpus.1={"uuid":"b","memory_peak_bytes":4000000000,"memory_rise_bytes":4000000000,"utilization_mean":0.95} `
	model    = `model={"size_bytes":1000000000,"bytes_per_token":1000000000} `
	timers   = `R={"requests":{"ok":10},"prompt_tokens":1000,"decode_tokens_per_s":50,"ttft_ms":{"count":10,"mean":100,"p50":100},"tpot_ms":{"mean":20}} `
	stall    = `diagnosis.stalls=[{"gap_ms":420,"usual_ms":20,"during":{"cpu_ms":10}}] `
	repeats  = `growth={"unit":"request","repeats":200,"open_requests":{"troughs":[1,1,1,1,1,1]}} `
	rising   = `{"troughs":[1e8,1.2e8,1.4e8,1.6e8,1.8e8,2e8],"per_s":1e7,"per_repeat":1e6}`
	twoRanks = `processes=[{"pid":1,"name":"torchrun","cpu_s":1},{"pid":2,"name":"a","rank":0,"cpu_s":5},{"pid":3,"name":"b","rank":1,"cpu_s":5}] `
	levelled = `[1e8,1.2e8,1.4e8,1.6e8,1.8e8,1.8e8]`
)

// Each case fires as it is. Each of its misses is a near miss, and silent
// takes its signal away.
var cases = []struct {
	kind              Kind
	id, fires, silent string
	misses            []string
}{
	{Verdict, "memory_thrash", `D.memory.refault_bytes=900000000 D.disk.read_bytes=900000000 D.memory.major_faults=90 D.cpu.cores_mean=0.6`, `D.memory.refault_bytes=`,
		[]string{`D.memory.refault_bytes=140000000`, `D.disk.read_bytes=1000000`, `D.cpu.cores_mean=3.5`}},
	{Verdict, "memory_thrash", `D.memory.swap_in_bytes=55000000 D.disk.read_bytes=55000000 D.memory.major_faults=1700 D.cpu.cores_mean=0.5 D.pressure.memory_share=0.46`, `D.pressure=`,
		[]string{`D.pressure.memory_share=0.2`, `D.memory.swap_in_bytes=9000000`}},
	{Verdict, "memory_throttled", `D.memory.high_events_per_s=50 D.pressure.memory_share=0.05 D.cpu.cores_mean=1`, `D.memory.high_events_per_s=`,
		[]string{`D.memory.high_events_per_s=0`}},
	{Verdict, "disk", `D.disk.read_bytes=900000000 D.cpu.cores_mean=0.4 D.pressure.io_share=0.5`, `D.disk.read_bytes=`,
		[]string{`D.disk.read_bytes=19000000`, `D.pressure.io_share=0.02`}},
	{Verdict, "cpu_quota", `host.cpu_limit_cores=0.3 D.cpu.cores_mean=0.3 D.cpu.throttled_cores=1.7 D.cpu.throttled_period_share=0.92 D.cpu.waiting_cores=1.7`, `D.cpu.throttled_cores=`,
		[]string{`D.cpu.throttled_period_share=0.45`, `D.cpu.throttled_cores=0.05`}},
	{Verdict, "cpu_contention", `D.cpu.cores_mean=2 D.cpu.waiting_cores=2 D.cpu.other_cores=2`, `D.cpu.waiting_cores=`,
		[]string{`D.cpu.waiting_cores=0.4`, `D.cpu.cores_mean=0.02 D.cpu.waiting_cores=0.32`, oneCard, `D.cpu.other_cores=0.3`}},
	{Verdict, "cpu_contention", `D.cpu.cores_mean=2 D.cpu.stolen_cores=2`, `D.cpu.stolen_cores=`, []string{`D.cpu.stolen_cores=0.9`}},
	{Verdict, "cpu_oversubscribed", `D.cpu.waiting_cores=4`, `D.cpu.other_cores=`, []string{`D.cpu.waiting_cores=1.4`, `D.cpu.other_cores=1`}},
	{Verdict, "cpu_oversubscribed", `D.cpu.waiting_cores=4 D.cpu.cores_mean=2.4 D.cpu.stolen_cores=1.4`, `D.cpu.stolen_cores=`, []string{`D.cpu.waiting_cores=0.9`}},
	{Verdict, "gc", `D.go.gc_cores=1.2`, `D.go=`, []string{`D.go.gc_cores=0.7`, `D.cpu.waiting_cores=4`}},
	{Verdict, "lock_contention", `D.go.mutex_waiters=7 D.cpu.cores_mean=1`, `D.go=`, []string{`D.go.mutex_waiters=0.6`, `D.cpu.cores_mean=3.5`}},
	{Verdict, "gpu_throttled", oneCard + `D.gpus.0.throttle.thermal_share=0.6`, `D.gpus.0.throttle=`,
		[]string{`D.gpus.0.throttle.thermal_share=0.2`, `D.gpus.0.utilization_mean=0.3`}},
	{Verdict, "gpu_imbalance", twoCards + `D.gpus.1.utilization_mean=0.5`, `D.gpus.1.utilization_mean=`,
		[]string{`D.gpus.1.utilization_mean=0.75`, `G.gpus.1={"uuid":"b","memory_rise_bytes":0,"utilization_mean":0}`}},
	{Verdict, "gpu", oneCard, `G.gpus.0.utilization_mean=`,
		[]string{`D.gpus.0.utilization_mean=0.8`, `T.gpus.0.other_processes_peak=1`, `T.gpus.0.memory_rise_bytes=0`}},
	{Verdict, "gpu", oneCard + `T.gpus.0.memory_rise_bytes=0 T.gpus.0.utilization_mean=0.05 devices.0.chosen=true`, `devices.0.chosen=`, []string{`T.gpus.0.other_processes_peak=1`}},
	{Verdict, "gpu_waits_for_host", oneCard + `D.gpus.0.utilization_mean=0.2`, `D.cpu.cores_mean=`,
		[]string{`D.gpus.0.utilization_mean=0.7`, `D.gpus.0.utilization_mean=0`, `D.cpu.cores_mean=0.2`}},
	{Verdict, "memory_bandwidth", model + `host.memory_bandwidth_bytes_per_s=6e10`, `model.bytes_per_token=`,
		[]string{`host.memory_bandwidth_bytes_per_s=8e10`, `D.tokens_per_s=900`}},
	{Verdict, "cpu_one_thread", `D.cpu.cores_mean=1.02`, `host.cpu_limit_cores=`,
		[]string{`D.cpu.cores_mean=1.3`, `D.cpu.allowed_cores=1`, twoRanks, oneCard + `T.gpus.0.memory_rise_bytes=0`, `host.cpu_limit_cores=1`, oneCard + `D.gpus.0.utilization_mean=0.7`, oneCard + `D.gpus.0.utilization_mean=`}},
	{Verdict, "cpu", ``, `D.cpu=`, []string{`D.cpu.cores_mean=2.5`, `host.cpu_quota_cores=4`}},
	{Verdict, "cpu", `host.cpu_limit_cores=16`, `D.cpu.busy_threads=`, []string{`D.cpu.busy_threads=1`}},
	{Verdict, "rank_imbalance", twoRanks + `processes.1.cpu_s=1 processes.2.cpu_s=9 G.cpu.cores_mean=1.1`, `processes.2.cpu_s=`,
		[]string{`processes.1.cpu_s=6.2`, `processes.2.cpu_s=3`, `processes.2.rank=0`}},
	{Verdict, "waiting", `D.cpu.cores_mean=0.02`, `D.cpu=`, []string{`D.cpu.cores_mean=0.4`, `D.cpu.waiting_cores=1`}},
	{Verdict, "too_short", `D.wall_s=0.04`, `D.wall_s=1 D.cpu=`, []string{`D.wall_s=0.06`}},
	{Verdict, "too_short", oneCard + `D.wall_s=0.3 D.gpus.0.utilization_mean=`, `G.gpus=`, []string{`D.wall_s=0.6`}},
	{Verdict, "unknown", `D.cpu={}`, `D.wall_s=0`, []string{`D.cpu.cores_mean=3`}},

	{Finding, "oom_killed", `G.memory.oom_kills=1`, `G.memory.oom_kills=`, []string{`G.memory.oom_kills=0`}},
	{Finding, "memory_growth", repeats + `growth.memory=` + rising + ` growth.retained=` + rising, `growth.retained=`,
		[]string{`growth.memory.troughs=` + levelled, `growth.retained.troughs=[5e7,5e7,5e7,5e7,5e7,5e7]`, `growth.open_requests.troughs=[2,3,4,5,6,7]`, `growth.memory.troughs=[1e8,1e8,1e8,1e8,1e8,2e8]`}},
	{Finding, "gpu_memory_growth", oneCard + repeats + `growth.gpu_memory=` + rising, `growth=`, []string{`growth.gpu_memory.troughs=` + levelled}},
	{Finding, "goroutine_growth", repeats + `growth.goroutines={"troughs":[60,85,110,135,160,185]}`, `growth.goroutines=`, []string{`growth.goroutines.troughs=[20,21,22,23,24,25]`}},
	{Finding, "memory_near_limit", `host.memory_limit_bytes=104000000`, `host.memory_limit_bytes=`,
		[]string{`host.memory_limit_bytes=107000000`, `host.memory_limit_bytes=80000000 T.memory.cgroup_peak_bytes=30000000`, `T.memory.children_peak_bytes=1 T.memory.pss_peak_bytes=50000000`}},
	{Finding, "gpu_memory_near_limit", oneCard + `T.gpus.0.memory_peak_bytes=9600000000`, `devices.0.memory_total_bytes=`, []string{`T.gpus.0.memory_peak_bytes=9400000000`}},
	{Finding, "native_memory_dominates", `T.memory.rss_peak_bytes=500000000 T.memory.go_peak_bytes=9000000`, `T.memory.go_peak_bytes=`, []string{`T.memory.go_peak_bytes=220000000`}},
	{Finding, "transient_peak", `G.memory.rss_peak_bytes=300000000`, `T.memory.rss_mean_bytes=`, []string{`G.memory.rss_peak_bytes=160000000`, `T.memory.rss_end_bytes=290000000`}},
	{Finding, "weights_held_twice", oneCard + `D.memory.anon_end_bytes=4100000000`, `D.memory.anon_end_bytes=`, []string{`D.memory.anon_end_bytes=2000000000`, `D.tokens=`}},
	{Finding, "gpu_memory_uneven", twoCards + `T.gpus.1.memory_peak_bytes=3000000000`, `T.gpus.1.memory_peak_bytes=`, []string{`T.gpus.1.memory_peak_bytes=3300000000`}},
	{Finding, "gpu_memory_after_exit", oneCard + `T.gpus.0.process_memory_peak_bytes=4000000000 T.gpus.0.process_memory_end_bytes=0`, `T.gpus.0.process_memory_end_bytes=`,
		[]string{`T.gpus.0.memory_end_bytes=200000000`, `T.gpus.0.process_memory_end_bytes=4000000000`}},
	{Finding, "gpu_shared", oneCard + `T.gpus.0.process_memory_peak_bytes=1 T.gpus.0.other_processes_peak=1`, `T.gpus.0.process_memory_peak_bytes=`, []string{`T.gpus.0.other_processes_peak=0`}},
	{Finding, "allocator_slack", `T.gauges={"allocator_reserved_bytes":{"peak":140},"allocator_allocated_bytes":{"peak":100}}`, `T.gauges.allocator_allocated_bytes=`, []string{`T.gauges.allocator_reserved_bytes.peak=125`, `T.gauges.allocator_peak_bytes.peak=130`}},
	{Finding, "kv_cache_full", `T.gauges.kv_cache_usage.peak=0.97`, `T.gauges=`, []string{`T.gauges.kv_cache_usage.peak=0.94`, `T.gauges.kv_cache_usage.peak=40`}},
	{Finding, "kv_cache_unused", `T.gauges.kv_cache_usage.peak=0.2`, `T.gauges=`, []string{`T.gauges.kv_cache_usage.peak=0.3`}},
	{Finding, "swapping", `D.memory.swap_in_bytes=90000000 D.memory.swap_out_bytes=0 D.memory.swap_peak_bytes=1`, `D.memory.swap_in_bytes=`, []string{`D.memory.swap_peak_bytes=0`, `D.memory.swap_in_bytes=9000000`}},
	{Finding, "disk_io_during_inference", `D.disk.write_bytes=90000000`, `D.disk=`, []string{`D.disk.write_bytes=0 D.disk.read_bytes=19000000`, `D.tokens=`}},
	{Finding, "cold_load", model + `model.cached_share=0.1 G.disk.read_bytes=900000000`, `model.cached_share=`, []string{`model.cached_share=0.6`, `G.disk.read_bytes=1000`}},
	{Finding, "warm_load", model + `model.cached_share=0.95`, `model.cached_share=`, []string{`model.cached_share=0.85`}},
	{Finding, "heavy_pcie_traffic", oneCard + `D.gpus.0.pcie_received_bytes=5000000000 D.gpus.0.pcie_sent_bytes=0`, `D.tokens=`, []string{`D.gpus.0.pcie_received_bytes=1500000000`}},
	{Finding, "pcie_link_degraded", oneCard + `T.gpus.0.pcie_lanes_busy=8`, `T.gpus.0.pcie_lanes_busy=`, []string{`T.gpus.0.pcie_lanes_busy=16`, `T.gpus.0.pcie_lanes_busy=0`}},
	{Finding, "recent_slowdown", timers + `recent={"window_s":300,"throughput":{"ttft_ms":{"count":50,"p50":160}}}`, `recent=`,
		[]string{`recent.throughput.ttft_ms.p50=140`, `recent.throughput.ttft_ms.count=5`}},
	{Finding, "slow_first_request", timers + `R.first_ttft_ms=400 R.first_prompt_tokens=100`, `R.first_ttft_ms=`, []string{`R.first_ttft_ms=280`, `R.first_prompt_tokens=400`}},
	{Finding, "slows_with_context", timers + `R.gap_by_position={"ms_per_1000_tokens":10,"error_ms":1,"spread_tokens":290}`, `R.gap_by_position=`,
		[]string{`R.gap_by_position.error_ms=3`, `R.gap_by_position.spread_tokens=100`}},
	{Finding, "ttft_fixed_cost", timers + `R.ttft_by_prompt={"fixed_ms":80,"error_ms":20,"spread_tokens":50}`, `R.ttft_by_prompt=`,
		[]string{`R.ttft_by_prompt.fixed_ms=50`, `R.ttft_by_prompt.spread_tokens=5`}},
	{Finding, "no_parallel_scaling", timers + `R.by_concurrency=[{"requests":1,"wall_s":5,"output_tokens_per_s":50},{"requests":4,"wall_s":5,"output_tokens_per_s":52}]`, `R.by_concurrency=`,
		[]string{`R.by_concurrency.1.output_tokens_per_s=60`, `R.by_concurrency.1.wall_s=0.5`}},
	{Finding, "decode_vs_bandwidth", timers + model + `host.memory_bandwidth_bytes_per_s=1e11`, `host.memory_bandwidth_bytes_per_s=`, []string{`R.decode_tokens_per_s=130`, twoCards}},
	{Finding, "token_stalls", timers + stall + `R.stalls=1`, `R=`, []string{`R.stalls=0`}},
	{Finding, "failed_requests", timers + `R.requests.failed=1`, `R=`, []string{`R.requests.failed=0 R.requests.cancelled=3`}},
	{Finding, "clients_gave_up", timers + `R.requests.cancelled=5 R.unanswered=5 R.unanswered_wait_ms=1000`, `R.unanswered_wait_ms=`,
		[]string{`R.unanswered=2`, `R.requests.ok=200`, `R.unanswered_wait_ms=50`}},
	{Finding, "ranks_blended", twoRanks, `processes.2.rank=`, []string{`processes.2.rank=0`}},
	{Finding, "noisy_machine", `T.cpu.other_cores=1`, `T.cpu.other_cores=`, []string{`T.cpu.other_cores=0.7`}},
	{Finding, "sampler_starved", `sampler.hz_achieved=30`, `sampler.hz_achieved=`, []string{`sampler.hz_achieved=40`, `sampler.hz_slowed_to=32`}},
	{Finding, "energy_inconsistent", oneCard + `T.gpus.0.energy_counter_ratio=0.59`, `T.gpus.0.energy_counter_ratio=`, []string{`T.gpus.0.energy_counter_ratio=0.8`}},

	{Stall, "cpu_quota", stall + `S.during.throttled_ms=390 S.during.sampler_gap_ms=390`, `S.during.throttled_ms=`, []string{`S.during.throttled_ms=150`}},
	{Stall, "process_paused", stall + `S.during.sampler_gap_ms=390`, `S.during.sampler_gap_ms=`, []string{`S.during.sampler_gap_ms=200`, `S.during.cpu_ms=400`, `S.during.run_queue_ms=800`}},
	{Stall, "gpu_throttled", stall + `S.during.gpu_throttled_ms=300`, `S.during={}`, []string{`S.during.gpu_throttled_ms=150`}},
	{Stall, "page_faults", stall + `S.during.major_faults=5 S.during.read_bytes=90000000`, `S.during.major_faults=`, []string{`S.during.read_bytes=900000`}},
	{Stall, "page_faults", stall + `S.during.minor_faults=90000 S.during.system_ms=300`, `S.during.system_ms=`, []string{`S.during.minor_faults=900`}},
	{Stall, "other_phase", stall + `S.during.phase="prefill" S.during.phase_ms=390`, `S.during={}`, []string{`S.during.phase_ms=200`}},
	{Stall, "gc", stall + `S.during.gc_ms=300`, `S.during={}`, []string{`S.during.gc_ms=120`}},
	{Stall, "cpu_contention", stall + `S.during.run_queue_ms=400 S.during.other_cpu_ms=800`, `S.during.other_cpu_ms=`, []string{`S.during.run_queue_ms=200`, `S.during.cpu_ms=400`}},
	{Stall, "unknown", stall, `diagnosis.stalls=`, []string{`S.during.gc_ms=300`}},
}
