package profile

import (
	"math"
	"time"
)

// Coverage says which stretch of a longer run a [Run] was folded from.
//
// In such a Run, StartedAt and DurationS describe the stretch. Every offset,
// such as a request's start or a stall's, still counts from the start of the
// whole run, so that it is the same in every report. [Run.TimeAt] turns an
// offset into a time of day.
type Coverage struct {
	FromS        float64   `json:"from_s"`                // Where the stretch begins, since the start of the whole run.
	ToS          float64   `json:"to_s"`                  // Where it ends.
	From         time.Time `json:"from"`                  // The wall clock at from_s.
	To           time.Time `json:"to"`                    // The wall clock at to_s.
	RunStartedAt time.Time `json:"run_started_at"`        // When the whole run began.
	ResolutionS  float64   `json:"resolution_s,omitzero"` // If only summaries were left, so that it is wider than was asked for: the length of those at its ends.
	MissingS     float64   `json:"missing_s,omitzero"`    // Time within it of which nothing was kept. It is not in duration_s.
}

// A ClockStep is a jump of the wall clock, as when it is set or the machine
// wakes from sleep. Offsets and durations use a clock that never jumps.
type ClockStep struct {
	AtS  float64   `json:"at_s"` // When the jump was noticed, since the start of the run.
	Wall time.Time `json:"wall"` // What the wall clock read then.
}

// TimeAt returns what the wall clock read at an offset, given in seconds since
// the start of the run. It takes steps of the wall clock into account.
func (r *Run) TimeAt(offsetS float64) time.Time {
	base := ClockStep{Wall: r.StartedAt}
	if r.Stretch != nil {
		base.Wall = r.Stretch.RunStartedAt
	}
	for _, step := range r.ClockSteps {
		if step.AtS <= offsetS {
			base = step
		}
	}
	return base.Wall.Add(time.Duration(math.Round((offsetS - base.AtS) * 1e9)))
}
