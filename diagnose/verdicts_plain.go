package diagnose

import (
	"fmt"
	"math"

	"github.com/scope/scope/internal/text"
)

// plainVerdicts describe a group in which nothing went wrong.
var plainVerdicts = []Rule{{
	ID: "memory_bandwidth", Kind: Verdict, Title: "limited by memory bandwidth",
	Doc:       "The cores were busy waiting for weights: each token reads them all. Needs the model and the machine's bandwidth.",
	Threshold: "Weights read at 70% to 120% of the bandwidth: engines seldom pass 85%, and far above 100% tokens must be sharing their reads.",
	Advice:    "quantize the model or batch requests; more cores will not help",
	Check: func(s *Subject) *Match {
		busy, _ := s.cores()
		steps, figure := s.stepsPerS()
		if s.Run.Model == nil || !s.onHost() {
			return nil
		}
		bytes, limit := s.Run.Model.BytesPerToken, s.Run.Host.MemoryBandwidthBytesPerS
		rate := steps * num(bytes)
		return match(plain, "weights were read at %s a second, %s of what this machine's memory gives", text.Bytes(rate), text.Percent(rate/num(limit))).
			cite(figure, bytes, limit).when(busy >= 0.75 && rate >= 0.7*num(limit) && rate <= 1.2*num(limit))
	},
}, {
	ID: "cpu_one_thread", Kind: Verdict, Title: "limited by one thread",
	Doc:       "About one core was busy while others that the process may use were idle. It goes by cores, because goroutines move between threads.",
	Threshold: "0.75 to 1.2 cores busy, of 1.75 or more, with no thread waiting: the margin covers the collector and helper threads.",
	Advice:    "spread the work over more threads",
	Check: func(s *Subject) *Match {
		busy, limit := s.cores()
		m := s.coresBusy(plain)
		if num(s.Run.Host.GOMAXPROCS) == 1 {
			m.Advice = "GOMAXPROCS is 1: raise it, and spread the work over more threads"
		}
		return m.when(busy >= 0.75 && busy <= 1.2 && limit >= 1.75 && orZero(s.Group.CPU.WaitingCores) < 0.5 && s.onHost())
	},
}, {
	ID: "cpu", Kind: Verdict, Title: "limited by the CPU",
	Doc:       "The cores that the process may use were busy, or all of its working threads were.",
	Threshold: "75% of the usable cores, since a healthy engine idles a little between steps; or two or more threads that never rest, and make 80% of its CPU time.",
	Advice:    "use more or faster cores, a smaller or quantized model, or a GPU",
	Check: func(s *Subject) *Match {
		busy, limit := s.cores()
		m, threads := s.coresBusy(plain), num(s.Group.CPU.BusyThreads)
		if busy >= 0.75*limit {
			// At its quota, only the cgroup can tell being busy from being held back.
			unsure := num(s.Run.Host.CPUQuotaCores) == limit && s.Group.CPU.ThrottledCores == nil
			return m.when(s.onHost() && !unsure)
		}
		m.Detail += fmt.Sprintf(", by %.0f threads that never rested", math.Round(threads))
		m.Advice = "try more threads, up to the number of physical cores"
		return m.cite(s.Group.CPU.BusyThreads).when(threads >= 1.75 && limit > 0 && threads >= 0.8*busy && busy >= 0.8*threads && s.onHost())
	},
}, {
	ID: "waiting", Kind: Verdict, Title: "waiting",
	Doc:       "Nothing here was busy: the time went to a client, the network, another process or a sleep.",
	Threshold: "Under 0.3 cores busy and under 0.3 waiting for a core, with no card busy.",
	Advice:    "look at what it waits for: a client, the network, another process or a sleep",
	Check: func(s *Subject) *Match {
		busy, _ := s.cores()
		return match(plain, "%s cores were busy", text.Cores(busy)).cite(s.Group.CPU.CoresMean).
			when(busy < 0.3 && orZero(s.Group.CPU.WaitingCores) < 0.3 && s.onHost())
	},
}}

// stepsPerS is how often the group read the weights, and the figure for it.
// Streams that are batched together share a step, so one stream's rate caps it.
func (s *Subject) stepsPerS() (float64, any) {
	t := s.Run.Throughput
	if t == nil {
		return num(s.Group.TokensPerS), s.Group.TokensPerS
	}
	timed := s.Group.TimedTokens
	if s.Group == &s.Run.Total {
		timed = s.Group.Tokens
	}
	if rate := num(timed) / s.Group.WallS; !(rate > num(t.DecodeTokensPerS)) {
		return rate, timed
	}
	return *t.DecodeTokensPerS, t.DecodeTokensPerS
}
