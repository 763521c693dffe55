package diagnose

import (
	"fmt"

	"github.com/scope/scope/internal/text"
)

var hostVerdicts = []Rule{oneThread, cpuBound, waiting}

// cores returns how many cores the group kept busy and how many it may use,
// if it ran long enough to be judged.
func (s *Subject) cores() (busy, limit float64, ok bool) {
	b, l := s.Group.CPU.CoresMean, s.Run.Host.CPULimitCores
	if b == nil || l == nil || *l <= 0 || s.Group.WallS < minWall {
		return 0, 0, false
	}
	return *b, *l, true
}

func (s *Subject) coreFigures(more ...any) []any {
	return append([]any{s.Group.CPU.CoresMean, s.Run.Host.CPULimitCores}, more...)
}

var cpuBound = Rule{
	ID: "cpu", Kind: Verdict, Title: "limited by the CPU",
	Doc:       "The cores that the process may use were busy, or every one of its working threads was.",
	Threshold: "75% of the usable cores, since a healthy engine idles a little between steps.",
	Advice:    "use more or faster cores, a smaller or quantized model, or a GPU",
	Check: func(s *Subject) *Match {
		busy, limit, ok := s.cores()
		if !ok || busy < 0.75*limit {
			return nil
		}
		return &Match{
			Detail:  fmt.Sprintf("%s of %s cores were busy", text.Cores(busy), text.Cores(limit)),
			Figures: s.coreFigures(), Share: 0.1,
		}
	},
}

var oneThread = Rule{
	ID: "cpu_one_thread", Kind: Verdict, Title: "limited by one thread",
	Doc:       "About one core was busy while others that the process may use were idle. It goes by cores, because goroutines move between threads.",
	Threshold: "0.75 to 1.2 cores busy, of 1.75 or more: the margin covers the collector and helper threads.",
	Advice:    "spread the work over more threads",
	Check: func(s *Subject) *Match {
		busy, limit, ok := s.cores()
		if !ok || busy < 0.75 || busy > 1.2 || limit < 1.75 {
			return nil
		}
		return &Match{
			Detail:  fmt.Sprintf("%s of %s cores were busy", text.Cores(busy), text.Cores(limit)),
			Figures: s.coreFigures(), Share: 0.1,
		}
	},
}

var waiting = Rule{
	ID: "waiting", Kind: Verdict, Title: "waiting",
	Doc:       "Nothing here was busy: the time went to a client, the network, another process or a sleep.",
	Threshold: "Under 0.3 cores busy, and under 0.3 runnable.",
	Advice:    "look at what it waits for: a client, the network, another process or a sleep",
	Check: func(s *Subject) *Match {
		busy, _, ok := s.cores()
		if w := s.Group.CPU.WaitingCores; !ok || busy >= 0.3 || (w != nil && *w >= 0.3) {
			return nil
		}
		return &Match{
			Detail:  fmt.Sprintf("only %s cores were busy", text.Cores(busy)),
			Figures: []any{s.Group.CPU.CoresMean}, Share: 0.1,
		}
	},
}
