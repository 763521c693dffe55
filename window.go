package scope

import (
	"github.com/scope/scope/internal/guard"
	"github.com/scope/scope/internal/session"
)

// WithWindow measures a fixed number of steps: it skips some to warm up, and
// gives the tokens of the next ones over the time from the start of the first
// to the end of the last. The steps are the phases of group or, if that is
// empty, the requests of token timers; those skipped then count as warm-ups.
//
// If a measured request fails, or [Profile.Fail] or [Profile.Stop] comes first,
// the window has no figures, the run has failed, and Stop returns the reason.
func WithWindow(group string, skip, measure int) Option {
	return Option{func(c *session.Config) { c.Window = &session.Window{Group: group, Skip: skip, Measure: measure} }}
}

// Measuring reports whether the window of [WithWindow] needs more steps. It is
// false once that is whole or has failed, and for a profile that has none or is
// switched off.
func (p *Profile) Measuring() bool {
	over := p.recorder().WindowOver()
	return over != nil && !guard.Closed(over)
}
