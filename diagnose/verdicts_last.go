package diagnose

import (
	"github.com/scope/scope/internal/text"
)

// minWall is the least time in which a group is judged, in seconds, and
// minGPUWall the same for one that uses a card.
const minWall, minGPUWall = 0.05, 0.5

// lastVerdicts are for groups that no cause explains.
var lastVerdicts = []Rule{tooShort, unknown}

var tooShort = Rule{
	ID: "too_short", Kind: Verdict, Title: "too short to judge",
	Doc:       "The group was open for too little time to tell what limited it. Its figures still stand.",
	Threshold: "Under 50 ms in all: the kernel books a running thread's CPU time only every 1 to 10 ms. Under 0.5 s with a card in use: it averages its utilization over about that long.",
	Advice:    "repeat the work, or put these phases in a larger group",
	Check: func(s *Subject) *Match {
		if s.Group.WallS >= minWall && (s.Group.WallS >= minGPUWall || !s.gpuUnread()) {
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
		m := match(0, "%s of %s cores were busy", text.Cores(*cores), text.Cores(*limit)).cite(cores, limit)
		if busiest := s.busiestCard(); busiest != nil {
			m.Detail += ", and a card for " + text.Percent(*busiest.UtilizationMean) + " of the time"
			m.cite(busiest.UtilizationMean)
		} else if c := s.doubtfulCard(); c != nil {
			m.Detail += ", and " + c.String() + " was busy, perhaps for another process"
			m.cite(c.UtilizationMean).Advice = "if the card is this program's, name it with WithGPUs or --gpus"
		} else if s.gpuUnread() {
			m.Detail += ", but a card was in use and its utilization is not known"
		}
		return m
	},
}
