package diagnose

import (
	"fmt"
	"math"

	"github.com/scope/scope/internal/text"
)

// plainVerdicts describe a group in which nothing went wrong.
var plainVerdicts = []Rule{{
	ID:        "memory_bandwidth",
	Kind:      Verdict,
	Title:     "limited by memory bandwidth",
	Doc:       "The cores were busy waiting for weights to arrive from memory, since each token reads them all. The rule needs the model and the machine's bandwidth.",
	Threshold: "Weights were read at 70% to 120% of the bandwidth. Engines seldom pass 85%, and a figure far above 100% means that several tokens share each read.",
	Advice:    "quantize the model or batch requests; more cores will not help",
	Check:     checkMemoryBandwidth,
}, {
	ID:        "cpu_one_thread",
	Kind:      Verdict,
	Title:     "limited by one thread",
	Doc:       "About one core was busy while others that the process may use were idle. The rule counts cores and not threads, because goroutines move between threads.",
	Threshold: "Between 0.75 and 1.2 cores were busy, of 1.75 or more, and no thread waited for a core. The margin covers the garbage collector and helper threads.",
	Advice:    "spread the work over more threads",
	Check:     checkOneThread,
}, {
	ID:        "cpu",
	Kind:      Verdict,
	Title:     "limited by the CPU",
	Doc:       "The cores that the process may use were busy, or all of its working threads were.",
	Threshold: "75% of the usable cores were busy; a healthy engine idles a little between steps. Or two or more threads never rested, and made up 80% of the CPU time.",
	Advice:    "use more or faster cores, a smaller or quantized model, or a GPU",
	Check:     checkCPU,
}, {
	ID:        "waiting",
	Kind:      Verdict,
	Title:     "waiting",
	Doc:       "Nothing here was busy: the time went to a client, the network, another process or a sleep.",
	Threshold: "Under 0.3 cores were busy, under 0.3 threads waited for a core, and no card was busy.",
	Advice:    "look at what it waits for: a client, the network, another process or a sleep",
	Check:     checkWaiting,
}}

func checkMemoryBandwidth(s *Subject) *Match {
	if s.Run.Model == nil || !s.onHost() {
		return nil
	}
	busy, _ := s.cores()
	steps, stepsFigure := s.stepsPerS()
	bytesPerStep := s.Run.Model.BytesPerToken
	bandwidth := s.Run.Host.MemoryBandwidthBytesPerS
	rate := steps * num(bytesPerStep)

	holds := busy >= 0.75 && rate >= 0.7*num(bandwidth) && rate <= 1.2*num(bandwidth)
	if !holds {
		return nil
	}
	m := match(plain, "weights were read at %s a second, %s of what this machine's memory gives", text.Bytes(rate), text.Percent(rate/num(bandwidth)))
	return m.cite(stepsFigure, bytesPerStep, bandwidth)
}

// stepsPerS returns how often the group read the weights, and the figure that says so.
func (s *Subject) stepsPerS() (steps float64, figure any) {
	requests := s.Run.Throughput
	if requests == nil {
		return num(s.Group.TokensPerS), s.Group.TokensPerS
	}
	tokens := s.Group.TimedTokens
	if s.Group == &s.Run.Total {
		tokens = s.Group.Tokens
	}
	steps = num(tokens) / s.Group.WallS
	// Streams in one batch share a step, so there are no more steps than one stream has tokens.
	if steps > num(requests.DecodeTokensPerS) {
		return *requests.DecodeTokensPerS, requests.DecodeTokensPerS
	}
	return steps, tokens
}

func checkOneThread(s *Subject) *Match {
	busy, limit := s.cores()
	aboutOneCore := busy >= 0.75 && busy <= 1.2
	// One core in all could as well be two ranks that take turns.
	oneProcess := s.ranks() == nil
	holds := aboutOneCore && oneProcess && limit >= 1.75 && orZero(s.Group.CPU.WaitingCores) < 0.5 && s.onHost()
	if !holds {
		return nil
	}
	m := s.coresBusy(plain)
	if num(s.Run.Host.GOMAXPROCS) == 1 {
		m.Advice = "GOMAXPROCS is 1: raise it, and spread the work over more threads"
	}
	return m
}

func checkCPU(s *Subject) *Match {
	if !s.onHost() {
		return nil
	}
	busy, limit := s.cores()
	m := s.coresBusy(plain)
	if busy >= 0.75*limit {
		// A process at its quota may be busy or held back. Only the cgroup's count can tell.
		unsure := num(s.Run.Host.CPUQuotaCores) == limit && s.Group.CPU.ThrottledCores == nil
		return m.when(!unsure)
	}

	// Cores were left over, but every working thread was busy.
	threads := num(s.Group.CPU.BusyThreads)
	holds := threads >= 1.75 && limit > 0 && threads >= 0.8*busy && busy >= 0.8*threads
	if !holds {
		return nil
	}
	m.Detail += fmt.Sprintf(", by %.0f threads that never rested", math.Round(threads))
	m.Advice = "try more threads, up to the number of physical cores"
	if s.ranks() != nil {
		m.Advice = "try more threads, up to " + s.threadAdvice(limit)
	}
	return m.cite(s.Group.CPU.BusyThreads)
}

func checkWaiting(s *Subject) *Match {
	busy, _ := s.cores()
	holds := busy < 0.3 && orZero(s.Group.CPU.WaitingCores) < 0.3 && s.onHost()
	return match(plain, "%s cores were busy", text.Cores(busy)).cite(s.Group.CPU.CoresMean).when(holds)
}
