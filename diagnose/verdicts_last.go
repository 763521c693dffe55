package diagnose

import (
	"github.com/scope/scope/internal/text"
)

const (
	// minWall is the least time in which a group is judged, in seconds.
	minWall = 0.05
	// minGPUWall is the same for a group that uses a card.
	minGPUWall = 0.5
)

// lastVerdicts are for groups that no cause explains.
var lastVerdicts = []Rule{tooShort, unknown}

var tooShort = Rule{
	ID:        "too_short",
	Kind:      Verdict,
	Title:     "too short to judge",
	Doc:       "The group was open for too little time to tell what limited it. Its figures still stand.",
	Threshold: "The group was open for under 50 ms in all, because the kernel books a running thread's CPU time only every 1 to 10 ms. With a card in use the limit is 0.5 s, because a card averages its utilization over about that long.",
	Advice:    "repeat the work, or put these phases in a larger group",
	Check:     checkTooShort,
}

var unknown = Rule{
	ID:        "unknown",
	Kind:      Verdict,
	Title:     "no single limit found",
	Doc:       "No rule explains most of the time, or the signals that the rules need were not measured.",
	Threshold: "No other verdict applies.",
	Advice:    "mark narrower phases, so that each does one kind of work",
	Check:     checkUnknown,
}

func checkTooShort(s *Subject) *Match {
	wall := s.Group.WallS
	holds := wall < minWall || (wall < minGPUWall && s.gpuUnread())
	return info("open for %s", text.Seconds(wall)).cite(&s.Group.WallS).when(holds)
}

// checkUnknown always matches. It says what is known, and what is missing.
func checkUnknown(s *Subject) *Match {
	cores := s.Group.CPU.CoresMean
	limit := s.coreLimit()
	if cores == nil || limit == nil {
		return &Match{Detail: "its CPU time was not measured", Advice: "see the notes for what could not be read"}
	}

	m := match(0, "%s of %s cores were busy", text.Cores(*cores), text.Cores(*limit)).cite(cores, limit)
	busiest := s.busiestCard()
	doubtful := s.doubtfulCard()
	switch {
	case busiest != nil:
		m.Detail += ", and a card for " + text.Percent(*busiest.UtilizationMean) + " of the time"
		m.cite(busiest.UtilizationMean)
	case doubtful != nil:
		m.Detail += ", and " + doubtful.String() + " was busy, perhaps for another process"
		m.Advice = "if the card is this program's, name it with WithGPUs or --gpus"
		m.cite(doubtful.UtilizationMean)
	case s.ranks() != nil:
		m.Detail += ", over all ranks"
		m.Advice = profileEachRank
	case s.gpuUnread():
		m.Detail += ", but a card was in use and its utilization is not known"
	}
	return m
}
