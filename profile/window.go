package profile

import (
	"fmt"

	"github.com/scope/scope/internal/text"
)

// A Window is a fixed number of steps, measured after a warm-up. It has figures
// only if every one of them succeeded.
type Window struct {
	Group      string   `json:"group,omitempty"`       // The group whose phases are the steps; without one, requests are.
	Skip       int64    `json:"skip"`                  // The warm-up steps that were asked for.
	Measure    int64    `json:"measure"`               // The steps to measure after them.
	Status     Status   `json:"status"`                // It is ok once they have all ended.
	Error      string   `json:"error,omitempty"`       // Why it failed.
	Steps      int64    `json:"steps"`                 // Those of them that have ended.
	StartS     *float64 `json:"start_s,omitzero"`      // When the first began, since the start of the run.
	WallS      *float64 `json:"wall_s,omitzero"`       // From then until the last ended.
	Tokens     *int64   `json:"tokens,omitzero"`       // Their tokens.
	TokensPerS *float64 `json:"tokens_per_s,omitzero"` // Tokens over wall_s.
	StepsPerS  *float64 `json:"steps_per_s,omitzero"`  // Steps over wall_s.
}

// line is empty for a failed window, whose reason is the run's error.
func (w *Window) line() string {
	if w == nil || w.Status == StatusFailed {
		return ""
	}
	noun := "request"
	if w.Group != "" {
		noun = w.Group + " phase"
	}
	steps := fmt.Sprintf("%s, after %d to warm up", text.Count(w.Measure, noun), w.Skip)
	switch {
	case w.TokensPerS != nil:
		return fmt.Sprintf("window: %s tokens/s over %s", text.Number(*w.TokensPerS), steps)
	case w.StepsPerS != nil:
		return fmt.Sprintf("window: %s a second over %s", text.Number(*w.StepsPerS), steps)
	}
	return fmt.Sprintf("window: %d of %s", w.Steps, steps)
}
