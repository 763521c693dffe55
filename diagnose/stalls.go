package diagnose

import (
	"github.com/scope/scope/internal/text"
	"github.com/scope/scope/profile"
)

// stalled gives a check what was measured during a stall, and the stall's excess.
// That is the delay: the milliseconds by which the gap was longer than the usual one.
func stalled(check func(d *profile.During, excess float64) *Match) func(*Subject) *Match {
	return func(s *Subject) *Match { return check(&s.Stall.During, s.Stall.GapMS-s.Stall.UsualMS) }
}

func millis(ms *float64) string { return inSeconds(num(ms)) }

// stallCauses are in order of precedence. The quota comes before the pause, because
// it stops the sampler too. Page faults come before another phase, because they
// can be why that phase ran long.
var stallCauses = []Rule{{
	ID:        "cpu_quota",
	Kind:      Stall,
	Doc:       "The cgroup had used up its CPU quota.",
	Threshold: "Throttled for half of the delay.",
	Advice:    "raise the container's CPU limit, or run fewer threads",
	Check: stalled(func(d *profile.During, excess float64) *Match {
		return info("throttled for %s around then", millis(d.ThrottledMS)).
			cite(d.ThrottledMS).
			when(num(d.ThrottledMS) >= excess/2)
	}),
}, {
	ID:        "process_paused",
	Kind:      Stall,
	Doc:       "The whole process stood still: a stop signal, a debugger, a frozen container or a paused machine.",
	Threshold: "The sampler was overdue for 60% of the delay, with under half a core busy and no wait for one.",
	Advice:    "look for what stops the process: job control, a debugger, a snapshot or a migration",
	Check: stalled(func(d *profile.During, excess float64) *Match {
		idle := num(d.CPUMS) < excess/2
		waitedForCore := num(d.RunQueueMS) >= excess
		return info("the sampler stopped too, for %s", millis(d.SamplerGapMS)).
			cite(d.SamplerGapMS, d.CPUMS).
			when(num(d.SamplerGapMS) >= 0.6*excess && idle && !waitedForCore)
	}),
}, {
	ID:        "gpu_throttled",
	Kind:      Stall,
	Doc:       "A card was slowed by heat or its brake.",
	Threshold: "For half of the delay.",
	Advice:    "check the card's cooling and power supply",
	Check: stalled(func(d *profile.During, excess float64) *Match {
		return info("a card was throttled for %s", millis(d.GPUThrottledMS)).
			cite(d.GPUThrottledMS).
			when(num(d.GPUThrottledMS) >= excess/2)
	}),
}, {
	ID:        "page_faults",
	Kind:      Stall,
	Doc:       "Memory had to be read from storage, or mapped in.",
	Threshold: "A major fault for each 10 ms of the delay, or any with 20 MB a second read; or the kernel busy for half of it with 50 faults a millisecond.",
	Advice:    "touch or lock the weights and buffers before serving, and keep them from being evicted",
	Check: stalled(func(d *profile.During, excess float64) *Match {
		major := num(d.MajorFaults)
		manyFaults := major >= excess/10
		// Read-ahead can make a few faults read a great deal.
		muchRead := major >= 1 && num(d.ReadBytes) >= 20e3*excess
		if manyFaults || muchRead {
			return info("%.0f major faults read %s", major, text.Or(d.ReadBytes, text.Bytes)).
				cite(d.MajorFaults, d.ReadBytes)
		}
		return info("%.0f minor faults kept the kernel busy for %s", num(d.MinorFaults), millis(d.SystemMS)).
			cite(d.MinorFaults, d.SystemMS).
			when(num(d.SystemMS) >= excess/2 && num(d.MinorFaults) >= 50*num(d.SystemMS))
	}),
}, {
	ID:        "other_phase",
	Kind:      Stall,
	Doc:       "Another group opened for the length of the gap: often another request's prefill.",
	Threshold: "Open for 60% of the delay, and closed two usual gaps before it and after it.",
	Advice:    "split that work into smaller steps; for prefill, use chunked prefill",
	Check: stalled(func(d *profile.During, excess float64) *Match {
		return info("%s ran for %s of it", d.Phase, millis(d.PhaseMS)).
			cite(d.PhaseMS).
			when(num(d.PhaseMS) >= 0.6*excess)
	}),
}, {
	ID:        "gc",
	Kind:      Stall,
	Doc:       "Go's collector ran.",
	Threshold: "Its CPU time came to 40% of the delay, not counting its work on idle cores.",
	Advice:    "allocate less for each token, or raise GOGC or GOMEMLIMIT",
	Check: stalled(func(d *profile.During, excess float64) *Match {
		return info("the collector took %s of CPU time", millis(d.GCMS)).
			cite(d.GCMS).
			when(num(d.GCMS) >= 0.4*excess)
	}),
}, {
	ID:        "cpu_contention",
	Kind:      Stall,
	Doc:       "Other processes had the cores.",
	Threshold: "Threads waited for 70% of the delay, others ran for as long, and this process had under half a core.",
	Advice:    "give this process cores of its own",
	Check: stalled(func(d *profile.During, excess float64) *Match {
		return info("threads waited %s for a core, while other processes ran for %s", millis(d.RunQueueMS), millis(d.OtherCPUMS)).
			cite(d.RunQueueMS, d.OtherCPUMS).
			when(num(d.RunQueueMS) >= 0.7*excess && num(d.OtherCPUMS) >= 0.7*excess && num(d.CPUMS) < excess/2)
	}),
}, unknownStall}

var unknownStall = Rule{
	ID:        "unknown",
	Kind:      Stall,
	Doc:       "Nothing that was measured fills the gap. In a client, the cause is most likely in the server.",
	Threshold: "No other cause applies.",
	Advice:    "mark the work between tokens as phases; in a client, profile the server",
	Check: stalled(func(d *profile.During, _ float64) *Match {
		return info("the process used %s of CPU time meanwhile", millis(d.CPUMS)).
			cite(d.CPUMS).
			when(d.CPUMS != nil)
	}),
}
