package diagnose

import (
	"fmt"
	"math"

	"github.com/scope/scope/internal/text"
)

// schedulerVerdicts are about threads and goroutines that could not run. Each
// share is the time lost over the time wanted.
var schedulerVerdicts = []Rule{{
	ID: "cpu_quota", Kind: Verdict, Title: "limited by the CPU quota",
	Doc:       "The cgroup, or one of its ancestors, stopped the process for having used up its quota.",
	Threshold: "Throttled in half of the periods, for a fifth of the CPU time that it wanted: a process just at its quota is throttled often, but briefly.",
	Advice:    "raise the container's CPU limit, or run fewer threads",
	Check:     quota,
}, {
	ID: "cpu_contention", Kind: Verdict, Title: "competing with other processes for cores",
	Doc:       "Its threads waited for a core while other processes, or other guests of the hypervisor, ran.",
	Threshold: "Waiting for a quarter of its running time, while others took 15% of the time used. A healthy run waits about 2%, and one with a rival on each core 100%.",
	Advice:    "stop the other work, or give this process cores of its own",
	Check: func(s *Subject) *Match {
		c := &s.Group.CPU
		busy, _ := s.cores()
		if stolen := num(c.StolenCores); stolen >= 0.25*num(s.Run.Host.CPUCount) && busy >= 0.3 {
			m := match(stolen/num(s.Run.Host.CPUCount), "the hypervisor gave %s cores to other guests", text.Cores(stolen)).cite(c.StolenCores)
			m.Advice = "move to an instance with dedicated cores"
			return m
		}
		waiting := num(c.WaitingCores)
		// A sleeping program's helper threads wait too, and a full card is not kept waiting.
		card := s.busiestCard()
		atWork := (busy >= 0.15 || waiting >= 0.75) && (card == nil || utilization(*card) < 0.85)
		return match(waiting/(waiting+busy), "%s threads waited for a core, on average, while it ran on %s and other processes on %s",
			text.Cores(waiting), text.Cores(busy), text.Cores(num(c.OtherCores))).
			cite(c.WaitingCores, c.CoresMean, c.OtherCores).when(waiting >= max(0.25*busy, 0.3) && atWork && s.hasRivals() && quota(s) == nil)
	},
}, {
	ID: "cpu_oversubscribed", Kind: Verdict, Title: "running more threads than cores",
	Doc:       "Its threads waited for each other: more were runnable than there are cores. In Go, calling an OpenMP engine without `runtime.LockOSThread` does this: each calling thread gets a pool.",
	Threshold: "Waiting for 40% of its running time, with the cores full of its own work, but for what the hypervisor took. Three threads on two cores give 50%.",
	Advice:    "run no more threads than cores",
	Check: func(s *Subject) *Match {
		c := &s.Group.CPU
		busy, limit := s.cores()
		waiting := num(c.WaitingCores)
		m := match(waiting/(waiting+busy), "%s threads were runnable, on average, on %s cores", text.Cores(waiting+busy), text.Cores(limit))
		m.Advice = "run " + threadsFor(limit)
		return m.cite(c.WaitingCores, c.CoresMean, s.Run.Host.CPULimitCores).
			when(waiting >= 0.4*busy && busy+orZero(c.StolenCores) >= 0.75*limit && c.OtherCores != nil && !s.hasRivals() && quota(s) == nil)
	},
}, {
	ID: "gc", Kind: Verdict, Title: "limited by Go's garbage collector",
	Doc:       "The collector took a large share of the process's CPU time, besides what it did on idle cores.",
	Threshold: "20% of the CPU time. A collector that never rests takes 25% or more; an ordinary one a few percent.",
	Advice:    "reuse buffers in the hot loop, or raise GOGC or GOMEMLIMIT",
	Check: func(s *Subject) *Match {
		busy, _ := s.cores()
		// The runtime counts a collector that waits for a core as running.
		share := min(num(s.Group.Go.GCCores)/(busy+max(orZero(s.Group.CPU.WaitingCores), orZero(s.Group.CPU.ThrottledCores))), 1)
		m := match(share, "the collector took %s of the CPU time", text.Percent(share))
		if bytes := s.Group.Go.AllocBytes; bytes != nil {
			m.Detail += fmt.Sprintf(", as %s was allocated each second", text.Bytes(float64(*bytes)/s.Group.WallS))
		}
		return m.cite(s.Group.Go.GCCores, s.Group.CPU.CoresMean, s.Group.Go.AllocBytes).when(share >= 0.2 && busy >= 0.3 && s.onHost())
	},
}, {
	ID: "lock_contention", Kind: Verdict, Title: "waiting on a mutex",
	Doc:       "Goroutines were blocked on mutexes while cores were idle.",
	Threshold: "0.7 goroutines blocked on average, with under 75% of the cores busy: two that take turns give 1, and the runtime's figure is sampled.",
	Advice:    "do less while holding the lock; a mutex profile (runtime.SetMutexProfileFraction) names it",
	Check: func(s *Subject) *Match {
		busy, limit := s.cores()
		blocked := num(s.Group.Go.MutexWaiters)
		// A lock's holder that waits for a core blocks the others as a side effect.
		wanted := busy + orZero(s.Group.CPU.WaitingCores)
		return match(min(blocked, limit-wanted)/limit, "%s goroutines were blocked, on average, while %s of %s cores were busy", text.Cores(blocked), text.Cores(busy), text.Cores(limit)).
			cite(s.Group.Go.MutexWaiters, s.Group.CPU.CoresMean, s.Run.Host.CPULimitCores).when(blocked >= 0.7 && wanted < 0.75*limit && s.onHost())
	},
}}

// quota also makes threads wait for a core, so the rules on waiting ask it first.
func quota(s *Subject) *Match {
	c := &s.Group.CPU
	busy, limit := s.cores()
	held := num(c.ThrottledCores)
	lost := held / (held + busy)
	m := match(lost, "throttled in %s of periods; the quota is %s cores, and it wanted %s",
		text.Percent(num(c.ThrottledPeriodShare)), text.Cores(limit), text.Cores(held+busy))
	if limit >= 1 || held+busy > 1.2 {
		m.Advice = "raise the container's CPU limit, or run " + threadsFor(limit)
	} else {
		m.Advice = "raise the container's CPU limit"
	}
	return m.cite(c.ThrottledPeriodShare, c.ThrottledCores, c.CoresMean, s.Run.Host.CPUQuotaCores).
		when(num(c.ThrottledPeriodShare) >= 0.5 && lost >= 0.2)
}

func (s *Subject) hasRivals() bool {
	others := num(s.Group.CPU.OtherCores)
	return others >= max(0.15*(others+num(s.Group.CPU.CoresMean)), 0.25)
}

func threadsFor(cores float64) string { return text.Count(max(int64(math.Floor(cores)), 1), "thread") }
