package diagnose

import (
	"fmt"
	"math"

	"github.com/scope/scope/internal/text"
)

// schedulerVerdicts are about threads and goroutines that could not run. Each
// one's share is the time lost over the time wanted.
var schedulerVerdicts = []Rule{{
	ID:        "cpu_quota",
	Kind:      Verdict,
	Title:     "limited by the CPU quota",
	Doc:       "The cgroup, or one of its ancestors, stopped the process for having used up its quota.",
	Threshold: "The process was throttled in half of the periods, and lost a fifth of the CPU time that it wanted. Both are needed, because a process just at its quota is throttled often, but briefly.",
	Advice:    "raise the container's CPU limit, or run fewer threads",
	Check:     quota,
}, {
	ID:        "cpu_contention",
	Kind:      Verdict,
	Title:     "competing with other processes for cores",
	Doc:       "Its threads waited for a core while other processes, or other guests of the hypervisor, ran.",
	Threshold: "Its threads waited for a quarter as long as they ran, while others took 15% of the CPU time used. A healthy run waits about 2% as long, and one with a rival on each core 100%.",
	Advice:    "stop the other work, or give this process cores of its own",
	Check:     checkContention,
}, {
	ID:        "cpu_oversubscribed",
	Kind:      Verdict,
	Title:     "running more threads than cores",
	Doc:       "Its threads waited for each other: more were runnable than there are cores. In Go, calling an OpenMP engine without `runtime.LockOSThread` does this: each calling thread gets a pool.",
	Threshold: "Its threads waited for 40% as long as they ran, and its own work filled the cores, apart from what the hypervisor took. Three threads on two cores give 50%.",
	Advice:    "run no more threads than cores",
	Check:     checkOversubscribed,
}, {
	ID:        "gc",
	Kind:      Verdict,
	Title:     "limited by Go's garbage collector",
	Doc:       "The collector took a large share of the process's CPU time, besides what it did on idle cores.",
	Threshold: "The collector took 20% of the CPU time. One that never rests takes 25% or more, and an ordinary one a few percent.",
	Advice:    "reuse buffers in the hot loop, or raise GOGC or GOMEMLIMIT",
	Check:     checkGC,
}, {
	ID:        "lock_contention",
	Kind:      Verdict,
	Title:     "waiting on a mutex",
	Doc:       "Goroutines were blocked on mutexes while cores were idle.",
	Threshold: "On average 0.7 goroutines were blocked, with under 75% of the cores busy. Two goroutines that take turns give 1; the margin is there because the runtime samples this figure.",
	Advice:    "do less while holding the lock; a mutex profile (runtime.SetMutexProfileFraction) names it",
	Check:     checkLocks,
}}

// quota is asked by the other rules too, because a quota also makes threads wait for a core.
func quota(s *Subject) *Match {
	cpu := &s.Group.CPU
	busy, limit := s.cores()
	throttled := num(cpu.ThrottledCores)
	wanted := busy + throttled
	lost := throttled / wanted

	holds := num(cpu.ThrottledPeriodShare) >= 0.5 && lost >= 0.2
	if !holds {
		return nil
	}
	// A process that is throttled uses up its quota. If it ran on much less or much more,
	// it shares the quota with others, or the run's quota is not the one that it had then.
	if busy < limit/2 || busy > 1.5*limit {
		m := match(lost, "throttled in %s of periods; it got %s cores, and wanted %s",
			text.Percent(num(cpu.ThrottledPeriodShare)), text.Cores(busy), text.Cores(wanted))
		m.Advice = "raise the container's CPU limit"
		return m.cite(cpu.ThrottledPeriodShare, cpu.ThrottledCores, cpu.CoresMean)
	}
	m := match(lost, "throttled in %s of periods; the quota is %s cores, and it wanted %s",
		text.Percent(num(cpu.ThrottledPeriodShare)), text.Cores(limit), text.Cores(wanted))
	m.Advice = "raise the container's CPU limit"
	// One thread under a quota of less than a core cannot be made fewer.
	if limit >= 1 || wanted > 1.2 {
		m.Advice += ", or run " + s.threadAdvice(limit)
	}
	return m.cite(cpu.ThrottledPeriodShare, cpu.ThrottledCores, cpu.CoresMean, s.Run.Host.CPUQuotaCores)
}

func checkContention(s *Subject) *Match {
	if m := stolenByHypervisor(s); m != nil {
		return m
	}
	cpu := &s.Group.CPU
	busy, _ := s.cores()
	waiting := num(cpu.WaitingCores)

	// The helper threads of a sleeping program wait too, and that slows nothing.
	working := busy >= 0.15 || waiting >= 0.75
	// Nor does the waiting matter while a card is kept full.
	busiest := s.busiestCard()
	cardFull := busiest != nil && utilization(*busiest) >= 0.85

	holds := waiting >= max(0.25*busy, 0.3) && working && !cardFull && s.hasRivals() && quota(s) == nil
	if !holds {
		return nil
	}
	m := match(waiting/(waiting+busy), "%s threads waited for a core, on average, while it ran on %s and other processes on %s",
		text.Cores(waiting), text.Cores(busy), text.Cores(num(cpu.OtherCores)))
	return m.cite(cpu.WaitingCores, cpu.CoresMean, cpu.OtherCores)
}

func stolenByHypervisor(s *Subject) *Match {
	busy, _ := s.cores()
	stolen := num(s.Group.CPU.StolenCores)
	share := stolen / num(s.Run.Host.CPUCount)

	holds := share >= 0.25 && busy >= 0.3
	if !holds {
		return nil
	}
	m := match(share, "the hypervisor gave %s cores to other guests", text.Cores(stolen))
	m.Advice = "move to an instance with dedicated cores"
	return m.cite(s.Group.CPU.StolenCores)
}

func checkOversubscribed(s *Subject) *Match {
	cpu := &s.Group.CPU
	busy, limit := s.cores()
	waiting := num(cpu.WaitingCores)

	coresFull := busy+orZero(cpu.StolenCores) >= 0.75*limit
	alone := cpu.OtherCores != nil && !s.hasRivals()
	holds := waiting >= 0.4*busy && coresFull && alone && quota(s) == nil
	if !holds {
		return nil
	}
	runnable := waiting + busy
	m := match(waiting/runnable, "%s threads were runnable, on average, on %s cores", text.Cores(runnable), text.Cores(limit))
	m.Advice = "run " + s.threadAdvice(limit)
	return m.cite(cpu.WaitingCores, cpu.CoresMean, s.coreLimit())
}

func checkGC(s *Subject) *Match {
	cpu := &s.Group.CPU
	runtime := &s.Group.Go
	busy, _ := s.cores()

	// The runtime counts a collector that waits for a core as running, so the
	// time that it is compared with must include the waiting too.
	wanted := busy + max(orZero(cpu.WaitingCores), orZero(cpu.ThrottledCores))
	share := min(num(runtime.GCCores)/wanted, 1)

	holds := share >= 0.2 && busy >= 0.3 && s.onHost()
	if !holds {
		return nil
	}
	m := match(share, "the collector took %s of the CPU time", text.Percent(share))
	if runtime.AllocBytes != nil {
		m.Detail += fmt.Sprintf(", as %s was allocated each second", text.Bytes(num(runtime.AllocBytes)/s.Group.WallS))
	}
	return m.cite(runtime.GCCores, cpu.CoresMean, runtime.AllocBytes)
}

func checkLocks(s *Subject) *Match {
	busy, limit := s.cores()
	blocked := num(s.Group.Go.MutexWaiters)
	// If a lock's holder waits for a core, the cores are the cause and the lock is not.
	wanted := busy + orZero(s.Group.CPU.WaitingCores)

	holds := blocked >= 0.7 && wanted < 0.75*limit && s.onHost()
	if !holds {
		return nil
	}
	idle := limit - wanted
	m := match(min(blocked, idle)/limit, "%s goroutines were blocked, on average, while %s of %s cores were busy",
		text.Cores(blocked), text.Cores(busy), text.Cores(limit))
	return m.cite(s.Group.Go.MutexWaiters, s.Group.CPU.CoresMean, s.coreLimit())
}

// hasRivals reports whether other processes took a real part of the CPU time.
func (s *Subject) hasRivals() bool {
	others := num(s.Group.CPU.OtherCores)
	all := others + num(s.Group.CPU.CoresMean)
	return others >= max(0.15*all, 0.25)
}

// threadsFor words how many threads fit on that many cores.
func threadsFor(cores float64) string {
	threads := max(int64(math.Floor(cores)), 1)
	return text.Count(threads, "thread")
}
