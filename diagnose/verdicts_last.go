package diagnose

import (
	"fmt"

	"github.com/scope/scope/internal/text"
)

// minWall is the least time in which a group is judged, in seconds.
const minWall = 0.05

// lastVerdicts are for groups that no cause explains.
var lastVerdicts = []Rule{tooShort, unknown}

var tooShort = Rule{
	ID: "too_short", Kind: Verdict, Title: "too short to judge",
	Doc:       "The group was open for too little time to tell what limited it. Its figures still stand.",
	Threshold: "Under 50 ms in all: the kernel books a running thread's CPU time only every 1 to 10 ms.",
	Advice:    "repeat the work, or put these phases in a larger group",
	Check: func(s *Subject) *Match {
		if s.Group.WallS >= minWall {
			return nil
		}
		return &Match{Detail: "open for " + text.Seconds(s.Group.WallS), Figures: []any{&s.Group.WallS}}
	},
}

var unknown = Rule{
	ID: "unknown", Kind: Verdict, Title: "no single limit found",
	Doc:       "No rule explains most of the time, or the signals that the rules need were not measured.",
	Threshold: "No other verdict applies.",
	Advice:    "mark narrower phases, so that each does one kind of work",
	Check: func(s *Subject) *Match {
		cores, limit := s.Group.CPU.CoresMean, s.Run.Host.CPULimitCores
		if cores == nil || limit == nil {
			return &Match{Detail: "its CPU time was not measured", Advice: "see the notes for what could not be read"}
		}
		return &Match{
			Detail:  fmt.Sprintf("%s of %s cores were busy, which is neither idle nor full", text.Cores(*cores), text.Cores(*limit)),
			Figures: []any{cores, limit},
		}
	},
}
